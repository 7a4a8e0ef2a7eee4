"""One column: how its cells become numbers, and how a number is shown again."""

import re
from dataclasses import dataclass
from datetime import timedelta
from decimal import Decimal
from functools import cached_property
from math import floor
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from modalit._base.types import Floats
from modalit._tables.limits import MAX_CATEGORIES, some, warn
from modalit._tables.rows import Cells, distinct
from modalit._tables.values import NOTATIONS, category_name, read_value, seconds

__all__ = ["Column", "Kind", "own_kind"]


Kind = Literal["number", "boolean", "date", "duration", "category", "ignored"]


def own_kind(cells: Cells) -> tuple[str, NDArray[Any]] | None:
    """The kind and the encoded values of cells whose type leaves no doubt."""
    values, code = cells.values, cells.values.dtype.kind
    if code == "c":
        raise ValueError("Complex data not supported. Give the real and imaginary parts apart.")
    if code in "biuf":
        return "boolean" if code == "b" else "number", values
    if code in "mM":
        return "duration" if code == "m" else "zoned date" if cells.zoned else "date", seconds(
            values
        )
    if code == "O" and set(map(type, values)) <= {float, int, type(None)}:
        return "number", values.astype(float)
    return None


def exact_number(name: str) -> Decimal | None:
    """The value that a category such as "007" or "TRUE" has once a CSV reader has typed it."""
    name = {"true": "1", "false": "0"}.get(name.lower(), name)
    return Decimal(name) if re.fullmatch(r"[-+]?\d+(\.\d*)?", name) else None


@dataclass(frozen=True)
class Column:
    """One column. A category is encoded as its index in `categories`, a date as seconds.

    `notation` says how numbers or dates were written, if they came as text. `zoned` says whether
    dates had a time zone. An ignored column is encoded as missing in every row.
    """

    name: str
    kind: Kind = "number"
    categories: tuple[str, ...] = ()
    notation: str = ""
    zoned: bool = False

    def __post_init__(self) -> None:
        if len(self.categories) > MAX_CATEGORIES:
            raise ValueError(
                f"Column {self.name!r} has {len(self.categories):,} categories, above the limit "
                f"of {MAX_CATEGORIES:,}. Drop it, or group its values."
            )
        if bool(self.categories) != (self.kind == "category"):
            raise ValueError(f"Column {self.name!r} must list categories just if it holds them.")
        if len(set(self.categories)) < len(self.categories):
            raise ValueError(f"Column {self.name!r} lists a category twice.")
        if self.notation not in ("", *NOTATIONS):
            raise ValueError(f"The notation of column {self.name!r} must be one of {NOTATIONS}.")

    def show(self, value: float) -> str:
        """An encoded value as the user would write it, without losing a digit."""
        value = float(value)
        if np.isnan(value):
            return "missing"
        if self.kind == "category":
            return repr(self.categories[int(value)])
        if self.kind == "boolean" and value in (0, 1):
            return str(bool(value))
        if self.kind not in ("date", "duration") or abs(value) > 1e13:
            return repr(value)
        exact = Decimal(repr(value if self.kind == "date" else abs(value)))
        whole = floor(exact)
        fraction = f"{exact - whole:f}".strip("0").rstrip(".")
        if self.kind == "duration":
            return f"{'-' * (value < 0)}{timedelta(seconds=whole)}{fraction}"
        text = f"{np.datetime64(whole, 's')}{fraction}".replace("T", " ")
        return f"{text} UTC" if self.zoned else text.removesuffix(" 00:00:00")

    def _encode(self, cells: Cells) -> NDArray[Any]:
        if self.kind == "category":
            cells = distinct(cells)
            numbers = self._category_codes(cells)
        elif typed := own_kind(cells):
            kind, numbers = typed
            if (kind != self.kind or self.zoned) and (known := ~np.isnan(numbers)).any():
                self._check_kind(kind, list(map(str, cells.values[known][:6])))
        else:
            cells = distinct(cells)
            numbers = self._read(cells.values)
        return cells.per_row(numbers)

    def _read(self, values: NDArray[Any]) -> Floats:
        """Encode Python objects one by one."""
        notation = self.notation or ("h:mm:ss" if self.kind == "duration" else "")
        readings = [read_value(value, notation) for value in values]
        for kind in sorted({kind for kind, _ in readings} - {"missing"}):
            found = [value for value, (its, _) in zip(values, readings, strict=True) if its == kind]
            if kind == "text" and self.notation:
                warn(
                    f"Column {self.name!r} holds {self.kind}s, but also {some(found)}, which "
                    "will count as missing. Correct those cells if they are not."
                )
            else:
                self._check_kind(kind, found)
        return np.array([number for _, number in readings], float)

    def _check_kind(self, kind: str, examples: list[Any]) -> None:
        if self.kind == "date" and kind in ("date", "zoned date"):
            if self.zoned != (kind == "zoned date"):
                warn(
                    f"Column {self.name!r} has had dates both with and without a time zone. "
                    "Those without are taken as UTC. Give them their zone with tz_localize."
                )
        elif kind != self.kind and {kind, self.kind} != {"number", "boolean"}:
            raise ValueError(
                f"Column {self.name!r} had {self.kind} values in training, but now has {kind} "
                f"values: {some(examples)}. Convert it to the type that it had."
            )

    @cached_property
    def _code_of_name(self) -> dict[str, int]:
        return {name: code for code, name in enumerate(self.categories)}

    @cached_property
    def _code_of_number(self) -> dict[Decimal, int]:
        numbers = enumerate(map(exact_number, self.categories))
        return {number: code for code, number in numbers if number is not None}

    def _category_codes(self, cells: Cells) -> Floats:
        names = [category_name(value) for value in cells.values]
        codes = np.array([self._code_of_name.get(name, np.nan) for name in names], float)
        typed = [i for i in np.flatnonzero(np.isnan(codes)) if not isinstance(cells.values[i], str)]
        numbers = {i: n for i in typed if (n := exact_number(names[i])) is not None}
        if numbers and np.isnan(codes).all() and not (self._code_of_number or cells.categorical):
            self._check_kind("number", [names[i] for i in numbers])
        for i, number in numbers.items():
            codes[i] = self._code_of_number.get(number, np.nan)
        return codes
