"""From the Shapley values of each booster's score to contributions to the classifier's decision."""

from collections.abc import Callable
from weakref import WeakKeyDictionary

import numpy as np
from scipy.sparse import csr_array, issparse

from modalit._base.threads import blocks, for_each
from modalit._base.types import Floats, Matrix
from modalit._boosting.model import Model
from modalit._explain import exact, sampled
from modalit._explain.slopes import carry
from modalit._fitting.background import percentiles
from modalit._fitting.blend_model import BlendModel
from modalit._fitting.fitted import Fitted
from modalit._fitting.per_class import PerClass
from modalit.models._forms import Branches, Line, Nearest, Radial, Trees, form_of

MOST_CELLS = 2**27  # a gigabyte, of contributions for a table that is sparse

# For each fit, its members prepared against its own background: one row is then quick.
PREPARED: WeakKeyDictionary[Fitted, list[exact.Shares]] = WeakKeyDictionary()


def prepare(model: Model, background: Floats, in_blend: bool = False) -> exact.Shares:
    """What gives the Shapley values of this model's scores."""
    if isinstance(model, PerClass):
        parts = [prepare(part, background, in_blend) for part in model.models]
        return lambda X, H: np.dstack([part(X, H[:, [k]]) for k, part in enumerate(parts)])
    match form := form_of(model):
        case Trees():
            return exact.of_trees(form, background)
        case Line():
            return exact.of_line(form, background)
        case Radial():
            return exact.of_radial(form, background)
        case Nearest():
            return sampled.of_nearest(form, background, in_blend)
        case Branches():
            return sampled.of_any(model, background, sorted({test.column for test in form.tests}))
    return sampled.of_any(model, background)


def check_request(X: Matrix, background: Matrix | None, width: int) -> None:
    if background is not None and not len(background):
        raise ValueError("background has no rows. Give it some typical ones, or leave it out.")
    most = max(1, MOST_CELLS // (X.shape[1] * width))
    if issparse(background) and len(background) > most:  # type: ignore[arg-type]
        raise ValueError(f"background is made dense, so give it at most {most:,} rows.")
    if issparse(X) and len(X) > most:
        raise ValueError(
            f"Contributions are a dense array, which for {len(X):,} rows of {X.shape[1]:,} columns "
            f"is too large. Explain at most {most:,} rows at a time."
        )


def members_of(model: Model) -> list[Model]:
    return list(model.members.values()) if isinstance(model, BlendModel) else [model]


def prepare_members(fitted: Fitted, table: Matrix | None) -> list[exact.Shares]:
    def against(background: Floats) -> list[exact.Shares]:
        members = members_of(fitted.model)
        return [prepare(member, background, len(members) > 1) for member in members]

    if table is not None:
        table = table.toarray() if issparse(table) else table  # type: ignore[attr-defined]
        return against(percentiles(table, np.ones(len(table))))
    if fitted not in PREPARED:
        gaps = np.full((1, len(fitted.model.schema.columns)), np.nan)
        PREPARED[fitted] = against(gaps if fitted.background is None else fitted.background)
    return PREPARED[fitted]


def contributions(
    fitted: Fitted,
    decision: Callable[[Floats], Floats],
    X: Matrix,
    background: Matrix | None = None,
    threads: int = 1,
) -> Floats:
    """Rows × (columns + 1), and × classes beyond two. `decision` takes the model's scores."""
    model, members = fitted.model, members_of(fitted.model)
    width = len(fitted.classes) if len(fitted.classes) > 2 else 1
    check_request(X, background, width)
    explainers = prepare_members(fitted, background)
    shape, n_scores = (-1,) if width == 1 else (-1, width), width * len(members)

    def decide(scores: Floats) -> Floats:
        parts = [part.reshape(shape) for part in np.hsplit(scores, len(members))]
        H = model._combine(parts) if isinstance(model, BlendModel) else parts[0]
        return decision(H).reshape(-1, width)

    out = np.empty((len(X), X.shape[1] + 1, width))

    def fill(rows: slice) -> None:
        scores = [member.walk(X[rows]).reshape(-1, width) for member in members]
        dense = csr_array(X[rows]).toarray() if issparse(X) else X[rows]
        shares = np.dstack([each(dense, H) for each, H in zip(explainers, scores, strict=True)])
        out[rows] = carry(decide, shares, np.hstack(scores))

    size = np.clip(2**21 // (n_scores * (8 * n_scores + X.shape[1])), 1, 128)
    if len(X):
        for_each(fill, blocks(len(X), int(size)), threads)
    return out[..., 0] if width == 1 else out
