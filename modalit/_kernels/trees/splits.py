"""Tests on one column, and the search for the best of them, as every kind of tree uses it."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from modalit._base.types import Bools, Ints, Matrix
from modalit._kernels.trees.bins import Bins, Grid
from modalit._kernels.trees.histograms import Cells, part_rows
from modalit._kernels.trees.scan import make_search, scan_columns
from modalit._tables.schema import Schema


@dataclass(frozen=True)
class Test:
    """`x ≤ threshold` for a number, or `x in levels` for a category.

    A missing value passes if `missing` is true. A number has no levels, and a category has the
    threshold −1, which lies below every code.
    """

    __test__ = False  # pytest would take the class for a suite

    column: int
    threshold: float = -1.0
    levels: tuple[int, ...] = ()
    missing: bool = False

    def passes(self, values: Matrix) -> Bools:
        """Which of these values of the column pass."""
        values = np.asarray(values, float)  # a float32 comparison would round the threshold
        passed = np.isin(values, self.levels) if self.levels else values <= self.threshold
        return passed | np.isnan(values) if self.missing else passed

    def holds(self, X: Matrix, rows: Ints | None = None) -> Bools:
        """Which rows of an encoded table pass, of all or of the given ones."""
        return self.passes(X[:, self.column] if rows is None else X[rows, self.column])

    def describe(self, schema: Schema, outcome: bool = True) -> str:
        """The condition for passing, or for failing, exact enough to follow by hand."""
        column = schema.columns[self.column]
        if column.kind == "category" and self.levels:
            names = ", ".join(column.show(level) for level in self.levels)
            text = f"{'in' if outcome else 'not in'} {{{names}}}"
        elif column.kind == "category" or self.threshold == np.inf:
            return f"{column.name} is {'missing' if self.missing == outcome else 'not missing'}"
        elif column.kind == "boolean" and 0 <= self.threshold < 1:
            text = f"is {not outcome}"
        else:
            text = f"{'≤' if outcome else '>'} {column.show(self.threshold)}"
        return f"{column.name} {text}{' or missing' if self.missing == outcome else ''}"

    def check(self, schema: Schema) -> None:
        """Raise ValueError unless this is a test on one of the schema's columns."""
        if not 0 <= self.column < len(schema.columns):
            raise ValueError(f"A test reads column {self.column} of {len(schema.columns)}.")
        column = schema.columns[self.column]
        if column.kind == "category":
            known = all(0 <= level < len(column.categories) for level in self.levels)
            valid = known and self.threshold == -1 and (bool(self.levels) or self.missing)
        else:
            everything = self.threshold == np.inf and self.missing
            valid = not (self.levels or np.isnan(self.threshold) or everything)
        if not valid:
            raise ValueError(f"A test does not suit the {column.kind} column {column.name!r}.")


def read_test(grid: Grid, column: int, passes: Bools) -> Test:
    """The test that passes these bins of a column."""
    marks = grid.marks_of(column)
    passed = marks[1:][passes[1 : len(marks)]]
    if grid.is_category[column]:
        return Test(column, levels=tuple(map(int, passed)), missing=bool(passes[0]))
    return Test(column, float(passed[-1]), missing=bool(passes[0]))


class Split(NamedTuple):
    """A test, what it adds to Σ G²/(S + κλ), and G + iS of the rows that pass and that fail."""

    test: Test
    gain: float
    passed: complex
    failed: complex


def best_split(
    bins: Bins, sums: Cells, min_mass: float = 0.0, damping: float = 0.0, least_gain: float = 0.0
) -> Split | None:
    """The split of a histogram that gains most, if any gains more than `least_gain`.

    Each side weighs at least `min_mass`, and `damping` is κλ. Ties go to the first column.
    """
    mass = sums[: bins.grid.starts[1]].imag.sum()  # subtraction leaves dust in empty bins
    search = make_search(bins.grid, max(min_mass * (1 - 1e-9), 1e-12 * mass), damping)
    passes = np.empty(len(search.values), bool)
    column, gain, passed, failed = scan_columns(bins.grid, sums, search, False, passes)
    if column < 0 or gain <= least_gain:
        return None
    return Split(read_test(bins.grid, column, passes), gain, passed, failed)


def partition(bins: Bins, test: Test, rows: Ints) -> tuple[Ints, Ints]:
    """The rows that pass a test found on these bins, and those that fail, both in order."""
    passes, parted = test.passes(bins.grid.marks_of(test.column)), rows.astype(np.uint32)
    count = part_rows(bins.by_column[test.column], passes, parted, np.empty_like(parted))
    return parted[:count].astype(rows.dtype), parted[count:].astype(rows.dtype)
