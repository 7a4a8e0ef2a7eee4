"""How far to step along a weak hypothesis.

From the chapter book/boosting/modaboost.md (fingerprint d7e38c94).
"""

import numpy as np

from modalit._base.types import Floats
from modalit._boosting.protocol import Round
from modalit._boosting.scores import Scores, Sums

__all__ = ["exact_leverage", "newton_leverage", "safe_leverage"]


TINY = 1e-300  # keeps 0/0 at 0 for a part without weight


def safe_leverage(sums: Sums, kappa: float, l2: float) -> Floats:
    """The minimiser of the parabola above the risk. It never overshoots."""
    return kappa * sums.correlation / (sums.size**2 * sums.mass + kappa * l2 + TINY)


def newton_leverage(sums: Sums, kappa: float, l2: float) -> Floats:
    """One Newton step, held to a change of 2κ in any score."""
    least = np.abs(sums.correlation) * sums.size / (2 * kappa)
    return sums.correlation / np.maximum(sums.curvature + l2, least + TINY)


def exact_leverage(scores: Scores, round_: Round, sums: Sums) -> Floats:
    """The root nearest zero of correlation(α) = l2 · α, for each part.

    Newton's method inside a bracket that starts at the safe step. It stops once the mean
    residual is below 10⁻¹², which caps the step on a pure region, where no root is finite.
    """
    sign, tolerance = np.sign(sums.correlation), 1e-12 * sums.size * sums.mass
    low = step = np.abs(safe_leverage(sums, scores.loss.kappa, round_.l2))
    high = np.full(round_.n_parts, np.inf)
    for _ in range(200):
        correlation, curvature = scores.probe(round_, sign * step)
        gap, slope = sign * correlation - round_.l2 * step, curvature + round_.l2
        short = gap > tolerance
        low, high = np.where(short, step, low), np.where(short, high, step)
        # Zero slope means that the step has run past the end of a bounded link.
        done = ((np.abs(gap) <= tolerance) & (slope > 0)) | (low >= high * (1 - 1e-15))
        if done.all():
            return sign * step
        newton = step + gap / np.maximum(slope, np.abs(gap) / (8 * step + TINY) + TINY)
        inside = (low < newton) & (newton < high)
        step = np.where(done, step, np.where(inside, newton, np.minimum((low + high) / 2, 8 * low)))
    return sign * np.where(done, step, low)
