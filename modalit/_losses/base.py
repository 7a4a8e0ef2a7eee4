"""What the booster needs to know about a loss.

From the chapter book/losses/links.md (fingerprint c283b3d4).
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import wraps
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from modalit._base.types import Floats

__all__ = ["Loss", "any_target"]


class Loss(ABC):
    """A strictly proper loss, seen through its canonical link."""

    name: str = "custom"
    kappa: float  # κ, the least slope of the link
    floor: float = 0.0  # C, the least value of the loss
    is_symmetric: bool = False

    @abstractmethod
    def link(self, p: ArrayLike) -> Floats:
        """ψ(p), the score that stands for the probability p."""

    @abstractmethod
    def inverse_link(self, H: ArrayLike) -> Floats:
        """ψ⁻¹(H), clipped to 0 or 1 outside the range of the link."""

    @abstractmethod
    def surrogate(self, y: ArrayLike, H: ArrayLike) -> Floats:
        """φ(y, H), the convex loss of a score."""

    @abstractmethod
    def _curvature(self, H: Floats) -> Floats:
        """∂²φ/∂H², which lies between 0 and 1/κ."""

    def _residual(self, y: Floats, H: Floats) -> Floats:
        """y − ψ⁻¹(H). Symmetry spares a subtraction that would round a tiny one to 0."""
        if not self.is_symmetric:
            return np.subtract(y, self.inverse_link(H))
        sign = 2.0 * np.asarray(y) - 1
        return sign * self.inverse_link(-sign * H)

    def _terms(self, y: Floats, H: Floats) -> tuple[Floats, Floats, Floats]:
        """Each row's residual y − p, curvature and surrogate."""
        return self._residual(y, H), self._curvature(H), self.surrogate(y, H)

    def __repr__(self) -> str:
        return f"<{self.name} loss>"


def any_target(method: Callable[..., Any]) -> Callable[..., Any]:
    """Extend a loss's method from the labels 0 and 1 to every target between them."""

    @wraps(method)
    def extended(self: Loss, y: ArrayLike, H: ArrayLike) -> Any:
        y = np.asarray(y, float)
        if ((y == 0) | (y == 1)).all():
            return method(self, y, H)
        one, zero = (np.asarray(method(self, np.full_like(y, end), H)) for end in (1, 0))
        return y * one + (1 - y) * zero

    return extended
