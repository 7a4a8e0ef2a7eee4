"""What a column may be when it is not known: its percentiles, each as likely as the others."""

import numpy as np
from scipy.sparse import issparse

from modalit._base.threads import blocks
from modalit._base.types import Bools, Floats, Matrix
from modalit._base.weights import tempered
from modalit._tables.schema import Schema

MOST_CELLS = 200_000  # in all columns together, which bounds what they add to a model file
DRAWS = 21  # rows drawn for each percentile, which is the middle one of them


def percentiles(X: Matrix, weight: Floats, averaged: Bools | None = None) -> Floats:
    """Up to 100 values of each column, at even steps of weight, in order and with gaps last.

    In the columns that are marked `averaged`, each is the mean of a stretch of five rows or more.
    """
    count = int(np.clip(MOST_CELLS // X.shape[1], 1, 100))
    if averaged is not None:
        count = int(np.clip(len(X) // 5, 1, count))
    elif len(X) <= count and np.ptp(weight) == 0:
        return np.sort(X, axis=0).astype(float)
    # One row from each equal stretch of weight, at random so that periodic rows cannot fool it.
    places = np.arange(count * DRAWS) + np.random.default_rng(0).random(count * DRAWS)
    running = weight.cumsum()
    rows = running.searchsorted(places / len(places) * running[-1])
    found = np.empty((count, X.shape[1]))
    for columns in blocks(X.shape[1], 256):
        draws = np.sort(X[rows, columns], axis=0).astype(float).reshape(count, DRAWS, -1)
        found[:, columns] = middle = draws[:, DRAWS // 2]
        if averaged is not None:
            with np.errstate(invalid="ignore"):  # a missing or infinite value moves nothing
                moves = np.nan_to_num(draws / DRAWS - middle[:, None] / DRAWS, posinf=0, neginf=0)
            found[:, columns] += moves.sum(axis=1) * averaged[columns]
    return found


def background(X: Matrix, weight: Floats, schema: Schema) -> Floats:
    """The percentiles that a fit keeps. A plain one would be a row's own value."""
    if issparse(X):  # an empty row, against which an absent word contributes nothing
        return np.zeros((1, X.shape[1]))
    measured = [column.kind not in ("category", "boolean") for column in schema.columns]
    return percentiles(X, tempered(weight), np.array(measured))
