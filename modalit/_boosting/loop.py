"""ModaBoost.

From the chapter book/boosting/modaboost.md (fingerprint b964bd53).
"""

from collections.abc import Iterator

from modalit._base.types import Floats
from modalit._boosting.leverage import exact_leverage, newton_leverage
from modalit._boosting.promise import Promise, promise_of
from modalit._boosting.protocol import Oracle, Round
from modalit._boosting.scores import Scores, Sums

__all__ = ["boost"]


def boost(oracle: Oracle, scores: Scores, learning_rate: float = 1.0) -> Iterator[Promise]:
    """Run one round each time the caller asks, until no edge is left."""
    while (round_ := oracle.propose(scores.residual)) is not None:  # weights, region, hypothesis
        sums = scores.measure(round_)
        promise = promise_of(scores, round_, sums, learning_rate)
        if promise is None:
            return
        rate = learning_rate if round_.shrink else 1.0
        oracle.accept(advance(scores, round_, sums, rate, promise.promised))  # leverage, update
        yield promise


def advance(scores: Scores, round_: Round, sums: Sums, rate: float, promised: float) -> Floats:
    """Move the scores by a leverage that keeps the promise, and return it."""
    if round_.newton:
        target = scores.risk - promised
        leverage = rate * newton_leverage(sums, scores.loss.kappa, round_.l2)
        scores.move(round_, leverage)
        if scores.risk <= target:
            return leverage
        scores.move(round_, -leverage)
    leverage = rate * exact_leverage(scores, round_, sums)
    scores.move(round_, leverage)
    return leverage
