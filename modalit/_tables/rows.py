"""One view of the tables of NumPy, SciPy, pandas, Polars and Arrow.

Polars and Arrow are read through narwhals. pandas is read directly, because its columns may hold
any Python object, under names of any type. No library is imported unless the table comes from it.
"""

import sys
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import issparse

from modalit._base.types import Bools, Ints
from modalit._tables.limits import COMPLEX, MAX_COLUMNS, MAX_DENSE_CELLS


class Cells(NamedTuple):
    """One column: a value for each row, or the distinct values and each row's index among them."""

    values: NDArray[Any]
    codes: Any = None  # integers, and -1 for a missing value
    categorical: bool = False  # declared so by the user
    zoned: bool = False  # `values` are datetime64 in UTC

    def per_row(self, numbers: NDArray[Any]) -> NDArray[Any]:
        """One number for each row, given one for each of `values`."""
        return numbers if self.codes is None else np.append(numbers, np.nan)[self.codes]

    def rows_where(self, holds: Iterable[bool], missing: bool = False) -> Bools:
        """Which rows have a property, given which of the distinct values have it."""
        return np.array([*holds, missing], bool)[self.codes]

    def used_by(self, rows: Bools) -> tuple[NDArray[Any], Ints]:
        """The distinct values that these rows have, and every row's index among them, or -1."""
        used = np.flatnonzero(np.bincount(self.codes[rows]))
        places = np.full(len(self.values) + 1, -1)
        places[used] = np.arange(len(used))
        return self.values[used], places[self.codes]


class Table(NamedTuple):
    """A table whose cells are read only on request."""

    shape: tuple[int, ...]
    names: list[str] | None
    cells: Callable[[int], Cells]
    numbers: Callable[[], NDArray[Any]] | None = None  # the whole of a table of plain numbers


def distinct(cells: Cells) -> Cells:
    """The same column, with each value once, so that slow work on text is not repeated."""
    if cells.codes is not None:
        return cells
    if cells.values.dtype.kind in "biufmM":
        values = np.unique(cells.values)
        return cells._replace(values=values, codes=np.searchsorted(values, cells.values))
    items = cells.values.tolist()
    try:
        index = {item: code for code, item in enumerate(dict.fromkeys(items))}
    except TypeError:
        row = next((i for i, item in enumerate(items) if not isinstance(item, Hashable)), None)
        if row is None:  # a tuple that holds a list
            raise
        raise TypeError(f"row {row} (from 0) has a {type(items[row]).__name__}") from None
    codes = np.fromiter(map(index.__getitem__, items), np.intp, len(items))
    return cells._replace(values=np.fromiter(index, object, len(index)), codes=codes)


@contextmanager
def single_values(column: str) -> Iterator[None]:
    """Name the column whose cells cannot be compared, as lists and dictionaries cannot."""
    try:
        yield
    except (TypeError, NotImplementedError, OverflowError) as error:
        raise TypeError(
            f"{column} must hold one number, text or date in each cell, but {error}. "
            "Split it into several columns, or keep one value a cell."
        ) from error


def array_cells(values: NDArray[Any]) -> Cells:
    if isinstance(values, np.ma.MaskedArray):
        cells = distinct(Cells(values.data))
        return cells._replace(codes=np.where(np.ma.getmaskarray(values), -1, cells.codes))
    return Cells(values)


def open_array(X: Any) -> Table:
    try:
        array = X if isinstance(X, np.ma.MaskedArray) else np.asarray(X)
    except ValueError as error:
        if (array := np.array(X, object)).ndim != 2:  # else a cell is a list, and will be named
            raise ValueError("Every row of X must have the same number of values.") from error
    if array.dtype.kind in "SUm" and not isinstance(X, np.ndarray):
        array = np.array(X, object)  # or else the numbers beside a text become text
    if (fields := array.dtype.names) and array.ndim == 1:
        return Table((len(array), len(fields)), list(fields), lambda j: array_cells(X[fields[j]]))
    plain = array.dtype.kind in "iuf" and type(array) is np.ndarray
    numbers = (lambda: array) if plain else None
    return Table(array.shape, None, lambda j: array_cells(array[:, j]), numbers)


def open_sparse(X: Any) -> Table:
    if X.dtype.kind == "c":
        raise ValueError(COMPLEX)

    def numbers() -> NDArray[Any]:
        if int(X.shape[0]) * int(X.shape[1]) > MAX_DENSE_CELLS:
            raise ValueError(
                f"This model needs dense rows, and {X.shape[0]:,} × {X.shape[1]:,} is above the "
                f"limit of {MAX_DENSE_CELLS:,} cells. To fit, use model='auto' or 'linear', which "
                "keep X sparse unless multiclass='joint', or keep fewer columns, with TruncatedSVD "
                "or SelectKBest. To predict, pass fewer rows at a time."
            )
        dtype = np.float32 if X.dtype == np.float32 else np.float64
        return X.tocsr().astype(dtype, copy=False).toarray(order="C")

    return Table(X.shape, None, lambda j: Cells(X.tocsc()[:, [j]].toarray().ravel()), numbers)


def pandas_cells(series: Any) -> Cells:
    dtype = series.dtype
    if isinstance(dtype, np.dtype):
        return Cells(series.to_numpy())
    if dtype.name == "category":
        return Cells(np.asarray(dtype.categories), series.array.codes, categorical=True)
    if dtype.name.startswith(("dictionary", "null")):
        return Cells(np.fromiter(series, object, len(series)), categorical=True)
    if dtype.type in (list, dict):  # Arrow's nested types
        return Cells(np.fromiter(series, object, len(series)))
    if getattr(dtype, "tz", None) is not None:
        return Cells(series.dt.tz_convert(None).to_numpy(), zoned=True)
    if dtype.kind == "f":
        return Cells(series.to_numpy(float, na_value=np.nan))
    codes, values = series.factorize()
    return Cells(np.asarray(values), codes)


def open_pandas(X: Any) -> Table:
    plain = all(isinstance(dtype, np.dtype) and dtype.kind in "iuf" for dtype in X.dtypes.tolist())
    names = [str(name) for name in X.columns.tolist()]
    columns = cache(lambda: [series for _, series in X.items()])
    numbers = X.to_numpy if plain else None
    return Table(X.shape, names, lambda j: pandas_cells(columns()[j]), numbers)


def narwhals_cells(series: Any) -> Cells:
    import narwhals.stable.v2 as nw

    dtype = series.dtype
    if dtype in (nw.Categorical, nw.Enum):
        return Cells(series.cast(nw.String).to_numpy(), categorical=True)
    whole = (dtype.is_integer() or dtype == nw.Boolean) and not series.null_count()
    if dtype in (nw.Datetime, nw.Date, nw.Duration, nw.String) or dtype.is_float() or whole:
        if dtype == nw.Int128 or dtype == nw.UInt128:  # wider than any of NumPy's
            series = series.cast(nw.Float64)
        return Cells(series.to_numpy(), zoned=getattr(dtype, "time_zone", None) is not None)
    return Cells(np.fromiter(series.to_list(), object, len(series)))


def open_narwhals(X: Any) -> Table:
    import narwhals.stable.v2 as nw

    names = getattr(X, "column_names", None)
    if names is not None:  # Arrow allows a name twice, and narwhals does not
        X = sys.modules["pyarrow"].table(X).rename_columns([str(j) for j in range(len(names))])
    frame = nw.from_native(X, pass_through=True)
    if isinstance(frame, nw.LazyFrame):
        raise TypeError("X is a lazy table. Pass its rows, as from X.collect().")
    if not isinstance(frame, nw.DataFrame):
        return open_array(X)
    keys = frame.columns
    return Table(frame.shape, names or keys, lambda j: narwhals_cells(frame.get_column(keys[j])))


def as_frame(X: Any) -> Any:
    """A dictionary of columns, or a list of dictionaries, as a frame. Anything else as it is."""
    is_records = isinstance(X, list) and X and isinstance(X[0], Mapping)
    if issparse(X) or not (isinstance(X, Mapping) or is_records):
        return X
    return pd.DataFrame(X)


def from_arrow(X: Any) -> Any:
    """An Arrow table or column in pandas, which any model can read. Anything else as it is."""
    return X.to_pandas() if type(X).__module__.startswith("pyarrow") else X


def open_table(X: Any) -> Table:
    """Look at a table's shape and names. Raises if it is no table."""
    X = as_frame(X)
    if isinstance(X, np.ndarray | list | tuple):
        table = open_array(X)
    elif issparse(X):
        table = open_sparse(X)
    elif isinstance(X, getattr(sys.modules.get("pandas"), "DataFrame", ())):
        table = open_pandas(X)
    else:
        table = open_narwhals(X)
    if len(table.shape) != 2:
        raise ValueError(
            f"X must be a table of rows and columns, not a {type(X).__name__} of shape "
            f"{table.shape}. Reshape your data: X.reshape(1, -1) or frame.iloc[[i]] for one row, "
            "X.reshape(-1, 1) or frame[[name]] for one column."
        )
    if table.shape[1] == 0:
        raise ValueError(
            f"X has 0 feature(s) (shape={table.shape}) while a minimum of 1 is required. If it "
            "comes from a file that was read as one column, give the reader the file's separator."
        )
    if table.shape[1] > MAX_COLUMNS:
        raise ValueError(f"X has {table.shape[1]:,} columns. Keep at most {MAX_COLUMNS:,}.")
    return table


def count_rows(X: Any) -> int:
    """How many rows a table has. Raises if it is no table, or has none to learn from."""
    shape = open_table(X).shape
    if shape[0] == 0:
        raise ValueError(f"X has 0 sample(s) (shape={shape}) while a minimum of 1 is required.")
    return int(shape[0])
