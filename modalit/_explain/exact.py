"""Exact Shapley values of the scores of models that are sums of products over the columns.

Each function prepares a model against a background, and returns what explains a block of rows.
"""

from collections.abc import Callable

import numpy as np
from scipy.sparse import csr_array

from modalit._base.types import Floats, Ints, Matrix
from modalit._kernels.shapley.products import (
    add_boxes,
    add_products,
    as_bits,
    flat_tests,
    gauss_rules,
    judge,
)
from modalit.models._design import row_blocks
from modalit.models._forms import Line, Radial, Trees

# From rows and their scores to rows × (columns + 1) × scores, with the baseline as last column.
Shares = Callable[[Matrix, Floats], Floats]

MOST_POINTS = 16  # of Gauss's rule for a bump: exact up to 32 columns, and very close beyond


def of_line(form: Line, background: Floats) -> Shares:
    """Each coefficient times the distance of its feature from the mean."""
    (design, weights), typical = form, form.design.transform(background)
    mean = typical[0] + (typical - typical[0]).mean(axis=0)  # a constant keeps every digit
    feature, score = np.indices(weights[1:].shape).reshape(2, -1)
    places = design.source[feature] * weights.shape[1] + score, feature
    size = (background.shape[1] + 1) * weights.shape[1]
    spread = csr_array((weights[1:].ravel(), places), (size, len(mean)))  # to columns × scores

    def shares(X: Matrix, H: Floats) -> Floats:
        out = (spread @ (design.transform(X) - mean).T).T.reshape(len(X), -1, H.shape[1])
        out[:, -1] = weights[0] + mean @ weights[1:]
        return out

    return shares


def of_trees(form: Trees, background: Floats) -> Shares:
    """A leaf is its value times, for each column on its path, whether the row lies within it."""
    tests, test, parents, values = form
    flat, depths = flat_tests(tests), [0]
    for node in parents.tolist():
        depths += [depths[node] + 1] * 2
    widest = min(max(depths), len(set(flat.column.tolist())))
    nodes, rules = (flat.column, test, parents, values), gauss_rules((widest + 1) // 2)

    def verdicts(X: Matrix) -> Ints:
        passed = np.empty((len(tests), len(X)), np.uint8)
        judge(flat, np.array(X.T, float, order="C"), passed)
        return passed

    typical = as_bits(verdicts(background))
    sides = np.stack([typical, typical ^ as_bits(np.ones((1, len(background)), np.uint8))], axis=1)

    def shares(X: Matrix, H: Floats) -> Floats:
        out = np.zeros((X.shape[1] + 1, H.shape[1], len(X)))
        add_boxes(*nodes, verdicts(X), sides, len(background), widest, rules, out)
        return out.transpose(2, 0, 1)

    return shares


def of_radial(form: Radial, background: Floats) -> Shares:
    """A Gaussian bump is a product of one bump along each column."""
    design, total, used = form.design, form.weights, np.flatnonzero(form.design.factor)
    used = used[np.argsort(design.source[used], kind="stable")]
    columns, firsts = np.unique(design.source[used].astype(np.int64), return_index=True)
    centres, rules = form.centres[:, used], gauss_rules(MOST_POINTS)

    def factors(Z: Floats, bumps: slice) -> Floats:
        squares = np.square(centres[bumps, :, None] - Z.T[used], order="C")
        if len(columns) < len(used):
            squares = np.add.reduceat(squares, firsts, axis=1)
        return np.exp(np.maximum(-form.sharpness * squares, -300))

    def in_blocks(Z: Floats) -> list[slice]:
        return row_blocks(len(centres), Z.size, budget=2**15)

    typical = design.transform(background)
    mean = np.vstack([factors(typical, bumps).mean(axis=2) for bumps in in_blocks(typical)])

    def shares(X: Matrix, H: Floats) -> Floats:
        Z, out = design.transform(X), np.zeros((X.shape[1] + 1, H.shape[1], len(X)))
        out[-1] = total[0, :, None]
        for bumps in in_blocks(Z):
            add_products(columns, factors(Z, bumps), mean[bumps], total[1:][bumps], rules, out)
        return out.transpose(2, 0, 1)

    return shares
