"""Name the slips that people make between a file and `fit`. Nothing here changes the data."""

import re
from collections.abc import Iterable
from itertools import combinations, islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from modalit._base.types import Bools, Ints
from modalit._tables.limits import FEW, some, warn
from modalit._tables.rows import Cells, Table, as_frame, distinct, open_table
from modalit._tables.values import NOTATIONS, category_name, read_text


def check_aligned(**arguments: Any) -> None:
    """Raise if two arguments with an entry for each row have one index in different orders."""
    frames = {name: as_frame(v) if has_series(v) else v for name, v in arguments.items()}
    indexed = [(name, frame.index) for name, frame in frames.items() if hasattr(frame, "iloc")]
    for (first, keys), (name, its) in combinations(indexed, 2):
        if len(keys) == len(its) and not keys.equals(its) and set(keys) == set(its):
            raise ValueError(
                f"{name} has the same index as {first}, but in another order. Pass "
                f"{name}.loc[{first}.index] to pair their rows by index, or {name}.to_numpy() to "
                "pair them by position."
            )


def has_series(table: Any) -> bool:
    return isinstance(table, dict) and any(hasattr(part, "iloc") for part in table.values())


SEPARATORS = {";": "semicolons", "\t": "tabs", "|": "bars", ",": "commas", " ": "spaces"}


def separator_advice(name: Any, cells: Iterable[Any] = ()) -> str:
    """What to say of a column that is a whole file, by its name and first cells. Else ""."""
    header = name if isinstance(name, str) else ""
    lines = [cell for cell in islice(cells, FEW) if isinstance(cell, str)]
    for mark, word in SEPARATORS.items():
        counts = {line.count(mark) for line in [header] * bool(header) + lines}
        in_every_line = len(lines) > 1 and len(counts) == 1 and 0 not in counts
        # Commas and spaces are common in one name or one value, so they need header and cells.
        common = mark in ", "
        if (in_every_line and header) if common else (in_every_line or mark in header):
            return (
                f"{some([header or lines[0]])} looks like several columns, separated by {word}. "
                f"Read the file again with its separator, as in read_csv(path, sep={mark!r})."
            )
    return ""


def check_separator(X: Any, y: Any) -> None:
    """Raise if a file was read as one column, and that leaves `X` with nothing to learn from."""
    shape: Any = getattr(X, "shape", ())
    if len(shape) != 2 or hasattr(X, "tocsr"):
        return
    if shape[1] == 0:  # the one column was taken for the labels
        labels = np.asarray(y).ravel()[:FEW].tolist()
        if advice := separator_advice(getattr(y, "name", None), labels):
            raise ValueError(f"X has no columns, and y's {advice}")
    elif shape[1] == 1:
        table = open_table(X)
        values = table.cells(0).values
        name = table.names[0] if table.names and table.names != ["0"] else None
        advice = separator_advice(name, values)
        if advice and values.dtype.kind in "OU" and shape[0] > FEW:
            texts = set(map(category_name, values))
            is_numeric = all(read_text(t, NOTATIONS[0])[0] != "text" for t in islice(texts, FEW))
            if len(texts) >= 0.95 * shape[0] and not is_numeric:
                raise ValueError(f"X has a single column, and {advice}")


def rows_named(rows: Ints) -> str:
    return f"row{'s' * (len(rows) > 1)} {some(rows[:6].tolist())} (from 0)"


def text_columns(table: Table) -> list[Cells]:
    """The first few columns, if all are text, as a header among the rows makes them. Else none."""
    columns = []
    for j in range(min(FEW, table.shape[1])):
        if (cells := table.cells(j)).values.dtype.kind not in "OU":
            return []
        columns.append(cells)
    return list(map(distinct, columns))


def repeats_name(cells: Cells, name: str) -> Bools:
    return cells.rows_where(isinstance(v, str) and v.strip() == name.strip() for v in cells.values)


def starts_with_a_name(cells: Cells) -> bool:
    """Whether the first cell is a word of its own, above a few common values or above numbers."""
    first, second = (category_name(cells.values[k]) if k >= 0 else "" for k in cells.codes[:2])
    if not first[:1].isalpha() or np.count_nonzero(cells.codes == cells.codes[0]) > 1:
        return False
    is_common = np.count_nonzero(np.bincount(cells.codes + 1)[1:] == 1) == 1
    return bool(is_common) or second.lstrip("+-")[:1].isdigit()


def warn_of_header_row(table: Table, counted: Bools | slice) -> None:
    """Warn of a header among the rows: repeated where files were joined, or a second one."""
    if table.names and table.names[0].lower().startswith("sep="):
        warn(
            "The header of X is Excel's line 'sep=', so its true header has become a row. Read "
            "the file again with skiprows=1."
        )
    if table.names is None or table.numbers is not None or len(columns := text_columns(table)) < 2:
        return
    counts = np.zeros(table.shape[0], bool)
    counts[counted] = True
    same = np.logical_and.reduce([counts, *map(repeats_name, columns, table.names)])
    if same.any():
        warn(
            f"X repeats its header in {rows_named(np.flatnonzero(same))}. Drop each such row from "
            "X and y, and convert the columns that it turned into text."
        )
    elif len(counts) > FEW and counts[0]:
        named = [cells for cells in columns if starts_with_a_name(cells)]
        if len(named) >= max(2, 0.75 * len(columns)):
            words = [cells.values[cells.codes[0]] for cells in named]
            warn(
                f"X has what looks like a second header in row 0: {some(words)}. Its label counts "
                "as a class. Read the file again with header=1, or with skiprows=[1]."
            )


def warn_of_header_label(name: Any, classes: NDArray[Any], codes: Ints) -> None:
    """Warn of a rare class that is the name of its column, or the one word among numbers."""
    if len(classes) < 3 or classes.dtype.kind not in "OU":
        return  # of two classes, one is often named as the column is: "spam", "fraud"
    texts = [str(label).strip() for label in classes]
    words = [k for k, text in enumerate(texts) if not re.fullmatch(r"[-+]?\d+(\.0*)?", text)]
    for k in words:
        is_name = isinstance(name, str) and texts[k].casefold() == name.strip().casefold()
        if is_name or len(words) == 1:
            rows = np.flatnonzero(codes == k)
            if len(rows) <= max(1, len(codes) // 20 * is_name):
                what = "the name of its column" if is_name else "its only label that is no number"
                warn(
                    f"y has {some([texts[k]])}, {what}, in {rows_named(rows)}, and it becomes a "
                    "class. If that is a second header or a footer, drop it from X and y."
                )
