"""The linear separator's oracle on a table that stays sparse.

From the chapter book/practice/sparse.md (fingerprint 18d39491).
"""

import numpy as np
from scipy.sparse import csr_array, diags_array
from scipy.sparse.linalg import LinearOperator, cg

from modalit._base.threads import blocks, for_each
from modalit._base.types import Floats, Matrix
from modalit._base.weights import is_common, tempered
from modalit._boosting.protocol import Round, Sample, StoppingRule
from modalit._tables.sparse import sparse_rows
from modalit.models._smooth.sparse_model import SparseLinearModel, in_units

__all__ = ["SPARSE_RULE", "SparseOracle"]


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

    def model(self) -> SparseLinearModel:
        sample, Z = self.sample, self.Z
        directions = np.array(self.directions, np.float32).reshape(-1, 1 + len(Z.columns))
        scales = Z.columns, Z.unit, Z.mean, np.sqrt(Z.variance)
        steps = directions, np.array(self.leverages, float)
        return SparseLinearModel(sample.schema, sample.loss, *scales, *steps)


SPARSE_RULE = StoppingRule(patience=1, stretches=(1.4, 2.0, 3.0))
