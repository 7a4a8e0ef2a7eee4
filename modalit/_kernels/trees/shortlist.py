"""Grow the trees of a very wide table on a few of its columns at a time."""

from collections.abc import Callable

import numpy as np

from modalit._base.types import Floats, Ints
from modalit._kernels.trees.bins import Bins, make_grid
from modalit._kernels.trees.growth import Grower
from modalit._kernels.trees.histograms import Cells, histogram

TREES = 10  # that are grown on one list


def root_gains(bins: Bins, residual: Floats, weight: Floats) -> Floats:
    """For each column, about what its best split of all rows would gain over a constant."""
    total, starts = weight.sum(), bins.grid.starts.astype(np.intp)
    centred = residual - weight * (residual.sum() / total)
    sums = histogram(bins, np.flatnonzero(weight), centred, weight)
    G = sums.real.cumsum()  # every column's residuals add up to zero, and its weights to the total
    S = np.abs(sums.imag.cumsum() % total)
    by_threshold = np.maximum.reduceat(G**2 / (S * (total - S) / total + 1), starts[:-1])
    if not bins.grid.is_category.any():
        return by_threshold
    by_level = np.add.reduceat(sums.real**2 / (sums.imag + 10), starts[:-1])
    return np.where(bins.grid.is_category, by_level, by_threshold)


def some_columns(bins: Bins, columns: Ints) -> Bins:
    cuts = [bins.grid.marks_of(j)[1:-1] for j in columns.tolist()]
    grid = make_grid(cuts, bins.grid.is_category[columns].tolist())
    return Bins(grid, bins.by_row.take(columns, axis=1), bins.by_column[columns])


class Shortlist:
    """A `Grower` that lists up to half the columns by their past gains, and the rest by promise."""

    def __init__(
        self, bins: Bins, weight: Floats, size: int, grower: Callable[..., Grower]
    ) -> None:
        self.bins, self.weight, self.size, self.make_grower = bins, weight, size, grower
        self.earned, self.count = np.zeros(len(bins.by_column)), 0

    def _list(self, columns: Ints) -> None:
        self.columns = np.sort(columns)
        self.grower = self.make_grower(
            some_columns(self.bins, self.columns), self.count, self.columns
        )

    def tree(self, residual: Floats, at_random: bool) -> tuple[Cells, Ints]:
        if self.count % TREES == 0:
            merit = root_gains(self.bins, residual, self.weight)
            proven = np.argsort(-self.earned, kind="stable")[: self.size // 2]
            merit[proven[self.earned[proven] > 0]] = np.inf
            self._list(np.argsort(-merit, kind="stable")[: self.size])
        self.count += 1
        splits, leaf = self.grower.tree(residual, at_random)
        if not (len(splits) or at_random) and len(self.columns) < len(self.earned):
            self._list(np.arange(len(self.earned)))  # no fit may end for want of a column
            splits, leaf = self.grower.tree(residual, False)
        splits["column"] = self.columns[splits["column"]]
        np.add.at(self.earned, splits["column"], splits["gain"])
        return splits, leaf
