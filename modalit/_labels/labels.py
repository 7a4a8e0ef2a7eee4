"""What is known of each row's class, in the form that a booster learns from.

From the chapter book/labels/likelihood.md (fingerprint 54187f24).
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from modalit._base.types import Floats, Ints

__all__ = ["Labels", "posterior"]


def posterior(p: Floats, L: Floats | float, axis: int = -1) -> Floats:
    """Bayes' rule: the prior `p` times the likelihood `L`, scaled to sum to one."""
    joint = p * L
    return joint / np.maximum(joint.sum(axis, keepdims=True), 1e-300)


@dataclass(frozen=True, eq=False)
class Labels:
    """Certain labels, or else a soft target or a likelihood, each as rows × classes."""

    codes: Ints  # each row's class, or its likeliest: folds are dealt by these
    n_classes: int
    soft: Floats | None = None
    likelihood: Floats | None = None
    prior: Any = None  # beside a likelihood: a first guess at each row's class

    def __len__(self) -> int:
        return len(self.codes)

    def take(self, rows: Any) -> "Labels":
        arrays = {k: v[rows] for k, v in vars(self).items() if isinstance(v, np.ndarray)}
        return replace(self, **arrays)

    def extended(self, codes: Ints, flips: Floats | None = None) -> "Labels":
        """These labels, and after them single ones: certain, unless `flips` made them."""
        certain = codes[:, None] == np.arange(self.n_classes)
        seen = certain if flips is None else flips.T[codes] + 1e-12
        soft = None if self.soft is None else np.vstack([self.soft, certain])
        likelihood = None if self.likelihood is None else np.vstack([self.likelihood, seen])
        prior = None if self.prior is None else np.vstack([self.prior, np.ones(certain.shape)])
        return Labels(np.append(self.codes, codes), self.n_classes, soft, likelihood, prior)

    def columns(self) -> list[Any]:
        """Rows that agree in all of these say the same."""
        return [part for part in (self.codes, self.soft, self.likelihood) if part is not None]

    def against_rest(self, k: int) -> Floats:
        """What each row says for class k, from 0 to 1, if the others count as one class."""
        if self.likelihood is None:
            return (self.codes == k).astype(float) if self.soft is None else self.soft[:, k]
        return posterior(np.ones(2) if self.n_classes == 2 else self.prior, self.likelihood)[:, k]
