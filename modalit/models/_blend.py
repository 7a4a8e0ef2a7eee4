"""Several architectures as one.

From the chapter book/practice/blend.md (fingerprint 1e138999).
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from sklearn.base import BaseEstimator

__all__ = ["Blend"]


@dataclass(repr=False)
class Blend(BaseEstimator):
    """Several architectures, each stopped by cross-validation and weighed by out-of-fold loss.

    This is `model="auto"`. Without early stopping nothing is tuned, and the weights are equal.

    Parameters
    ----------
    members : list of architectures or their names, optional
        By default two forests, a linear separator and a sum of Gaussian bumps. A large table
        gets only the members that it can afford.

    Examples
    --------
    >>> from sklearn.datasets import make_moons
    >>> from modalit import ModaBoostClassifier
    >>> from modalit.models import Blend, Neighbors
    >>> X, y = make_moons(300, noise=0.2, random_state=0)
    >>> clf = ModaBoostClassifier(Blend(["linear", Neighbors(9)]), random_state=0).fit(X, y)
    >>> clf.model_.summary()["weight"].idxmax()
    'Neighbors(n_neighbors=9)'
    """

    members: Sequence[Any] | None = None
