"""Score rows by replaying the splits of a forest on their bins."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from modalit._base.compile import bare_kernel
from modalit._base.types import Floats, Ints, Matrix
from modalit._kernels.machine.instructions import widest_vectors
from modalit._kernels.trees.bins import Grid, assign_bins, make_grid, read_only
from modalit._kernels.trees.splits import Test

__all__ = ["Program", "add_trees", "bin_rows", "grid_of", "make_program"]


LEAF, ROW, MASK, LOW, WIDTH, COLUMN, TABLE = range(7)  # the entries of a step


class Program(NamedTuple):
    """A forest in terms of bins, with a step for each split.

    A step reads a byte from its ROW of the binned table, and passes if the bits under its MASK are
    from LOW to LOW + WIDTH. For a number that byte is the bin. For a category it holds the verdicts
    of eight tests, which the first of them looks up in its TABLE, from the bins in its COLUMN.
    """

    starts: Ints  # tree t has the splits from starts[t] to starts[t + 1], and one more leaf
    steps: Ints
    tables: Ints  # for each bin, a bit for each test that it fails
    values: Floats


def grid_of(tests: Sequence[Test], is_category: Sequence[bool]) -> Grid:
    """The coarsest grid on which these tests can be decided."""
    cuts: list[set[float]] = [set() for _ in is_category]
    for test in tests:
        cuts[test.column].update(test.levels if is_category[test.column] else [test.threshold])
    return make_grid([np.array(sorted(c - {np.inf}), float) for c in cuts], is_category)


def make_program(
    grid: Grid, tests: Sequence[Test], starts: Ints, leaf: Ints, test: Ints, values: Floats
) -> Program:
    """Translate a forest whose split k applies `tests[test[k]]` to `leaf[k]`, on `grid_of` them."""
    table, fails = np.zeros((len(tests), 7), np.int32), {}
    spare = len(grid.is_category) + grid.is_category.cumsum() - 1
    for k, each in enumerate(tests):
        j, marks = each.column, grid.marks_of(each.column)
        if grid.is_category[j]:
            table[k] = 0, spare[j], 0, 0, 0, j, -1
            fails[k] = np.ones(256, np.uint8)
            fails[k][0] = not each.missing
            fails[k][1 + marks[1:].searchsorted(each.levels)] = 0
        else:
            low, high = int(not each.missing), 1 + marks[1:].searchsorted(each.threshold)
            table[k] = 0, j, 255, low, high - low, j, -1
    steps = table[test]
    steps[:, LEAF] = leaf
    tables = share_lookups(steps, starts, [fails[k] for k in test[steps[:, MASK] == 0].tolist()])
    return Program(starts.astype(np.int64), steps, tables, values.astype(float))


def share_lookups(steps: Ints, starts: Ints, fails: list[Ints]) -> Ints:
    """Give the steps without a mask their bits. Eight on one column of a tree share a table."""
    waiting = np.flatnonzero(steps[:, MASK] == 0)
    tables: list[Ints] = []
    keys = zip(starts.searchsorted(waiting, "right"), steps[waiting, COLUMN], strict=True)
    latest: dict[tuple[int, int], tuple[int, int]] = {}  # its table, and the bits that are taken
    for k, key, verdicts in zip(waiting, keys, fails, strict=True):
        table, bit = latest.get(key, (-1, 8))
        if bit == 8:
            steps[k, TABLE] = table = len(tables)
            tables.append(np.zeros(256, np.uint8))
            bit = 0
        tables[table] |= verdicts << bit
        steps[k, MASK], latest[key] = 1 << bit, (table, bit + 1)
    return np.array(tables, np.uint8).reshape(-1, 256)


def bin_rows(grid: Grid, X: Matrix) -> Ints:
    """The bins of these rows, column by column, and a spare column for each category's verdicts."""
    if X.shape[1:] != grid.is_category.shape:
        raise ValueError(f"The model reads {len(grid.is_category)} columns, not shape {X.shape}.")
    by_column = np.empty((X.shape[1] + np.count_nonzero(grid.is_category), len(X)), np.uint8)
    assign_bins(grid, read_only(X), by_column, 0)
    return by_column


@bare_kernel
def add_trees(
    program: Program, first: int, last: int, by_column: Ints, where: Ints, score: Floats
) -> None:
    """Add the trees from `first` up to `last` to each score. `where` is left with the leaves."""
    widest_vectors()
    for tree in range(first, last):
        steps = program.steps[program.starts[tree] : program.starts[tree + 1]]
        for i in range(len(where)):
            where[i] = 0
        for k in range(len(steps)):
            leaf, new = np.uint8(steps[k, LEAF]), np.uint8(k + 1)
            if steps[k, TABLE] >= 0:
                table, bins = program.tables[steps[k, TABLE]], by_column[steps[k, COLUMN]]
                verdicts = by_column[steps[k, ROW]]
                for i in range(len(where)):
                    verdicts[i] = table[bins[i]]
            if len(where) == 1 and where[0] != leaf:  # a single row skips what is off its path
                continue
            row, mask = by_column[steps[k, ROW]], np.uint8(steps[k, MASK])
            low, width = np.uint8(steps[k, LOW]), np.uint8(steps[k, WIDTH])
            for i in range(len(where)):
                fails = np.uint8((row[i] & mask) - low) > width
                where[i] += np.uint8(new - leaf) * ((where[i] == leaf) & fails)
        values = program.values[program.starts[tree] + tree :]
        for i in range(len(where)):
            score[i] += values[where[i]]
