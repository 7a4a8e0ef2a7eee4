"""Tell an ID that counts the rows from a measurement by which the table is sorted.

Both rise with the rows, but only a measurement repeats itself. Among n values drawn independently,
whose median step is s units, about n / 3s ties are expected, and a counter has none.
"""

import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from modalit._base.types import Bools
from modalit._tables.column import Column, own_kind
from modalit._tables.limits import FEW, warn
from modalit._tables.rows import Table, distinct
from modalit._tables.values import read_value

# Steps cannot tell one row a year from a counter, nor scattered IDs from prices. A name may.
ID = re.compile(r"(.* )?(id|uid|pk|rowid)|id .*|index|key|unnamed 0|(row|serial)( n\w*)?")
MEASUREMENT = re.compile(
    r"\b(age|year|quarter|month|week|day|hour|minute|second|date|time|timestamp|epoch|duration|dose"
    r"|price|cost|amount|income|salary|score|size|length|height|weight|depth|distance|temperature)s?\b"
)


def words_of(name: str) -> str:
    return " ".join(re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+", name)).lower()


def are_distinct_and_whole(values: NDArray[Any]) -> bool:
    values = values[np.isfinite(values)]
    return not (values % 1).any() and len(np.unique(values)) >= 0.95 * len(values)


def is_id(name: str, values: NDArray[Any], is_alone: bool) -> bool:
    # The first rows spare most columns a pass over all the others.
    if not (are_distinct_and_whole(values[:1000]) and are_distinct_and_whole(values)):
        return False
    if len(values := values[np.isfinite(values)]) <= FEW:
        return False
    if ID.fullmatch(words_of(name)):
        return True
    if is_alone or MEASUREMENT.search(words_of(name)) or np.abs(values).max() >= 2**63:
        return False
    steps = np.diff(values.astype(np.int64))
    onward = np.abs(steps[np.sign(steps) == np.sign(np.median(steps))])
    step = np.median(onward) / max(1, np.gcd.reduce(onward))
    # With 20 steps for each unit of `step`, a measurement is free of ties once in 1,000 tables.
    return bool(len(onward) >= FEW * max(1, step) * (1 + (len(steps) - len(onward)) / 2))


def report_id(name: str, values: NDArray[Any], is_alone: bool = False) -> bool:
    """Whether a column is an ID. If it is, warn that it is ignored."""
    if found := is_id(name, values, is_alone):
        cure = "rename it" if ID.fullmatch(words_of(name)) else "shuffle the rows"
        warn(
            f"Column {name!r} has a different whole number in almost every row, as an ID or a "
            f"row number does, and is ignored. Drop it, or {cure} if it is a measurement."
        )
    return found


def without_ids(columns: list[Column], table: Table, rows: Bools | slice) -> tuple[Column, ...]:
    """The columns, with each of whole numbers that only names the rows ignored."""
    places = [j for j, column in enumerate(columns) if column.kind == "number"]
    matrix = table.numbers() if table.names is None and table.numbers else None
    if matrix is not None:  # it may be very wide, so rule out most columns in one step
        head = matrix[np.arange(len(matrix))[rows][:FEW]]
        could_be = (head != 0).sum(axis=0) > FEW / 2
        places = np.flatnonzero(could_be & ~(head > np.floor(head)).any(axis=0)).tolist()
    for j in places:
        name, notation = columns[j].name, columns[j].notation
        if matrix is not None:
            values = matrix[:, j]
        elif typed := own_kind(cells := table.cells(j)):
            values = cells.per_row(typed[1])
        else:
            cells = distinct(cells)
            values = cells.per_row(np.array([read_value(v, notation)[1] for v in cells.values]))
        if report_id(name, values[rows], len(columns) == 1):
            columns[j] = Column(name, "ignored")
    return tuple(columns)
