"""What the columns of a table are, and how they become numbers."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from modalit._base.types import Floats, Matrix
from modalit._tables.column import Column
from modalit._tables.counters import without_ids
from modalit._tables.inference import infer_column
from modalit._tables.limits import some, warn
from modalit._tables.mistakes import separator_advice, warn_of_header_row
from modalit._tables.rows import Table, open_table, single_values


def unique_names(names: list[str]) -> list[str]:
    """A repeated name gets a number, as read_csv gives it: a, a.1, a.2."""
    taken, copies, result = set(names), Counter[str](), []
    for name in names:
        new = name
        while copies[name] and new in taken:
            new = f"{name}.{copies[name]}"
            copies[name] += new in taken
        copies[name] += 1
        taken.add(new)
        result.append(new)
    return result


def numbered(n_columns: int) -> list[str]:
    """The names that pandas gives to columns that have none."""
    return [str(j) for j in range(n_columns)]


@dataclass(frozen=True)
class Schema:
    """The columns seen in training. `named` says whether the table gave their names."""

    columns: tuple[Column, ...]
    named: bool = False

    def __post_init__(self) -> None:
        if not self.columns or len({column.name for column in self.columns}) < len(self.columns):
            raise ValueError("A schema needs at least one column, and a name for each alone.")

    @classmethod
    def infer(cls, X: Any, weight: Floats | None = None) -> "Schema":
        """Read the columns off a table, ignoring its rows of weight zero."""
        table = open_table(X)
        named = table.names not in (None, numbered(table.shape[1]))
        names = [f"x{j}" for j in range(table.shape[1])]
        rows = slice(None) if weight is None or weight.all() else weight > 0
        if table.names is None and table.numbers is not None:
            return cls(without_ids(list(map(Column, names)), table, rows))
        if table.names and len(table.names) == 1 and (advice := separator_advice(table.names[0])):
            warn(f"X has a single column, named {some(table.names)}. {advice}")
        with suppress(TypeError):  # cells that cannot be compared get their error below
            warn_of_header_row(table, rows)
        columns, weight = [], None if weight is None else weight[rows]
        for j, name in enumerate(unique_names(table.names or []) if named else names):
            with single_values(f"Column {name!r}"):
                columns.append(infer_column(name, table.cells(j), rows, weight))
        return cls(without_ids(columns, table, rows), named)

    def encode(self, X: Any) -> Matrix:
        """One number per cell, NaN where it is missing. May return `X` itself: do not write."""
        table = open_table(X)
        places = self._places(table)
        if table.numbers is not None and self._all_numbers:
            array = table.numbers()
            array = array if places is None else array[:, places]
            array = np.ascontiguousarray(array, np.float32 if array.dtype == np.float32 else float)
            return np.where(self._ignored, np.nan, array) if any(self._ignored) else array
        parts = {}
        for j, column in enumerate(self.columns):
            if column.kind != "ignored":
                with single_values(f"Column {column.name!r}"):
                    parts[j] = column._encode(table.cells(j if places is None else places[j]))
        measured = {part.dtype for j, part in parts.items() if self.columns[j].kind != "category"}
        single = measured == {np.dtype(np.float32)}  # which holds every category's code exactly
        encoded = np.empty((table.shape[0], len(self.columns)), np.float32 if single else float)
        for start in range(0, len(encoded), 4096):  # in blocks that stay in the cache
            block = encoded[start : start + 4096]
            if len(parts) < len(self.columns):
                block[:] = np.nan
            for j, part in parts.items():
                block[:, j] = part[start : start + 4096]
        return encoded

    @cached_property
    def _all_numbers(self) -> bool:
        return all(column.kind in ("number", "boolean", "ignored") for column in self.columns)

    @cached_property
    def _ignored(self) -> list[bool]:
        return [column.kind == "ignored" for column in self.columns]

    def _places(self, table: Table) -> Sequence[int] | None:
        """Where the table has each column, or None if it has just those, in order."""
        expected = len(self.columns)
        if table.names is not None:
            wanted = [column.name for column in self.columns] if self.named else numbered(expected)
            if table.names == wanted:
                return None
            unnamed = table.names == numbered(table.shape[1])
            if sorted(table.names) == sorted(wanted) or (self.named and not unnamed):
                return places_by_name(wanted, table.names)
        if table.shape[1] != expected:
            raise ValueError(
                f"X has {table.shape[1]} features, but ModaBoostClassifier is expecting "
                f"{expected} features as input."
            )
        if self.named or table.names is not None:
            now, then = ("does not have valid", "with") if self.named else ("has", "without")
            warn(
                f"X {now} feature names, but ModaBoostClassifier was fitted {then} feature "
                "names. The columns are taken by position."
            )
        return None


def places_by_name(wanted: list[str], names: list[str]) -> list[int]:
    place = {name: j for j, name in enumerate(unique_names(names))}
    needed = set(wanted)
    extra = [name for name in place if name not in needed]
    if missing := [name for name in wanted if name not in place]:
        instead = f" It has these instead: {some(extra)}." if extra else ""
        if len(names) == 1 and (advice := separator_advice(names[0])):
            instead = f" Its only column {advice}"
        raise ValueError(f"X lacks columns that it had in training: {some(missing)}.{instead}")
    if repeated := [names[place[name]] for name in extra if names[place[name]] in needed]:
        raise ValueError(f"X has more than one column named {some(repeated)}. Drop the copies.")
    return [place[name] for name in wanted]
