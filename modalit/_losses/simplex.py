"""The log loss and the square loss for any number of classes.

From the chapter book/classes/simplex.md (fingerprint ef2712e5).
"""

from abc import abstractmethod

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import logsumexp, softmax

from modalit._base.types import Floats
from modalit._kernels.scores.vectors import softmax_rows
from modalit._losses.base import Loss
from modalit._losses.builtin import LogLoss, SquareLoss

__all__ = ["JointLoss", "joint_loss"]


class JointLoss(Loss):
    """A loss on the simplex. Scores, estimates and targets have a last axis for the classes."""

    def __init__(self, binary: Loss) -> None:
        self.binary, self.name, self.kappa = binary, binary.name, binary.kappa

    @abstractmethod
    def conjugate(self, H: Floats) -> Floats:
        """F*(H), whose gradient is the inverse link."""

    @abstractmethod
    def bend(self, p: Floats) -> Floats:
        """The c for which diag(c) − c cᵀ / Σc is the surrogate's Hessian at the estimate p."""

    def surrogate(self, y: ArrayLike, H: ArrayLike) -> Floats:
        H = np.asarray(H, float)
        return self.conjugate(H) - (np.asarray(y) * H).sum(axis=-1)

    def _curvature(self, H: Floats) -> Floats:
        return self.bend(self.inverse_link(H))

    def _fill(self, H: Floats, p: Floats) -> Floats:
        """Write the estimates of some rows to `p`, and return their F*."""
        p[:] = self.inverse_link(H)
        return self.conjugate(H)


class JointLogLoss(JointLoss):
    """ℓ(k, p) = −log p[k]."""

    def link(self, p: ArrayLike) -> Floats:
        return np.log(np.maximum(p, 1e-12))

    def inverse_link(self, H: ArrayLike) -> Floats:
        return softmax(np.asarray(H, float), axis=-1)

    def conjugate(self, H: Floats) -> Floats:
        return logsumexp(H, axis=-1)

    def bend(self, p: Floats) -> Floats:
        return p

    def _fill(self, H: Floats, p: Floats) -> Floats:
        softmax_rows(H, p, p.reshape(-1), conjugate := np.empty(len(H)))
        return conjugate


def project(H: Floats) -> Floats:
    """The nearest point of the simplex: lower all scores alike, and keep what stays positive."""
    H = H - H.max(axis=-1, keepdims=True)
    sums = np.sort(H, axis=-1)[..., ::-1].cumsum(axis=-1)
    level = ((sums - 1) / np.arange(1, H.shape[-1] + 1)).max(axis=-1, keepdims=True)
    return np.maximum(H - level, 0)


class JointSquareLoss(JointLoss):
    """ℓ(k, p) = ‖e_k − p‖² / 2, half the Brier score."""

    def link(self, p: ArrayLike) -> Floats:
        return np.asarray(p, float)

    def inverse_link(self, H: ArrayLike) -> Floats:
        return project(np.asarray(H, float))

    def conjugate(self, H: Floats) -> Floats:
        p = project(H)
        return (p * (H - p / 2)).sum(axis=-1) + 0.5

    def bend(self, p: Floats) -> Floats:
        return (p > 0).astype(float)


def joint_loss(loss: Loss) -> JointLoss | None:
    """The form of a loss for many classes, if it has one."""
    for binary, joint in [(LogLoss, JointLogLoss), (SquareLoss, JointSquareLoss)]:
        if isinstance(loss, binary):
            return joint(loss)
    return loss if isinstance(loss, JointLoss) else None
