"""What Theorem 1 promises of one round.

From the chapter book/boosting/modaboost.md (fingerprint 1334a18c).
"""

from typing import NamedTuple

from modalit._boosting.leverage import TINY
from modalit._boosting.protocol import Round
from modalit._boosting.scores import Scores, Sums

__all__ = ["Promise", "promise_of"]


class Promise(NamedTuple):
    """The measurements taken before a round, and the fall in risk that they guarantee."""

    promised: float
    edge: float
    compliance: float
    mean_weight: float


def promise_of(scores: Scores, round_: Round, sums: Sums, learning_rate: float) -> Promise | None:
    """Add up the promises of the round's steps. None if it has no edge."""
    kappa, mass, weight = scores.loss.kappa, sums.mass, sums.weight
    if round_.one_region:
        mass, weight = mass.sum(), weight.sum()
    squared, spread = sums.correlation**2, sums.size**2 * mass + TINY
    gain = float((squared / spread).sum())
    if gain <= 1e-16 * scores.total:
        return None
    J = float((weight**2 / (mass + TINY)).sum())
    damped = float((squared / (spread + kappa * round_.l2)).sum())
    return Promise(
        promised=learning_rate * kappa / 2 * damped / scores.total,
        edge=(gain / J) ** 0.5,
        compliance=J / scores.total / scores.mean_weight**2,
        mean_weight=scores.mean_weight,
    )
