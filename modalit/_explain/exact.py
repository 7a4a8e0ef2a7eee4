"""Exact Shapley values of the scores of models that are sums of products over the columns.

Each function prepares a model against a background, and returns what explains a block of rows.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from modalit._base.types import Floats, Ints, Matrix
from modalit._kernels.shapley.products import (
    add_boxes,
    add_products,
    as_bits,
    flat_tests,
    gauss_rules,
    judge,
)
from modalit._storage.splitters import splitters_of
from modalit.models._bumps import BumpsModel
from modalit.models._design import row_blocks
from modalit.models._joint_smooth_models import JointBumpsModel, JointLinearModel
from modalit.models._linear import LinearModel
from modalit.models._sparse_linear import SparseLinearModel, in_units

__all__ = ["Shares", "of_bumps", "of_linear", "of_sparse_linear", "of_trees"]


# From rows and their scores to rows × (columns + 1) × scores, with the baseline as last column.
Shares = Callable[[Matrix, Floats], Floats]

MOST_POINTS = 16  # of Gauss's rule for a bump: exact up to 32 columns, and very close beyond


def of_linear(model: LinearModel | JointLinearModel, background: Floats) -> Shares:
    """Each coefficient times the distance of its feature from the mean."""
    design, total = model.design, model.steps.sum(axis=0)
    total, typical = total.reshape(len(total), -1), design.transform(background)
    mean = typical[0] + (typical - typical[0]).mean(axis=0)  # a constant keeps every digit

    def shares(X: Matrix, H: Floats) -> Floats:
        out = np.zeros((X.shape[1] + 1, len(X), H.shape[1]))
        np.add.at(out, design.source, (design.transform(X) - mean).T[..., None] * total[1:, None])
        out[-1] = total[0] + mean @ total[1:]
        return out.transpose(1, 0, 2)

    return shares


def of_sparse_linear(model: SparseLinearModel, background: Floats) -> Shares:
    """The same. Against an empty row, only the entries that a row has contribute."""
    mean = in_units(background, model._units).mean(axis=0) * model._slopes

    def shares(X: Matrix, H: Floats) -> Floats:
        terms = in_units(X, model._units).toarray() * model._slopes - mean
        return np.column_stack([terms, np.full(len(X), model.intercept + mean.sum())])[..., None]

    return shares


def of_trees(model: Any, background: Floats) -> Shares:
    """A leaf is its value times, for each column on its path, whether the row lies within it."""
    tests, test, parents, values = splitters_of(model)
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


def of_bumps(model: BumpsModel | JointBumpsModel, background: Floats) -> Shares:
    """A Gaussian bump is a product of one bump along each column."""
    design, total = model.design, model.steps.sum(axis=0)
    total, used = total.reshape(len(total), -1), np.flatnonzero(design.factor)
    used = used[np.argsort(design.source[used], kind="stable")]
    columns, firsts = np.unique(design.source[used].astype(np.int64), return_index=True)
    centres, rules = model.centres[:, used], gauss_rules(MOST_POINTS)

    def factors(Z: Floats, bumps: slice) -> Floats:
        squares = np.square(centres[bumps, :, None] - Z.T[used], order="C")
        if len(columns) < len(used):
            squares = np.add.reduceat(squares, firsts, axis=1)
        return np.exp(np.maximum(-model.sharpness * squares, -300))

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
