"""The two loops over a node's rows: sum them by bin, and send them to two children."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from modalit._kernels.bins import Bins
from modalit._kernels.compile import bare_kernel
from modalit._kernels.machine import prefetch
from modalit._types import Bools, Floats, Ints

__all__ = ["Cells", "add_rows", "histogram", "part_rows"]

Cells = NDArray[Any]  # each holds a residual and a weight, and one addition adds both


@bare_kernel
def add_rows(bins: Bins, rows: Ints, cells: Cells, sums: Cells) -> None:
    """Add the cell of each of these rows to its bin in every column."""
    table, starts, width = bins.by_row, bins.grid.starts, bins.by_row.shape[1]
    for k in range(len(rows) // 4):
        for row in rows[4 * k + 16 : 4 * k + 20]:
            prefetch(cells, row)
            prefetch(table, row * width)
            prefetch(table, row * width + width - 1)
        a, b, c, d = rows[4 * k], rows[4 * k + 1], rows[4 * k + 2], rows[4 * k + 3]
        cell_a, cell_b, cell_c, cell_d = cells[a], cells[b], cells[c], cells[d]
        for j in range(width):
            start = starts[j]
            sums[start + table[a, j]] += cell_a
            sums[start + table[b, j]] += cell_b
            sums[start + table[c, j]] += cell_c
            sums[start + table[d, j]] += cell_d
    for row in rows[len(rows) // 4 * 4 :]:
        for j in range(width):
            sums[starts[j] + table[row, j]] += cells[row]


def histogram(bins: Bins, rows: Ints, residual: Floats, weight: Floats) -> Cells:
    """Σ residual + i Σ weight in each bin, over these rows. Histograms add and subtract."""
    cells, sums = np.empty(len(weight), complex), np.zeros(len(bins.grid.marks), complex)
    cells.real[rows], cells.imag[rows] = residual[rows], weight[rows]
    add_rows(bins, rows.astype(np.uint32), cells, sums)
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
