"""The passes over the rows while a tree grows, shared between threads by stripes of the table."""

import math
from typing import NamedTuple

import numpy as np

from modalit._base.compile import bare_kernel, inner_kernel
from modalit._base.types import Bools, Floats, Ints
from modalit._kernels.machine.instructions import give_way, swap_if
from modalit._kernels.trees.bins import Bins
from modalit._kernels.trees.histograms import Cells, add_inside, part_inside

__all__ = [
    "CLOSED",
    "IDLE",
    "LABEL",
    "ROOT",
    "SPLIT",
    "Stripes",
    "make_stripes",
    "power_of_two",
    "run_stripes",
    "serve",
]


def power_of_two(total: float) -> float:
    """The largest power of two that scales `total` to at most 2³⁰."""
    return 2.0 ** (min(math.floor(30 - math.log2(total)), 900) if 0 < total < math.inf else 900)


@bare_kernel
def pack(residual: Floats, weight: Floats, scale: float, unit: float, cells: Cells) -> None:
    """Round residual · scale into the high half of each cell, and weight · unit into the low."""
    coarse = min(1.0, unit / 512)
    for i in range(len(cells)):
        # Rounded per unit of weight, a row of weight 3 gives just what its three copies would.
        each = np.rint(residual[i] / weight[i] * (scale / coarse)) if weight[i] > 0 else 0.0
        high, low = np.int32(np.rint(each * weight[i] * coarse)), np.int32(weight[i] * unit + 0.5)
        cells[i] = (np.int64(high) << 32) + low


ROOT, SPLIT, LABEL = range(3)  # the kinds of job
IDLE, READY, TAKEN, CLOSED = range(4)  # the states of a stripe; stripe 0 says if all is closed
APART = 16  # entries between two flags, so that they share no cache line


class Stripes(NamedTuple):
    """Each stripe of rows keeps its own order, in which the rows of a leaf lie together."""

    weight: Floats
    unit: float  # what a weight of 1 counts in a cell
    bounds: Ints  # of each stripe's two lanes: the rows that have weight, then the others
    spans: Ints  # [leaf, lane]: where that leaf starts and stops in `rows`
    rows: Ints
    spare: Ints
    cells: Cells
    leaf_of: Ints  # the memory of `spare`, which a finished tree no longer needs
    job: Ints  # its kind, the leaf to split, the new leaf, the column, the leaf to count or −1
    passes: Bools  # the bins that pass the job's test
    flags: Ints
    sums: Cells  # a histogram for each helper


def make_stripes(bins: Bins, weight: Floats, max_leaves: int, threads: int) -> Stripes:
    """One stripe for each thread that the rows can keep busy."""
    m, weighted = len(weight), int(np.count_nonzero(weight))
    count = max(1, min(threads, weighted // 4096, 16))
    starts = np.flatnonzero(weight)[np.arange(1, count) * weighted // count].tolist()
    bounds = [0]
    for stop in [*starts, m]:
        bounds += [bounds[-1] + int(np.count_nonzero(weight[bounds[-1] : stop])), stop]
    return Stripes(
        weight=np.require(weight, float, ["C", "W"]),
        unit=power_of_two(float(weight.sum())),
        bounds=np.array(bounds),
        spans=np.zeros((max_leaves, 2 * count, 2), np.int64),
        rows=np.empty(m, np.uint32),
        spare=(spare := np.empty(m, np.uint32)),
        cells=np.empty(m, np.int64),
        leaf_of=spare,
        job=np.zeros(5, np.int64),
        passes=np.zeros(256, bool),
        flags=np.zeros(count * APART, np.int64),
        sums=np.empty((count, len(bins.grid.marks)), np.int64),
    )


@inner_kernel
def run_stripe(
    bins: Bins, work: Stripes, residual: Floats, scale: float, stripe: int, sums: Cells
) -> None:
    """Do the posted job on one stripe, adding to `sums` the rows of the leaf to count."""
    kind, leaf, new, column, counted = work.job
    rows, spans, first = work.rows, work.spans, 2 * stripe
    if kind == ROOT:
        start, held, stop = work.bounds[first], work.bounds[first + 1], work.bounds[first + 2]
        weight, order = work.weight[start:stop], rows[start:stop]
        pack(residual[start:stop], weight, scale, work.unit, work.cells[start:stop])
        spans[0, first, 0], spans[0, first, 1] = start, held
        spans[0, first + 1, 0], spans[0, first + 1, 1] = held, stop
        seen = 0
        for i in range(len(order)):
            if held == stop:
                order[i] = start + i
            else:
                order[seen if weight[i] > 0 else held - start + i - seen] = start + i
                seen += weight[i] > 0
    for lane in range(first, first + 2):
        if kind == SPLIT:
            start, stop = spans[leaf, lane, 0], spans[leaf, lane, 1]
            middle = start + part_inside(
                bins.by_column[column], work.passes, rows[start:stop], work.spare[start:stop]
            )
            spans[leaf, lane, 1], spans[new, lane, 0], spans[new, lane, 1] = middle, middle, stop
        elif kind == LABEL:
            for label in range(new):
                for row in rows[spans[label, lane, 0] : spans[label, lane, 1]]:
                    work.leaf_of[row] = label
    if counted >= 0:
        start, stop = spans[counted, first, 0], spans[counted, first, 1]
        add_inside(bins, rows[start:stop], work.cells, sums)


@inner_kernel
def run_stripes(bins: Bins, work: Stripes, residual: Floats, scale: float, sums: Cells) -> None:
    """Do the posted job on every stripe: by its helper, or here if no helper has come for it."""
    count, leaf, counting = len(work.sums), work.job[1], work.job[4] >= 0
    size = work.spans[leaf, 0, 1] - work.spans[leaf, 0, 0]
    shared = work.job[0] != SPLIT or size >= 1024
    for stripe in range(1, count if shared else 1):
        swap_if(work.flags, stripe * APART, IDLE, READY)
    for b in range(len(sums) if counting else 0):
        sums[b] = 0
    for stripe in range(count):
        if stripe == 0 or not shared or swap_if(work.flags, stripe * APART, READY, IDLE):
            run_stripe(bins, work, residual, scale, stripe, sums)
            continue
        spins = 0
        while not swap_if(work.flags, stripe * APART, IDLE, IDLE):
            spins += 1
            if spins > 30_000:  # the helper may have lost its core
                give_way()
        theirs = work.sums[stripe]
        for b in range(len(sums) if counting else 0):
            sums[b] += theirs[b]


@bare_kernel
def serve(bins: Bins, work: Stripes, residual: Floats, scale: float, stripe: int) -> None:
    """Do the jobs posted for one stripe, until the tree is complete."""
    sums = work.sums[stripe]
    while not swap_if(work.flags, 0, CLOSED, CLOSED):
        if swap_if(work.flags, stripe * APART, READY, TAKEN):
            for b in range(len(sums) if work.job[4] >= 0 else 0):
                sums[b] = 0
            run_stripe(bins, work, residual, scale, stripe, sums)
            swap_if(work.flags, stripe * APART, TAKEN, IDLE)
        else:
            give_way()
