"""Leveraged nearest neighbours, as a fitted model.

From the chapter book/models/neighbors.md (fingerprint 1ed939db).
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any
from weakref import WeakValueDictionary

import numpy as np

from modalit._base.types import Floats, Ints, Matrix
from modalit._boosting.model import Model
from modalit._display.coefficients import draw_signed_points, principal_plane
from modalit._kernels.nearest import nearest
from modalit.models._design import Design, is_finite_array, row_blocks

__all__ = ["NeighborsModel"]


class Index:
    """Prototypes that are ready to be searched. The models of all classes share one."""

    def __init__(self, design: Design, prototypes: Floats, k: int) -> None:
        self.design, self.prototypes, self.k = design, prototypes, k
        self.points = design.transform(prototypes)

    def nearest(self, X: Matrix, threads: int = 1) -> Ints:
        return nearest(self.design.transform(X), self.points, self.k, threads)

    @cached_property
    def own_neighbours(self) -> Ints:
        return nearest(self.points, self.points, min(len(self.points), max(self.k, 10)))


IN_USE: WeakValueDictionary[tuple[bytes, int, int], Index] = WeakValueDictionary()


def shared_index(design: Design, prototypes: Floats, k: int) -> Index:
    if (index := IN_USE.get(key := (design.key(), id(prototypes), k))) is None:
        index = IN_USE[key] = Index(design, prototypes, k)
    return index


@dataclass(frozen=True, eq=False, repr=False)
class NeighborsModel(Model):
    """H(x) is the sum of the coefficients of the `n_neighbors` prototypes nearest to x.

    Attributes
    ----------
    prototypes : array
        Distinct training rows, with each category as its code. Of two that are equally far from
        a row, the earlier is the nearer.
    coef : array
        One coefficient for each prototype.
    n_neighbors : int
        How many prototypes a score adds up.
    """

    design: Design
    prototypes: Floats
    n_neighbors: int
    steps: Floats  # what each round added to each prototype's coefficient

    @cached_property
    def coef(self) -> Floats:
        return self.steps.sum(axis=0)

    @cached_property
    def _index(self) -> Index:
        return shared_index(self.design, self.prototypes, self.n_neighbors)

    @property
    def _points(self) -> Floats:
        return self._index.points

    def _nearest(self, X: Matrix, threads: int = 1) -> Ints:
        return self._index.nearest(X, threads)

    def stages(self, X: Matrix) -> Iterator[Floats]:
        found, score = self._nearest(X), np.zeros(len(X))
        for step in self.steps:
            score = score + step[found].sum(axis=1)
            yield score

    def walk(self, X: Matrix, threads: int = 1) -> Floats:
        return self._walk_together([self], X, threads)[:, 0]

    def _walk_together(self, models: Sequence[Any], X: Matrix, threads: int) -> Floats:
        """One column of scores for each model, from one search if they have our prototypes."""
        if any(getattr(model, "_index", None) is not self._index for model in models):
            return np.column_stack([model.walk(X, threads) for model in models])
        scores = np.empty((len(X), len(models)))
        for rows in row_blocks(len(X), len(self.design.names) + self.n_neighbors, budget=2**22):
            found = self._nearest(X[rows], threads)
            for column, model in enumerate(models):
                scores[rows, column] = model.coef[found].sum(axis=1)
        return scores

    def terms(self, x: Matrix) -> list[tuple[str, float]]:
        """The coefficients of the row's neighbours, nearest first."""
        return [(describe(self, j), float(self.coef[j])) for j in self._nearest(x[None])[0]]

    def importances(self) -> Floats:
        return np.sqrt(self.design.by_column(local_slopes(self), self.schema))

    def draw(self, ax: Any = None) -> Any:
        return draw_prototypes(self, ax)

    def __repr__(self) -> str:
        return prototypes_text(self)

    def __post_init__(self) -> None:
        check_neighbours(self)


def check_neighbours(model: NeighborsModel) -> None:
    if not (
        is_finite_array(model.steps, 2)
        and isinstance(model.prototypes, np.ndarray)
        and model.prototypes.dtype == np.float64
        and model.prototypes.shape == (model.steps.shape[1], len(model.schema.columns))
        and type(model.n_neighbors) is int
        and 1 <= model.n_neighbors <= len(model.prototypes)
        and model.design.reads(model.schema)
        and has_known_categories(model)
    ):
        raise ValueError(
            "Nearest neighbours need at least n_neighbors prototypes that are rows of the "
            "table, and finite steps for each."
        )


def has_known_categories(model: NeighborsModel) -> bool:
    return all(
        np.isin(codes[~np.isnan(codes)], np.arange(len(column.categories))).all()
        for column, codes in zip(model.schema.columns, model.prototypes.T, strict=True)
        if column.kind == "category"
    )


def describe(model: NeighborsModel, j: int) -> str:
    """A prototype's number, and its first few columns."""
    cells = zip(model.schema.columns[:4], model.prototypes[j], strict=False)
    text = ", ".join(f"{column.name} = {column.show(value)}" for column, value in cells)
    return f"prototype {j}: {text}{', …' * (len(model.schema.columns) > 4)}"


def prototypes_text(model: NeighborsModel) -> str:
    count, largest = len(model.coef), np.argsort(-np.abs(model.coef), kind="stable")[:20]
    lines = [f"Leveraged {model.n_neighbors}-NN on {count} prototypes"]
    lines += [f"  {model.coef[j]:+10.4f}  {describe(model, j)}" for j in largest]
    if count > len(largest):
        lines.append(f"  and {count - len(largest)} with smaller coefficients")
    return "\n".join(lines)


def local_slopes(model: NeighborsModel) -> Floats:
    """For each feature, the squared covariance with the score among neighbours, summed."""
    points, total = model._points, np.zeros(len(model.design.names))
    found = model._index.own_neighbours
    score = model.coef[found[:, : model.n_neighbors]].sum(axis=1)
    for near in found[:1000]:
        total += ((score[near] - score[near].mean()) @ points[near]) ** 2
    return total


def draw_prototypes(model: NeighborsModel, ax: Any) -> Any:
    """The prototypes on a plane: the table's own if it has two columns of numbers."""
    plane, labels = model.prototypes[:2000], [column.name for column in model.schema.columns]
    kinds = [column.kind for column in model.schema.columns]
    if kinds != ["number", "number"] or not np.isfinite(plane).all():
        plane, labels = principal_plane(model._points[:2000])
    return draw_signed_points(plane, labels, model.coef[:2000], ax)
