"""The default loss, with its per-row terms in one compiled pass."""

import math

import numpy as np

from modalit._kernels.compile import kernel
from modalit._losses.builtin import LogLoss
from modalit._types import Floats

__all__ = ["CompiledLogLoss"]


@kernel
def log_terms(y: Floats, H: Floats) -> tuple[Floats, Floats, Floats]:
    residual, curvature, surrogate = np.empty(len(H)), np.empty(len(H)), np.empty(len(H))
    for i in range(len(H)):
        sign = 2 * y[i] - 1
        odds = math.exp(-abs(H[i]))
        small = odds / (1 + odds)
        residual[i] = sign * (small if sign * H[i] > 0 else 1 - small)
        curvature[i] = small * (1 - small)
        surrogate[i] = math.log1p(odds) + max(-sign * H[i], 0.0)
    return residual, curvature, surrogate


class CompiledLogLoss(LogLoss):
    """The same loss as `LogLoss`, faster."""

    def _terms(self, y: Floats, H: Floats) -> tuple[Floats, Floats, Floats]:
        return log_terms(y, H)
