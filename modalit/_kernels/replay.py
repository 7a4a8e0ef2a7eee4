"""Score rows by replaying the splits of a forest on their bins."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from modalit._base.compile import bare_kernel
from modalit._base.types import Bools, Floats, Ints, Matrix
from modalit._kernels.bins import Grid, assign_bins, make_grid, read_only
from modalit._kernels.splits import Test

__all__ = ["Program", "add_trees", "bin_rows", "grid_of", "make_program"]


class Program(NamedTuple):
    """A forest in terms of bins. A number passes if its bin is from `low` to `low + width`."""

    starts: Ints  # tree t has the splits from starts[t] to starts[t + 1], and one more leaf
    steps: Ints  # for each split: its leaf, column, low, width, and its row of `passes` or −1
    passes: Bools  # for each test on a category, the bins that pass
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
    """Translate a forest whose split k applies `tests[test[k]]` to `leaf[k]`."""
    table = np.zeros((len(tests), 4), np.int32)
    passes: list[Bools] = []
    for row, each in zip(table, tests, strict=True):
        marks = grid.marks_of(each.column)
        if grid.is_category[each.column]:
            row[:] = each.column, 1, 0, len(passes)  # only the verdict 1 passes
            passes.append(np.resize(each.passes(marks), 256))
        else:
            low, high = int(not each.missing), 1 + marks[1:].searchsorted(each.threshold)
            row[:] = each.column, low, high - low, -1
    steps = np.column_stack([leaf, table[test]]).astype(np.int32)
    masks = np.array(passes, bool).reshape(-1, 256)
    return Program(starts.astype(np.int64), steps, masks, values.astype(float))


def bin_rows(grid: Grid, X: Matrix) -> Ints:
    """The bins of these rows, column by column, and a spare column for `add_trees`."""
    if X.shape[1:] != grid.is_category.shape:
        raise ValueError(f"The model reads {len(grid.is_category)} columns, not shape {X.shape}.")
    by_column = np.empty((X.shape[1] + 1, len(X)), np.uint8)
    assign_bins(grid, read_only(X), by_column, 0)
    return by_column


@bare_kernel
def add_trees(
    program: Program, first: int, last: int, by_column: Ints, where: Ints, score: Floats
) -> None:
    """Add the trees from `first` up to `last` to each score. `where` is left with the leaves."""
    for tree in range(first, last):
        steps = program.steps[program.starts[tree] : program.starts[tree + 1]]
        for i in range(len(where)):
            where[i] = 0
        for k in range(len(steps)):
            leaf, new = np.uint8(steps[k, 0]), np.uint8(k + 1)
            if len(where) == 1 and where[0] != leaf:  # a single row skips what is off its path
                continue
            bins, low, width = by_column[steps[k, 1]], np.uint8(steps[k, 2]), np.uint8(steps[k, 3])
            if steps[k, 4] >= 0:
                passes, verdicts = program.passes[steps[k, 4]], by_column[-1]
                for i in range(len(where)):
                    verdicts[i] = passes[bins[i]]
                bins = verdicts
            for i in range(len(where)):
                fails = np.uint8(bins[i] - low) > width
                where[i] += np.uint8(new - leaf) * ((where[i] == leaf) & fails)
        values = program.values[program.starts[tree] + tree :]
        for i in range(len(where)):
            score[i] += values[where[i]]
