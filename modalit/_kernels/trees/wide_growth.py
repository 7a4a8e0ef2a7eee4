"""Grow one small tree on vector residuals, best leaf first, and send every row to its leaf."""

import numpy as np

from modalit._base.compile import bare_kernel, inside
from modalit._base.types import Ints, Matrix
from modalit._kernels.trees.bins import Bins, Grid
from modalit._kernels.trees.histograms import Cells, part_inside
from modalit._kernels.trees.moves import SPLIT_RECORD, Offers, best_leaf, make_offers, note_split
from modalit._kernels.trees.replay import find_leaves
from modalit._kernels.trees.wide_scan import Wide, best_column

best_inside = inside(best_column)


@bare_kernel
def gather(by_column: Ints, merged: Ints, rows: Ints, table: Ints) -> None:
    """Copy these rows to `table`, with each bin b of column j as merged[j, b]."""
    for j in range(len(table)):
        column, new, out = by_column[j], merged[j], table[j]
        for i in range(len(rows)):
            out[i] = new[column[rows[i]]]


@bare_kernel
def grow(
    bins: Bins,
    fine: Grid,
    merged: Ints,
    wide: Wide,
    cells: Matrix,
    at_random: bool,
    offers: Offers,
    order: Ints,
    spans: Ints,
    splits: Cells,
) -> int:
    """Grow on `merged` bins, write `splits` in terms of the `fine` ones, and return their number.

    `spans` says where the rows of each leaf start and stop in `order[0]`. `order[1]` is spare.
    """
    spans[0, 0], spans[0, 1], leaf, rows = 0, order.shape[1], 0, order[0]
    for k in range(len(splits)):
        for fresh in range(leaf, k + 1, k - leaf if k else 1):  # the root, or both children
            own = rows[spans[fresh, 0] : spans[fresh, 1]]
            found = best_inside(bins, wide, cells, own, at_random, offers.passes[fresh])
            offers.column[fresh], offers.gain[fresh] = found
        leaf = best_leaf(offers.gain[: k + 1])
        if offers.gain[leaf] <= 0:
            return k
        j, passes, (start, stop) = offers.column[leaf], offers.passes[leaf], spans[leaf]
        middle = start + part_inside(bins.by_column[j], passes, rows[start:stop], order[1])
        spans[leaf, 1], spans[k + 1, 0], spans[k + 1, 1] = middle, middle, stop
        for b in range(255, -1, -1):  # downwards, since merged[j, b] ≤ b
            passes[b] = passes[merged[j, b]]
        note_split(fine, offers, leaf, splits[k])
    return len(splits)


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

    def __init__(self, bins: Bins, wide: Wide, max_leaves: int) -> None:
        self.bins, self.wide, self.offers = bins, wide, make_offers(max_leaves)
        self.spans = np.empty((max_leaves, 2), np.int64)
        self.grids = {phase: coarse_bins(bins.grid, phase) for phase in (None, 0, 1, 2, 3)}

    def splits(self, rows: Ints, cells: Matrix, phase: int | None, at_random: bool) -> Cells:
        """Grow a tree on these rows, which have these cells."""
        grid, merged = self.grids[phase]
        table, order = np.empty((len(merged), len(rows)), np.uint8), np.empty((2, len(rows)), "u4")
        gather(self.bins.by_column, merged, rows, table)
        order[0], splits = np.arange(len(rows)), np.zeros(len(self.spans) - 1, SPLIT_RECORD)
        search = Bins(grid, table, table), self.bins.grid, merged, self.wide, cells, at_random
        return splits[: grow(*search, self.offers, order, self.spans, splits)]

    def leaves(self, splits: Cells) -> Ints:
        """The leaf of every row of the table in the tree of these splits."""
        leaf_of = np.empty(self.bins.by_column.shape[1], np.uint8)
        find_leaves(splits, self.bins.by_column, leaf_of)
        return leaf_of.astype(np.uint32)
