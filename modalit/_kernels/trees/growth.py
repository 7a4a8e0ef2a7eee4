"""Grow one small tree, best leaf first, in a single compiled call."""

import math
from functools import partial
from typing import Any

import numpy as np

from modalit._base.compile import bare_kernel
from modalit._base.threads import blocks, for_each
from modalit._base.types import Floats, Ints
from modalit._kernels.machine.instructions import swap_if, widest_vectors
from modalit._kernels.trees.bins import Bins, Grid
from modalit._kernels.trees.histograms import Cells
from modalit._kernels.trees.moves import Offers, best_leaf, make_offers, note_split
from modalit._kernels.trees.scan import Search, make_search, scan_inside, unpack
from modalit._kernels.trees.splits import Test, read_test
from modalit._kernels.trees.stripes import CLOSED, IDLE, Stripes, make_stripes, run_stripes, serve


def power_of_two(total: float) -> float:
    """The largest power of two that scales `total` to at most 2³⁰."""
    return 2.0 ** (min(math.floor(30 - math.log2(total)), 900) if 0 < total < math.inf else 900)


@partial(bare_kernel, fastmath={"reassoc"})
def total_size(residual: Floats) -> float:
    total = 0.0
    for i in range(len(residual)):
        total += abs(residual[i])
    return total


@bare_kernel
def pack(residual: Floats, weight: Floats, scale: float, unit: float, cells: Cells) -> None:
    """Round residual · scale into the high half of each cell, and weight · unit into the low."""
    widest_vectors()
    coarse = unit / 512 if unit < 512 else 1.0
    for i in range(len(cells)):
        # Rounded per unit of weight, a row of weight 3 gives just what its three copies would.
        r, s = residual[i], weight[i]
        each = np.rint(r / s * (scale / coarse)) if s > 0 else 0.0
        high, low = np.int32(np.rint(each * s * coarse)), np.int32(s * unit + 0.5)
        cells[i] = (np.int64(high) << 32) + low


@bare_kernel
def grow(
    bins: Bins,
    work: Stripes,
    search: Search,
    at_random: bool,
    offers: Offers,
    sums: Cells,
    notes: Ints,
) -> int:
    """Fill `work.splits` and `work.leaf_of`, and return the number of splits.

    A leaf's `notes` are the row of `sums` that is its histogram, and the weights that pass and
    that fail its offer.
    """
    leaf = light = rest = notes[0, 0] = 0
    needed, share = True, 1.0
    for new in range(len(sums)):
        # Count the rows of the lighter child. What remains of the parent's sums is the other's.
        work.job[0], work.job[1] = new, light if needed else -1
        run_stripes(bins, work, share, sums[new])
        if new == len(work.splits):
            break
        counted, parent = sums[new], sums[rest]
        for b in range(len(parent) if new and needed else 0):
            parent[b] -= counted[b]
        for fresh in range(leaf, new + 1, new - leaf if new else 1):  # the root, or both children
            offers.gain[fresh] = 0
            if needed:
                own, passes = sums[notes[fresh, 0]], offers.passes[fresh]
                found = scan_inside(bins.grid, own, search, at_random, passes)
                offers.column[fresh], offers.gain[fresh] = found[0], found[1]
                notes[fresh, 1], notes[fresh, 2] = unpack(found[2])[1], unpack(found[3])[1]
        leaf = best_leaf(offers.gain[: new + 1])
        if offers.gain[leaf] <= 0:
            break
        note_split(bins.grid, offers, leaf, work.splits[new])
        rest, passed, failed = notes[leaf]
        light, heavy = (leaf, new + 1) if passed < failed else (new + 1, leaf)
        notes[light, 0], notes[heavy, 0] = new + 1, rest
        needed = new + 1 < len(work.splits) and max(passed, failed) >= 2 * search.min_mass
        share = needed * (passed if passed < failed else failed) / 2.0**30
    swap_if(work.flags, 0, IDLE, CLOSED)
    return new


class Grower:
    """Grows the trees of one fit, and owns the memory that they use in turn."""

    def __init__(
        self,
        bins: Bins,
        weight: Floats,
        max_leaves: int,
        min_mass: float,
        damping: float,
        n_columns: int,
        seed: int,
        threads: int,
        direction: Ints | int = 0,
    ) -> None:
        self.bins, self.work = bins, make_stripes(bins, weight, max_leaves, threads)
        self.weight = np.require(weight, float, ["C", "W"])
        self.unit = unit = power_of_two(float(weight.sum()))
        self.search = make_search(
            bins.grid, max(min_mass, 1 / unit), damping, unit, n_columns, seed
        )
        self.search.direction[:] = direction
        sums = np.empty((max_leaves, len(bins.grid.marks)), np.int64)
        self.leaves = make_offers(max_leaves), sums, np.zeros((max_leaves, 3), np.int64)

    def tree(self, residual: Floats, at_random: bool) -> tuple[Cells, Ints]:
        """The splits of a new tree, and each row's leaf, which the next tree overwrites."""
        work, members, parts = self.work, range(len(self.work.sums)), blocks(len(residual), 65_536)
        scale = power_of_two(total_size(residual))

        def fill(rows: slice) -> None:
            pack(residual[rows], self.weight[rows], scale, self.unit, work.cells[rows])

        def lead_or_help(member: int) -> Any:
            if member:
                return serve(self.bins, work, member)
            return grow(self.bins, work, self.search, at_random, *self.leaves)

        for_each(fill, parts, len(members))
        work.leaf_of[:], work.splits[:], work.flags[0] = 0, 0, IDLE
        try:
            splits = work.splits[: for_each(lead_or_help, members, len(members))[0]].copy()
        finally:
            work.flags[0] = CLOSED  # no helper is left waiting, even after Ctrl-C
        splits["gain"] = splits["gain"] / scale * self.unit / scale
        return splits, work.leaf_of[: len(residual)]


def read_tests(grid: Grid, splits: Cells) -> tuple[tuple[Test, ...], Ints]:
    """The distinct tests of some splits, and which of them each split uses."""
    bits = splits["passes"].copy().view("u1")
    keys = np.column_stack([splits["column"].astype(">i4")[:, None].view("u1"), bits])
    _, first, test = np.unique(keys.view("V36").ravel(), return_index=True, return_inverse=True)
    passes = np.unpackbits(bits[first], axis=1, bitorder="little").view(bool)
    columns = splits["column"][first].tolist()
    return tuple(map(partial(read_test, grid), columns, passes)), test.astype(np.int64)
