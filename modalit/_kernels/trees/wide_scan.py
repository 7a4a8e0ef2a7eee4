"""Find the best split of some rows whose residuals are vectors.

A row's cell has sixteen lanes: fifteen for its residual, and the last for its weight. One
addition moves them all, so a histogram of vectors costs little more than one of numbers.
"""

from typing import Any, NamedTuple

import numpy as np

from modalit._base.compile import bare_kernel, inner_kernel
from modalit._base.types import Bools, Floats, Ints, Matrix
from modalit._kernels.machine.lanes import (
    aligned,
    last,
    load,
    minus,
    plus,
    store,
    sum_but_last,
    times,
)
from modalit._kernels.trees.bins import Bins
from modalit._kernels.trees.histograms import Cells
from modalit._kernels.trees.scan import Search, make_search, scan_levels, uniform

WIDTH = 15  # the lanes that hold a residual
ROUNDING = 1e-5  # a gain below this share of the node's own ‖G‖²/S is rounding error


class Wide(NamedTuple):
    """The rules of a search and its working space. A weight of 1 counts as `unit`."""

    search: Search
    unit: float
    sums: Matrix  # the histograms of four columns
    levels: Cells  # one category's histogram, along one direction
    trial: Bools


def make_wide(
    bins: Bins,
    weight: Floats,
    min_mass: float,
    damping: float = 0.0,
    n_columns: int | None = None,
    seed: int = 0,
) -> Wide:
    """A search in which the mean weight counts as 1, so that float32 has the range for it."""
    unit = np.count_nonzero(weight) / float(weight.sum())
    search = make_search(bins.grid, min_mass * unit * (1 - 1e-6), damping * unit, None, n_columns)
    search = search._replace(min_level=min(min_mass, 5) * unit + 1e-30, smoothing=10 * unit)
    search.state[0], size = seed, len(search.values)
    sums = aligned((4 * size, WIDTH + 1), np.float32)
    return Wide(search, unit, sums, np.empty(size, complex), np.empty(size, bool))


def make_basis(projection: Floats) -> Matrix:
    """What each class adds to a cell, by a classes × `WIDTH` matrix, then what a weight adds."""
    basis = aligned((len(projection) + 1, WIDTH + 1), np.float32)
    basis[:-1, :-1], basis[-1, -1] = projection, 1
    return basis


@bare_kernel
def sketch_rows(
    residual: Floats, weight: Floats, rows: Ints, basis: Matrix, unit: float, cells: Matrix
) -> None:
    """Write the cells of these rows, one after the other."""
    n_classes = len(basis) - 1
    for at in range(len(rows)):
        cell = times(load(basis, n_classes), weight[rows[at]] * unit)
        for k in range(n_classes):
            cell = plus(cell, times(load(basis, k), residual[rows[at], k] * unit))
        store(cells, at, cell)


@inner_kernel
def add_to(sums: Matrix, index: Any, cell: Any) -> None:
    store(sums, index, plus(load(sums, index), cell))


@inner_kernel
def add_cells(bins: Bins, rows: Ints, columns: Ints, cells: Matrix, sums: Matrix) -> None:
    """The histograms of up to four columns, each in its own quarter of `sums`."""
    table, starts, size = bins.by_column, bins.grid.starts, len(sums) // 4
    zero = minus(load(sums, 0), load(sums, 0))
    for k in range(len(columns)):
        for b in range(np.int64(starts[columns[k] + 1] - starts[columns[k]])):
            store(sums, k * size + b, zero)
    if len(columns) == 4:
        a, b, c, d = table[columns[0]], table[columns[1]], table[columns[2]], table[columns[3]]
        for row in rows:
            cell = load(cells, row)
            add_to(sums, np.int64(a[row]), cell)
            add_to(sums, np.int64(b[row]) + size, cell)
            add_to(sums, np.int64(c[row]) + 2 * size, cell)
            add_to(sums, np.int64(d[row]) + 3 * size, cell)
    for k in range(len(columns) % 4):
        a = table[columns[k]]
        for row in rows:
            add_to(sums, np.int64(a[row]) + k * size, load(cells, row))


@inner_kernel
def worth(left: Any, total: Any, min_mass: float, damping: float) -> float:
    """‖G‖²/(S + κλ) summed over the two sides, or 0 if one of them is too light."""
    right = minus(total, left)
    if min(last(left), last(right)) < min_mass:
        return 0.0
    a, b = last(left) + damping, last(right) + damping
    return sum_but_last(plus(times(times(left, left), b), times(times(right, right), a))) / (a * b)


@inner_kernel
def scan_numbers(
    sums: Matrix, total: Any, least: float, damping: float, share: float, best: float, passes: Bools
) -> float:
    """Try `x ≤ threshold`, with the missing on either side. Mark in `passes` any that is better.

    A `share` from 0 to 1 tries only the two thresholds round the row at that share of the weight.
    """
    missing, cut, joins, passed = load(sums, 0), 0, 0, 0.0
    has_missing = last(missing) > 0
    target = least + share * (last(total) - last(missing) - 2 * least)
    first, stop, below = 1, len(sums), minus(total, total)
    if share >= 0:
        while (
            first < len(sums) - 2 and last(below) + sums[first, -1] + sums[first + 1, -1] < target
        ):
            below, first = plus(below, load(sums, first)), first + 1
        stop = min(first + 2, len(sums))
    for side in range(1 + has_missing):
        left = plus(below, missing) if side else below
        for b in range(first, stop):
            if sums[b, -1] > 0 or share >= 0:
                left = plus(left, load(sums, b))
                value = worth(left, total, least, damping)
                if value > best:
                    best, cut, joins, passed = value * (1 + 1e-6), b, side, last(left)
    if cut:
        low = high = cut
        while low > 1 and sums[low, -1] == 0:
            low -= 1
        while high + 1 < len(sums) and sums[high + 1, -1] == 0:
            high += 1
        # Empty bins tie, and we cut in their middle. After the last row, we cut at ∞.
        cut = high if high + 1 == len(sums) else (low + high) // 2
        for b in range(len(sums)):
            passes[b] = b <= cut
        passes[0] = joins == 1 if has_missing else 2 * passed >= last(total)
    return best


@inner_kernel
def scan_category(
    sums: Matrix, total: Any, least: float, wide: Wide, at_random: bool, best: float, passes: Bools
) -> float:
    """Order the levels along the direction in which one stands out most, as numbers would be."""
    search, levels, trial = wide.search, wide.levels[: len(sums)], wide.trial
    direction, most = minus(total, total), 0.0
    for b in range(len(sums) - 1):
        excess = minus(load(sums, b), times(total, sums[b, -1] / last(total)))
        size = sum_but_last(times(excess, excess)) / (sums[b, -1] + search.smoothing)
        if size > most:
            direction, most = excess, size
    both = 0j
    for b in range(len(sums)):
        excess = minus(load(sums, b), times(total, sums[b, -1] / last(total)))
        levels[b] = complex(sum_but_last(times(excess, direction)), sums[b, -1])
        both += levels[b]
    if scan_levels(levels, both, search, 0.0, False, 0.0, trial) <= 0:
        return best
    left = minus(total, total)
    for b in range(len(sums)):
        left = plus(left, times(load(sums, b), trial[b]))
    value = worth(left, total, least, search.damping)
    if at_random:  # per degree of freedom, as `scan_levels` explains
        own, count = sum_but_last(times(total, total)) / (last(total) + search.damping), 0
        for b in range(len(sums)):
            count += levels[b].imag >= search.min_level
        value = own + (value - own) / max(count - 1, 1)
    for b in range(len(sums) if value > best else 0):
        passes[b] = trial[b]
    return max(value, best)


@bare_kernel
def best_column(
    bins: Bins, wide: Wide, cells: Matrix, rows: Ints, at_random: bool, passes: Bools
) -> tuple[int, float]:
    """The best column (−1 if none gains) and its gain. `passes` gets the bins that pass."""
    search, starts, size = wide.search, bins.grid.starts, len(wide.sums) // 4
    total = minus(load(cells, 0), load(cells, 0))
    for row in rows:
        total = plus(total, load(cells, row))
    least, damping = max(search.min_mass, 1e-6 * last(total)), search.damping
    if last(total) <= 0 or last(total) < 2 * least:
        return -1, 0.0
    own = sum_but_last(times(total, total)) / (last(total) + damping)
    best, winner, columns, done = own * (1 + ROUNDING), -1, search.columns, 0
    while done < len(columns) and (done < search.n_columns or winner < 0):  # bad luck draws more
        stop = min(
            done + 4, len(columns), search.n_columns if done < search.n_columns else done + 1
        )
        for k in range(done, stop if search.n_columns < len(columns) else 0):
            other = k + int(uniform(search.state) * (len(columns) - k))
            columns[k], columns[other] = columns[other], columns[k]
        add_cells(bins, rows, columns[done:stop], cells, wide.sums)
        for k in range(stop - done):
            j = columns[done + k]
            sums = wide.sums[k * size : k * size + np.int64(starts[j + 1] - starts[j])]
            if bins.grid.is_category[j]:
                value = scan_category(sums, total, least, wide, at_random, best, passes)
            else:
                share = uniform(search.state) if at_random else -1.0
                value = scan_numbers(sums, total, least, damping, share, best, passes)
            if value > best:
                best, winner = value, j
        done = stop
    return winner, (best - own) / wide.unit if winner >= 0 else 0.0
