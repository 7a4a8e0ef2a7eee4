"""A loss and the labels of many classes: the risk that one joint booster lowers.

From the chapter book/classes/simplex.md (fingerprint e944bea9).
"""

from typing import Any

import numpy as np

from modalit._base.types import Floats
from modalit._kernels.scores.vectors import CERTAIN, LIKELIHOOD, SOFT, weigh_rows
from modalit._labels.labels import Labels, posterior
from modalit._losses.simplex import JointLoss

__all__ = ["JointObjective"]


class JointObjective:
    """Certain labels, soft targets, or under the log loss a likelihood."""

    def __init__(self, loss: JointLoss, labels: Labels) -> None:
        self.loss, self.n_classes = loss, labels.n_classes
        self.codes = np.require(labels.codes, np.int64, ["C", "W"])
        if (L := labels.likelihood) is not None:
            self.form, table = LIKELIHOOD, L / L.max(axis=1, keepdims=True)
        elif labels.soft is not None:
            self.form, table = SOFT, labels.soft
        else:
            self.form, table = CERTAIN, np.empty((len(labels), 0))
        self.table, self.has_margins = np.require(table, float, ["C", "W"]), self.form == CERTAIN

    def terms(self, rows: Any, H: Floats) -> tuple[Floats, Floats]:
        """Each row's residual q − p, and its risk."""
        p, q = self.loss.inverse_link(H), self.table[rows]
        if self.form == LIKELIHOOD:
            return posterior(p, q) - p, -np.log((p * q).sum(axis=1) + 1e-300)
        if self.form == CERTAIN:
            q = self.codes[rows, None] == np.arange(self.n_classes)
        return q - p, self.loss.surrogate(q, H)

    def fill(self, rows: Any, weight: Floats, H: Floats, *out: Floats) -> None:
        """The same by compiled passes, weighted, into the estimates, residuals and terms `out`."""
        p, residual, terms = out
        labels = self.form, self.codes[rows], self.table[rows]
        weigh_rows(*labels, weight, H, p, self.loss._fill(H, p), residual, terms)

    def held_out_risk(self, rows: Any, H: Floats, bounded: bool) -> Floats:
        """How to judge scores on unseen rows: by the loss, or by one that is `bounded`."""
        p, residual, terms = np.empty_like(H), np.empty_like(H), np.empty((len(H), 2))
        self.fill(rows, np.ones(len(H)), H, p, residual, terms)
        risk, w = terms.T
        if bounded:  # a likelihood's residual vanishes on a sure mistake
            return np.minimum(risk, 5.0) if self.form == LIKELIHOOD else w**2
        return risk
