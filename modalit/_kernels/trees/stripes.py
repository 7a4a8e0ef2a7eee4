"""The pass over the rows after each split, shared between threads by stripes of the table."""

from typing import NamedTuple

import numpy as np

from modalit._base.compile import bare_kernel, inner_kernel
from modalit._base.types import Floats, Ints
from modalit._kernels.machine.instructions import count_bits, give_way, lowest_bit, matches, swap_if
from modalit._kernels.machine.lanes import aligned
from modalit._kernels.trees.bins import Bins
from modalit._kernels.trees.histograms import Cells, Tray, add_inside, make_tray
from modalit._kernels.trees.moves import SPLIT_RECORD, move_rows

IDLE, READY, TAKEN, CLOSED = range(4)  # the states of a stripe; stripe 0 says if all is closed
WAITING = 32_768  # the most rows that wait to be counted
APART = 16  # entries between two flags, so that they share no cache line


class Stripes(NamedTuple):
    """The rows of a growing tree, in words of 64, and a job to do on them."""

    bounds: Ints  # the first word of each stripe
    weighted: Ints  # a bit for each row that has weight
    cells: Cells
    leaf_of: Ints  # a byte for each row, filled up to whole words
    splits: Cells
    job: Ints  # the new leaf, or 0 for the root; and the leaf to count, or −1
    flags: Ints
    rows: Ints  # for each stripe, the rows that wait to be counted
    trays: Tray  # the copies of those that are being counted
    sums: Cells  # and its histogram


def make_stripes(bins: Bins, weight: Floats, max_leaves: int, threads: int) -> Stripes:
    """One stripe for each thread that the rows can keep busy."""
    count, words = max(1, min(threads, len(weight) // 4096, 16)), -(-len(weight) // 64)
    weighted = np.pad(weight > 0, (0, -len(weight) % 64))
    return Stripes(
        bounds=np.arange(count + 1) * words // count,
        weighted=np.packbits(weighted, bitorder="little").view(np.int64),
        cells=np.empty(len(weight), np.int64),
        leaf_of=aligned(weighted.shape, np.uint8),
        splits=np.zeros(max_leaves - 1, SPLIT_RECORD),
        job=np.zeros(2, np.int64),
        flags=np.zeros(count * APART, np.int64),
        rows=np.empty((count, WAITING + 4), np.uint32),
        trays=make_tray(bins, np.int64, count),
        sums=np.empty((count, len(bins.grid.marks)), np.int64),
    )


@inner_kernel
def run_stripe(bins: Bins, work: Stripes, stripe: int, sums: Cells) -> None:
    """Apply the newest split to one stripe, and add to `sums` its rows of the leaf to count."""
    (new, counted), first, stop = work.job, work.bounds[stripe], work.bounds[stripe + 1]
    if new:
        split = work.splits[new - 1]
        column = bins.by_column[split["column"]][64 * first : 64 * stop]
        move_rows(split, new, column, work.leaf_of[64 * first : 64 * first + len(column)])
    rows, count = work.rows[stripe], np.uint64(0)
    tray = work.trays[0][stripe], work.trays[1][stripe]
    for word in range(first, stop if counted >= 0 else 0):
        bits = matches(work.leaf_of, word, counted) & work.weighted[word]
        at, count = count, count + np.uint64(count_bits(bits))
        while True:
            for _ in range(4):  # even if fewer are left, so that the branch is easy to predict
                rows[at] = 64 * word + lowest_bit(bits)
                at, bits = at + np.uint64(1), bits & (bits - 1)
            if at >= count:
                break
        if count > WAITING - 64 or word == stop - 1:
            add_inside(bins, rows[:count], work.cells, tray, sums)
            count = np.uint64(0)


@inner_kernel
def run_stripes(bins: Bins, work: Stripes, share: float, sums: Cells) -> None:
    """Do the posted job on every stripe: by its helper, or here if no helper has come for it.

    About this `share` of the rows will be counted. A few are not worth a second histogram.
    """
    count, length = len(work.sums), len(sums) * (work.job[1] >= 0)
    shared = (share + 1 / 256) * len(work.cells) >= 256 * count
    for stripe in range(1, count if shared else 1):
        swap_if(work.flags, stripe * APART, IDLE, READY)
    for b in range(length):
        sums[b] = 0
    for stripe in range(count):
        if stripe == 0 or not shared or swap_if(work.flags, stripe * APART, READY, IDLE):
            run_stripe(bins, work, stripe, sums)
            continue
        spins = 0
        while not swap_if(work.flags, stripe * APART, IDLE, IDLE):
            spins += 1
            if spins > 30_000:  # the helper may have lost its core
                give_way()
        theirs = work.sums[stripe]
        for b in range(length):
            sums[b] += theirs[b]


@bare_kernel
def serve(bins: Bins, work: Stripes, stripe: int) -> None:
    """Do the jobs posted for one stripe, until the tree is complete."""
    sums = work.sums[stripe]
    while not swap_if(work.flags, 0, CLOSED, CLOSED):
        if swap_if(work.flags, stripe * APART, READY, TAKEN):
            for b in range(len(sums)):
                sums[b] = 0
            run_stripe(bins, work, stripe, sums)
            swap_if(work.flags, stripe * APART, TAKEN, IDLE)
        else:
            give_way()
