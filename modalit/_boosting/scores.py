"""The scores of the training rows, and the sums that the booster takes over them."""

from typing import NamedTuple

import numpy as np

from modalit._boosting.protocol import Round, Sample
from modalit._types import Floats

__all__ = ["Scores", "Sums"]


class Sums(NamedTuple):
    """One number for each part of a round, in units of sample weight s."""

    correlation: Floats  # Σ s (y − p) h
    curvature: Floats  # Σ s φ″ h²
    mass: Floats  # Σ s
    weight: Floats  # Σ s w
    size: Floats  # max |h| over the rows with s > 0


class Scores:
    """H on every row, starting from zero, and the risk and residuals that follow from it."""

    def __init__(self, sample: Sample, y: Floats) -> None:
        self.sample, self.loss, self.y = sample, sample.loss, y
        self.total = float(sample.weight.sum())
        self.H, self.residual, self._curvature, self._surrogate = np.zeros((4, len(y)))
        self.move(Round(), np.zeros(1))

    def move(self, round_: Round, leverage: Floats) -> None:
        """H ← H + leverage · h on the round's rows."""
        rows = slice(None) if round_.rows is None else round_.rows
        self.H[rows] += change(round_, leverage)
        weight = self.sample.weight
        residual, curvature, surrogate = self.loss._terms(self.y[rows], self.H[rows])
        self.residual[rows] = weight[rows] * residual
        self._curvature[rows] = weight[rows] * curvature
        self._surrogate[rows] = weight[rows] * surrogate
        self.risk = float(self._surrogate.sum()) / self.total
        self.mean_weight = float(np.abs(self.residual).sum()) / self.total

    def measure(self, round_: Round) -> Sums:
        """The sums over each part, before the step."""
        rows = slice(None) if round_.rows is None else round_.rows
        weight, residual = self.sample.weight[rows], self.residual[rows]
        h = 1.0 if round_.h is None else round_.h
        size = 1.0 if round_.h is None else np.abs(round_.h[weight > 0]).max(initial=0)
        terms = residual * h, self._curvature[rows] * h**2, weight, np.abs(residual)
        return Sums(*(by_part(round_, term) for term in terms), np.full(round_.n_parts, size))

    def probe(self, round_: Round, leverage: Floats) -> tuple[Floats, Floats]:
        """The correlation and curvature that each part would have after the step."""
        rows = slice(None) if round_.rows is None else round_.rows
        H = self.H[rows] + change(round_, leverage)
        residual, curvature, _ = self.loss._terms(self.y[rows], H)
        h = 1.0 if round_.h is None else round_.h
        weighted = self.sample.weight[rows] * h
        return by_part(round_, weighted * residual), by_part(round_, weighted * h * curvature)


def change(round_: Round, leverage: Floats) -> Floats:
    step = leverage if round_.part is None else leverage[round_.part]
    return step if round_.h is None else step * round_.h


def by_part(round_: Round, values: Floats) -> Floats:
    if round_.part is None:
        return values.sum(keepdims=True)
    return np.bincount(round_.part, values, round_.n_parts)
