"""What a column may be when it is not known: its percentiles, each as likely as the others."""

import numpy as np
from scipy.sparse import issparse

from modalit._base.threads import blocks
from modalit._base.types import Floats, Matrix

__all__ = ["percentiles"]


MOST_CELLS = 200_000  # in all columns together, which bounds what they add to a model file
DRAWS = 21  # rows drawn for each percentile, which is the middle one of them


def percentiles(X: Matrix, weight: Floats) -> Floats:
    """Up to 100 values of each column, at even steps of weight, in order and with gaps last."""
    if issparse(X):  # an empty row, against which an absent word contributes nothing
        return np.zeros((1, X.shape[1]))
    count = int(np.clip(MOST_CELLS // X.shape[1], 1, 100))
    if len(X) <= count and np.ptp(weight) == 0:
        return np.sort(X, axis=0).astype(float)
    # One row from each equal stretch of weight, at random so that periodic rows cannot fool it.
    places = np.arange(count * DRAWS) + np.random.default_rng(0).random(count * DRAWS)
    running = weight.cumsum()
    rows = running.searchsorted(places / len(places) * running[-1])
    parts = (np.sort(X[rows, columns], axis=0) for columns in blocks(X.shape[1], 256))
    return np.hstack([part[DRAWS // 2 :: DRAWS].astype(float) for part in parts])
