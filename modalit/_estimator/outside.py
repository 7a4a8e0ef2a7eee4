"""Out-of-fold probabilities from a model that is not ours: given, or made by cross-fitting it."""

from typing import Any

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.special import softmax
from sklearn.base import clone
from sklearn.utils import _safe_indexing
from sklearn.utils.parallel import Parallel, delayed

from modalit._audit.answers import match
from modalit._base.types import Floats, Ints
from modalit._fitting.observed import Observed
from modalit._tables.labels import count_and_first
from modalit._tables.limits import some, warn


def columns_for(proba: Any, observed: Observed, width: int) -> Ints:
    """Each column's class, or -1 for one that no label uses."""
    classes, names = observed.classes, getattr(proba, "column_names", getattr(proba, "columns", []))
    used = np.flatnonzero(observed.seen.at_face_value()[observed.weight > 0].any(axis=0))
    is_numbered = list(names) in ([], list(range(width)))
    if is_numbered and (classes.dtype.kind not in "iuf" or width == len(used)):
        places = used if width == len(used) else np.arange(width if width == len(classes) else 0)
    else:
        places = np.array(match(names if len(names) else range(width), classes, "classes"), int)
    found = places[places >= 0]
    if not np.isin(used, found).all() or len(np.unique(found)) < len(found):
        has = f"{width} columns" if is_numbered else f"the columns {some(names)}"
        raise ValueError(
            f"proba has {has}, and y has the {len(used)} classes {some(classes[used].tolist())}. "
            "Give one column for each class, as in pd.DataFrame(proba, columns=model.classes_)."
        )
    return places


def check_order(proba: Floats, observed: Observed) -> None:
    """Warn if the labels agree with the columns far better in another order."""
    counts = observed.seen.at_face_value().T @ proba
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    labels, columns = linear_sum_assignment(shares, maximize=True)
    gains = shares[labels, columns] - shares.diagonal()
    if (moved := (gains > 0.3) & (counts.sum(axis=1) >= 20)).sum() > 1:
        warn(
            f"proba's columns for {some(observed.classes[moved].tolist())} seem to be in another "
            "order. Name them, as in pd.DataFrame(proba, columns=model.classes_)."
        )


def read_proba(proba: Any, observed: Observed) -> Floats:
    """Rows × classes. The rows of a class that the model never knew are NaN."""
    try:
        table = np.asarray(proba, float)
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"proba must hold only numbers, a column for each class: {error}"
        ) from None
    shape = len(observed.weight), len(observed.classes)
    if table.ndim != 2 or len(table) != shape[0]:
        raise ValueError(
            f"proba needs a row for each row of y and a column for each class, the shape {shape}, "
            f"and has {table.shape}. Pass all that predict_proba gives, untransposed."
        )
    places, sums = columns_for(proba, observed, table.shape[1]), table.sum(axis=1)
    faults = {
        "is missing": (np.isnan(sums), "Leave out the rows that no fold held out."),
        "is negative": ((table < 0).any(axis=1), "For scores or logarithms, take their softmax."),
        "does not sum to 1": (np.abs(sums - 1) > 0.02, "Divide each row by its sum."),
    }
    for fault, (bad, cure) in faults.items():
        if bad.any():
            raise ValueError(f"proba {fault} in {count_and_first(bad)}. {cure}")
    if (lost := table[:, places < 0].sum(axis=1).mean()) > 0.01:
        warn(f"proba gives {lost:.0%} of its weight to classes that no label uses, which is lost.")
    result, codes = np.zeros(shape), observed.labels.codes
    result[:, places[places >= 0]] = table[:, places >= 0]
    check_order(result, observed)
    support = np.bincount(codes, result[np.arange(len(codes)), codes], shape[1])
    result = (result + 1e-12) / (result + 1e-12).sum(axis=1, keepdims=True)
    return np.where((support == 0)[codes, None], np.nan, result)


def predict_fold(model: Any, X: Any, y: Any, trains: Ints, held: Ints) -> tuple[Any, Floats]:
    model = clone(model).fit(_safe_indexing(X, trains), y[trains])
    if hasattr(model, "predict_proba"):
        return model.classes_, model.predict_proba(_safe_indexing(X, held))
    scores = model.decision_function(_safe_indexing(X, held))
    return model.classes_, softmax(
        np.c_[0 * scores, scores] if scores.ndim == 1 else scores, axis=1
    )


def cross_fit_model(model: Any, X: Any, observed: Observed, n_jobs: Any, verbose: int) -> Floats:
    """Fit copies of `model` to the likeliest labels. A row held out twice gets the mean."""
    answers = hasattr(model, "predict_proba") or hasattr(model, "decision_function")
    if isinstance(model, type) or not (hasattr(model, "fit") and answers):
        raise ValueError(
            "model must be a scikit-learn classifier or pipeline with predict_proba or "
            f"decision_function, such as LogisticRegression(), not {model!r}."
        )
    face, rng = observed.seen.at_face_value(), np.random.default_rng(observed.seed)
    codes = (face + 1e-9 * rng.random(face.shape)).argmax(axis=1)  # a tie goes by lot
    X, y = X.tocsr() if hasattr(X, "tocsr") else X, observed.classes[codes]
    pairs = [(f.trains & (observed.weight > 0), f.held) for f in observed.folds()]
    folds = [(np.flatnonzero(t), np.flatnonzero(h)) for t, h in pairs if np.ptp(codes[t])]
    jobs = (delayed(predict_fold)(model, X, y, *fold) for fold in folds)
    place, total = {label: k for k, label in enumerate(observed.classes)}, np.zeros(face.shape)
    for (_, held), (classes, p) in zip(folds, Parallel(n_jobs, verbose=verbose)(jobs), strict=True):
        total[held[:, None], [place[label] for label in classes]] += p
    sums = total.sum(axis=1, keepdims=True)
    return total / np.where(sums > 0, sums, np.nan)
