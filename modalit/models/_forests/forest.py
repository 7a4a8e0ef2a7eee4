"""The forest: an oracle that returns to the root after each small tree.

From the chapter book/practice/forest.md (fingerprint e58cda2c).
"""

import math
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np

from modalit._base.options import check_flag, check_number
from modalit._base.types import Floats, Ints
from modalit._base.weights import tempered
from modalit._boosting.joint_scores import JointScores
from modalit._boosting.leaf_scores import LeafScores
from modalit._boosting.leverage import TINY
from modalit._boosting.protocol import Architecture, Round, Sample
from modalit._kernels.trees.bins import Bins
from modalit._kernels.trees.growth import Grower
from modalit._kernels.trees.histograms import Cells
from modalit._kernels.trees.moves import SPLIT_RECORD
from modalit._kernels.trees.shortlist import Shortlist
from modalit.models._forests.directions import directions_of
from modalit.models._forests.joint import JointForestOracle
from modalit.models._forests.model import MAX_LEAVES, ForestModel, forest_of
from modalit.models._trees.splitting import bin_sample, sparing

__all__ = ["Forest"]


class ForestOracle:
    """Proposes the constant, and from then on the leaves of a new tree."""

    def __init__(self, options: "Forest", sample: Sample) -> None:
        self.options, self.sample = options, sample
        self.bins = bin_sample(sample, int(options.max_bins))
        self.trees: list[Cells] = []
        self.values: list[Floats] = []

    def propose(self, residual: Floats) -> Round:
        sample, at_random = self.sample, bool(self.options.random_thresholds)
        if not self.trees:
            self.grower = make_grower(self.options, sample, residual)
        if not self.trees and residual.sum() ** 2 / sample.weight.sum() > 2 * sample.least_gain:
            self.splits = np.empty(0, SPLIT_RECORD)
            return Round(shrink=False)
        self.splits, leaf = self.grower.tree(residual, at_random)
        if at_random and not len(self.splits):  # bad luck is no reason to stop
            self.splits, leaf = self.grower.tree(residual, False)
        n_leaves, l2 = len(self.splits) + 1, float(self.options.l2)
        return Round(part=leaf, n_parts=n_leaves, one_region=False, l2=l2, newton=True)

    def accept(self, leverage: Floats) -> None:
        self.trees.append(self.splits)
        self.values.append(leverage)

    def model(self) -> ForestModel:
        return forest_of(self.sample, self.bins.grid, self.trees, self.values)


def make_grower(forest: "Forest", sample: Sample, first_residual: Floats) -> Grower | Shortlist:
    least = min(forest.min_samples_leaf, tempered(sample.weight).sum() / 8)
    least = sparing(least, first_residual, sample.weight)

    def grower(bins: Bins, trees_so_far: int = 0, columns: Any = ...) -> Grower:
        return Grower(
            bins,
            sample.weight,
            int(forest.max_leaves),
            min_mass=least,
            damping=sample.loss.kappa * forest.l2,
            n_columns=forest._n_columns(len(bins.by_column)),
            seed=sample.seed + trees_so_far,
            threads=sample.threads,
            direction=directions_of(forest.monotone, sample.schema)[columns],
        )

    bins = bin_sample(sample, int(forest.max_bins))
    if forest.shortlist is None or forest.shortlist >= sample.X.shape[1]:
        return grower(bins)
    return Shortlist(bins, sample.weight, int(forest.shortlist), grower)


@dataclass(repr=False)
class Forest(Architecture):
    """Gradient-boosted trees, with a certificate. A round is one tree, after a first constant.

    A missing value takes the side that was best in training, or the heavier side if none was
    seen at that split. The learning rate is 0.1 unless the classifier sets another.

    Parameters
    ----------
    max_leaves : int
        The most leaves in a tree, from 2 to 256. Trees grow best leaf first.
    max_bins : int
        The most bins for a numeric column, from 2 to 255. A category keeps its 254 heaviest
        levels apart and pools the others.
    min_samples_leaf : float
        The least sample weight in a leaf. It is lowered to an eighth of the total weight and to
        half that of the rarer label, so that a small sample or class can still be split off.
    l2 : float
        λ in the penalty λ · value² / 2 on each leaf, in units of sample weight.
    max_features : float or int
        The share, or the number, of the columns to try for each split. More are tried if none
        of those can split the leaf.
    random_thresholds : bool
        Try each numeric column only next to one random row of the leaf. The sum of such trees
        is smoother. A category's gain is divided by its levels less one, or it would always win.
    shortlist : int or None
        For very wide tables: grow the trees on this many columns, chosen anew every ten trees.
        `max_features` then counts within them. None keeps all columns, as a joint forest does.
    monotone : dict or None
        For two classes: columns, by name or position, with which the score must rise (1) or
        fall (-1) while all others stay as they are. A missing value is outside that order.

    Examples
    --------
    >>> from modalit import ModaBoostClassifier, datasets
    >>> from modalit.models import Forest
    >>> X, y, w = datasets.long_servedio(gamma=0.02, noise=0.25, mirrored=True)
    >>> clf = ModaBoostClassifier(Forest(max_leaves=4)).fit(X, y, sample_weight=w)
    >>> clf.predict_proba([[1.0, 0.0]]).round(2)
    array([[0.25, 0.75]])
    >>> clf.certificate_.holds
    True
    """

    max_leaves: int = 31
    max_bins: int = 255
    min_samples_leaf: float = 20
    l2: float = 1.0
    max_features: float = 1.0
    random_thresholds: bool = False
    shortlist: int | None = None
    monotone: dict[Any, int] | None = None

    default_learning_rate = 0.1
    accepts_monotone = True

    def start(self, sample: Sample) -> ForestOracle:
        check_options(self)
        is_monotone = directions_of(self.monotone, sample.schema).any()
        return (MonotoneOracle if is_monotone else ForestOracle)(self, sample)

    def _start_joint(self, sample: Sample, objective: Any, classes: Any) -> tuple[Any, Any]:
        check_options(self)
        short_cut = objective.loss.name == "log" and objective.has_margins
        scores = (LeafScores if short_cut else JointScores)(sample, objective, classes)
        return JointForestOracle(self, scores), scores

    def _n_columns(self, width: int) -> int:
        wanted = self.max_features
        return int(wanted) if isinstance(wanted, Integral) else math.ceil(wanted * width)


def check_options(forest: Forest) -> None:
    check_number("Forest's max_leaves", forest.max_leaves, 2, MAX_LEAVES, whole=True)
    check_number("Forest's max_bins", forest.max_bins, 2, 255, whole=True)
    check_number("Forest's min_samples_leaf", forest.min_samples_leaf, 0)
    check_number("Forest's l2", forest.l2, 0, 1e12)
    check_number("Forest's shortlist", forest.shortlist, 1, whole=True, optional=True)
    check_flag("Forest's random_thresholds", forest.random_thresholds)
    if isinstance(forest.max_features, Integral):
        check_number("Forest's max_features", forest.max_features, 1, whole=True)
    else:
        check_number("Forest's max_features", forest.max_features, 1e-9, 1)


def in_order(steps: Floats, D: Floats, parents: Ints, directions: Ints) -> Floats:
    """The leaves' steps, repaired. Split k parted leaf k + 1 from `parents[k]`."""
    v, below = steps.copy(), [[leaf] for leaf in range(len(steps))]
    for k in reversed(range(len(parents))):
        passed, failed = below[parents[k]], below[k + 1]
        low, high = (passed, failed) if directions[k] > 0 else (failed, passed)
        if directions[k] and v[low].max() > v[high].min():
            t = np.unique(v[low + high])[:, None]
            filled = np.maximum(t - v[high], 0) @ D[high] - np.maximum(v[low] - t, 0) @ D[low]
            level = np.interp(0, filled, t[:, 0])
            v[low], v[high] = np.minimum(v[low], level), np.maximum(v[high], level)
        below[parents[k]] = passed + failed
    return v


class MonotoneOracle(ForestOracle):
    """Proposes each tree as one weak hypothesis, whose leaves are in order."""

    def __init__(self, options: "Forest", sample: Sample) -> None:
        super().__init__(options, sample)
        self.H = np.zeros(len(sample.X))
        self.directions = directions_of(options.monotone, sample.schema)

    def propose(self, residual: Floats) -> Round:
        tree, loss, splits = super().propose(residual), self.sample.loss, self.splits
        if tree.part is None:  # the first constant
            self.v = self.h = np.ones(1)
            return tree
        curvature = self.sample.weight * loss._curvature(self.H)
        G, C = (np.bincount(tree.part, each, tree.n_parts) for each in (residual, curvature))
        D = np.maximum(C + tree.l2, np.abs(G) / (2 * loss.kappa) + TINY)
        is_finite = splits["last"] + 1 < np.diff(self.bins.grid.starts)[splits["column"]]
        self.v = in_order(G / D, D, splits["leaf"], self.directions[splits["column"]] * is_finite)
        self.h = self.v[tree.part]
        return Round(h=self.h, l2=tree.l2 * float(self.v @ self.v), newton=True)

    def accept(self, leverage: Floats) -> None:
        self.H += leverage * self.h
        super().accept(leverage * self.v)
