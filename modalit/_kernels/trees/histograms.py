"""The two loops over a node's rows: sum them by bin, and send them to two children."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from modalit._base.compile import bare_kernel, inside
from modalit._base.types import Bools, Floats, Ints
from modalit._kernels.machine.instructions import SPAN, copy_span, four_from, prefetch
from modalit._kernels.machine.lanes import aligned
from modalit._kernels.trees.bins import Bins

Cells = NDArray[Any]  # each holds a residual and a weight, and one addition adds both
Tray = tuple[Ints, Cells]  # some rows' bins in `SPAN` columns, and their cells
BATCH = 1024  # the rows on a tray


def make_tray(bins: Bins, cell: Any, *count: int) -> Tray:
    return aligned((*count, BATCH, SPAN), bins.by_row.dtype), np.empty((*count, BATCH), cell)


@bare_kernel
def add_rows(bins: Bins, rows: Ints, cells: Cells, tray: Tray, sums: Cells) -> None:
    """Add the cell of each of these rows to its bin in every column.

    Rows are copied side by side, and then added four columns at a time, so that both they and the
    sums are in the fastest caches. Meanwhile the next rows are on their way from memory.
    """
    table, width, (copies, copied) = bins.by_row, bins.by_row.shape[1], tray
    for first in range(0, width, SPAN):
        starts, span = bins.grid.starts[first:], min(SPAN, width - first)
        for start in range(0, len(rows), BATCH):
            some, ahead = rows[start : start + BATCH], start + BATCH
            for k in range(len(some)):
                copied[k] = cells[some[k]]
                copy_span(table, some[k] * width + first, copies, k)
            for j in range(0, span - 3, 4):
                sums_a, sums_b = sums[starts[j] :], sums[starts[j + 1] :]
                sums_c, sums_d = sums[starts[j + 2] :], sums[starts[j + 3] :]
                for eight in range(len(some) // 8):
                    row, ahead = rows[np.uint64(min(ahead, len(rows) - 1))], ahead + 1
                    prefetch(cells, row)
                    prefetch(table, row * width + first)
                    prefetch(table, row * width + first + span - 1)
                    for k in range(8):
                        cell = copied[np.uint64(8 * eight + k)]
                        a, b, c, d = four_from(copies, (8 * eight + k) * SPAN + j)
                        sums_a[a] += cell
                        sums_b[b] += cell
                        sums_c[c] += cell
                        sums_d[d] += cell
            for j in range(span):  # what the fours and the eights have left
                for k in range(len(some) // 8 * 8 if j < span // 4 * 4 else 0, len(some)):
                    sums[starts[j] + copies[np.uint64(k), j]] += copied[np.uint64(k)]


def histogram(bins: Bins, rows: Ints, residual: Floats, weight: Floats) -> Cells:
    """Σ residual + i Σ weight in each bin, over these rows. Histograms add and subtract."""
    cells, sums = np.empty(len(weight), complex), np.zeros(len(bins.grid.marks), complex)
    cells.real[rows], cells.imag[rows] = residual[rows], weight[rows]
    add_rows(bins, rows.astype(np.uint32), cells, make_tray(bins, complex), sums)
    return sums


@bare_kernel
def part_rows(column: Ints, passes: Bools, rows: Ints, spare: Ints) -> int:
    """Move the rows whose bin passes to the front, keeping both orders, and count them."""
    passed = np.uint64(0)
    for i in range(len(rows)):
        row = rows[i]
        rows[passed] = spare[np.uint64(i) - passed] = row  # write to both sides, advance one
        passed += np.uint64(passes[column[row]])
    failed = rows[passed:]
    for i in range(len(failed)):
        failed[i] = spare[i]
    return len(rows) - len(failed)


add_inside, part_inside = inside(add_rows), inside(part_rows)
