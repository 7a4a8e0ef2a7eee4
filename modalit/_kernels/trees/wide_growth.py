"""Grow one small tree on vector residuals, best leaf first, and send every row to its leaf."""

from typing import NamedTuple

import numpy as np

from modalit._base.compile import bare_kernel
from modalit._base.threads import blocks, for_each
from modalit._base.types import Bools, Floats, Ints, Matrix
from modalit._kernels.trees.bins import Bins, Grid
from modalit._kernels.trees.growth import SPLIT_RECORD
from modalit._kernels.trees.histograms import Cells, part_rows
from modalit._kernels.trees.wide_scan import Wide, best_column

__all__ = ["WideGrower"]


class Splits(NamedTuple):
    """The best split of each leaf, or the splits that a tree has made."""

    leaf: Ints
    column: Ints
    gain: Floats
    passes: Bools


def make_splits(count: int) -> Splits:
    leaf, column = np.zeros((2, count), np.int64)
    return Splits(leaf, column, np.zeros(count), np.zeros((count, 256), bool))


@bare_kernel
def divide(bins: Bins, made: Splits, k: int, rows: Ints, spare: Ints, spans: Ints) -> None:
    """Make split k. `spans` says where the rows of each leaf start and stop in `rows`."""
    leaf, column = made.leaf[k], bins.by_column[made.column[k]]
    start, stop = spans[leaf, 0], spans[leaf, 1]
    middle = start + part_rows(column, made.passes[k], rows[start:stop], spare)
    spans[leaf, 1], spans[k + 1, 0], spans[k + 1, 1] = middle, middle, stop


@bare_kernel
def grow(
    bins: Bins,
    wide: Wide,
    cells: Matrix,
    at_random: bool,
    offers: Splits,
    made: Splits,
    rows: Ints,
    spare: Ints,
    spans: Ints,
) -> int:
    """Fill `made`, and return the number of splits."""
    spans[0, 0], spans[0, 1], leaf = 0, len(rows), 0
    for k in range(len(spans) - 1):
        for fresh in range(leaf, k + 1, max(k - leaf, 1)):  # the root, or both children
            inside = rows[spans[fresh, 0] : spans[fresh, 1]]
            found = best_column(bins, wide, cells, inside, at_random, offers.passes[fresh])
            offers.column[fresh], offers.gain[fresh] = found
        leaf = 0
        for other in range(k + 1):
            leaf = other if offers.gain[other] > offers.gain[leaf] else leaf
        if offers.gain[leaf] <= 0:
            return k
        column = offers.column[leaf]
        made.leaf[k], made.column[k], made.gain[k] = leaf, column, offers.gain[leaf]
        for b in range(256):
            made.passes[k, b] = offers.passes[leaf, b]
        divide(bins, made, k, rows, spare, spans)
    return len(spans) - 1


@bare_kernel
def route(bins: Bins, made: Splits, rows: Ints, spare: Ints, spans: Ints, leaf_of: Ints) -> None:
    """Write down the leaf of each of these rows."""
    spans[0, 0], spans[0, 1] = 0, len(rows)
    for k in range(len(spans) - 1):
        divide(bins, made, k, rows, spare, spans)
    for leaf in range(len(spans)):
        for row in rows[spans[leaf, 0] : spans[leaf, 1]]:
            leaf_of[row] = leaf


def workspace(rows: Ints, n_leaves: int) -> tuple[Ints, Ints, Ints]:
    return rows.astype(np.uint32), np.empty(len(rows), np.uint32), np.empty((n_leaves, 2), np.int64)


@bare_kernel
def gather(bins: Bins, merged: Ints, rows: Ints, table: Ints) -> None:
    """Copy these rows to `table`, with each bin b of column j as merged[j, b]."""
    for j in range(len(table)):
        column, new, out = bins.by_column[j], merged[j], table[j]
        for i in range(len(rows)):
            out[i] = new[column[rows[i]]]


@bare_kernel
def unmerge(grid: Grid, merged: Ints, made: Splits, count: int) -> None:
    """Say which of the table's own bins pass each split."""
    for k in range(count):
        j, passes = made.column[k], made.passes[k]
        size = np.int64(grid.starts[j + 1] - grid.starts[j])
        for b in range(255, -1, -1):  # downwards, since merged[j, b] ≤ b
            passes[b] = passes[merged[j, b]] & (b < size)


def coarse_bins(grid: Grid, phase: int | None) -> tuple[Grid, Ints]:
    """Merge a number's bins, up to four at a time, into about 64 that fit the fastest cache.

    The phase, from 0 to 3, shifts the groups, so that every threshold has its turn.
    """
    present = np.diff(grid.starts.astype(np.int64))[:, None] - 1
    group = np.where(grid.is_category[:, None] | (phase is None), 1, -(-present // 64))
    merged = 1 + (np.minimum(np.arange(256), present) - 1 + (phase or 0) % group) // group
    merged[:, 0] = 0
    starts = np.cumsum([0, *(merged[:, -1] + 1)]).astype(np.uint64)
    return grid._replace(starts=starts), merged.astype(np.uint8)


class WideGrower:
    """Grows the trees of one fit, and owns the memory that they use in turn."""

    def __init__(self, bins: Bins, wide: Wide, max_leaves: int, threads: int) -> None:
        self.bins, self.wide, self.threads = bins, wide, threads
        self.offers, self.made = make_splits(max_leaves), make_splits(max_leaves)
        self.grids = {phase: coarse_bins(bins.grid, phase) for phase in (None, 0, 1, 2, 3)}

    def splits(self, rows: Ints, cells: Matrix, phase: int | None, at_random: bool) -> Cells:
        """Grow a tree on these rows, which have these cells."""
        (grid, merged), made = self.grids[phase], self.made
        table = np.empty((len(merged), len(rows)), np.uint8)
        gather(self.bins, merged, rows, table)
        work = workspace(np.arange(len(rows)), len(made.leaf))
        count = grow(
            Bins(grid, table, table), self.wide, cells, at_random, self.offers, made, *work
        )
        splits = np.empty(count, SPLIT_RECORD)
        for name in ("gain", "leaf", "column"):
            splits[name] = getattr(made, name)[:count]
        unmerge(self.bins.grid, merged, made, count)
        splits["passes"] = np.packbits(made.passes[:count], axis=1, bitorder="little")
        return splits

    def leaves(self, count: int) -> Ints:
        """The leaf of every row in the last tree, which has `count` leaves."""
        leaf_of = np.empty(self.bins.by_column.shape[1], np.uint32)

        def send(block: slice) -> None:
            inside = np.arange(block.start, block.stop, dtype=np.uint32)
            route(self.bins, self.made, *workspace(inside, count), leaf_of)

        for_each(send, blocks(len(leaf_of), 32_768), self.threads)
        return leaf_of
