"""Leveraged nearest neighbours, as a fitted model."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any
from weakref import WeakValueDictionary

import numpy as np

from modalit._base.types import Floats, Ints, Matrix
from modalit._display.coefficients import draw_signed_points, principal_plane
from modalit._kernels.nearest import nearest
from modalit.models._design import Design, row_blocks
from modalit.models._fitted import FeatureModel
from modalit.models._forms import Nearest


class Index:
    """Prototypes that are ready to be searched. The models of all classes share one."""

    def __init__(self, design: Design, prototypes: Floats, k: int) -> None:
        self.prototypes, self.points, self.k = prototypes, design.transform(prototypes), k

    @cached_property
    def own_neighbours(self) -> Ints:
        return nearest(self.points, self.points, min(len(self.points), max(self.k, 10)))


IN_USE: WeakValueDictionary[tuple[bytes, int, int], Index] = WeakValueDictionary()


@dataclass(frozen=True, eq=False, repr=False)
class NeighborsModel(FeatureModel):
    """H(x) is the sum of the coefficients of the `n_neighbors` prototypes nearest to x.

    Attributes
    ----------
    prototypes : array
        Distinct training rows, with each category as its code. Of two that are equally far from
        a row, the earlier is the nearer.
    coef : array
        One coefficient for each prototype. A joint model has a column of them for each class,
        and keeps only the sum of its rounds, so it has one stage.
    n_neighbors : int
        How many prototypes a score adds up.
    """

    prototypes: Floats
    n_neighbors: int

    @property
    def coef(self) -> Floats:
        return self._total

    @property
    def _keeps_rounds(self) -> bool:
        return not self.class_names

    @cached_property
    def _index(self) -> Index:
        key = self.design.key(), id(self.prototypes), self.n_neighbors
        if (index := IN_USE.get(key)) is None:
            index = IN_USE[key] = Index(self.design, self.prototypes, self.n_neighbors)
        return index

    def _features(self, X: Matrix, threads: int = 1) -> Ints:
        return nearest(self.design.transform(X), self._index.points, self.n_neighbors, threads)

    def _weigh(self, features: Ints, weights: Floats) -> Floats:
        return weights[features].sum(axis=1)

    def _blocks(self, n_rows: int) -> list[slice]:
        cost = len(self.design.names) + self.n_neighbors * self._total[0].size
        return row_blocks(n_rows, cost, budget=2**22)

    def _walk_together(self, models: Sequence[Any], X: Matrix, threads: int) -> Floats:
        """One column of scores for each model, from one search if they have our prototypes."""
        if any(getattr(model, "_index", None) is not self._index for model in models):
            return np.column_stack([model.walk(X, threads) for model in models])
        return self._scores(X, [model.coef for model in models], threads).T.copy()

    def as_features(self) -> Nearest:
        return Nearest(self.design, self._by_score, self._index.points, self.n_neighbors)

    def _describe(self, j: int) -> str:
        """A prototype's number, and its first few columns."""
        cells = zip(self.schema.columns[:4], self.prototypes[j], strict=False)
        text = ", ".join(f"{column.name} = {column.show(value)}" for column, value in cells)
        return f"prototype {j}: {text}{', …' * (len(self.schema.columns) > 4)}"

    def terms(self, x: Matrix) -> list[tuple[str, Any]]:
        """The coefficients of the row's neighbours, nearest first."""
        return [(self._describe(j), self.coef[j]) for j in self._features(x[None])[0]]

    def importances(self) -> Floats:
        """Each column's covariance among neighbours with the ten scores that vary most."""
        points, found = self._index.points, self._index.own_neighbours
        varied = np.argsort(-self._by_score.var(axis=0), kind="stable")[:10]
        H, squares = self._weigh(found[:, : self.n_neighbors], self._by_score[:, varied]), 0
        for near in found[:1000]:
            squares += (((H[near] - H[near].mean(axis=0)).T @ points[near]) ** 2).sum(axis=0)
        return np.sqrt(self.design.by_column(np.asarray(squares), self.schema))

    def draw(self, ax: Any = None) -> Any:
        """The prototypes on a plane: the table's own if it has two columns of numbers."""
        plane, labels = self.prototypes[:2000], [column.name for column in self.schema.columns]
        kinds = [column.kind for column in self.schema.columns]
        if kinds != ["number", "number"] or not np.isfinite(plane).all():
            plane, labels = principal_plane(self._index.points[:2000])
        ax = draw_signed_points(plane, labels, self._by_score[:2000, 0], ax)
        if names := self.class_names:
            ax.set_title(f"class {names[0]}, the first of {len(names)}", parse_math=False)
        return ax

    def __repr__(self) -> str:
        count, sizes = len(self.coef), np.abs(self._by_score).max(axis=1)
        lines = [self._title(f"Leveraged {self.n_neighbors}-NN on {count} prototypes")]
        for j in np.argsort(-sizes, kind="stable")[:20]:
            lines.append(f"  {self._show(self.coef[j], '+.4f'):>10}  {self._describe(j)}")
        return "\n".join(lines + [f"  and {count - 20} with smaller coefficients"] * (count > 20))

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check_steps(count := len(self.prototypes))
        if not (
            self.prototypes.shape == (count, len(self.schema.columns))
            and type(self.n_neighbors) is int
            and 1 <= self.n_neighbors <= count
            and all(
                np.isin(codes[~np.isnan(codes)], np.arange(len(column.categories))).all()
                for column, codes in zip(self.schema.columns, self.prototypes.T, strict=True)
                if column.kind == "category"
            )
        ):
            raise ValueError("The field prototypes needs at least n_neighbors rows of the table.")
