"""A fitted linear separator on a table that stays sparse."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from modalit._base.types import Floats, Ints, Matrix
from modalit._display.coefficients import draw_bars, formula
from modalit._tables.features import NUMBER
from modalit._tables.sparse import sparse_rows
from modalit.models._design import FAR, Design
from modalit.models._fitted import BoostedModel
from modalit.models._forms import Line


def in_units(X: Any, unit: Floats) -> csr_array:
    """Each entry over its column's unit, or 0 without one. NaN counts as 0, and ±inf as ±1."""
    rows = sparse_rows(X)
    units = unit[rows.indices]
    with np.errstate(over="ignore"):
        values = np.divide(rows.data, units, np.zeros(len(units)), where=units > 0)
    if not np.abs(values).max(initial=0) <= FAR:
        values = np.where(np.isinf(rows.data), np.sign(values), values)
        values = np.nan_to_num(np.clip(values, -FAR, FAR))
    return csr_array((values, rows.indices, rows.indptr), rows.shape)


@dataclass(frozen=True, eq=False, repr=False)
class SparseLinearModel(BoostedModel):
    """H(x) = intercept + coef · x, with one entry of `coef` for each column of the table."""

    columns: Ints  # those that had an entry in training; the next three have a number for each
    unit: Floats
    mean: Floats  # in that unit, or 0 without an intercept
    spread: Floats
    directions: Matrix  # of each round: the constant, then each of `columns`
    leverages: Floats

    def _widen(self, values: Floats) -> Floats:
        return np.bincount(self.columns, values, len(self.schema.columns)).astype(float)

    @cached_property
    def _units(self) -> Floats:
        return self._widen(self.unit)

    def _lines(self) -> Iterator[tuple[float, Floats]]:
        """After each round, the score of an empty row and each column's slope in its unit."""
        total = np.zeros(1 + len(self.columns))
        for leverage, direction in zip(self.leverages, self.directions, strict=True):
            total += leverage * direction.astype(float)
            yield float(total[0] - (self.mean * total[1:]).sum()), self._widen(total[1:])

    @cached_property
    def _line(self) -> tuple[float, Floats]:
        return (deque(self._lines(), 1) or [(0.0, 0 * self._units)])[0]

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(column.name for column in self.schema.columns)

    @property
    def coef(self) -> Floats:
        return self._widen(self._line[1][self.columns] / self.unit)

    @property
    def intercept(self) -> float:
        return self._line[0]

    def stages(self, X: Matrix) -> Iterator[Floats]:
        Z = in_units(X, self._units)
        return (Z @ slopes + intercept for intercept, slopes in self._lines())

    def walk(self, X: Matrix, threads: int = 1) -> Floats:
        return in_units(X, self._units) @ self._line[1] + self.intercept

    def as_features(self) -> Line:
        """`in_units` as a design: nothing is centred, and a missing value counts as 0."""
        n, unit = len(self.columns), np.maximum(self.unit, np.finfo(float).tiny)
        features = ("",) * n, self.columns, np.full(n, NUMBER), np.zeros(n), 1 / unit
        weights = np.append(self.intercept, self._line[1][self.columns])
        return Line(Design(*features, -unit, unit, centred=False), weights[:, None])

    def terms(self, x: Matrix) -> list[tuple[str, float]]:
        """The score of an empty row, and what each entry of this one adds."""
        z, columns = in_units(x[None], self._units), self.schema.columns
        return [("empty row", self.intercept)] + [
            (f"{columns[j].name} = {columns[j].show(x[j])}", float(value * self._line[1][j]))
            for j, value in zip(z.indices, z.data, strict=True)
        ]

    def importances(self) -> Floats:
        """The root mean square of each column's term."""
        return np.abs(self._line[1]) * self._widen(self.spread)

    def _leading(self) -> tuple[Ints, list[str]]:
        leading = np.argsort(-self.importances(), kind="stable")[: min(20, len(self.columns))]
        return leading, [self.schema.columns[j].name for j in leading]

    def draw(self, ax: Any = None) -> Any:
        leading, names = self._leading()
        return draw_bars(names, np.copysign(self.importances(), self.coef)[leading], ax)

    def __repr__(self) -> str:
        leading, names = self._leading()
        lines = [f"Linear separator after {len(self.leverages)} rounds"]
        lines.append(formula("H", self.intercept, self.coef[leading], names))
        if more := len(self.columns) - len(leading):
            lines.append(f"  ... and {more:,} terms of less importance, which .coef holds")
        return "\n".join(lines)

    def __post_init__(self) -> None:
        n, rounds, last = np.size(self.columns), np.size(self.leverages), len(self.schema.columns)
        rising = np.append(0, np.ravel(self.columns) + 1)[:-1]
        self._check("columns", n, kind="i", low=rising, high=last - 1)
        self._check("unit", n, low=5e-324, high=np.finfo(float).max)
        self._check("mean", n)
        self._check("spread", n, low=0)
        self._check("leverages", rounds)
        self._check("directions", rounds, 1 + n, *self.score_shape, low=-3e38, high=3e38)
