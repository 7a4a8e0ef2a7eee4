"""Checks between the parts of a fitted classifier. Each part has already checked itself."""

from typing import Any

import numpy as np

from modalit._boosting.certificate import Certificates
from modalit._boosting.model import Model
from modalit._fitting.blend_model import BlendModel
from modalit._fitting.per_class import PerClass
from modalit._noise.audit import Audit
from modalit._noise.fitted import Fitted
from modalit._storage.arrays import require
from modalit._tables.limits import MAX_CLASSES

__all__ = ["check_fitted"]


def count_scores(model: Model, certificate: Any, class_names: tuple[str, ...]) -> int:
    """How many scores a model gives each row, if it and its certificate have matching parts."""
    if isinstance(model, PerClass):
        require(model.class_names == class_names, "the models are not those of the classes")
        parts = dict(zip(class_names, model.models, strict=True))
    else:
        parts = model.members if isinstance(model, BlendModel) else {}
    certified = certificate.parts if isinstance(certificate, Certificates) else {}
    require(list(certified) == list(parts), "the certificates are not those of the models")
    counts = {count_scores(parts[name], certified[name], class_names) for name in parts}
    if isinstance(model, PerClass):
        require(counts == {1}, "the model of one class gives several scores")
        return len(class_names)
    require(len(counts) <= 1, "the members of a blend give different numbers of scores")
    return max(counts, default=1)


def check_audit(audit: Audit, n_classes: int) -> None:
    labels, chances = (audit.given, audit.suggested), (audit.quality, audit.probability)
    rows = audit.given.shape
    require(len(rows) == 1 and all(a.shape == rows for a in labels + chances), "a ragged audit")
    require(all(((a >= -1) & (a < n_classes)).all() for a in labels), "an audit of other classes")
    require(not any(((a < 0) | (a > 1 + 1e-9)).any() for a in chances), "an audit beyond [0, 1]")
    if audit.index is not None:
        is_index = hasattr(audit.index, "get_level_values")
        require(is_index and audit.index.shape == rows, "the audit's index is not of its rows")


def check_fitted(fitted: Fitted) -> None:
    """Raise ValueError unless classes, model, certificate, noise matrix and audit agree."""
    classes, noise = fitted.classes, fitted.noise_matrix
    require(classes.ndim == 1 and 2 <= len(classes) <= MAX_CLASSES, "too few or too many classes")
    names = tuple(map(str, classes))
    require(len(set(names)) == len(set(classes)) == len(names), "a class is listed twice")
    n_scores = count_scores(fitted.model, fitted.certificate, names)
    require(n_scores == (len(names) if len(names) > 2 else 1), "the model is for other classes")
    require(noise.shape == (len(names), len(names)), "the noise matrix is for other classes")
    is_stochastic = ((noise >= 0) & (noise <= 1)).all() and np.allclose(noise.sum(axis=1), 1)
    require(is_stochastic, "a row of the noise matrix is no distribution")
    require(np.linalg.matrix_rank(noise) == len(names), "the noise matrix is singular")
    if fitted.audit is not None:
        check_audit(fitted.audit, len(names))
