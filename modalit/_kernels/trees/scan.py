"""Find the best split of a histogram."""

from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.extending import overload

from modalit._base.compile import bare_kernel, inner_kernel, inside
from modalit._base.types import Bools, Ints, Matrix
from modalit._kernels.trees.bins import Grid
from modalit._kernels.trees.histograms import Cells

GOLDEN = np.uint64(0x9E3779B97F4A7C15)  # the step of the random numbers' counter


def unpack(cell: Any) -> tuple[Any, Any]:
    """The residual and the weight in a cell: the parts of a complex, or halves of an int64."""
    return parts(cell) if isinstance(cell, complex) else halves(cell)


def parts(cell: Any) -> tuple[Any, Any]:
    return cell.real, cell.imag


def halves(cell: Any) -> tuple[Any, Any]:
    return np.float32(np.int32(cell >> 32)), np.float32(np.int32(cell))


@overload(unpack)
def compile_unpack(cell: Any) -> Any:
    return parts if isinstance(cell, types.Complex) else halves


class Search(NamedTuple):
    """The rules of a search, with weights in the units of the cells, and its working space."""

    min_mass: Any  # the least weight on either side
    min_level: Any  # the least weight of a level that a test may name
    damping: Any  # κλ
    smoothing: Any  # the weight of the zero that a level's mean residual is drawn to
    rounding: float  # a gain below this share of the node's own G²/S is rounding error
    n_columns: int  # how many columns to try
    columns: Ints
    direction: Ints  # for each column: 1 or −1 if the mean residual must rise or fall with it
    state: Ints  # of the random numbers
    running: Cells
    values: Matrix
    bits: Ints  # the same memory
    levels: Ints


def make_search(
    grid: Grid,
    min_mass: float,
    damping: float,
    unit: float | None = None,
    n_columns: int | None = None,
    seed: int = 0,
) -> Search:
    """A search of complex cells, or of packed ones in which a weight of 1 counts as `unit`."""
    real, cell, rounding = (np.float32, np.int64, 1e-6) if unit else (np.float64, complex, 1e-13)
    size, width = int(np.diff(grid.starts).max()), len(grid.is_category)
    values: Matrix = np.empty(size, real)
    unit = unit or 1.0
    return Search(
        min_mass=real(min_mass * unit),
        min_level=real(min(min_mass, 5) * unit),
        damping=real(damping * unit),
        smoothing=real(10 * unit),
        rounding=rounding,
        n_columns=n_columns or width,
        columns=np.arange(width),
        direction=np.zeros(width, np.int8),
        state=np.array([seed], np.uint64),
        running=np.empty(size, cell),
        values=values,
        bits=values.view(f"i{values.itemsize}"),
        levels=np.empty(size, np.uint32),
    )


@inner_kernel
def uniform(state: Ints) -> float:
    """The next random number in [0, 1), by the generator SplitMix64."""
    state[0] += GOLDEN
    z = (state[0] ^ (state[0] >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return (z >> np.uint64(11)) / 2.0**53


@inner_kernel
def worth(left: Any, total: Any, min_mass: Any, damping: Any) -> Any:
    """G²/(S + κλ) summed over the two sides, or 0 if one of them is too light."""
    (g, s), (h, t) = unpack(left), unpack(total - left)
    a, b = s + damping, t + damping
    value = (g * g * b + h * h * a) / (a * b)
    return value if (s >= min_mass) & (t >= min_mass) else np.float32(0)


@inner_kernel
def scan_numbers(
    sums: Cells, total: Any, search: Search, j: int, at_random: bool, best: float, passes: Bools
) -> float:
    """Try `x ≤ threshold`, with the missing on either side. Mark in `passes` any that is better."""
    missing, present, mass = sums[0], sums[1:], unpack(total)[1]
    running, left, first, last = search.running, total - total, 0, len(present)
    if at_random:  # only the thresholds on both sides of the bin that holds a random row
        room = mass - unpack(missing)[1] - 2 * search.min_mass
        target = search.min_mass + uniform(search.state) * room
        for b in range(len(present)):
            left += present[b]
            running[b] = left
            if unpack(left)[1] >= target:
                first, last = max(b - 1, 0), b + 1
                break
    else:
        for b in range(len(present)):
            left += present[b]
            running[b] = left
    running, values, bits = running[first:last], search.values, search.bits
    has_missing = unpack(missing)[1] > 1e-12 * mass
    for side in range(1 + has_missing):
        extra = missing * side
        for b in range(len(running)):
            values[b] = worth(running[b] + extra, total, search.min_mass, search.damping)
        for b in range(len(running) if search.direction[j] else 0):
            (g, s), (h, t) = unpack(running[b] + extra), unpack(total - running[b] - extra)
            is_ordered = running[b] + missing != total  # or else it parts only the missing
            values[b] *= not (is_ordered & (search.direction[j] * (h * s - g * t) < 0))
        # Positive floats sort as their bits do, and the compiler vectorises a maximum of integers.
        most = bits[0]
        for b in range(len(running)):
            most = max(most, bits[b])
        bits[-1] = most  # the last place is spare
        if values[-1] > best:
            low = 0
            while bits[low] != most:
                low += 1
            high = low
            while high + 1 < len(running) and running[high + 1] == running[low]:
                high += 1
            # Empty bins tie, and we cut in their middle. After the last row, we cut at ∞.
            cut = first + (high if first + high + 1 == len(present) else (low + high) // 2)
            for b in range(len(sums)):
                passes[b] = b <= cut + 1
            passes[0] = side == 1 if has_missing else 2 * unpack(running[low])[1] >= mass
            best = values[low] * (1 + search.rounding)
    return best


@inner_kernel
def scan_levels(
    sums: Cells, total: Any, search: Search, own: float, at_random: bool, best: float, passes: Bools
) -> float:
    """Order the levels by mean residual, and try the sets at either end of that order.

    On pure noise the best set gains in proportion to the number of levels, and a random threshold
    does not. So where it competes with those, its gain over `own` counts per degree of freedom.
    """
    levels, means, count, mass = search.levels, search.values, 0, unpack(total)[1]
    has_missing = unpack(sums[0])[1] > 1e-12 * mass
    first = mass - mass  # the first level's sign orients the order, so that class names do not
    for b in range(len(sums) - 1):  # the last bin pools the rare levels, which no test names
        g, s = unpack(sums[b])
        if s >= search.min_level if b else has_missing:
            first = first if first != 0 else g
            mean, place = (g if first > 0 else -g) / (s + search.smoothing), count
            while place and means[place - 1] > mean:
                means[place], levels[place] = means[place - 1], levels[place - 1]
                place -= 1
            means[place], levels[place] = mean, b
            count += 1
    for end in range(2):
        left = total - total
        for k in range(count):
            left += sums[levels[count - 1 - k if end else k]]
            heavier = 2 * unpack(left)[1] > mass
            # Of a set and its complement, name the lighter: other levels then join the heavier.
            value = worth(left, total, search.min_mass, search.damping)
            value *= 1 - 3 * search.rounding * heavier
            if at_random and count > 2:
                value = own + (value - own) / (count - 1)
            if value > best:
                for b in range(len(sums)):
                    passes[b] = False
                passes[0] = heavier and not has_missing
                for i in range(k + 1):
                    passes[levels[count - 1 - i if end else i]] = True
                best = value * (1 + search.rounding)
    return best


@bare_kernel
def scan_columns(
    grid: Grid, sums: Cells, search: Search, at_random: bool, passes: Bools
) -> tuple[int, float, Any, Any]:
    """The best column (−1 if none gains), its gain, and the sums that pass and that fail."""
    total = left = sums[0] - sums[0]
    for b in range(grid.starts[1]):
        total += sums[b]
    g, s = unpack(total)
    if s <= 0 or s < 2 * search.min_mass:
        return -1, 0.0, left, total
    own = np.float64(g) ** 2 / (s + search.damping)
    best, winner, columns = own * (1 + search.rounding), -1, search.columns
    for k in range(len(columns)):
        if k >= search.n_columns and winner >= 0:  # an unlucky sample of columns draws more
            break
        if search.n_columns < len(columns):
            other = k + int(uniform(search.state) * (len(columns) - k))
            columns[k], columns[other] = columns[other], columns[k]
        j = columns[k]
        column = sums[grid.starts[j] : grid.starts[j + 1]]
        if grid.is_category[j]:
            value = scan_levels(column, total, search, own, at_random, best, passes)
        else:
            value = scan_numbers(column, total, search, j, at_random, best, passes)
        if value > best:
            best, winner = value, j
    if winner < 0:
        return -1, 0.0, left, total
    column = sums[grid.starts[winner] : grid.starts[winner + 1]]
    for b in range(len(column)):
        left += column[b] * passes[b]
    return winner, best / (1 + search.rounding) - own, left, total - left


scan_inside = inside(scan_columns)
