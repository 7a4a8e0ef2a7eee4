"""The four losses of the book."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit, logit

from modalit._losses.base import Loss
from modalit._types import Floats

__all__ = ["AsymmetricLoss", "LogLoss", "MatusitaLoss", "SquareLoss"]


def margin(y: ArrayLike, H: ArrayLike) -> Floats:
    """y*H: positive where the sign of the score is right."""
    return (2.0 * np.asarray(y) - 1) * np.asarray(H, float)


class LogLoss(Loss):
    """ℓ₁(u) = −log u."""

    name, kappa = "log", 4.0

    def link(self, p: ArrayLike) -> Floats:
        return logit(np.asarray(p, float))

    def inverse_link(self, H: ArrayLike) -> Floats:
        return expit(np.asarray(H, float))

    def surrogate(self, y: ArrayLike, H: ArrayLike) -> Floats:
        return np.logaddexp(0, -margin(y, H))

    def _curvature(self, H: Floats) -> Floats:
        return expit(H) * expit(-H)


class SquareLoss(Loss):
    """ℓ₁(u) = (1 − u)²."""

    name, kappa = "square", 2.0

    def link(self, p: ArrayLike) -> Floats:
        return 2 * np.asarray(p, float) - 1

    def inverse_link(self, H: ArrayLike) -> Floats:
        return np.clip((1 + np.asarray(H, float)) / 2, 0, 1)

    def surrogate(self, y: ArrayLike, H: ArrayLike) -> Floats:
        z = margin(y, H)
        return np.where(z < -1, -z, (1 - np.clip(z, -1, 1)) ** 2 / 4)

    def _curvature(self, H: Floats) -> Floats:
        return np.where(np.abs(H) <= 1, 0.5, 0.0)


class MatusitaLoss(Loss):
    """ℓ₁(u) = √((1 − u)/u)."""

    name, kappa = "matusita", 4.0

    def link(self, p: ArrayLike) -> Floats:
        p = np.asarray(p, float)
        with np.errstate(divide="ignore"):
            return (2 * p - 1) / np.sqrt(p * (1 - p))

    def inverse_link(self, H: ArrayLike) -> Floats:
        return expit(2 * np.arcsinh(np.asarray(H, float) / 2))

    def surrogate(self, y: ArrayLike, H: ArrayLike) -> Floats:
        return np.exp(-np.arcsinh(margin(y, H) / 2))

    def _curvature(self, H: Floats) -> Floats:
        return 2 * np.hypot(2, H) ** -3.0


class AsymmetricLoss(Loss):
    """The loss whose link has the slope 10/Q(u), with Q(u) = 5u² − 8u + 4."""

    name, kappa, is_symmetric = "asymmetric", 2.5, False
    _offset = 4 * np.arctan(2) - np.arctan(0.5) - np.log(4)

    def link(self, p: ArrayLike) -> Floats:
        return self._offset + 5 * np.arctan((5 * np.asarray(p, float) - 4) / 2)

    def inverse_link(self, H: ArrayLike) -> Floats:
        H, low, high = np.asarray(H, float), self.link(0), self.link(1)
        p = (4 + 2 * np.tan((np.clip(H, low, high) - self._offset) / 5)) / 5
        return np.where(low >= H, 0.0, np.where(high <= H, 1.0, np.clip(p, 0, 1)))

    def surrogate(self, y: ArrayLike, H: ArrayLike) -> Floats:
        H, p = np.asarray(H, float), self.inverse_link(H)
        negative = np.log((5 * p**2 - 8 * p + 4) / 4) + 0.8 * (self.link(p) - self.link(0))
        return negative + p * (H - self.link(p)) - np.asarray(y) * H

    def _curvature(self, H: Floats) -> Floats:
        p = self.inverse_link(H)
        return np.where((self.link(0) <= H) & (self.link(1) >= H), (5 * p**2 - 8 * p + 4) / 10, 0)
