"""Flip rates: check them, and undo their effect on probabilities.

From the chapter book/labels/rates.md (fingerprint aef0df7e).
"""

from typing import Any

import numpy as np

from modalit._base.types import Floats

__all__ = ["MOST_CLASSES", "correct", "fill", "read_flips"]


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


MOST_CLASSES = 100  # for an estimate, which has a rate for every pair of them


def read_flips(noise: Any, n_classes: int) -> Floats:
    """The matrix P[seen j | true i] that `noise` gives, with NaN where it gives no rate."""
    estimate = isinstance(noise, str) and noise == "estimate"
    if estimate and n_classes > MOST_CLASSES:
        raise ValueError(
            f"noise='estimate' handles up to {MOST_CLASSES} classes, and y has {n_classes}. "
            "Give the matrix of flip rates, or noise=None."
        )
    if noise is None or estimate:
        return np.full((n_classes, n_classes), np.nan)
    forms = (
        "None, 'estimate', a pair (rho_0, rho_1) for two classes, "
        f"or a {n_classes} × {n_classes} matrix P[seen j | true i]"
    )
    try:
        entries = np.array(noise, object)
        if any(entry is None for entry in entries.flat):
            raise ValueError
        flips = np.where(entries == "estimate", np.nan, entries).astype(float)
    except (TypeError, ValueError):
        raise ValueError(f"noise must be {forms}, not {noise!r}.") from None
    if flips.shape == (2,) and n_classes == 2:
        flips = np.array([[1 - flips[0], flips[0]], [flips[1], 1 - flips[1]]])
    if flips.shape != (n_classes, n_classes):
        raise ValueError(f"With {n_classes} classes, noise must be {forms}, not {noise!r}.")
    if np.any((flips < 0) | (flips > 1)):
        raise ValueError(f"noise holds probabilities, so each must lie in [0, 1]: {noise!r}.")
    sums, n_open = np.nansum(flips, axis=1), np.isnan(flips).sum(axis=1)
    if np.any((sums > 1 + 1e-6) | ((n_open == 0) & (sums < 1 - 1e-6))):
        raise ValueError(
            f"The rows of noise sum to {sums.round(6).tolist()}, and each must sum "
            "to 1. Row i is the true class and column j the label seen: is the matrix transposed?"
        )
    least = fill(flips, np.eye(n_classes))  # the least noise that it allows
    check_invertible(least)
    return np.where(((n_open == 1) | (sums >= 1))[:, None], least, flips)


def check_invertible(flips: Floats) -> None:
    if len(flips) == 2 and flips[0, 1] + flips[1, 0] >= 1 - 1e-9:
        raise ValueError(
            f"The noise rates sum to {flips[0, 1] + flips[1, 0]:g}, and rho_0 + rho_1 must be "
            "below 1. At 1 the labels say nothing; above it they are swapped, so swap them back."
        )
    if np.linalg.svd(flips, compute_uv=False)[-1] < 1e-9:
        raise ValueError(
            "The noise matrix is singular: two different mixes of true classes would give the "
            "same labels, so no model can tell them apart. Merge those classes, or check the rates."
        )
