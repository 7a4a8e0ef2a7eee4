"""What Theorem 1 promises, of one round and of a whole run.

From the chapter book/boosting/theorem.md (fingerprint 256f3060).
"""

import math
from typing import NamedTuple

from modalit._boosting.leverage import TINY
from modalit._boosting.protocol import Round
from modalit._boosting.scores import Scores, Sums
from modalit._losses.base import Loss

__all__ = ["Promise", "compliance_needed", "least_weight", "promise_of"]


class Promise(NamedTuple):
    """The fall in risk that a round guarantees, and the measurements that it follows from."""

    promised: float
    edge: float
    compliance: float
    mean_weight: float


def promise_of(scores: Scores, round_: Round, sums: Sums, learning_rate: float) -> Promise | None:
    """Add up the promises of the round's steps. None if it has no edge."""
    kappa, correlation, mass, weight = scores.loss.kappa, sums.correlation, sums.mass, sums.weight
    if round_.one_region:
        mass, weight = mass.sum(keepdims=True), weight.sum(keepdims=True)
    spread = sums.size**2 * mass + TINY
    gain = float(correlation.dot(correlation / spread))  # edge² · J
    if math.isnan(gain):
        raise ValueError("The oracle proposed a weak hypothesis that is not finite on every row.")
    if gain <= scores.sample.least_gain:
        return None
    J = float(weight.dot(weight / (mass + TINY)))
    damped = float(correlation.dot(correlation / (spread + kappa * round_.l2)))
    promised = learning_rate * kappa / 2 * damped / scores.total
    compliance = J / scores.total / scores.mean_weight**2
    return Promise(promised, math.sqrt(gain / J), compliance, scores.mean_weight)


def least_weight(loss: Loss, theta: float) -> float:
    """The least boosting weight of a row whose margin is at most θ."""
    return float(min(1 - loss.inverse_link(theta), loss.inverse_link(-theta)))


def compliance_needed(loss: Loss, risk: float, edge: float, theta: float, epsilon: float) -> float:
    """The value that U(T) must reach, from the first risk and the least edge. It may be inf."""
    per_unit = loss.kappa / 2 * (edge * epsilon * least_weight(loss, theta)) ** 2
    return (risk - loss.floor) / per_unit if per_unit > 0 else math.inf
