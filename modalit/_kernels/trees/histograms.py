"""The two loops over a node's rows: sum them by bin, and send them to two children."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from modalit._base.compile import bare_kernel, inner_kernel, inside
from modalit._base.types import Bools, Floats, Ints
from modalit._kernels.machine.instructions import prefetch
from modalit._kernels.trees.bins import Bins

__all__ = ["BATCH", "Cells", "add_inside", "add_rows", "histogram", "part_inside", "part_rows"]


Cells = NDArray[Any]  # each holds a residual and a weight, and one addition adds both
BATCH = 8192  # rows whose cells stay in the cache for all their columns


@inner_kernel
def add_by_column(table: Ints, starts: Ints, rows: Ints, cells: Cells, sums: Cells) -> None:
    """Four columns at a time, whose sums then stay in the fastest cache."""
    for j in range(0, len(table) - 3, 4):
        a, b, c, d = table[j], table[j + 1], table[j + 2], table[j + 3]
        sums_a, sums_b = sums[starts[j] :], sums[starts[j + 1] :]
        sums_c, sums_d = sums[starts[j + 2] :], sums[starts[j + 3] :]
        for i in range(len(rows)):
            row, cell = rows[i], cells[rows[i]]
            sums_a[a[row]] += cell
            sums_b[b[row]] += cell
            sums_c[c[row]] += cell
            sums_d[d[row]] += cell
    for j in range(len(table) // 4 * 4, len(table)):
        a, sums_a = table[j], sums[starts[j] :]
        for i in range(len(rows)):
            sums_a[a[rows[i]]] += cells[rows[i]]


@inner_kernel
def add_by_row(table: Ints, all_starts: Ints, rows: Ints, cells: Cells, sums: Cells) -> None:
    """Four rows at a time, over 32 columns, while the rows to come are on their way."""
    width = table.shape[1]
    for first in range(0, width, 32):
        starts = all_starts[first : min(first + 32, width)]
        for k in range(len(rows) // 4):
            for ahead in range(4 * k + 64, 4 * k + 68):
                row = rows[np.uint64(min(ahead, len(rows) - 1))]
                prefetch(cells, row)
                prefetch(table, row * width + first)
                prefetch(table, row * width + first + len(starts) - 1)
            i, j = rows[np.uint64(4 * k)], rows[np.uint64(4 * k + 1)]
            u, v = rows[np.uint64(4 * k + 2)], rows[np.uint64(4 * k + 3)]
            a, b, c, d = table[i], table[j], table[u], table[v]
            cell_a, cell_b, cell_c, cell_d = cells[i], cells[j], cells[u], cells[v]
            for offset in range(len(starts)):
                start, column = starts[offset], np.uint64(first + offset)
                sums[start + a[column]] += cell_a
                sums[start + b[column]] += cell_b
                sums[start + c[column]] += cell_c
                sums[start + d[column]] += cell_d


@bare_kernel
def add_rows(bins: Bins, rows: Ints, cells: Cells, sums: Cells) -> None:
    """Add the cell of each of these rows to its bin in every column."""
    sparse = 2 if len(bins.by_column) <= 32 else 10  # a narrow table's rows are read just once
    for start in range(0, len(rows), BATCH):
        some = rows[start : start + BATCH]
        # Rows that lie far apart in a large table would each waste a cache line in every column.
        spread = np.int64(some[-1]) - np.int64(some[0])
        scattered = len(some) // 4 * 4 * (spread > max(sparse * len(some), 8192))
        add_by_row(bins.by_row, bins.grid.starts, some[:scattered], cells, sums)
        add_by_column(bins.by_column, bins.grid.starts, some[scattered:], cells, sums)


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


add_inside, part_inside = inside(add_rows), inside(part_rows)
