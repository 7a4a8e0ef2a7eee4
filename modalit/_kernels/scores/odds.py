"""The log loss's passes for a forest with vector leaves, on probabilities alone.

Adding a leaf's vector to a row's scores multiplies its probabilities by fixed factors, so no row
needs an exponential. Each row keeps its own class apart from the others, whose sum is then its
residual, free of cancellation. Rows are `padded` to whole vectors of eight.
"""

import math
from typing import Any, NamedTuple

from modalit._base.compile import bare_kernel, inner_kernel
from modalit._base.types import Floats, Ints, Matrix
from modalit._kernels.machine.lanes import last, load, minus, plus, store, sum_but_last, times

FLOOR = 1e-130  # far below any rounding, and it keeps every class possible


class Odds(NamedTuple):
    """Some rows of the sample. A class's probability is its entry times the row's `scale`."""

    codes: Ints
    weight: Floats
    own: Floats  # the entry of the row's own class
    others: Floats  # the entries of all classes, with next to nothing for its own
    rest: Floats  # their sum
    scale: Floats
    w: Floats  # the boosting weight


@inner_kernel
def total_of(vector: Any) -> float:
    return sum_but_last(vector) + last(vector)


@bare_kernel
def multiply(odds: Odds, factors: Floats, steps: Floats, leaf: Ints, H: Floats) -> None:
    """Apply each row's leaf: its `factors` to a row with weight, its `steps` to the H of others."""
    others, width = odds.others, odds.others.shape[1] // 8
    zero = minus(load(factors, 0), load(factors, 0))
    for i in range(len(leaf)):
        if odds.weight[i] == 0:
            for k in range(H.shape[1]):
                H[i, k] += steps[leaf[i], k]
            continue
        rest, square, scale, first = zero, zero, odds.scale[i], leaf[i] * width
        for part in range(width):
            entries = times(load(others, i * width + part), scale)
            entries = plus(times(entries, load(factors, first + part)), FLOOR)
            store(others, i * width + part, entries)
            rest, square = plus(rest, entries), plus(square, times(entries, entries))
        others[i, odds.codes[i]] = 0
        own, wrong = odds.own[i] * scale * factors[leaf[i], odds.codes[i]] + FLOOR, total_of(rest)
        odds.own[i], odds.rest[i], odds.scale[i] = own, wrong, 1 / (own + wrong)
        odds.w[i] = math.sqrt((total_of(square) + wrong * wrong) / 2) * odds.scale[i]


@bare_kernel
def sum_leaves(odds: Odds, leaf: Ints, sums: Floats, own_sums: Floats, totals: Floats) -> None:
    """For each leaf and class, Σ s p and Σ s p² of other classes' rows, and Σ s (1 − p) and
    Σ s p (1 − p) of its own. `totals` gets each leaf's Σ s and Σ s w."""
    width = odds.others.shape[1] // 8
    for i in range(len(leaf)):
        s, scale, first = odds.weight[i], odds.scale[i], 2 * width * leaf[i]
        if s > 0:
            for part in range(width):
                p, at = times(load(odds.others, i * width + part), scale), first + part
                store(sums, at, plus(load(sums, at), times(p, s)))
                store(sums, at + width, plus(load(sums, at + width), times(times(p, s), p)))
            missed = s * odds.rest[i] * scale
            own_sums[leaf[i], odds.codes[i], 0] += missed
            own_sums[leaf[i], odds.codes[i], 1] += missed * odds.own[i] * scale
            totals[leaf[i], 0] += s
            totals[leaf[i], 1] += s * odds.w[i]


@bare_kernel
def sketch_odds(odds: Odds, rows: Ints, basis: Matrix, unit: float, cells: Matrix) -> None:
    """`sketch_rows`, for the residuals s (e_y − p) that these odds stand for."""
    n_classes = len(basis) - 1
    for at in range(len(rows)):
        i = rows[at]
        scale, entries = odds.scale[i], odds.others[i]
        even = times(load(basis, odds.codes[i]), odds.rest[i] * scale)
        odd = load(basis, n_classes)
        for k in range(n_classes):  # two sums in turn, so that neither waits for the other
            p = entries[k] * scale + 1e-15  # a smaller float32 would soon be denormal, and slow
            even, odd = odd, minus(even, times(load(basis, k), p))
        store(cells, at, times(plus(even, odd), odds.weight[i] * unit))
