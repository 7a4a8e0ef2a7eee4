"""Flip rates: check them, and undo their effect on probabilities.

From the chapter book/labels/rates.md (fingerprint 83c11c25).
"""

from typing import Any

import numpy as np

from modalit._base.types import Floats

__all__ = ["MOST_CLASSES", "correct", "read_flips"]


def correct(seen: Floats, flips: Floats) -> Floats:
    """Solve clean @ flips = seen for each row, and bring the result back to probabilities."""
    if np.trace(flips) == len(flips):
        return seen
    clean = np.maximum(np.einsum("ij,jk->ik", seen, np.linalg.inv(flips)), 0)
    clean += 1e-10 * seen  # rows that were clipped keep their order
    return clean / clean.sum(axis=1, keepdims=True)


MOST_CLASSES = 100  # for an estimate, which has a rate for every pair of them


def read_flips(noise: Any, n_classes: int) -> Floats | None:
    """The matrix P[seen j | true i] that `noise` gives, or None if it gives no rates."""
    estimate = isinstance(noise, str) and noise == "estimate"
    if estimate and n_classes > MOST_CLASSES:
        raise ValueError(
            f"noise='estimate' handles up to {MOST_CLASSES} classes, and y has {n_classes}. "
            "Give the matrix of flip rates, or noise=None."
        )
    if noise is None or estimate:
        return None
    forms = (
        "None, 'estimate', a pair (rho_0, rho_1) for two classes, "
        f"or a {n_classes} × {n_classes} matrix P[seen j | true i]"
    )
    try:
        flips = np.array(noise, float)
    except (TypeError, ValueError):
        raise ValueError(f"noise must be {forms}, not {noise!r}.") from None
    if flips.shape == (2,) and n_classes == 2:
        flips = np.array([[1 - flips[0], flips[0]], [flips[1], 1 - flips[1]]])
    if flips.shape != (n_classes, n_classes):
        raise ValueError(f"With {n_classes} classes, noise must be {forms}, not {noise!r}.")
    if not np.all((flips >= 0) & (flips <= 1)):
        raise ValueError(f"noise holds probabilities, so each must lie in [0, 1]: {noise!r}.")
    if not np.allclose(flips.sum(axis=1), 1, rtol=0, atol=1e-6):
        raise ValueError(
            f"The rows of noise sum to {flips.sum(axis=1).round(6).tolist()}, and each must sum "
            "to 1. Row i is the true class and column j the label seen: is the matrix transposed?"
        )
    if n_classes == 2 and flips[0, 1] + flips[1, 0] >= 1 - 1e-9:
        raise ValueError(
            f"The noise rates sum to {flips[0, 1] + flips[1, 0]:g}, and rho_0 + rho_1 must be "
            "below 1. At 1 the labels say nothing; above it they are swapped, so swap them back."
        )
    if np.linalg.svd(flips, compute_uv=False)[-1] < 1e-9:
        raise ValueError(
            "The noise matrix is singular: two different mixes of true classes would give the "
            "same labels, so no model can tell them apart. Merge those classes, or check the rates."
        )
    return flips
