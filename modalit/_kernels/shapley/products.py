"""Exact Shapley values of products, in which each column gives one factor.

A factor is `own` when its column is known and `mean` when it is not. Its Shapley value is
(own − mean) times the integral, over t from 0 to 1, of the other factors at mean + t (own − mean).
Rows lie along the last axis of every array, so that the innermost loops are vectorised.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.special import roots_legendre

from modalit._base.compile import inner_kernel, kernel
from modalit._base.types import Bools, Floats, Ints
from modalit._kernels.machine.instructions import count_bits
from modalit._kernels.trees.splits import Test


@lru_cache(maxsize=8)
def gauss_rules(most: int) -> Floats:
    """At [q, :, :q], the q points and weights that integrate degree 2q − 1 exactly on [0, 1]."""
    rules = np.zeros((most + 1, 2, most))
    for q in range(1, most + 1):
        points, weights = roots_legendre(q)
        rules[q, :, :q] = (points + 1) / 2, weights / 2
    return rules


@inner_kernel
def add_product(
    columns: Ints,
    own: Floats,
    mean: Floats,
    value: Floats,
    rules: Floats,
    work: Floats,
    out: Floats,
) -> None:
    """Share out `value` times one product: to `out[columns]`, and its mean to `out[-1]`."""
    size, n_rows = len(columns), out.shape[2]
    before, integral, after = work[0], work[1], work[2, 0]
    for e in range(size):
        for i in range(n_rows):
            integral[e, i] = 0.0
    n_points = min((size + 1) // 2, len(rules) - 1)
    for q in range(n_points):
        t, weight = rules[n_points, 0, q], rules[n_points, 1, q]
        for i in range(n_rows):
            before[0, i], after[i] = weight, 1.0
        for e in range(size - 1):
            rest, factor, product, longer = (1 - t) * mean[e], own[e], before[e], before[e + 1]
            for i in range(n_rows):
                longer[i] = product[i] * (rest + t * factor[i])
        for e in range(size - 1, -1, -1):
            rest, factor, product, total = (1 - t) * mean[e], own[e], before[e], integral[e]
            for i in range(n_rows):
                total[i] += product[i] * after[i]
                after[i] *= rest + t * factor[i]
    baseline = 1.0
    for e in range(size):
        average, factor, total = mean[e], own[e], integral[e]
        baseline *= average
        for k in range(len(value)):
            amount, shares = value[k], out[columns[e], k]
            for i in range(n_rows):
                shares[i] += amount * (factor[i] - average) * total[i]
    for k in range(len(value)):
        amount, shares = value[k] * baseline, out[len(out) - 1, k]
        for i in range(n_rows):
            shares[i] += amount


@kernel
def add_products(
    columns: Ints, own: Floats, mean: Floats, values: Floats, rules: Floats, out: Floats
) -> None:
    """Share out a sum of products over the same columns. `own` is terms × columns × rows."""
    work = np.empty((3, len(columns) + 1, out.shape[2]))
    for term in range(len(values)):
        add_product(columns, own[term], mean[term], values[term], rules, work, out)


class FlatTests(NamedTuple):
    """Tests as arrays. Test t passes the category c if `levels[starts[t] + c]`, within its part."""

    column: Ints
    threshold: Floats
    missing: Bools
    starts: Ints
    levels: Bools


def flat_tests(tests: Sequence[Test]) -> FlatTests:
    starts = np.cumsum([0, *(max(test.levels, default=-1) + 1 for test in tests)], dtype=np.int64)
    levels = np.zeros(starts[-1], bool)
    for start, test in zip(starts.tolist(), tests, strict=False):
        if test.levels:
            levels[start:][list(test.levels)] = True
    return FlatTests(
        np.array([test.column for test in tests], np.int64),
        np.array([test.threshold for test in tests], float),
        np.array([test.missing for test in tests], bool),
        starts,
        levels,
    )


@kernel
def judge(tests: FlatTests, by_column: Floats, passed: Ints) -> None:
    """Fill `passed`, as tests × rows, with 1 where the row passes and 0 where it fails."""
    for t in range(len(tests.column)):
        values, verdicts = by_column[tests.column[t]], passed[t]
        threshold, missing = tests.threshold[t], tests.missing[t]
        for i in range(len(values)):
            verdicts[i] = (values[i] <= threshold) | (missing & np.isnan(values[i]))
        levels = tests.levels[tests.starts[t] : tests.starts[t + 1]]
        for i in range(len(values) if len(levels) else 0):
            if 0 <= values[i] < len(levels):
                verdicts[i] = levels[int(values[i])]


def as_bits(verdicts: Ints) -> Ints:
    """Each test's verdicts on at most 128 rows, as two words."""
    padded = np.pad(verdicts, [(0, 0), (0, 128 - verdicts.shape[1])])
    return np.packbits(padded, axis=1).view(np.int64)


@kernel
def add_boxes(
    column: Ints,
    test: Ints,
    parents: Ints,
    values: Floats,
    passed: Ints,
    background: Ints,
    n_background: int,
    widest: int,
    rules: Floats,
    out: Floats,
) -> None:
    """Share out each node of an alternating tree, which is a product of one 0 or 1 a column.

    `passed` holds the verdicts on the rows. `background` holds, as bits, the rows of the background
    that pass each test and those that fail it. No path reads more than `widest` columns.
    """
    n_rows = out.shape[2]
    own, work = np.empty((widest + 1, n_rows)), np.empty((3, widest + 1, n_rows))
    inside, mean = np.empty((widest + 1, 2), np.int64), np.empty(widest + 1)
    columns = np.empty(widest + 1, np.int64)
    for last in range(len(values)):
        carries = False
        for k in range(values.shape[1]):
            carries |= values[last, k] != 0
        if not carries:
            continue
        node, size = last, 0
        while node:
            t, fails = test[(node - 1) // 2], np.uint8((node - 1) % 2)
            node, e = parents[(node - 1) // 2], 0
            columns[size] = column[t]
            while columns[e] != column[t]:
                e += 1
            if e == size:
                size += 1
                for i in range(n_rows):
                    own[e, i] = 1.0
                inside[e, 0] = inside[e, 1] = -1
            for i in range(n_rows):
                own[e, i] *= passed[t, i] ^ fails
            for word in range(2):
                inside[e, word] &= background[t, fails, word]
        for e in range(size):
            mean[e] = (count_bits(inside[e, 0]) + count_bits(inside[e, 1])) / n_background
        add_product(columns[:size], own, mean, values[last], rules, work, out)
