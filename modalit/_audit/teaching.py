"""Let the answers of a review teach a second model of the true class.

From the chapter book/labels/sources.md (fingerprint dd986a6e).
"""

from collections.abc import Callable

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

from modalit._audit.noise import Verdict
from modalit._base.types import Floats, Ints

__all__ = ["Learner", "can_teach", "teach"]


# From more columns and each row's true class, or -1, to probabilities for all rows: rows × classes.
# Those of the rows whose class it was given must be out of fold.
Learner = Callable[[Floats, Ints], Floats]

FEWEST = 20  # answers on rows that the first verdict trusts. Suspects alone show only one side


def can_teach(verdict: Verdict, face_value: Floats, truth: Ints, is_random: bool) -> bool:
    """Whether there are answers all over the table, and rows left to use them on."""
    trust = (verdict.posterior * face_value).sum(axis=1)
    rows = np.flatnonzero((trust >= np.median(trust)) & (truth >= 0))
    if len(rows) < FEWEST or (truth >= 0).all():
        return False
    # Trusted rows that were picked by hand, and are mostly wrong, were picked for being wrong.
    return bool(is_random or face_value[rows, truth[rows]].mean() > 0.5)


def pool(opinions: Floats, truth: Ints) -> Floats:
    """A softmax of weighted `opinions` (each rows × classes), starting from the first alone."""
    n_opinions, _, n_classes = opinions.shape
    known, target = opinions[:, truth >= 0], np.eye(n_classes)[truth[truth >= 0]]
    start = np.eye(n_opinions + n_classes)[0]

    def odds(x: Floats, opinions: Floats) -> Floats:
        return np.tensordot(x[:n_opinions], opinions, 1) + x[n_opinions:]

    def loss(x: Floats) -> tuple[float, Floats]:
        logs = log_softmax(odds(x, known), axis=1)
        excess, away = np.exp(logs) - target, x - start
        gradient = np.append(np.tensordot(known, excess, 2), excess.sum(axis=0))
        return -(target * logs).sum() + away @ away, gradient + 2 * away

    bounds = [(0, None)] * n_opinions + [(None, None)] * n_classes
    return softmax(odds(minimize(loss, start, jac=True, bounds=bounds).x, opinions), axis=1)


def teach(verdict: Verdict, face_value: Floats, truth: Ints, learn: Learner | None) -> Floats:
    """Each row's true class, given the columns, the labels, the first verdict and the answers."""
    opinions = [np.log(verdict.posterior + 1e-3), np.log(verdict.prior + 1e-3), 3 * face_value]
    shares = np.bincount(truth[truth >= 0], minlength=face_value.shape[1]) / (truth >= 0).sum()
    if learn is not None and shares.max() < 1:
        second = learn(np.hstack(opinions), truth)
        # Against the shares among the answers, so that a class with none is not ruled out.
        opinions.append(np.log(second + 1e-3) - np.log(shares + 1e-3))
    return pool(np.array(opinions), truth)
