"""Checks between the parts of a fitted classifier. Each part has already checked itself.

Every model must give finite scores, as many as its classes need. The closer checks name the kinds
that they know, so a new kind of model passes them until it is added here.
"""

from typing import Any

import numpy as np

from modalit._audit.result import Audit
from modalit._audit.review import Review
from modalit._base.options import check_array
from modalit._base.types import Matrix
from modalit._boosting.certificate import Certificate, Certificates
from modalit._boosting.model import Model
from modalit._fitting.blend_model import BlendModel
from modalit._fitting.fitted import Fitted
from modalit._fitting.per_class import PerClass
from modalit._storage.arrays import require
from modalit._tables.features import GAP, NUMBER
from modalit._tables.limits import MAX_CLASSES
from modalit.models._design import Design
from modalit.models._fitted import BoostedModel, FeatureModel
from modalit.models._forests.model import FullestModel
from modalit.models._neighbours.model import NeighborsModel


def blank_row(model: Model) -> Matrix:
    """A row that every model can score: all of it is missing."""
    return np.full((1, len(model.schema.columns)), np.nan)


def count_scores(model: Model) -> int:
    scores = model.walk(blank_row(model))
    require(np.isfinite(scores).all(), "the model gives scores that are not finite")
    return scores.size


def check_rounds(model: Model, certificate: Certificate) -> None:
    """A booster has one stage for each certified round: none, if the first had no edge."""
    certified, stages = len(certificate.promised), sum(1 for _ in model.stages(blank_row(model)))
    staged = isinstance(model, BoostedModel) and model._keeps_rounds
    agree = stages == certified if staged else stages or not certified
    require(agree, f"the model has {stages} rounds, but its certificate has {certified}")
    if certified and isinstance(model, FeatureModel):
        require(model.steps.any(), "the model's steps are all zero, but it has certified rounds")


def check_prototypes(prototypes: Matrix, design: Design) -> None:
    """Prototypes are training rows, and the design records the range and the gaps of those."""
    may_be_missing = np.ones(prototypes.shape[1], bool)
    may_be_missing[design.source[design.factor > 0]] = False
    may_be_missing[design.source[design.level == GAP]] = True
    gaps = np.isnan(prototypes).any(axis=0)
    require(may_be_missing[gaps].all(), "a prototype is missing a value that no training row was")
    numbers = (design.level == NUMBER) & (design.factor > 0)
    values = prototypes[:, design.source[numbers]]
    outside = values[(values < design.low[numbers]) | (values > design.high[numbers])]
    require(np.isinf(outside).all(), "a prototype lies outside the range of the training rows")


def check_model(model: Model, certificate: Any, class_names: tuple[str, ...]) -> None:
    """Walk a model and its certificate together, down to each booster."""
    model = model.inner if isinstance(model, FullestModel) else model
    if isinstance(model, BoostedModel) and model.class_names:
        require(model.class_names == class_names, "the scores are not those of the classes")
        require(isinstance(certificate, Certificate), "a joint model has one certificate")
    if isinstance(model, PerClass):
        require(model.class_names == class_names, "the models are not those of the classes")
        parts = dict(zip(class_names, model.models, strict=True))
    else:
        parts = model.members if isinstance(model, BlendModel) else {}
    if parts or isinstance(model, BoostedModel):
        certified = certificate.parts if isinstance(certificate, Certificates) else {}
        require(list(certified) == list(parts), "the certificates are not those of the models")
    for name, part in parts.items():
        check_model(part, certificate.parts[name], class_names)
        if isinstance(model, PerClass):
            require(count_scores(part) == 1, "the model of one class gives several scores")
        else:
            check_width(part, len(class_names))
    if isinstance(certificate, Certificate):
        check_rounds(model, certificate)
    if isinstance(model, NeighborsModel):
        check_prototypes(model.prototypes, model.design)


def check_width(model: Model, n_classes: int) -> None:
    """A score for each class, or one for the second of two."""
    n_scores = count_scores(model)
    fits = n_scores == n_classes or (n_scores, n_classes) == (1, 2)
    require(fits, "the model is for other classes")


def check_review(review: Review, m: int, k: int) -> None:
    """Its rows are among m, its answers among k classes, and its draws on its sheets."""
    draws, sheets = (review.row.size,), (review.n_drawn.size,)
    check_array("truth", review.truth, (m,), "i", -1, k - 1)
    check_array("picked", review.picked, (review.picked.size,), "i", 0, m - 1)
    check_array("known_from", review.known_from, (m,), "i", 0, sheets[0] + 1)
    for name, low, high in ("row", 0, m - 1), ("sheet", 0, sheets[0] - 1), ("size", 1, m):
        check_array(name, getattr(review, name), draws, "i", low, high)
    for name, low in ("n_strata", 1), ("n_drawn", 0), ("widest", 1), ("n_missing", 0):
        check_array(name, getattr(review, name), sheets, "i", low, m)


def check_audit(audit: Audit, classes: Any) -> None:
    """Its arrays are of its rows, classes and sources."""
    rows, totals, sources = audit._rows, audit._totals, audit._totals.sources
    (m,), k, (s,) = rows.given.shape, len(classes), sources.names.shape
    require(np.array_equal(audit.classes, classes), "an audit of other classes")
    check_array("given", rows.given, (m,), "i", -1, k - 1)
    check_array("suggested", rows.suggested, (m,), "i", -1, k - 1)
    check_array("labels", sources.labels, (s,), "f", 0, 2**53)
    check_array("confusion", np.nan_to_num(totals.confusion), (k, k), "f", -1, 2**53)
    check_review(audit._review, m, k)
    shares: Any = [(rows.quality, (m,)), (rows.probability, (m,)), (totals.rates, (3, k, k))]
    shares += [(part, (m, k)) for part in (rows.posterior, rows.soft, audit._guess)]
    for part, shape in *shares, (sources.accuracy, (3, s)), (sources.matrices, (s, k, k)):
        sound = part is None or (part.shape == shape and not (abs(part - 0.5) > 0.501).any())
        require(sound, "the audit's probabilities are not those of its rows, classes and sources")
    is_index = hasattr(audit._index, "get_level_values") and audit._index.shape == (m,)
    require(audit._index is None or is_index, "the audit's index is not of its rows")
    require(totals.wrong.shape == (3,), "the audit has no count and bounds")
    if seen := audit._seen:
        require((seen.n_rows, seen.n_classes) == (m, k), "the votes are of another table")
        for name, count in ("row", m), ("source", s), ("label", k):
            check_array(name, getattr(seen, name), (seen.row.size,), "i", 0, count - 1)
        if seen.known is not None:
            check_array("known", seen.known, (m, k), "f", 0, 1)


def check_fitted(fitted: Fitted) -> None:
    """Raise ValueError unless classes, model, certificate, noise matrix and audit agree."""
    classes, noise = fitted.classes, fitted.noise_matrix
    require(classes.ndim == 1 and 2 <= len(classes) <= MAX_CLASSES, "too few or too many classes")
    names = tuple(map(str, classes))
    require(len(set(names)) == len(set(classes)) == len(names), "a class is listed twice")
    check_model(fitted.model, fitted.certificate, names)
    check_width(fitted.model, len(names))
    require(noise.shape == (len(names), len(names)), "the noise matrix is for other classes")
    is_stochastic = ((noise >= 0) & (noise <= 1)).all() and np.allclose(noise.sum(axis=1), 1)
    require(is_stochastic, "a row of the noise matrix is no distribution")
    is_invertible = fitted.is_clean or np.linalg.matrix_rank(noise) == len(names)
    require(is_invertible, "the noise matrix is singular")
    if fitted.background is not None:
        shape, width = fitted.background.shape, len(fitted.model.schema.columns)
        require(shape[1:] == (width,) and 1 <= shape[0] <= 100, "a background of other columns")
    if (tilt := fitted.class_weight) is not None:
        require(tilt.shape == classes.shape, "the class weights are for other classes")
        require(((tilt > 0) & (tilt < np.inf)).all(), "a class weight is not a positive number")
    if fitted.audit is not None:
        check_audit(fitted.audit, classes)
