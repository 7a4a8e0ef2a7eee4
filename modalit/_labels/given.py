"""Read what the user knows of the flip rates."""

from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from modalit._base.types import Floats
from modalit._labels.flips import fill
from modalit._tables.limits import some


def by_class(noise: dict[Any, Any], classes: NDArray[Any]) -> Floats:
    """The rate at which each named class is mislabelled. The others never are."""
    flips, place = np.eye(len(classes)), {label: k for k, label in enumerate(classes)}
    for label, rate in noise.items():
        if label not in place:
            names = some(classes.tolist())
            raise ValueError(f"noise names {some([label])}, but the classes are {names}.")
        is_open = isinstance(rate, str) and rate == "estimate"
        if not (is_open or (isinstance(rate, Real) and 0 <= float(rate) < 1)):
            raise ValueError(f"noise[{label!r}] must be 'estimate' or lie in [0, 1), not {rate!r}.")
        flips[place[label]] = np.nan
        flips[place[label], place[label]] = np.nan if is_open else 1 - float(rate)
    return flips


def read_flips(noise: Any, classes: NDArray[Any]) -> Floats:
    """The matrix P[seen j | true i] that `noise` gives, with NaN where it gives no rate."""
    n_classes = len(classes)
    if noise is None or (isinstance(noise, str) and noise == "estimate"):
        return np.full((n_classes, n_classes), np.nan)
    forms = (
        "None, 'estimate', a dict from class to rate, a pair (rho_0, rho_1) for two classes, "
        f"or a {n_classes} × {n_classes} matrix P[seen j | true i]"
    )
    entries = by_class(noise, classes) if isinstance(noise, dict) else noise
    try:
        entries = np.array(entries, object)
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
