"""The default loss, with its per-row terms in one compiled pass."""

import numpy as np

from modalit._base.types import Floats
from modalit._kernels.scores.log_loss import log_terms
from modalit._losses.builtin import LogLoss


class CompiledLogLoss(LogLoss):
    """The same loss as `LogLoss`, faster."""

    def _terms(self, y: Floats, H: Floats) -> tuple[Floats, Floats, Floats]:
        if H.ndim != 1 or y.shape != H.shape:
            return super()._terms(y, H)
        terms = np.empty(len(H)), np.empty(len(H)), np.empty(len(H))
        log_terms(y, H, *terms)
        return terms
