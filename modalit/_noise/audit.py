"""Judge each training label by what the models that never saw it expected.

From the chapter book/labels/suspects.md (fingerprint 9c092b70).
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from modalit._base.types import Bools, Floats, Ints
from modalit._labels.labels import posterior

__all__ = ["Audit", "audit_labels", "list_suspects", "with_users_rows"]


@dataclass(frozen=True, eq=False)
class Audit:
    """The out-of-fold verdict on each training label. Labels are indices into the classes."""

    given: Ints  # -1 for a row of weight zero
    quality: Floats  # the probability that the given label is right; NaN for weight zero
    suggested: Ints  # the likeliest other label
    probability: Floats  # of the suggested label
    index: Any = None  # the user's pandas index, or None


def audit_labels(clean: Floats, flips: Floats, labels: Ints) -> Audit:
    """Bayes' rule for the true class, from `clean` (classes × rows) and the label seen."""
    # One label in 200 may be wrong whatever the rates say, or clean data would have no ranking.
    flips = 0.995 * flips + 0.005 * (1 - np.eye(len(flips))) / (len(flips) - 1)
    q, given = posterior(clean, flips[:, labels], axis=0), (labels, np.arange(len(labels)))
    quality = q[given]
    q[given] = -1
    return Audit(labels, quality, q.argmax(axis=0), q.max(axis=0))


def with_users_rows(audit: Audit, kept: Bools, X: Any) -> Audit:
    """Put back the rows of weight zero, and name all rows as the user's table does."""
    given, suggested = np.full((2, len(kept)), -1)
    quality, probability = np.full((2, len(kept)), np.nan)
    given[kept], suggested[kept] = audit.given, audit.suggested
    quality[kept], probability[kept] = audit.quality, audit.probability
    return Audit(given, quality, suggested, probability, X.index if hasattr(X, "iloc") else None)


def list_suspects(audit: Audit, classes: NDArray[Any], threshold: float) -> Any:
    """The rows whose quality is at most `threshold`, worst first, as a pandas DataFrame."""
    import pandas as pd

    if not 0 <= threshold <= 1:
        raise ValueError(f"threshold is a probability, so it must lie in [0, 1], not {threshold}.")
    rows = np.flatnonzero(audit.quality <= threshold)
    rows = rows[np.argsort(audit.quality[rows], kind="stable")]
    columns = {
        "given": classes[audit.given[rows]],
        "suggested": classes[audit.suggested[rows]],
        "probability": audit.probability[rows],
        "quality": audit.quality[rows],
    }
    return pd.DataFrame(columns, index=rows if audit.index is None else audit.index[rows])
