"""Audit the labels of a table, by any model."""

import warnings
from contextlib import closing, suppress
from typing import Any, Literal

import numpy as np
from scipy.sparse import issparse

from modalit._audit.result import Audit
from modalit._base.parallel import Progress
from modalit._estimator.classifier import ModaBoostClassifier
from modalit._estimator.options import check_options
from modalit._estimator.outside import cross_fit_model, read_proba
from modalit._fitting.data import Data, read_data, read_observed
from modalit._fitting.fit import examine
from modalit._fitting.judging import judge
from modalit._fitting.observed import Observed
from modalit._fitting.plan import plan, task_for
from modalit._tables.rows import as_frame, from_arrow
from modalit._tables.schema import Schema
from modalit._tables.sparse import SparseSchema


def audit(
    X: Any,
    y: Any,
    *,
    proba: Any = None,
    model: Any = None,
    labels: Literal["single", "votes", "soft", "candidates"] = "single",
    source: Any = None,
    groups: Any = None,
    noise: Any = None,
    cv: Any = None,
    verified: Any = None,
    random_state: Any = None,
    n_jobs: int | None = None,
    verbose: int = 0,
) -> Audit:
    """Find the wrong labels of a table; and with a small review, certify how many there are.

    :doc:`/book/guide/audit` shows it at work, and :doc:`/book/labels/noise` derives it.

    Parameters
    ----------
    X : table, whatever `model` takes, or None
        It may be None beside `proba`, or with votes. Given beside `proba`, it is searched for
        `segments`, and lets a review teach more.
    y : labels of shape (rows,), or a table as `labels` says
    proba : array or frame of shape (rows, classes), optional
        Out-of-fold probabilities from any model. A frame's columns are named after the classes,
        and an array's are in the order of the sorted classes.
    model : scikit-learn classifier or pipeline, optional
        Copies of it are cross-fitted on `X`. With neither this nor `proba`, our default is.
    labels, noise, cv, random_state, n_jobs, verbose
        As for :class:`ModaBoostClassifier`.
    source, groups
        As for its `fit`.
    verified : sheet, or labels, optional
        An answered sheet from `Audit.review`, or several joined by `pd.concat`, which certifies
        the audit. Or the true labels of rows picked by hand, which count only for themselves: a
        Series over those rows, or an array with a missing value in every other. Leave `y` as it
        was first given. See :doc:`/book/guide/review`.

    Returns
    -------
    Audit

    Examples
    --------
    >>> import modalit
    >>> from sklearn.linear_model import LogisticRegression
    >>> X, y = [[x] for x in range(100)], ["no"] * 50 + ["yes"] * 50
    >>> y[7] = "yes"
    >>> modalit.audit(X, y, model=LogisticRegression(), random_state=0).suspects().index.tolist()
    [7]
    """
    shared = {"labels": labels, "noise": noise, "cv": cv, "random_state": random_state}
    options = ModaBoostClassifier(**shared, n_jobs=n_jobs, verbose=verbose)
    check_options(options)
    more = {"groups": groups, "source": source, "verified": verified}
    if proba is not None and model is not None:
        raise ValueError("Give proba or model, not both: model serves only to make proba.")
    if X is None and proba is None and (model is not None or labels == "single"):
        raise ValueError("With X=None there is nothing to judge y by. Give X, or proba, or votes.")
    if X is not None and proba is None and model is None:
        if is_column(X) and isinstance(next(iter(X), None), str):
            raise ValueError(
                "X is one column of text. Give a model that reads it, such as "
                "model=make_pipeline(TfidfVectorizer(), LogisticRegression())."
            )
        data = read_data(options, X, y, **more)
        with closing(Progress(bool(verbose))) as progress:
            todo = plan(options, data)
            judged = examine(options, todo, data, task_for(todo, data, progress))[1]
        assert judged is not None  # the default always judges
        return judged.audit
    X, proba = from_arrow(X), as_frame(proba)
    X = as_frame(X) if isinstance(X, dict) else X  # a list of them may be for DictVectorizer
    weight = np.ones(count(y if X is None else X))
    observed = read_observed(options, X, y, weight, {"proba": proba}, **more)
    data = as_table(X, observed)
    if model is not None:
        observed = observed.with_table(X, cv)
        proba = observed.only_held_out(cross_fit_model(model, X, observed, n_jobs, verbose))
    elif proba is not None:
        proba = read_proba(proba, observed)
    data = data._replace(observed=observed)
    return judge(data, proba, options).audit


def count(rows: Any) -> int:
    rows = as_frame(rows) if isinstance(rows, dict) else rows
    return int(rows.shape[0]) if getattr(rows, "shape", ()) else len(rows)


def is_column(X: Any) -> bool:
    """NumPy sees only the start of a list, since it would pad every text to the longest."""
    return len(np.shape(X[:1] if isinstance(X, list) else X)) == 1


def as_table(X: Any, observed: Observed) -> Data:
    """`X` as our models would read it, if they can. It is the user's model that has to."""
    from sklearn.feature_extraction.text import TfidfVectorizer

    with suppress(ValueError, TypeError), warnings.catch_warnings(action="ignore"):
        if (observed.truth >= 0).any() and is_column(X):  # raw text, for a review to teach on
            X = TfidfVectorizer(sublinear_tf=True).fit_transform(map(str, X))
        schema = (SparseSchema if issparse(X) else Schema).infer(X, observed.weight)
        return Data(schema.encode(X), schema, observed, None)
    return Data(None, None, observed, None)
