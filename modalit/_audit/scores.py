"""Read a model's probabilities as scores: by their size, and by their rank.

From the chapter book/labels/noise.md (fingerprint 6d3b1a26).
"""

import numpy as np
from scipy.special import ndtri

from modalit._base.types import Floats

__all__ = ["by_rank", "by_size", "sureness"]


def by_size(proba: Floats) -> Floats:
    """Log probabilities as classes × rows, centred both ways and of unit spread."""
    logs = np.log(np.maximum(proba.T, 1e-6), order="C")
    logs -= logs.mean(axis=0)
    logs -= logs.mean(axis=1, keepdims=True)
    return logs / (logs.std() + 1e-9)


def by_rank(proba: Floats) -> tuple[Floats, Floats]:
    """The normal scores of each class's lead over its nearest rival; and with ties spread out."""
    logs = np.log(np.maximum(proba.T, 1e-12), order="C")
    second, best = np.partition(logs, -2, axis=0)[-2:]
    m, scores = len(proba), np.empty((2, *logs.shape))
    outwards = np.random.default_rng(0).random(m) - 0.5
    for k, lead in enumerate(logs - np.where(logs == best, second, best)):
        _, place, ties = np.unique(lead.round(9), return_inverse=True, return_counts=True)
        rank = (ties.cumsum() - ties / 2)[place]
        spread = rank + np.sign(rank - m / 2) * outwards * (ties[place] - 1)
        scores[:, k] = ndtri(np.array([rank, spread]) / m)
    return scores[0], scores[1]


def sureness(p: Floats, weight: Floats, mistakes: Floats) -> float:
    """From 0, if `p` is each class's share in every row, to 1, if it is certain of every row.

    `p` is classes × rows, and each class counts by the `mistakes` that are blamed on it.
    """
    share = p @ weight / weight.sum()
    sure = (p**2 @ weight / (p @ weight + 1e-12) - share) / (1 - share + 1e-12)
    return float(np.average(sure, weights=mistakes + 1e-12))
