"""The four losses of the book.

From the chapter book/losses/links.md (fingerprint 299f3145).
"""

from fractions import Fraction

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit, logit

from modalit._base.types import Floats
from modalit._losses.base import Loss, any_target

__all__ = ["AsymmetricLoss", "LogLoss", "MatusitaLoss", "SquareLoss"]


def margin(y: ArrayLike, H: ArrayLike) -> Floats:
    """y*H: positive where the sign of the score is right."""
    return (2.0 * np.asarray(y) - 1) * np.asarray(H, float)


class LogLoss(Loss):
    """ℓ₁(u) = −log u."""

    name, kappa = "log", 4.0
    is_symmetric = True

    def link(self, p: ArrayLike) -> Floats:
        return logit(np.asarray(p, float))

    def inverse_link(self, H: ArrayLike) -> Floats:
        return expit(np.asarray(H, float))

    @any_target
    def surrogate(self, y: ArrayLike, H: ArrayLike) -> Floats:
        return np.logaddexp(0, -margin(y, H))

    def _curvature(self, H: Floats) -> Floats:
        return expit(H) * expit(-H)


class SquareLoss(Loss):
    """ℓ₁(u) = (1 − u)²."""

    name, kappa = "square", 2.0
    is_symmetric = True

    def link(self, p: ArrayLike) -> Floats:
        return 2 * np.asarray(p, float) - 1

    def inverse_link(self, H: ArrayLike) -> Floats:
        return np.clip((1 + np.asarray(H, float)) / 2, 0, 1)

    @any_target
    def surrogate(self, y: ArrayLike, H: ArrayLike) -> Floats:
        z = margin(y, H)
        return np.where(z < -1, -z, (1 - np.clip(z, -1, 1)) ** 2 / 4)

    def _curvature(self, H: Floats) -> Floats:
        return np.where(np.abs(H) <= 1, 0.5, 0.0)


class MatusitaLoss(Loss):
    """ℓ₁(u) = √((1 − u)/u)."""

    name, kappa = "matusita", 4.0
    is_symmetric = True

    def link(self, p: ArrayLike) -> Floats:
        p = np.asarray(p, float)
        with np.errstate(divide="ignore"):
            return (2 * p - 1) / np.sqrt(p * (1 - p))

    def inverse_link(self, H: ArrayLike) -> Floats:
        return expit(2 * np.arcsinh(np.asarray(H, float) / 2))

    @any_target
    def surrogate(self, y: ArrayLike, H: ArrayLike) -> Floats:
        return np.exp(-np.arcsinh(margin(y, H) / 2))

    def _curvature(self, H: Floats) -> Floats:
        return 2 * np.hypot(2, H) ** -3.0


# The ends of the asymmetric link, −log 4 − π/2 and 2π − log 4, to twice a float's digits.
ENDS = (
    Fraction("-2.9570906879147872380657859345561046"),
    Fraction("4.8968909460596958580908225236426526"),
)
GAUSS = np.polynomial.legendre.leggauss(6)


def beyond(H: ArrayLike, end: Fraction) -> Floats:
    """H − end, with all its digits even when H is the float nearest to the end."""
    return (np.asarray(H, float) - float(end)) - float(end - Fraction(float(end)))


def angles(y: ArrayLike, H: ArrayLike) -> tuple[Floats, Floats, Floats]:
    """A fifth of the way to H from the label's own end of the link and from the other; and k."""
    low, high, positive = beyond(H, ENDS[0]) / 5, -beyond(H, ENDS[1]) / 5, np.asarray(y) == 1
    return np.where(positive, high, low), np.where(positive, low, high), np.where(positive, 0.5, 2)


def sine(angle: Floats) -> Floats:
    return np.sin(np.clip(angle, 0, np.pi / 2))


def small_angle_loss(a: Floats, k: Floats) -> Floats:
    """The integral of the surrogate's slope from 0 to a, by Gauss's rule. Nothing cancels."""
    tangent = k * np.tan(a * (1 + GAUSS[0][:, None]) / 2)
    return 2.5 * a * (GAUSS[1][:, None] * tangent / (1 + tangent)).sum(axis=0)


class AsymmetricLoss(Loss):
    """The loss whose link has the slope 10/Q(u), with Q(u) = 5u² − 8u + 4."""

    name, kappa, is_symmetric = "asymmetric", 2.5, False

    def link(self, p: ArrayLike) -> Floats:
        p = np.asarray(p, float)
        return float(ENDS[0]) + 5 * np.arctan2(p, 2 * (1 - p))

    def inverse_link(self, H: ArrayLike) -> Floats:
        return np.abs(self._residual(np.zeros(()), np.asarray(H, float)))

    @any_target
    def surrogate(self, y: ArrayLike, H: ArrayLike) -> Floats:
        a, b, k = angles(y, H)
        a = np.clip(a, 0, np.pi / 2)
        value = np.asarray(2 * (k * a - np.log(np.cos(a) + k * np.sin(a))) - 5 * np.minimum(b, 0))
        small = (a > 0) & (a < 0.05)
        value[small] = small_angle_loss(a[small], np.broadcast_to(k, a.shape)[small])
        return value[()]

    def _residual(self, y: Floats, H: Floats) -> Floats:
        a, b, k = angles(y, H)
        own = k * sine(a)
        return (2.0 * np.asarray(y) - 1) * own / (own + sine(b))

    def _curvature(self, H: Floats) -> Floats:
        a, b, k = angles(0, H)
        return np.where((a >= 0) & (b >= 0), 0.4 / (k * sine(a) + sine(b)) ** 2, 0.0)
