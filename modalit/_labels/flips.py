"""Undo the effect of flip rates on probabilities.

From the chapter book/labels/noise.md (fingerprint 45f511d7).
"""

import numpy as np

from modalit._base.types import Floats

__all__ = ["correct", "fill"]


def correct(seen: Floats, flips: Floats) -> Floats:
    """Solve clean @ flips = seen for each row, and bring the result back to probabilities."""
    if np.trace(flips) == len(flips):
        return seen
    clean = np.maximum(np.einsum("ij,jk->ik", seen, np.linalg.inv(flips)), 0)
    clean += 1e-10 * seen  # rows that were clipped keep their order
    return clean / clean.sum(axis=1, keepdims=True)


def fill(given: Floats, shares: Floats) -> Floats:
    """Where `given` is NaN, divide what is left of its row in proportion to `shares`."""
    is_open, left = np.isnan(given), np.maximum(1 - np.nansum(given, axis=1, keepdims=True), 0)
    shares = shares * is_open
    shares = np.where(shares.any(axis=-1, keepdims=True), shares, is_open)
    total = np.maximum(shares.sum(axis=-1, keepdims=True), 1e-300)
    return np.nan_to_num(given) + left * shares / total
