"""Turn an encoded table into finite numbers on one scale, for models that add or subtract them.

From the chapter book/models/linear.md (fingerprint e9526003).
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from modalit._base.threads import blocks
from modalit._base.types import Floats, Ints, Matrix
from modalit._base.weights import tempered
from modalit._boosting.protocol import Sample
from modalit._tables.schema import Schema

__all__ = ["GAP", "NUMBER", "Design", "is_finite_array", "row_blocks"]


NUMBER, GAP = -1, -2  # a feature that marks no category: the value itself, or that it is missing
MAX_LEVELS = 300  # categories, over all columns, that get a feature of their own
FAR = 1e15  # no standardised value is larger, so that squares stay finite


def row_blocks(n_rows: int, cost: int, budget: int = 2**17) -> list[slice]:
    """Cut rows of this cost each into slices that cost about `budget`."""
    return blocks(n_rows, max(1, budget // max(1, cost)))


def is_finite_array(array: Floats, ndim: int) -> bool:
    """Whether a field of a model is what it should be, even if it was read from a damaged file."""
    is_floats = isinstance(array, np.ndarray) and array.dtype == np.float64
    return is_floats and array.ndim == ndim and bool(np.isfinite(array).all())


class Feature(NamedTuple):
    """One entry of each field of a `Design`."""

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
    factor = 1 / spread / unit if spread > 1e-15 else 0.0
    return Feature(name, source, NUMBER, mean * unit, factor, low, high)


def common_levels(sample: Sample) -> dict[int, list[int]]:
    """The categories of each column that get a feature. The others are pooled by having none."""
    found = []
    for j, column in enumerate(sample.schema.columns):
        if column.kind == "category":
            present = ~np.isnan(sample.X[:, j])
            mass = np.bincount(sample.X[present, j].astype(np.intp), sample.weight[present])
            common = mass > (1 if np.count_nonzero(mass) > 10 else 0)
            found += [(-mass[level], j, int(level)) for level in np.flatnonzero(common)]
    levels: dict[int, list[int]] = {}
    for _, j, level in sorted(found)[:MAX_LEVELS]:
        levels.setdefault(j, []).append(level)
    return {j: sorted(kept) for j, kept in levels.items()}


def features_of(sample: Sample, centred: bool) -> Iterator[Feature]:
    levels, rows = common_levels(sample), sample.weight > 0
    weight = tempered(sample.weight[rows])
    for j, column in enumerate(sample.schema.columns):
        values = sample.X[:, j][rows].astype(float)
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


@dataclass(frozen=True, eq=False)
class Design:
    """The features of a table. Feature f is (value − centre[f]) · factor[f].

    The value is read from column `source[f]`. It is the number there, or 1 where the category is
    `level[f]`, or 1 where the column has a gap. A missing value counts as the training `mean`,
    and an infinite one as the `low` or `high` end of the training range.
    """

    names: tuple[str, ...]
    source: Ints
    level: Ints
    mean: Floats
    factor: Floats
    low: Floats
    high: Floats
    centred: bool

    @classmethod
    def fit(cls, sample: Sample, centred: bool = True) -> Self:
        """Give each column a weighted variance of 1, or if not `centred` a mean square of 1."""
        features = list(features_of(sample, centred))
        source, level = np.array([f[1:3] for f in features], np.int64).reshape(-1, 2).T.copy()
        mean, factor, low, high = np.array([f[3:] for f in features], float).reshape(-1, 4).T.copy()
        return cls(tuple(f.name for f in features), source, level, mean, factor, low, high, centred)

    @property
    def centre(self) -> Floats:
        return self.mean * self.centred

    def transform(self, X: Matrix) -> Floats:
        """The features of each row. They do not depend on the other rows."""
        Z = np.empty((len(X), len(self.names)))
        is_level, is_gap = self.level >= 0, self.level == GAP
        for rows in row_blocks(*Z.shape):
            values = X[rows].take(self.source, axis=1).astype(float, copy=False)
            missing = np.isnan(values)
            if is_level.any():
                values = np.where(is_level, values == self.level, values)
            if missing.any() or np.isinf(values).any():
                values = np.where(np.isinf(values), np.clip(values, self.low, self.high), values)
                values = np.where(missing, self.mean, values)
            values[:, is_gap] = missing[:, is_gap]
            with np.errstate(over="ignore"):  # halves, because their difference is finite
                np.clip((values / 2 - self.centre / 2) * self.factor * 2, -FAR, FAR, out=Z[rows])
        return Z

    def by_column(self, amounts: Floats, schema: Schema) -> Floats:
        """Add up an amount for each feature into one for each column."""
        return np.bincount(self.source, amounts, len(schema.columns)).astype(float)

    def reads(self, schema: Schema) -> bool:
        """Whether every feature comes from one of these columns."""
        return bool(np.all((self.source >= 0) & (self.source < len(schema.columns))))

    def key(self) -> bytes:
        """Two designs with the same key give every row the same features."""
        arrays = self.source, self.level, self.mean, self.centre, self.factor, self.low, self.high
        return np.concatenate(arrays).tobytes()

    def __post_init__(self) -> None:
        floats, ints = (self.mean, self.factor, self.low, self.high), (self.source, self.level)
        if not (
            all(is_finite_array(array, 1) for array in floats)
            and all(isinstance(array, np.ndarray) and array.dtype.kind == "i" for array in ints)
            and all(array.shape == (len(self.names),) for array in floats + ints)
            and np.all((self.level >= GAP) & (self.factor >= 0) & (self.low <= self.high))
        ):
            raise ValueError("A design needs one source, level and finite scale for each feature.")
