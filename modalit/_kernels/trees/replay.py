"""Score rows by replaying the splits of a forest on their bins."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from modalit._base.compile import bare_kernel
from modalit._base.types import Floats, Ints, Matrix
from modalit._kernels.machine.lanes import load, plus, store
from modalit._kernels.trees.bins import Grid, assign_bins, make_grid, read_only
from modalit._kernels.trees.histograms import Cells
from modalit._kernels.trees.moves import SPLIT_RECORD, move_rows
from modalit._kernels.trees.splits import Test

GROUP = 8  # trees whose vectors are added to a row's scores in one visit


class Program(NamedTuple):
    """A forest in terms of bins."""

    starts: Ints  # tree t has the splits from starts[t] to starts[t + 1], and one more leaf
    splits: Cells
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
    records, passes = np.zeros(len(tests), SPLIT_RECORD), np.zeros((len(tests), 256), bool)
    for row, each in zip(passes, tests, strict=True):
        marks = grid.marks_of(each.column)[1:]
        if grid.is_category[each.column]:
            row[1 + marks.searchsorted(each.levels)] = True
        else:
            row[: 2 + marks.searchsorted(each.threshold)] = True
        row[0] = each.missing
    records["column"] = [each.column for each in tests]
    records["is_category"] = grid.is_category[records["column"]]
    records["last"] = 255 - passes[:, ::-1].argmax(axis=1)
    records["passes"] = np.packbits(passes, axis=1, bitorder="little").view("u4")
    splits = records[test]
    splits["leaf"] = leaf
    return Program(starts.astype(np.int64), splits, values.astype(float))


def bin_rows(grid: Grid, X: Matrix) -> Ints:
    """The bins of these rows, column by column."""
    if X.shape[1:] != grid.is_category.shape:
        raise ValueError(f"The model reads {len(grid.is_category)} columns, not shape {X.shape}.")
    by_column = np.empty(X.shape[::-1], np.uint8)
    assign_bins(grid, read_only(X), by_column, 0)
    return by_column


@bare_kernel
def find_leaves(splits: Cells, by_column: Ints, where: Ints) -> None:
    """Write each row's leaf in the tree of these splits to `where`."""
    for i in range(len(where)):
        where[i] = 0
    for k in range(len(splits)):
        if len(where) != 1 or where[0] == splits[k]["leaf"]:  # a single row keeps to its path
            move_rows(splits[k], k + 1, by_column[splits[k]["column"]], where)


@bare_kernel
def add_trees(
    program: Program, first: int, last: int, by_column: Ints, where: Ints, score: Floats
) -> None:
    """Add the trees from `first` up to `last` to each score. `where` is left with the leaves."""
    for tree in range(first, last):
        start = program.starts[tree]
        find_leaves(program.splits[start : program.starts[tree + 1]], by_column, where)
        values = program.values[start + tree :]
        for i in range(len(where)):
            score[i] += values[where[i]]


@bare_kernel
def add_groups(
    program: Program, first: int, last: int, by_column: Ints, where: Ints, score: Floats
) -> None:
    """`add_trees` for vectors, eight classes at a time. `where` has a row for each of a group."""
    width = score.shape[1] // 8
    for head in range(first, last, GROUP):
        starts = program.starts[head : min(head + GROUP, last) + 1]
        for t in range(len(starts) - 1):
            find_leaves(program.splits[starts[t] : starts[t + 1]], by_column, where[t])
        for i in range(len(score)):
            for part in range(width):
                total = load(score, i * width + part)
                for t in range(len(starts) - 1):
                    leaf = starts[t] + head + t + np.int64(where[t, i])
                    total = plus(total, load(program.values, leaf * width + part))
                store(score, i * width + part, total)


def add_vector_trees(
    program: Program, values: Floats, trees: range, by_column: Ints, score: Floats
) -> None:
    """Add these trees to each row's scores. `values` and `score` are `padded`."""
    where = np.empty((GROUP, len(score)), np.uint8)
    add_groups(program._replace(values=values), trees.start, trees.stop, by_column, where, score)
