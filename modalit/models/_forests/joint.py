"""The forest's oracle for many classes: one tree a round, with a vector in each leaf.

From the chapter book/classes/trees.md (fingerprint f8957a06).
"""

import math
from typing import Any

import numpy as np

from modalit._base.types import Floats, Ints
from modalit._boosting.joint_scores import JointScores, size_of_vectors
from modalit._boosting.protocol import Round
from modalit._kernels.machine.lanes import aligned
from modalit._kernels.trees.histograms import Cells
from modalit._kernels.trees.moves import SPLIT_RECORD
from modalit._kernels.trees.wide_growth import WideGrower
from modalit._kernels.trees.wide_scan import WIDTH, make_wide
from modalit.models._forests.model import ForestModel, forest_of
from modalit.models._trees.splitting import bin_sample
from modalit.models._vectors import along, constant_round

__all__ = ["JointForestOracle"]


ENOUGH = 16_384  # rows to choose a tree's splits on


def projection(n_classes: int, rng: np.random.Generator) -> Floats:
    """A map to fifteen columns that keeps lengths: exactly, or else on average."""
    if n_classes <= WIDTH:
        return np.eye(n_classes, WIDTH)
    return np.sign(rng.random((n_classes, WIDTH)) - 0.5) / math.sqrt(WIDTH)


def some_rows(rows: Ints, stride: int, rng: np.random.Generator) -> Ints:
    """One at random of every `stride` rows."""
    if stride == 1:
        return rows
    starts = np.arange(0, len(rows) - stride + 1, stride)
    return rows[starts + rng.integers(stride, size=len(starts))]


def make_grower(forest: Any, scores: JointScores, stride: int) -> WideGrower:
    sample, bins = scores.sample, bin_sample(scores.sample, int(forest.max_bins))
    wide = make_wide(
        bins,
        sample.weight,
        min_mass=min(forest.min_samples_leaf, scores.total / max(8, 2 * scores.H.shape[1])),
        damping=sample.loss.kappa * forest.l2 / stride,
        n_columns=forest._n_columns(sample.X.shape[1]),
        seed=sample.seed,
    )
    return WideGrower(bins, wide, int(forest.max_leaves))


class JointForestOracle:
    """Proposes the constant, and from then on the leaves of a new tree."""

    def __init__(self, forest: Any, scores: JointScores) -> None:
        self.forest, self.scores = forest, scores
        self.rows = np.flatnonzero(scores.sample.weight).astype(np.uint32)
        self.stride = min(8, max(1, round(len(self.rows) / ENOUGH)))
        self.grower = make_grower(forest, scores, self.stride)
        self.cells = aligned((len(self.rows), WIDTH + 1), np.float32)
        self.rng = np.random.default_rng(scores.sample.seed)
        first = np.full(scores.H.shape[1], len(scores.H))  # each class's first row, not its name,
        np.minimum.at(first, scores.objective.codes, np.arange(len(scores.H)))  # picks its signs
        self.rank = first.argsort(kind="stable").argsort()
        self.trees: list[Cells] = []
        self.leverages: list[Floats] = []
        self.directions = [np.empty((0, scores.H.shape[1]), np.int16)]

    def grow(self) -> Ints:
        """Choose the splits, and return each row's leaf."""

        def attempt(rows: Ints, phase: int | None, at_random: bool) -> Cells:
            onto = projection(self.scores.H.shape[1], self.rng)[self.rank]
            self.scores.sketch(rows, onto, self.grower.wide.unit, self.cells)
            return self.grower.splits(rows, self.cells, phase, at_random)

        rows = some_rows(self.rows, self.stride, self.rng)
        self.splits = attempt(rows, len(self.trees) % 4, bool(self.forest.random_thresholds))
        if not len(self.splits):  # bad luck is no reason to stop
            self.splits = attempt(self.rows, None, False)
        return self.grower.leaves(self.splits)

    def propose(self, residual: Floats) -> Round:
        if not self.trees and (constant := constant_round(self.scores)):
            self.splits = np.empty(0, SPLIT_RECORD)
            return self.quantised(constant, np.asarray(constant.h), 32767)
        leaf, l2 = self.grow(), float(self.forest.l2)
        leaves = Round(None, None, leaf, len(self.splits) + 1, False, l2, newton=True)
        sums = self.scores.by_part(leaves)
        bend = sums.curvature + 2 * l2 + 1e-6 * sums.mass[:, None] + 1e-300
        return self.quantised(leaves, sums.residual / bend, 127 if bend.shape[1] <= 32 else 7)

    def quantised(self, round_: Round, vectors: Floats, most: int) -> Round:
        """Any direction keeps its promise, so take one of whole numbers, which is small to save."""
        self.whole = np.rint(most * vectors / (np.abs(vectors).max(axis=1, keepdims=True) + 1e-300))
        return along(round_, self.whole)

    def accept(self, leverage: Floats) -> None:
        self.splits["gain"] *= self.stride / 2
        self.trees.append(self.splits)
        self.leverages.append(leverage / np.maximum(size_of_vectors(self.whole), 1e-9))
        self.directions.append(self.whole.astype(np.int16))

    def model(self) -> ForestModel:
        joint = {"directions": np.vstack(self.directions), "class_names": self.scores.class_names}
        grid = self.grower.bins.grid
        return forest_of(self.scores.sample, grid, self.trees, self.leverages, **joint)
