"""Replace each value of a table by the number of its bin."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from modalit._base.compile import bare_kernel
from modalit._base.threads import blocks, for_each
from modalit._base.types import Bools, Floats, Ints, Matrix
from modalit._base.weights import is_common
from modalit._kernels.machine.instructions import SPAN

MAX_LEVELS = 254  # with one bin for the missing and one for all other levels, they fill a byte


def between(low: Floats, high: Floats) -> Floats:
    """Short decimals near the middle of each gap, with low ≤ threshold < high."""
    with np.errstate(all="ignore"):
        a = np.where(np.isinf(low), np.minimum(high, 1) - np.abs(np.nan_to_num(high)) - 2, low)
        b = np.where(np.isinf(high), np.maximum(low, -1) + np.abs(np.nan_to_num(low)) + 2, high)
        middle, half = a / 2 + b / 2, b / 2 - a / 2
        # Stay clear of whatever rounds to either end as a float32, if the gap has room for that.
        a32, b32 = a.astype(np.float32), b.astype(np.float32)
        room = half - np.spacing(np.maximum(np.abs(a32), np.abs(b32))) / 2
        radius = np.where(room > 0, np.minimum(half / 5, room), half / 5)
        boundary = np.where((room > 0) | (a32 == b32), np.nan, a32 / 2.0 + b32.astype(float) / 2)
        # Decimals of six lengths, the shortest first, and of each the nearest first.
        places = np.arange(-1, 5)[:, None, None] - np.floor(np.log10(2 * radius))
        power, nudge = 10 ** np.abs(places), np.array([[0], [-1], [1], [-2], [2]])
        up, down = np.rint(middle * power) + nudge, np.rint(middle / power) + nudge
        short = np.concatenate(np.where(places > 0, up / power, down * power))
        short = np.vstack([short, middle.astype(np.float32)])
        # A new value may equal the threshold. It must pass as a float32 too.
        safe = (short.astype(np.float32) <= short) | ~(room > 0)
        short[~safe | (np.abs(short - middle) > radius)] = np.nan
        candidates = np.vstack([boundary, short, middle, np.zeros_like(middle), low])
        inside = (low < candidates) & (candidates < high)
        inside[-1] = True  # nothing lies between two neighbouring floats
        return candidates[inside.argmax(axis=0), np.arange(len(low))] + 0.0


def distinct(values: Matrix, weight: Floats | None) -> tuple[Matrix, Floats | Ints]:
    """The values that occur, in order, and the weight of the rows up to and including each."""
    if weight is None:
        values = np.sort(values)
    else:
        order = np.argsort(values)
        order = order[weight[order] > 0]
        values, weight = values[order], weight[order]
    values = values[: np.searchsorted(values, values.dtype.type(np.nan))]
    is_last = np.ones(len(values), bool)
    is_last[:-1] = values[:-1] != values[1:]
    ends = np.flatnonzero(is_last)
    return values[is_last], np.add(ends, 1, out=ends) if weight is None else weight.cumsum()[ends]


def thresholds(values: Matrix, running: Floats | Ints, max_bins: int) -> Floats:
    """Every gap between the values if the bins allow, or else the wide ones and even steps."""
    if len(values) <= max_bins:
        gaps: Ints = np.arange(len(values) - 1)
    else:
        wide = wide_gaps(values, running, max_bins // 16)
        max_bins -= len(wide)
        gaps = even_steps(running, max_bins)
        if len(gaps) < max_bins - 1:  # a heavy value took several steps, and can use only one bin
            mass = np.diff(running, prepend=0).astype(float)
            for _ in range(8):
                np.minimum(mass, mass.sum() / max_bins, out=mass)
            gaps = even_steps(mass.cumsum(), max_bins)
        gaps = np.union1d(gaps, wide) if len(wide) else gaps
    return between(values[gaps].astype(float), values[gaps + 1].astype(float))


def wide_gaps(values: Matrix, running: Floats | Ints, most: int) -> Ints:
    """Gaps wider than the middle half of the values. Beyond one may lie a class of a few rows."""
    with np.errstate(all="ignore"):
        widths = np.diff(values)
        gaps = np.flatnonzero(widths > values[3 * len(values) // 4] - values[len(values) // 4])
    gaps = gaps[np.minimum(running[gaps], running[-1] - running[gaps]) >= 3]
    return gaps[np.argsort(-widths[gaps], kind="stable")[:most]]


def even_steps(running: Floats | Ints, max_bins: int) -> Ints:
    steps = running[-1] * np.arange(1, max_bins) / max_bins
    if running.dtype.kind == "i":
        steps = np.ceil(steps).astype(running.dtype)
    return np.unique(np.minimum(np.searchsorted(running, steps), len(running) - 2))


def common_levels(values: Matrix, running: Floats | Ints, total: float) -> Floats:
    """The codes of the heaviest levels of a category, in order."""
    mass = np.diff(running, prepend=0)
    heaviest = np.argsort(-mass, kind="stable")[: min(MAX_LEVELS, is_common(mass, total).sum())]
    return np.sort(values[heaviest]).astype(float)


class Grid(NamedTuple):
    """The bins of all columns, end to end. Column j has those from starts[j] to starts[j + 1].

    A column's first bin is for missing values. The mark of a bin is a value that falls in it:
    NaN for the first, then a number's upper threshold or a level's code, and ∞ for the last.
    """

    marks: Floats
    starts: Ints
    is_category: Bools
    ladder: Floats  # the marks again, from 2 · starts[j], in the order that a search meets them

    def marks_of(self, column: int) -> Floats:
        return self.marks[self.starts[column] : self.starts[column + 1]]


def make_grid(cuts: Sequence[Floats], is_category: Sequence[bool]) -> Grid:
    """The grid with these sorted thresholds, or codes of levels, in each column."""
    marks = np.concatenate([part for column in cuts for part in ([np.nan], column, [np.inf])])
    starts = np.cumsum([0, *(len(column) + 2 for column in cuts)]).astype(np.uint64)
    ladder = np.full(2 * len(marks), np.inf)
    for start, column in zip(starts[:-1].tolist(), cuts, strict=True):
        bits = len(column).bit_length()
        for depth in range(bits):  # the median, then the other quartiles, and so on
            step = 2 ** (bits - depth - 1)
            rung = column[step - 1 :: 2 * step]
            ladder[2 * start + 2**depth - 1 :][: len(rung)] = rung
    return Grid(marks, starts, np.array(is_category, bool), ladder)


@bare_kernel
def assign_bins(grid: Grid, X: Matrix, by_column: Ints, first: int) -> None:
    """Write the bin of X[i, j] to by_column[j, first + i]."""
    for start in range(0, len(X), 256):  # these rows stay in the cache for all their columns
        rows = X[start : start + 256]
        for j in range(X.shape[1]):
            marks = grid.marks[grid.starts[j] + np.uint64(1) : grid.starts[j + 1]]
            found = by_column[j, first + start : first + start + len(rows)]
            for i in range(len(rows)):
                found[i] = 0
            last, width = len(marks) - 1, 1
            while width <= last:  # one step of a binary search for all rows, with no branch
                rung = grid.ladder[2 * np.int64(grid.starts[j]) + width - 1 :]
                for i in range(len(rows)):
                    found[i] = 2 * found[i] + (rung[found[i]] < rows[i, j])
                width *= 2
            for i in range(len(rows) if grid.is_category[j] else 0):
                found[i] = last if abs(marks[found[i]] - rows[i, j]) > 0 else found[i]
            for i in range(len(rows)):
                found[i] += rows[i, j] == rows[i, j]  # NaN exceeds no mark, and stays in bin 0


def read_only(X: Matrix) -> Matrix:
    """A view that cannot be written, so that numba compiles one version for both kinds."""
    view = np.ascontiguousarray(X).view()
    view.flags.writeable = False
    return view


class Bins(NamedTuple):
    """A binned table, twice: a histogram reads whole rows, and a split reads one column."""

    grid: Grid
    by_row: Ints  # with `SPAN` spare rows, so that a span may be copied from any entry
    by_column: Ints


def make_bins(
    X: Matrix, weights: Floats, is_category: Sequence[bool], max_bins: int, threads: int
) -> Bins:
    """The table in at most `max_bins` bins a column, plus one for the missing."""
    X, weight = read_only(X), None if (weights == 1).all() else weights

    def cut(j: int) -> Floats:
        found = distinct(X[:, j], weight)
        if is_category[j]:
            return common_levels(*found, weights.sum())
        return thresholds(*found, max_bins)

    def fill(block: slice) -> None:
        assign_bins(grid, X[block], by_column, block.start)
        by_row[block] = by_column[:, block].T

    grid = make_grid(for_each(cut, range(X.shape[1]), threads), is_category)
    dtype = np.uint8 if max_bins < 256 else np.uint16
    by_row = np.zeros((len(X) + SPAN, X.shape[1]), dtype)
    by_column = np.empty(X.shape[::-1], dtype)
    for_each(fill, blocks(len(X), 8192), threads)
    return Bins(grid, by_row, by_column)
