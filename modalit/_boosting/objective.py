"""A loss and the labels of two classes: the risk that one booster lowers.

From the chapter book/labels/likelihood.md (fingerprint 22441e45).
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import logit

from modalit._base.types import Floats
from modalit._labels.labels import Labels
from modalit._losses.base import Loss, any_target

__all__ = ["Objective", "objective_of"]


Terms = tuple[Floats, Floats, Floats]  # each row's residual, curvature and risk


@dataclass(frozen=True, eq=False)
class Objective:
    """Certain labels: each y is 0 or 1."""

    loss: Loss
    y: Any  # floats, or for certain labels bytes, which save memory
    has_margins = True  # Theorem 1's bound on the rounds speaks of certain labels only

    def terms(self, rows: Any, H: Floats) -> Terms:
        return self.loss._terms(self.y[rows].astype(float), H)

    def terms_ahead(self, rows: Any, now: Floats, H: Floats) -> Terms:
        """The terms at H of a convex risk that touches this one at `now`, from above."""
        return self.terms(rows, H)

    def held_out_risk(self, rows: Any, H: Floats, bounded: bool) -> Floats:
        """How to judge scores on unseen rows: by the loss, or by one that is `bounded`."""
        residual, _, risk = self.terms(rows, H)
        return residual**2 if bounded else risk


class SoftTarget(Objective):
    """Each y is a probability of the label 1."""

    has_margins = False

    def terms(self, rows: Any, H: Floats) -> Terms:
        return tuple(any_target(type(self.loss)._terms)(self.loss, self.y[rows], H))


class ThroughLikelihood(Objective):
    """The log loss of what was seen. The two classes' likelihoods are 1 − y and y."""

    has_margins = False

    @cached_property
    def _side_and_shift(self) -> tuple[Floats, Floats]:
        """The label that each row favours, and the log odds that it adds to the score."""
        return (self.y > 0.5).astype(float), np.clip(logit(self.y), -1000, 1000)

    def terms(self, rows: Any, H: Floats) -> Terms:
        return self.terms_ahead(rows, H, H)

    def terms_ahead(self, rows: Any, now: Floats, H: Floats) -> Terms:
        """The prior's terms at H, less the posterior's, which stays as it is `now`."""
        side, shift = (part[rows] for part in self._side_and_shift)
        prior, after = self.loss._terms(side, H), self.loss._terms(side, now + shift)
        return prior[0] - after[0], prior[1], prior[2] - after[2] + after[0] * (H - now)

    def held_out_risk(self, rows: Any, H: Floats, bounded: bool) -> Floats:
        risk = self.terms(rows, H)[2]  # never the residual: it vanishes on a sure mistake
        return np.minimum(risk, 5.0) if bounded else risk


def objective_of(loss: Loss, labels: Labels, k: int) -> Objective:
    """Class k against the rest. A likelihood of two classes takes the log loss."""
    y = np.ascontiguousarray(labels.against_rest(k), float)
    if labels.likelihood is not None and labels.n_classes == 2:
        return ThroughLikelihood(loss, y)
    is_certain = labels.soft is None and labels.likelihood is None
    return Objective(loss, y.astype(np.int8)) if is_certain else SoftTarget(loss, y)
