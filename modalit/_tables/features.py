"""Decide which features stand for each column of a table, and how each is scaled."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from modalit._base.types import Floats, Matrix
from modalit._base.weights import is_common, tempered
from modalit._tables.schema import Schema

NUMBER, GAP = -1, -2  # a feature that marks no category: the value itself, or that it is missing
MAX_LEVELS = 300  # categories, over all columns, that get a feature of their own


class Feature(NamedTuple):
    """A number made from one column: (its value − `mean`) · `factor`."""

    name: str
    source: int
    level: int
    mean: float = 0.0
    factor: float = 0.0
    low: float = 0.0
    high: float = 1.0


def number_feature(name: str, source: int, values: Floats, s: Floats, centred: bool) -> Feature:
    """Standardise the values that are present. A constant column gets the factor 0."""
    finite = values[np.isfinite(values)]
    low, high = (finite.min(), finite.max()) if len(finite) else (0.0, 0.0)
    unit = max(-low, high)
    if unit < 1e-290:
        return Feature(name, source, NUMBER, high=0.0)
    values = np.clip(values, low, high) / unit
    mean = np.clip(np.average(values, weights=s), low / unit, high / unit)
    spread = np.sqrt(np.average((values - centred * mean) ** 2, weights=s))
    if spread <= 1e-15:
        return Feature(name, source, NUMBER, high=0.0)
    # Each end of the range is one row's value, so keep only a whole number of steps beyond it.
    ends, step = np.array([low, high]) / unit, spread / 16
    ends = mean + step * (np.rint((ends - mean) / step) + np.array([-1, 1]))
    with np.errstate(over="ignore"):
        ends = np.nan_to_num(ends * unit)
    low, high = min(low, ends[0]), max(high, ends[1])
    return Feature(name, source, NUMBER, mean * unit, 1 / spread / unit, low, high)


def common_levels(X: Matrix, weight: Floats, schema: Schema) -> dict[int, list[int]]:
    """The categories of each column that get a feature. The others are pooled by having none."""
    found = []
    for j, column in enumerate(schema.columns):
        if column.kind == "category":
            present = ~np.isnan(X[:, j])
            mass = np.bincount(X[present, j].astype(np.intp), weight[present])
            common = is_common(mass, weight.sum())
            found += [(-mass[level], j, int(level)) for level in np.flatnonzero(common)]
    levels: dict[int, list[int]] = {}
    for _, j, level in sorted(found)[:MAX_LEVELS]:
        levels.setdefault(j, []).append(level)
    return {j: sorted(kept) for j, kept in levels.items()}


def features_of(X: Matrix, weight: Floats, schema: Schema, centred: bool) -> Iterator[Feature]:
    levels, rows = common_levels(X, weight, schema), weight > 0
    weight = tempered(weight[rows])
    for j, column in enumerate(schema.columns):
        values = X[:, j][rows].astype(float)
        missing = np.isnan(values)
        values, s = values[~missing], weight[~missing]
        if column.kind != "category":
            yield number_feature(column.name, j, values, s, centred)
        elif j in levels:
            share = np.bincount(values.astype(np.intp), s)[levels[j]] / s.sum()
            # One scale for the whole column: a scale each would put a rare level far from all.
            variance = (share * (1 - centred * share)).sum()
            factor = variance**-0.5 if variance > 1e-9 else 0.0
            for level, mean in zip(levels[j], share, strict=True):
                yield Feature(f"{column.name} is {column.show(level)}", j, level, mean, factor)
        if missing.any() and not missing.all():
            yield Feature(f"{column.name} is missing", j, GAP, np.average(missing, None, weight), 1)
