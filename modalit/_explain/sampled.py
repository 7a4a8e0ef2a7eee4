"""Shapley values of any other model, estimated from walks between the background and a row.

A walk starts from a random draw of the background, and puts in the row's columns one at a time.
Each column gets the change of score that it makes. All rows take the same walks, so a row's
values depend on no other row, and never change between calls.
"""

import numpy as np

from modalit._base.types import Floats, Ints, Matrix
from modalit._boosting.model import Model
from modalit._explain.exact import Shares
from modalit._kernels.nearest import nearest
from modalit._kernels.shapley.walks import add_walks
from modalit.models._forms import Nearest

STARTS = 50
BUDGET = 10**6  # starts × prototypes × columns, for neighbours that are only one voice of several


def draw_walks(background: Floats, columns: Ints, n_starts: int) -> tuple[Floats, Ints]:
    """Starts that cover each column's range evenly, and for each an order and its reverse."""
    rng, width = np.random.default_rng(0), background.shape[1]
    places = (np.arange(n_starts)[:, None] + rng.random(width)) * len(background) / n_starts
    starts = np.take_along_axis(background, rng.permuted(places.astype(int), axis=0), axis=0)
    orders = rng.permuted(np.tile(columns.astype(np.int64), (n_starts, 1)), axis=1)
    return starts, np.ascontiguousarray(np.stack([orders, orders[:, ::-1]], axis=1))


def of_any(model: Model, background: Floats, columns: list[int] | None = None) -> Shares:
    """Asks the model for nothing but scores. It reads these `columns`, or perhaps any."""
    if columns is None:
        columns = [j for j, column in enumerate(model.schema.columns) if column.kind != "ignored"]
    starts, orders = draw_walks(background, np.array(columns, int), STARTS)
    starts, orders = starts.repeat(2, axis=0), np.concatenate(orders)
    at_starts, walks = model.walk(starts).reshape(len(starts), 1, -1), np.arange(len(starts))

    def shares(X: Matrix, H: Floats) -> Floats:
        out = np.zeros((X.shape[1] + 1, *H.shape))
        points, before = starts[:, None].repeat(len(X), axis=1), at_starts
        for column in orders.T:
            points[walks, :, column] = X.T[column]
            after = model.walk(points.reshape(-1, X.shape[1])).reshape(len(walks), *H.shape)
            np.add.at(out, column, (after - before) / len(walks))
            before = after
        out[-1] = at_starts.mean(axis=0)
        return out.transpose(1, 0, 2)

    return shares


def of_nearest(form: Nearest, background: Floats, in_blend: bool) -> Shares:
    """The same walks for nearest neighbours, where a step changes one term of each distance."""
    design, coef, points, k = form
    by_column = np.argsort(design.source, kind="stable")
    bounds = design.source[by_column].searchsorted(np.arange(background.shape[1] + 1))
    affordable = max(8, BUDGET // (len(points) * background.shape[1])) if in_blend else STARTS
    n_starts = min(STARTS, affordable)
    starts, orders = draw_walks(background, np.unique(design.source), n_starts)
    starts = design.transform(starts)
    found = nearest(starts, points, k)
    starts, points = starts.take(by_column, axis=1), points.T.take(by_column, axis=0)
    # Long lists of distances stay in the fastest cache only in single precision. Its rounding
    # swaps a near tie now and then, which is nothing beside the chance in so few walks.
    dtype = np.float32 if n_starts < STARTS else float
    starts, points = starts.astype(dtype), points.astype(dtype)

    def shares(X: Matrix, H: Floats) -> Floats:
        Z = design.transform(X).take(by_column, axis=1).astype(dtype)
        out = np.zeros((len(X), X.shape[1] + 1, H.shape[1]))
        for start, near, pair in zip(starts, found, orders, strict=True):
            add_walks(points, coef, bounds, start, near, pair, Z, H, out)
        out /= 2 * n_starts
        out[:, -1] = coef[found].sum(axis=1).mean(axis=0)
        return out

    return shares
