"""What the oracles of trees, alternating trees and branching programs have in common.

From the chapter book/models/tree.md (fingerprint 27b5b180).
"""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple

import numpy as np

from modalit._base.options import check_number
from modalit._base.types import Floats, Ints
from modalit._base.weights import tempered
from modalit._boosting.protocol import Architecture, Round, Sample, StoppingRule
from modalit._kernels.trees.bins import Bins, make_bins
from modalit._kernels.trees.histograms import histogram
from modalit._kernels.trees.splits import Test, best_split, partition

__all__ = ["Offer", "SplitOracle", "Splits", "bin_sample", "leaf_minimum", "penalty", "sparing"]


class Offer(NamedTuple):
    """A node's weight and J, and its best step with the gain, which is 0 if none has an edge.

    The step is a split by `test`, or where no test does better, a constant on the whole node.
    """

    node: int
    mass: float
    J: float
    test: Test | None = None
    gain: float = 0.0


class Scout:
    """The weak learner: it measures a region, and finds the best step on it."""

    def __init__(self, sample: Sample, min_mass: float, l2: float) -> None:
        self.sample, self.min_mass, self.l2 = sample, min_mass, l2
        self.bins, self.total = bin_sample(sample, 1024), float(sample.weight.sum())
        self.least_gain = sample.least_gain

    def least_J(self, residual: Floats, compliance: float) -> float:
        """The J that a region needs for this compliance, less a margin for rounding."""
        return compliance * float(np.abs(residual).sum()) ** 2 / self.total * (1 - 1e-12)

    def has_edge(self, squared_correlation: float, mass: float) -> bool:
        return squared_correlation > 2 * self.least_gain * mass  # twice the booster's own limit

    def may_split(self, node: int) -> bool:
        return True

    def constant(self, node: int, rows: Ints, residual: Floats) -> Offer:
        """Measure a region, and what a constant step on it would gain."""
        mass, G = float(self.sample.weight[rows].sum()), float(residual[rows].sum())
        J = float(np.abs(residual[rows]).sum()) ** 2 / mass
        gain = G**2 / (mass + self.sample.loss.kappa * self.l2)
        return Offer(node, mass, J, None, gain if self.has_edge(G**2, mass) else 0.0)

    def offer(self, node: int, rows: Ints, residual: Floats) -> Offer:
        """The best step on a region."""
        _, mass, J, *_ = constant = self.constant(node, rows, residual)
        if not (self.may_split(node) and self.has_edge(J * mass, mass)):
            return constant
        damping = self.sample.loss.kappa * self.l2
        sums = histogram(self.bins, rows, residual, self.sample.weight)
        split = best_split(self.bins, sums, self.min_mass, damping, self.least_gain)
        if split is None or not self.has_edge(split.passed.real**2 + split.failed.real**2, mass):
            return constant
        gain = sum(side.real**2 / (side.imag + damping) for side in (split.passed, split.failed))
        return Offer(node, mass, J, split.test, gain)


class SplitOracle(Scout, ABC):
    """A constant at the root, then one split a round. A subclass says where to split.

    The root is node 0. Test k makes node 2k + 1 of the rows that pass, and 2k + 2 of the rest.
    """

    def __init__(self, sample: Sample, min_mass: float, l2: float = 0.0) -> None:
        super().__init__(sample, min_mass, l2)
        self.tests: list[Test] = []
        self.gain: dict[int, float] = {}  # of each test
        self.moves: list[tuple[int, int, Any]] = []  # the round, the node and its step

    @abstractmethod
    def choose(self, residual: Floats) -> tuple[Offer, Ints] | None:
        """The offer to take next, and the rows of its region."""

    @abstractmethod
    def grow(self, node: int, test: Test, passed: Ints, failed: Ints) -> int:
        """Add the chosen split to the structure, and return the number of its test."""

    def first_round(self, residual: Floats) -> Round | None:
        self.min_mass = sparing(self.min_mass, residual, self.sample.weight)
        return Round(shrink=False) if self.has_edge(residual.sum() ** 2, self.total) else None

    def propose(self, residual: Floats) -> Round | None:
        if not self.moves and (constant := self.first_round(residual)):
            self.taken = Offer(0, self.total, 0.0)
            return constant
        choice = self.choose(residual)
        if choice is None or not choice[0].gain:
            return None
        self.taken, rows = choice
        test = self.taken.test
        self.sides = (rows,) if test is None else partition(self.bins, test, rows)
        part = np.repeat(range(len(self.sides)), [len(side) for side in self.sides])
        return Round(np.concatenate(self.sides), part=part, n_parts=len(self.sides), l2=self.l2)

    def accept(self, leverage: Floats) -> None:
        nodes, number = [self.taken.node], self.moves[-1][0] + 1 if self.moves else 0
        if self.taken.test is not None:
            k = self.grow(self.taken.node, self.taken.test, *self.sides)
            nodes, self.gain[k] = [2 * k + 1, 2 * k + 2], self.gain.get(k, 0) + self.taken.gain
        self.moves += [(number, *move) for move in zip(nodes, leverage, strict=True)]

    def fitted(self, kind: Any, **own: Any) -> Any:
        """A model of that kind, from the fields that all three have and its `own`."""
        rounds, nodes = np.array([move[:2] for move in self.moves], np.int64).reshape(-1, 2).T
        shape = (-1, len(own["class_names"])) if "class_names" in own else (-1,)
        moves = rounds, nodes, np.reshape([move[2] for move in self.moves], shape)
        tests = tuple(self.tests), np.array([*self.gain.values()], float)
        return kind(self.sample.schema, self.sample.loss, *tests, *moves, **own)


def sparing(min_mass: float, first_residual: Floats, weight: Floats) -> float:
    """The least weight of a leaf, lowered to half that of the rarer label."""
    rarer = min(weight[first_residual > 0].sum(), weight[first_residual < 0].sum())
    return min(min_mass, float(rarer) / 2) if rarer else min_mass


def bin_sample(sample: Sample, max_bins: int) -> Bins:
    """The sample in bins, made once for all folds and classes."""
    is_category = [column.kind == "category" for column in sample.schema.columns]
    return sample.shared(
        ("bins", max_bins),
        lambda whole: make_bins(whole.X, whole.weight, is_category, max_bins, whole.threads),
    )


def whole_weight(sample: Sample) -> float:
    """The weight of all training rows, so that a fold gets the defaults of the final fit."""
    return sample.shared("whole weight", lambda whole: float(tempered(whole.weight).sum()))


def leaf_minimum(min_samples_leaf: int | None, sample: Sample) -> float:
    """The least weight of a side. 1 sets no minimum, so that a light row can stand alone."""
    check_number("min_samples_leaf", min_samples_leaf, 1, whole=True, optional=True)
    if min_samples_leaf is None:
        min_samples_leaf = round(whole_weight(sample) ** 0.25 / 2)
    return float(min_samples_leaf) if min_samples_leaf > 1 else 0.0


def penalty(l2: float | None, sample: Sample) -> float:
    """The λ given, or by default one that grows with √weight and is zero up to a weight of 81."""
    check_number("l2", l2, 0, optional=True)
    return max(0.0, whole_weight(sample) ** 0.5 - 9) / 2 if l2 is None else float(l2)


class Splits(Architecture):
    """An architecture that makes one split a round."""

    def stopping_rule(self, sample: Sample) -> StoppingRule:
        return StoppingRule(bounded=True)  # one wrong label in a pure leaf swamps the log loss
