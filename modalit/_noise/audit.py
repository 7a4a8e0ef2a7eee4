"""Judge each training label by what the models that never saw it expected.

From the chapter book/labels/suspects.md (fingerprint e761fc80).
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from modalit._base.types import Bools, Floats, Ints, Matrix
from modalit._labels.labels import posterior
from modalit._labels.seen import Seen
from modalit._noise.rates import Rates
from modalit._noise.sources import Sources

__all__ = ["Audit", "audit_labels", "list_suspects", "true_class_table", "with_users_rows"]


@dataclass(frozen=True, eq=False)
class Audit:
    """The out-of-fold verdict on each training label. Labels are indices into the classes."""

    given: Ints  # the label, or the one with most votes; -1 for none, or for weight zero
    quality: Floats  # the probability that it is right; NaN where there is none
    suggested: Ints  # the likeliest other label
    probability: Floats  # of the suggested label
    index: Any = None  # the user's pandas index, or None
    posterior: Matrix | None = None  # rows × classes, unless the four above say it all
    verified: Bools | None = None
    rates: Rates | None = None
    sources: Sources | None = None
    basis: str = ""  # what the rates rest on
    doubts: tuple[str, ...] = ()  # why the verdict may be wrong
    # Where labels go against the likeliest class: where, how many, the share there and elsewhere.
    gatherings: tuple[tuple[str, int, float, float], ...] | None = None


def audit_labels(clean: Floats, seen: Seen, matrices: Floats, impossible: Any = False) -> Audit:
    """Bayes' rule for the true class, from `clean` (classes × rows) and what was seen."""
    # One label in 200 may be wrong whatever the rates say, or clean data would have no ranking.
    slip = 0.005 * (1 - np.eye(seen.n_classes)) / (seen.n_classes - 1)
    matrices = np.where(impossible, 0, 0.995 * matrices + slip)
    L = seen.likelihood(matrices)[0] if seen.soft is None else matrices[0] @ seen.soft.T
    q = posterior(np.maximum(clean, 1e-100), L, axis=0).T
    rows, given = np.arange(len(q)), (seen.at_face_value() + 1e-6 * q).argmax(axis=1)
    others = np.where(np.arange(seen.n_classes) == given[:, None], -1, q)
    has_label = seen.says_something
    table = q if seen.soft is None else seen.soft  # a soft label is a probability already
    is_implied = seen.n_classes == 2 and has_label.all() and seen.soft is None
    return Audit(
        np.where(has_label, given, -1),
        np.where(has_label, q[rows, given], np.nan),
        others.argmax(axis=1),
        others.max(axis=1),
        posterior=None if is_implied else table.astype(np.float32),
        verified=None if seen.known is None else seen.is_verified,
    )


def true_class_table(audit: Audit, n_classes: int) -> Floats | None:
    """The posterior as rows × classes. Two classes need only the quality."""
    if audit.posterior is not None or n_classes > 2:
        return None if audit.posterior is None else posterior(audit.posterior.astype(float), 1)
    both = np.column_stack([1 - audit.probability, audit.probability])
    return np.where(audit.given[:, None] == 0, both, both[:, ::-1])


def with_users_rows(audit: Audit, kept: Bools, index: Any) -> Audit:
    """Put back the rows of weight zero, and name all rows as the user does."""
    arrays = {k: v for k, v in vars(audit).items() if isinstance(v, np.ndarray)}
    for name, values in arrays.items():
        blank = {"b": False, "i": -1, "f": np.nan}[values.dtype.kind]
        arrays[name] = np.full(kept.shape + values.shape[1:], blank, values.dtype)
        arrays[name][kept] = values
    return replace(audit, index=index, **arrays)  # type: ignore[arg-type]


def list_suspects(audit: Audit, classes: NDArray[Any], threshold: float, top: int | None) -> Any:
    """The unverified rows of quality at most `threshold`, or the `top` worst, as a DataFrame."""
    import pandas as pd

    if not 0 <= threshold <= 1:
        raise ValueError(f"threshold is a probability, so it must lie in [0, 1], not {threshold}.")
    if top is not None and not (isinstance(top, int | np.integer) and top >= 0):
        raise ValueError(f"top is a number of rows, so it must be a whole number, not {top!r}.")
    listed = audit.quality <= (threshold if top is None else np.inf)
    rows = np.flatnonzero(listed if audit.verified is None else listed & ~audit.verified)
    rows = rows[np.argsort(audit.quality[rows], kind="stable")][:top]
    columns = {
        "given": classes[audit.given[rows]],
        "suggested": classes[audit.suggested[rows]],
        "probability": audit.probability[rows],
        "quality": audit.quality[rows],
    }
    return pd.DataFrame(columns, index=rows if audit.index is None else audit.index[rows])
