"""The linear separator on a table that stays sparse.

From the chapter book/practice/sparse.md (fingerprint dabba26a).
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.sparse import csr_array, diags_array
from scipy.sparse.linalg import LinearOperator, cg

from modalit._base.fields import is_finite_array
from modalit._base.threads import blocks, for_each
from modalit._base.types import Floats, Ints, Matrix
from modalit._base.weights import is_common, tempered
from modalit._boosting.model import Model
from modalit._boosting.protocol import Round, Sample, StoppingRule
from modalit._display.coefficients import draw_bars
from modalit._tables.sparse import sparse_rows
from modalit.models._design import FAR

__all__ = ["SPARSE_RULE", "SparseLinearModel", "SparseOracle"]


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


def units_of(X: csr_array, s: Floats) -> Floats:
    """A bound on each column's finite magnitudes, or 0 for a column that only one row has."""
    largest, rows = np.zeros(X.shape[1]), X if s.all() else X[s > 0]
    np.maximum.at(largest, rows.indices, np.where(np.isfinite(rows.data), np.abs(rows.data), 0))
    Z = in_units(X, largest)
    present = s @ Z.astype(bool)
    step = (s @ abs(Z) + 1e-300) / (present + 1e-300) / 16
    with np.errstate(over="ignore"):  # whole steps, since the largest is one row's own entry
        unit = np.nan_to_num(largest * (step * np.ceil(1 / step - 1e-9)))
    return unit * is_common(present, s.sum(), enough=2)


def cut_rows(Z: csr_array) -> list[tuple[slice, csr_array]]:
    """Pieces for the threads. They depend on the table alone, so threads change no sum."""
    count = 1 if Z.nnz < 500_000 else 2 if Z.nnz < 10_000_000 else 8
    return [(rows, Z[rows]) for rows in blocks(Z.shape[0], -(-Z.shape[0] // count))]


class Features:
    """A constant, then each column in use, centred but never filled in."""

    def __init__(self, sample: Sample, intercept: bool) -> None:
        X, s = sparse_rows(sample.X), tempered(sample.weight)
        unit = units_of(X, s)
        self.columns = np.flatnonzero(unit).astype(np.int64)
        Z = in_units(X, unit)[:, self.columns]
        self.unit, self.pieces = unit[self.columns], cut_rows(Z)
        self.constant, self.threads = float(intercept), sample.threads
        self.total = m = s.sum()
        present, squares = s @ Z.astype(bool), s @ Z.power(2) + 1e-300
        self.mean = self.constant * (s @ Z) / m
        self.variance = np.maximum(squares / m - self.mean**2, 0)
        self.penalty = squares / present / (1 + np.log(m / present)) ** 2

    def times(self, d: Floats) -> Floats:
        """The score of each row, for the coefficients d."""
        parts = for_each(lambda p: p[1] @ d[1:], self.pieces, self.threads)
        return np.concatenate(parts) + (self.constant * d[0] - self.mean @ d[1:])

    def against(self, r: Floats) -> Floats:
        """The correlation of each feature with r, which has a number a row."""
        parts = for_each(lambda p: r[p[0]] @ p[1], self.pieces, self.threads)
        return np.append(self.constant * r.sum(), sum(parts) - self.mean * r.sum())


def rough_newton(Z: Features, curvature: Floats, damping: Floats, r: Floats) -> Floats:
    """Three iterations, guided by an estimate of the matrix's diagonal."""

    def product(d: Floats) -> Floats:
        return Z.against(curvature * Z.times(d)) + damping * d

    diagonal = curvature.sum() * np.append(1, Z.variance) + damping
    matrix = LinearOperator((len(damping),) * 2, product, dtype=float)
    guide = diags_array(1 / diagonal)
    return cg(matrix, Z.against(r), rtol=0.01, maxiter=3, M=guide)[0]


class SparseOracle:
    """The region is everything, and the hypothesis a rough Newton direction."""

    def __init__(self, sample: Sample, intercept: bool) -> None:
        Z = sample.shared(("sparse linear", intercept), lambda whole: Features(whole, intercept))
        self.sample, self.Z, self.H = sample, Z, np.zeros(len(sample.weight))
        row = ((Z.variance + Z.mean**2) / Z.penalty).sum()  # its mean square length
        self.damping = 64 * max(row, 1) / sample.loss.kappa
        self.directions: list[Matrix] = []
        self.leverages: list[float] = []

    def propose(self, residual: Floats) -> Round:
        curvature = self.sample.weight * self.sample.loss._curvature(self.H)
        damping = np.append(0, self.damping * self.Z.penalty) + 1e-12 * self.Z.total
        rough = rough_newton(self.Z, curvature, damping, residual)
        self.direction = rough.astype(np.float32)
        d = self.direction.astype(float)
        self.h = self.Z.times(d)
        return Round(h=self.h, l2=float(damping @ d**2), newton=True)

    def accept(self, leverage: Floats) -> None:
        self.H += leverage * self.h
        self.directions.append(self.direction)
        self.leverages.append(float(leverage[0]))
        self.damping /= 2 ** np.clip(leverage[0], 0.1, 1)  # a short step lowers it less

    def model(self) -> "SparseLinearModel":
        sample, Z = self.sample, self.Z
        directions = np.array(self.directions, np.float32).reshape(-1, 1 + len(Z.columns))
        scales = Z.columns, Z.unit, Z.mean, np.sqrt(Z.variance)
        steps = directions, np.array(self.leverages, float)
        return SparseLinearModel(sample.schema, sample.loss, *scales, *steps)


@dataclass(frozen=True, eq=False, repr=False)
class SparseLinearModel(Model):
    """H(x) = intercept + coef · x, with one entry of `coef` for each column of the table."""

    columns: Ints  # those that had an entry in training; the next three have a number for each
    unit: Floats
    mean: Floats  # in that unit, or 0 without an intercept
    spread: Floats
    directions: Matrix  # of each round: the constant, then each of `columns`
    leverages: Floats

    def _widen(self, values: Floats) -> Floats:
        wide = np.zeros(len(self.schema.columns))
        wide[self.columns] = values
        return wide

    @cached_property
    def _units(self) -> Floats:
        return self._widen(self.unit)

    @cached_property
    def _total(self) -> Floats:
        return sum(self._steps(), np.zeros(1 + len(self.columns)))

    def _steps(self) -> Iterator[Floats]:
        return (a * d.astype(float) for a, d in zip(self.leverages, self.directions, strict=True))

    def _constant(self, step: Floats) -> float:
        return float(step[0] - (self.mean * step[1:]).sum())

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(column.name for column in self.schema.columns)

    @property
    def coef(self) -> Floats:
        return self._widen(self._total[1:] / self.unit)

    @cached_property
    def intercept(self) -> float:
        return self._constant(self._total)

    @cached_property
    def _slopes(self) -> Floats:
        return self._widen(self._total[1:])

    def stages(self, X: Matrix) -> Iterator[Floats]:
        Z, score = in_units(X, self._units), np.zeros(len(X))
        for step in self._steps():
            score = score + Z @ self._widen(step[1:]) + self._constant(step)
            yield score

    def walk(self, X: Matrix, threads: int = 1) -> Floats:
        return in_units(X, self._units) @ self._slopes + self.intercept

    def terms(self, x: Matrix) -> list[tuple[str, float]]:
        """The score of an empty row, and what each entry of this one adds."""
        z, columns = in_units(x[None], self._units), self.schema.columns
        return [("empty row", self.intercept)] + [
            (f"{columns[j].name} = {columns[j].show(x[j])}", float(value * self._slopes[j]))
            for j, value in zip(z.indices, z.data, strict=True)
        ]

    def importances(self) -> Floats:
        """The root mean square of each column's term."""
        return self._widen(np.abs(self._total[1:]) * self.spread)

    def _leading(self) -> Ints:
        return np.argsort(-self.importances(), kind="stable")[: min(20, len(self.columns))]

    def draw(self, ax: Any = None) -> Any:
        leading = self._leading()
        names = tuple(self.schema.columns[j].name for j in leading)
        return draw_bars(names, np.copysign(self.importances(), self.coef)[leading], ax)

    def __repr__(self) -> str:
        coef, leading = self.coef, self._leading()
        lines = [f"Linear separator after {len(self.leverages)} rounds", f"H = {self.intercept!r}"]
        for j in leading:
            sign, name = "-" if coef[j] < 0 else "+", self.schema.columns[j].name
            lines.append(f"  {sign} {abs(float(coef[j]))!r} * {name}")
        if more := len(self.columns) - len(leading):
            lines.append(f"  ... and {more:,} terms of less importance, which .coef holds")
        return "\n".join(lines)

    def __post_init__(self) -> None:
        scales = self.unit, self.mean, self.spread
        if not (
            all(is_finite_array(a, 1) and a.shape == self.columns.shape for a in scales)
            and is_finite_array(self.leverages, 1)
            and self.directions.shape == (len(self.leverages), 1 + len(self.columns))
            and np.isfinite(self.directions).all()
            and np.all((self.unit > 0) & (self.spread >= 0))
            and np.all((self.columns >= 0) & (self.columns < len(self.schema.columns)))
            and np.all(self.columns[1:] > self.columns[:-1])
        ):
            raise ValueError("A linear model needs finite steps, one for each of its columns.")


SPARSE_RULE = StoppingRule(patience=1, stretches=(1.4, 2.0, 3.0))
