"""A wide table that is mostly zeros, kept as the entries that it stores."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NoReturn

import numpy as np
from scipy.sparse import csr_array, issparse, vstack

from modalit._base.types import Bools, Ints, Matrix
from modalit._tables.column import Column
from modalit._tables.counters import report_id
from modalit._tables.limits import MAX_COLUMNS, MAX_DENSE_CELLS
from modalit._tables.rows import open_table
from modalit._tables.schema import Schema

WIDE_COLUMNS = 1_000


def is_wide(X: Any) -> bool:
    """Whether a table is sparse, and too costly to make dense."""
    if not (issparse(X) and X.ndim == 2):
        return False
    cells = int(X.shape[0]) * int(X.shape[1])
    is_mostly_empty = X.shape[1] > WIDE_COLUMNS and X.nnz < cells / 10
    return bool(is_mostly_empty or cells > MAX_DENSE_CELLS)


class SparseRows(csr_array):
    """Like an encoded dense table, it has a length, and its row `i` is a NumPy vector."""

    def __len__(self) -> int:
        return int(self.shape[0])

    def __array__(self, *args: Any, **options: Any) -> NoReturn:
        raise TypeError("These rows are sparse. NumPy would write out every zero of them.")

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, int | np.integer):
            return super().__getitem__([key]).toarray()[0]
        return super().__getitem__(key)


def sparse_rows(X: Any) -> SparseRows:
    """Floats, in the order of their columns, with no entry twice and none zero. May share `X`."""
    if isinstance(X, SparseRows):
        return X
    rows = SparseRows(X, dtype=float)
    if not (rows.has_canonical_format and rows.data.all()):
        rows = rows.copy()
        rows.sum_duplicates()
        rows.eliminate_zeros()
    return rows


def stacked(top: Matrix, bottom: Matrix) -> Any:
    """One encoded table above another."""
    if issparse(top):
        return sparse_rows(vstack([csr_array(top), csr_array(bottom)]))
    return np.concatenate([top, bottom])


def with_only(X: SparseRows, keep: Bools) -> SparseRows:
    """The stored entries that are to be kept, or all of them if that is none."""
    if keep.all() or not keep.any():
        return X
    return sparse_rows(csr_array((np.where(keep, X.data, 0), X.indices, X.indptr), X.shape))


def without_marks(X: SparseRows, peer: Ints) -> SparseRows:
    """Empty the columns in which every row equals its `peer`, unless that is all of them."""
    differences = sparse_rows(csr_array(X) - csr_array(X)[peer])
    return with_only(X, np.bincount(differences.indices, minlength=X.shape[1])[X.indices] > 0)


def without_counters(X: Any) -> SparseRows:
    """Empty the IDs among the training rows. No model reads a column that was empty there."""
    full = np.flatnonzero(np.bincount(X.indices) > 0.9 * len(X))
    columns = zip(full, X[:, full].T.toarray(), strict=True)
    return with_only(X, ~np.isin(X.indices, [j for j, x in columns if report_id(f"x{j}", x)]))


@dataclass(frozen=True)
class Numbered(Sequence[Column]):
    """The columns x0, x1, ..., each made when it is asked for."""

    count: int  # type: ignore[assignment]

    def __len__(self) -> int:
        return self.count

    def __getitem__(self, j: Any) -> Any:
        if isinstance(found := range(self.count)[j], int):
            return Column(f"x{found}")
        return tuple(map(self.__getitem__, found))


@dataclass(frozen=True)
class SparseSchema(Schema):
    """So many columns of numbers. Whatever table it is given, it encodes as sparse rows."""

    columns: tuple[Column, ...] = field(init=False, repr=False)
    named: bool = field(default=False, init=False, repr=False)
    width: int = field(kw_only=True)

    _all_numbers, _ignored = True, [False]

    def __post_init__(self) -> None:
        if not 0 < self.width <= MAX_COLUMNS:
            raise ValueError(f"A sparse table has from 1 to {MAX_COLUMNS:,} columns.")
        object.__setattr__(self, "columns", Numbered(self.width))

    @classmethod
    def infer(cls, X: Any, weight: Any = None) -> "SparseSchema":
        return cls(width=int(open_table(X).shape[1]))

    def encode(self, X: Any) -> Any:
        if not issparse(X):
            return sparse_rows(super().encode(X))
        self._places(open_table(X))  # it refuses another width
        return sparse_rows(X)
