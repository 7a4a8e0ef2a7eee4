"""The joint forest's short cut under the log loss: keep probabilities, and multiply them."""

from typing import Any

import numpy as np

from modalit._base.types import Floats, Ints, Matrix
from modalit._boosting.joint_scores import JointScores
from modalit._boosting.protocol import Round
from modalit._kernels.machine.lanes import aligned, padded
from modalit._kernels.scores.odds import Odds, multiply, sketch_odds, sum_leaves
from modalit._kernels.trees.wide_scan import make_basis


def factors_of(steps: Floats) -> Floats:
    return np.exp(steps - steps.max(axis=1, keepdims=True))


class LeafScores(JointScores):
    """For certain labels and rounds with parts. H is kept only for the rows of weight zero."""

    def _start(self) -> None:
        m, K = self.H.shape
        others, codes = aligned((m, -(-K // 8) * 8), float), self.objective.codes
        others[:, :K], others[np.arange(m), codes] = 1, 0
        own, rest, scale, w = np.ones((4, m))
        self.odds = Odds(codes, self._weight, own, others, rest, scale, w)
        self.residual: Any = None  # the forest asks for a `sketch`, and for sums `by_part`
        self.move(Round(h=np.zeros((1, K)), part=np.zeros(m, np.uint32)), np.zeros(1))

    def move(self, round_: Round, leverage: Floats) -> None:
        steps = leverage[:, None] * np.asarray(round_.h)
        factors = padded(factors_of(steps))

        def move_block(rows: slice, _: Floats, leaf: Ints) -> tuple[float, float]:
            odds = Odds._make(array[rows] for array in self.odds)
            multiply(odds, factors, steps, leaf, self.H[rows])
            return -(odds.weight * np.log(odds.own * odds.scale)).sum(), (
                odds.weight * odds.w
            ).sum()

        sums = np.sum(self._by_blocks(round_, move_block, 8192), axis=0) / self.total
        (self.risk, self.mean_weight), self._summed = sums.tolist(), None

    def sketch(self, rows: Ints, projection: Floats, unit: float, cells: Matrix) -> None:
        sketch_odds(self.odds, rows, make_basis(projection), unit, cells)

    def _sum_block(self, rows: Any, leaf: Ints, n_leaves: int) -> Floats:
        K, odds = self.H.shape[1], Odds._make(array[rows] for array in self.odds)
        sums = aligned((n_leaves, 2, odds.others.shape[1]), float)
        own, totals = np.zeros((n_leaves, K, 2)), np.zeros((n_leaves, 2))
        sum_leaves(odds, leaf, sums, own, totals)
        p, square = sums[:, 0, :K], sums[:, 1, :K]
        return np.hstack([own[..., 0] - p, own[..., 1] + np.maximum(p - square, 0), totals])

    def _ahead(self, rows: Any, h: Floats, part: Ints, leverage: Floats) -> tuple[Floats, Floats]:
        odds = Odds._make(array[rows] for array in self.odds)
        p, own = odds.others[:, : h.shape[1]].copy(), (np.arange(len(part)), odds.codes)
        p[own] = odds.own
        p *= factors_of(leverage[:, None] * h)[part]
        p /= np.einsum("ik->i", p)[:, None] + 1e-300
        residual = -odds.weight[:, None] * p
        residual[own] += odds.weight
        return residual, p
