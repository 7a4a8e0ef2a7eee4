"""Soft labels, candidates, verified labels, sources and groups, as users hold them."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import issparse

from modalit._base.types import Bools, Floats, Ints
from modalit._tables.labels import count_and_first, label_cells
from modalit._tables.limits import some
from modalit._tables.rows import Cells, as_frame, distinct, open_table, single_values
from modalit._tables.values import is_blank, is_missing

ROUNDING = 1e-3  # by which a probability may lie outside [0, 1], as float16 can


def entries(cells: Cells) -> tuple[Ints, list[Any], Ints]:
    """The rows that are no gap, the distinct values, and each of those rows' index among them."""
    cells = distinct(cells)
    present = ~cells.rows_where(map(is_blank, cells.values), missing=True)
    values, codes = cells.used_by(present)
    listed = list(values) if values.dtype.kind in "mM" else values.tolist()
    return np.flatnonzero(present), listed, codes[present]


def in_order(values: list[Any]) -> Ints:
    try:
        return np.array(sorted(range(len(values)), key=values.__getitem__))
    except TypeError:
        return np.argsort(list(map(repr, values)))


def as_array(values: list[Any]) -> NDArray[Any]:
    is_plain = set(map(type, values)) in ({int}, {float}, {bool}, {np.datetime64})
    return np.array(values) if is_plain else np.fromiter(values, object, len(values))


def read_ids(values: Any, name: str, kept: Bools) -> tuple[NDArray[Any], Ints]:
    """The sorted names of the sources or groups, and each kept row's index among them."""
    cells = label_cells(values, name)
    if len(cells.codes) != len(kept):
        raise ValueError(
            f"{name} has {len(cells.codes)} entries, but X has {len(kept)} rows. Give one for each "
            f"row, in the same order; for a pandas Series, {name}.reindex(X.index) does that."
        )
    rows, names, codes = entries(cells)
    ids = np.full(len(kept), -1)
    ids[rows] = np.argsort(order := in_order(names))[codes] if names else -1
    if (bad := kept & (ids < 0)).any():
        raise ValueError(
            f"{name} is missing in {count_and_first(bad)}. Fill each gap, if only with '?'."
        )
    used, ids = np.unique(ids[kept], return_inverse=True)
    return as_array([names[i] for i in order[used]]), ids


def as_table(y: Any, form: str, n_rows: int) -> Any:
    y = as_frame(y)
    y = np.array(y, object) if isinstance(y, list | tuple) else y
    shape: Any = getattr(y, "shape", ())
    if len(shape) != 2 or shape[0] != n_rows or shape[1] == 0:
        what = "annotator" if form == "votes" else "class"
        raise ValueError(
            f"With labels={form!r}, y needs a row for each of X's {n_rows} rows and a column for "
            f"each {what}, not the shape {shape}. For a row an answer, use modalit.pivot_votes."
        )
    return y


def columns_of(y: Any) -> tuple[list[Any], Iterator[tuple[Any, Cells]]]:
    """The names of y's columns, and each one's stored rows and cells, one column at a time."""
    if hasattr(y, "iloc"):
        return y.columns.tolist(), (stored_cells(column) for _, column in y.items())
    table = open_table(y)
    names: list[Any] = table.names or list(range(table.shape[1]))
    return names, ((None, checked(table.cells(j), name)) for j, name in enumerate(names))


def checked(cells: Cells, name: Any) -> Cells:
    with single_values(f"y's column {name!r}"):
        return distinct(cells)


def stored_cells(column: Any) -> tuple[Any, Cells]:
    array = column.array
    if hasattr(array, "sp_index") and is_blank(array.fill_value):
        return array.sp_index.indices, Cells(array.sp_values)
    return None, label_cells(column, f"y's column {column.name!r}")


def read_per_class(y: Any, form: str, kept: Bools) -> tuple[NDArray[Any], Floats]:
    """The sorted classes, and for each kept row their probabilities, or 1 for each candidate."""
    y = y.toarray() if issparse(y) else as_frame(y)  # which sums repeated entries
    array = np.array(y, object) if isinstance(y, list | tuple) else y
    is_one_column = form == "soft" and np.shape(array)[1:] in [(), (1,)]
    if is_one_column and np.ndim(y) and np.asarray(y).dtype.kind in "fiub":
        y = np.column_stack([1 - np.asarray(y, float), y])
    names, columns = columns_of(as_table(y, form, len(kept)))
    if len(set(map(str, names))) < max(len(names), 2):
        raise ValueError(f"y needs one column for each of two or more classes, not {some(names)}.")
    table = np.zeros((len(kept), len(names)))
    for j, (stored, cells) in enumerate(columns):
        values: Any = cells.values
        if values.dtype == object:
            values = [np.nan if is_missing(v) else v for v in values]
        try:
            values = np.array(values, float)
        except (TypeError, ValueError) as error:
            raise ValueError(f"y's column {some([names[j]])} must hold numbers: {error}.") from None
        table[slice(None) if stored is None else stored, j] = cells.per_row(values)
        x = table[:, j]
        sound = np.abs(x - 0.5) <= 0.5 + ROUNDING if form == "soft" else (x == 0) | (x == 1)
        if (bad := kept & ~sound).any():
            wanted = "a probability from 0 to 1" if form == "soft" else "True or False, or 1 or 0"
            raise ValueError(
                f"y's column {some([names[j]])} must hold {wanted}, and does not in "
                f"{count_and_first(bad)}, which has {x[bad][0]:g}."
            )
    sums = table.clip(0, 1, out=table).sum(axis=1)
    slack = 0.011 + 0.005 * min(len(names), 10)  # for probabilities rounded to two places
    if form == "soft" and (bad := kept & (np.abs(sums - 1) > slack)).any():
        raise ValueError(
            f"y's probabilities do not sum to 1 in {count_and_first(bad)}, where they sum to "
            f"{sums[bad][0]:g}. Divide each row by its sum."
        )
    if (bad := kept & (sums == 0)).any():
        raise ValueError(
            f"y marks no candidate in {count_and_first(bad)}. For an unlabelled row, mark them all."
        )
    order = in_order(names)
    table = table[kept][:, order] / (sums[kept, None] if form == "soft" else 1)
    return as_array([names[i] for i in order]), table
