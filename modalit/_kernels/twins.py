"""The short kernels of a two-class fit again, in NumPy, with every operation in the same order."""

from typing import Any

import numpy as np

from modalit._base.types import Floats, Ints, Matrix

__all__ = ["NO_SUCH_PART", "add_trees", "add_up", "assign_bins", "nearest", "shift", "weigh"]


NO_SUCH_PART = "A round's parts must be numbered from 0 to n_parts - 1."


def in_order(terms: Floats) -> float:
    """A sum from left to right, which `sum` is not."""
    return float(terms.cumsum()[-1]) + 0.0 if len(terms) else 0.0


def shift(H: Floats, h: Floats, part: Ints, leverage: Floats) -> None:
    if len(H) and part.max(initial=0) >= len(leverage):
        raise ValueError(NO_SUCH_PART)
    H += leverage[part if len(part) else 0] * (h if len(h) else 1.0)


def weigh(
    weight: Floats, terms: tuple[Floats, Floats, Floats], residual: Floats, curvature: Floats
) -> tuple[float, float]:
    residual[:], curvature[:], risk = np.where(weight > 0, weight * np.array(terms), 0.0)
    return in_order(risk), in_order(np.abs(residual))


def add_up(
    weight: Floats, residual: Floats, curvature: Floats, h: Floats, part: Ints, sums: Floats
) -> float:
    if part.max(initial=0) >= len(sums):
        raise ValueError(NO_SUCH_PART)
    value = np.where(weight > 0, h, 0.0) if len(h) else 1.0
    terms = residual * value, curvature * value * value, weight, np.abs(residual)
    for k, each in enumerate(terms):
        sums[:, k] += np.bincount(part if len(part) else np.zeros(len(each), int), each, len(sums))
    return float(np.fmax.reduce(np.abs(value), axis=None, initial=0.0))


def assign_bins(grid: Any, X: Matrix, by_column: Ints, first: int) -> None:
    for j, x in enumerate(X.T.astype(float)):
        marks = grid.marks_of(j)[1:]
        found = marks[:-1].searchsorted(x)
        if grid.is_category[j]:
            found[marks[found] != x] = len(marks) - 1
        by_column[j, first : first + len(x)] = np.where(np.isnan(x), 0, 1 + found)


def add_trees(
    program: Any, first: int, last: int, by_column: Ints, where: Ints, score: Floats
) -> None:
    for tree in range(first, last):
        start, stop = program.starts[tree : tree + 2]
        where[:] = 0
        for new, step in enumerate(program.steps[start:stop].tolist(), 1):
            leaf, row, mask, low, width, column, table = step
            if table >= 0:
                by_column[row] = program.tables[table, by_column[column]]
            where[(where == leaf) & ((by_column[row] & mask) - low > width)] = new
        score += program.values[start + tree :][where]


def nearest(Z: Floats, tile: Floats, first: int, found: Ints, least: Floats) -> None:
    distance = np.zeros((len(Z), tile.shape[1]))
    for z, feature in zip(Z.T, tile, strict=True):
        distance += np.square(feature - z[:, None])
    names = np.hstack([found, first + np.indices(distance.shape)[1]])
    distance = np.hstack([least, distance])
    order = distance.argsort(kind="stable")[:, : found.shape[1]]
    least[:], found[:] = (np.take_along_axis(each, order, 1) for each in (distance, names))
