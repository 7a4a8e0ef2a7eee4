"""The decision tree's oracle for many classes.

From the chapter book/classes/trees.md (fingerprint 3413f248).
"""

import numpy as np

from modalit._base.types import Floats, Ints
from modalit._boosting.joint_scores import JointScores
from modalit._boosting.protocol import Round
from modalit._kernels.machine.lanes import aligned
from modalit._kernels.trees.bins import Bins
from modalit._kernels.trees.splits import Test, partition, read_test
from modalit._kernels.trees.wide_scan import WIDTH, best_column, make_wide
from modalit.models._trees.leaves import TreeOracle
from modalit.models._trees.models import TreeModel
from modalit.models._trees.splitting import Offer
from modalit.models._vectors import constant_round, to_frequencies

__all__ = ["JointTreeOracle"]


class SplitFinder:
    """The best test of a leaf: every fifteen classes nominate one, and all classes judge it."""

    def __init__(self, scores: JointScores, bins: Bins, min_mass: float) -> None:
        self.bins, self.scores, self.weight = bins, scores, scores.sample.weight
        half_a_class = scores.total / 2 / scores.H.shape[1]
        self.wide = make_wide(bins, self.weight, min(min_mass, half_a_class))
        self.cells = aligned((len(self.weight), WIDTH + 1), np.float32)

    def gain(self, rows: Ints, residual: Floats) -> Floats:
        """G² / 2S for each class."""
        return residual[rows].sum(axis=0) ** 2 / 2 / self.weight[rows].sum()

    def nominate(self, rows: Ints, classes: Ints) -> Test | None:
        onto, passes = np.zeros((self.scores.H.shape[1], WIDTH)), self.wide.trial.copy()
        onto[classes, range(len(classes))] = 1
        cells, rows = aligned((len(rows), WIDTH + 1), np.float32), rows.astype(np.uint32)
        self.scores.sketch(rows, onto, self.wide.unit, cells)
        self.cells[rows] = cells
        column, _ = best_column(self.bins, self.wide, self.cells, rows, False, passes)
        return None if column < 0 else read_test(self.bins.grid, column, passes)

    def find(self, rows: Ints, residual: Floats) -> tuple[Test | None, float]:
        """The test, if any gains, and what it adds to the gain of a constant."""
        own, found = self.gain(rows, residual), list[tuple[Test | None, float]]()
        most = (0.5 / (self.weight[rows] + 1e-300)) @ residual[rows] ** 2 - own  # row by row
        classes = np.argsort(-most, kind="stable")[: np.sum(most > 1e-12 * most.max())]
        for first in range(0, len(classes), WIDTH):
            if test := self.nominate(rows, classes[first : first + WIDTH]):
                sides = [self.gain(side, residual) for side in partition(self.bins, test, rows)]
                found.append((test, float(np.sum(sides) - own.sum())))
        return max(found, key=lambda pair: pair[1], default=(None, 0.0))


class JointTreeOracle(TreeOracle):
    """Split the best of the compliant leaves, and aim both sides at their frequencies."""

    def __init__(self, scores: JointScores, min_mass: float, *size: float) -> None:
        super().__init__(scores.sample, min_mass, *size)
        self.scores, self.finder = scores, SplitFinder(scores, self.bins, min_mass)

    def first_round(self, residual: Floats) -> Round | None:
        return constant_round(self.scores)

    def least_J(self, residual: Floats, compliance: float) -> float:
        return compliance * self.total * self.scores.mean_weight**2 * (1 - 1e-12)

    def offer(self, node: int, rows: Ints, residual: Floats) -> Offer:
        mass, least = self.weights[node], 1e4 * self.least_gain
        J = float(self.scores._terms[rows, 1].sum()) ** 2 / mass
        own = float(self.finder.gain(rows, residual).sum())
        if self.may_split(node) and least < J:
            test, gain = self.finder.find(rows, residual)
            if gain > max(least, 1e-10 * J):
                return Offer(node, mass, J, test, own + gain)
        return Offer(node, mass, J, None, own if own > least else 0.0)

    def propose(self, residual: Floats) -> Round | None:
        if (round_ := super().propose(residual)) is None:
            return None
        if round_.rows is not None:
            estimate = self.scores.p[round_.rows.min(keepdims=True)]  # the leaf's rows share it
            round_ = to_frequencies(self.scores, round_, estimate)
        self.directions = np.asarray(round_.h)
        return round_

    def accept(self, leverage: Floats) -> None:
        super().accept(leverage[:, None] * self.directions)

    def model(self, **_: object) -> TreeModel:
        return super().model(class_names=self.scores.class_names)
