"""Grow one small tree, best leaf first, in a single compiled call."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from modalit._base.compile import bare_kernel
from modalit._base.threads import for_each
from modalit._base.types import Bools, Floats, Ints
from modalit._kernels.machine.instructions import swap_if
from modalit._kernels.trees.bins import Bins, Grid
from modalit._kernels.trees.histograms import Cells
from modalit._kernels.trees.scan import Search, make_search, scan_inside, unpack
from modalit._kernels.trees.splits import Test, read_test
from modalit._kernels.trees.stripes import (
    CLOSED,
    IDLE,
    LABEL,
    ROOT,
    SPLIT,
    Stripes,
    make_stripes,
    power_of_two,
    run_stripes,
    serve,
)

__all__ = ["SPLIT_RECORD", "Grower", "read_tests"]


# Split k of a tree moves the rows of `leaf` whose bin does not pass to the new leaf k + 1.
SPLIT_RECORD = np.dtype([("gain", "f8"), ("leaf", "i4"), ("column", "i4"), ("passes", "u1", 32)])


class Leaves(NamedTuple):
    """For each leaf of the growing tree, its histogram and its best split."""

    sums: Cells
    slot: Ints  # which row of `sums` is the leaf's
    gain: Floats
    column: Ints
    passes: Bools
    mass: Floats  # on the side that passes, and on the side that fails


@bare_kernel
def grow(
    bins: Bins,
    work: Stripes,
    search: Search,
    leaves: Leaves,
    residual: Floats,
    scale: float,
    at_random: bool,
    splits: Cells,
) -> int:
    """Fill `splits` and `work.leaf_of`, and return the number of leaves."""
    job, slot, gain = work.job, leaves.slot, leaves.gain
    job[0], job[1], job[4], slot[0] = ROOT, 0, 0, 0
    run_stripes(bins, work, residual, scale, leaves.sums[0])
    leaf, count = 0, 1
    while count < len(gain):
        for fresh in range(leaf, count, max(count - 1 - leaf, 1)):  # the root, or both children
            gain[fresh] = 0
            if job[4] >= 0:
                sums, passes = leaves.sums[slot[fresh]], leaves.passes[fresh]
                found = scan_inside(bins.grid, sums, search, at_random, passes)
                leaves.column[fresh], gain[fresh] = found[0], found[1]
                leaves.mass[fresh, 0] = unpack(found[2])[1]
                leaves.mass[fresh, 1] = unpack(found[3])[1]
        leaf = 0
        for other in range(count):
            leaf = other if gain[other] > gain[leaf] else leaf
        if gain[leaf] <= 0:
            break
        split, column = splits[count - 1], leaves.column[leaf]
        split["gain"] = gain[leaf] / scale * work.unit / scale
        split["leaf"], split["column"] = leaf, column
        for byte in range(32):
            split["passes"][byte] = 0
        for b in range(bins.grid.starts[column + 1] - bins.grid.starts[column]):
            work.passes[b] = leaves.passes[leaf, b]
            split["passes"][b >> 3] |= leaves.passes[leaf, b] << (b & 7)
        # Count the rows of the lighter child. What remains of the parent's sums is the other's.
        passed, failed = leaves.mass[leaf, 0], leaves.mass[leaf, 1]
        light, heavy = (leaf, count) if passed < failed else (count, leaf)
        needed = count + 1 < len(gain) and max(passed, failed) >= 2 * search.min_mass
        slot[heavy], slot[light] = slot[leaf], count
        job[0], job[1], job[2], job[3], job[4] = SPLIT, leaf, count, column, light if needed else -1
        counted, rest = leaves.sums[slot[light]], leaves.sums[slot[heavy]]
        run_stripes(bins, work, residual, scale, counted)
        for b in range(len(rest) if needed else 0):
            rest[b] -= counted[b]
        count += 1
    job[0], job[2], job[4] = LABEL, count, -1
    run_stripes(bins, work, residual, scale, leaves.sums[0])
    swap_if(work.flags, 0, IDLE, CLOSED)
    return count


@partial(bare_kernel, fastmath={"reassoc"})
def total_size(residual: Floats) -> float:
    size = 0.0
    for i in range(len(residual)):
        size += abs(residual[i])
    return size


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
    ) -> None:
        self.bins, self.work = bins, make_stripes(bins, weight, max_leaves, threads)
        unit = self.work.unit
        self.search = make_search(
            bins.grid, max(min_mass, 1 / unit), damping, unit, n_columns, seed
        )
        self.splits = np.zeros(max_leaves - 1, SPLIT_RECORD)
        self.leaves = Leaves(
            sums=np.empty((max_leaves, len(bins.grid.marks)), np.int64),
            slot=np.zeros(max_leaves, np.int64),
            gain=np.zeros(max_leaves),
            column=np.zeros(max_leaves, np.int64),
            passes=np.zeros((max_leaves, 256), bool),
            mass=np.zeros((max_leaves, 2)),
        )

    def tree(self, residual: Floats, at_random: bool) -> tuple[Cells, Ints]:
        """The splits of a new tree, and each row's leaf, which the next tree overwrites."""
        work, members = self.work, range(len(self.work.sums))
        is_long = len(residual) > 32_768  # enough for a copy to cost more than a kernel
        scale = power_of_two(total_size(residual) if is_long else np.abs(residual).sum())
        args = self.bins, work, self.search, self.leaves, residual, scale, at_random, self.splits

        def lead_or_help(member: int) -> Any:
            return serve(self.bins, work, residual, scale, member) if member else grow(*args)

        work.flags[0] = IDLE
        try:
            count = for_each(lead_or_help, members, len(members))[0]
        finally:
            work.flags[0] = CLOSED  # no helper is left waiting, even after Ctrl-C
        return self.splits[: count - 1].copy(), work.leaf_of


def read_tests(grid: Grid, splits: Cells) -> tuple[tuple[Test, ...], Ints]:
    """The distinct tests of some splits, and which of them each split uses."""
    keys = np.column_stack([splits["column"].astype(">i4")[:, None].view("u1"), splits["passes"]])
    _, first, test = np.unique(keys.view("V36").ravel(), return_index=True, return_inverse=True)
    passes = np.unpackbits(splits["passes"][first], axis=1, bitorder="little").view(bool)
    columns = splits["column"][first].tolist()
    return tuple(map(partial(read_test, grid), columns, passes)), test.astype(np.int64)
