"""One column: how its cells become numbers, and how a number is shown again."""

from dataclasses import dataclass
from datetime import timedelta
from decimal import Decimal
from functools import cached_property
from math import floor
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from modalit._base.types import Floats
from modalit._tables.categories import Categories, exact_number
from modalit._tables.limits import COMPLEX, MAX_CATEGORIES, some, warn
from modalit._tables.rows import Cells, distinct
from modalit._tables.values import ANY_ORDER, NOTATIONS, category_name, read_value, seconds

Kind = Literal["number", "boolean", "date", "duration", "category", "ignored"]
OTHER = "<any other>"  # in a saved model, the one category for all those that it left out


def own_kind(cells: Cells) -> tuple[str, NDArray[Any]] | None:
    """The kind and the encoded values of cells whose type leaves no doubt."""
    values, code = cells.values, cells.values.dtype.kind
    if code == "c":
        raise ValueError(COMPLEX)
    if code in "biuf":
        return "boolean" if code == "b" else "number", values
    if code in "mM":
        date = "zoned date" if cells.zoned else "date"
        return "duration" if code == "m" else date, seconds(values)
    if code == "O" and set(map(type, values)) <= {float, int, type(None)}:
        return "number", values.astype(float)
    return None


def check_day_order(name: str, texts: list[Any]) -> None:
    """Raise at a date whose order of day and month the column leaves open, or contradicts."""
    for text in texts:
        if any("date" in read_value(text, order)[0] for order in ("month first", "day first")):
            raise ValueError(
                f"Column {name!r} has the date {some([text])}, and its other dates do not agree on "
                "day first or month first, or do not show which. Convert the column with "
                "pandas.to_datetime(..., format='%d/%m/%Y'), or with the format that it has."
            )


@dataclass(frozen=True)
class Column:
    """One column. A category is encoded as its index in `categories`, a date as seconds.

    `notation` says how numbers or dates were written, if they came as text. `zoned` says whether
    dates had a time zone. An ignored column is encoded as missing in every row. `usual` is the
    category that stands in for a new one. It is -1 where that may as well count as missing,
    because training had no missing value from which to learn a meaning.
    """

    name: str
    kind: Kind = "number"
    categories: tuple[str, ...] = ()
    notation: str = ""
    zoned: bool = False
    usual: int = -1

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
        if not -1 <= self.usual < len(self.categories):
            raise ValueError(f"The usual category of column {self.name!r} is none of its own.")
        if self.notation not in ("", ANY_ORDER, *NOTATIONS):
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
            numbers = self._read(cells)
        return cells.per_row(numbers)

    def _read(self, cells: Cells) -> Floats:
        """Encode Python objects one by one."""
        values = cells.values
        notation = self.notation or ("h:mm:ss" if self.kind == "duration" else "")
        readings = [read_value(value, notation) for value in values]
        for kind in sorted({kind for kind, _ in readings} - {"missing"}):
            found = [value for value, (its, _) in zip(values, readings, strict=True) if its == kind]
            if kind == "text" and self.notation:
                stray = cells.rows_where(its == kind for its, _ in readings)
                if not stray.any():  # a categorical type may list values that no row has
                    continue
                if self.kind == "date":
                    check_day_order(self.name, found)
                warn(
                    f"Column {self.name!r} holds {self.kind}s, but also {some(found)}, which "
                    f"will count as missing, first in row {stray.argmax()} (from 0). Correct "
                    "those cells, or drop the row if it is a second header or a total."
                )
            else:
                self._check_kind(kind, found)
        return np.array([number for _, number in readings], float)

    def _check_kind(self, kind: str, examples: list[Any]) -> None:
        if self.kind == "date" and kind in ("date", "zoned date"):
            if self.zoned != (kind == "zoned date"):
                self._warn_of_zones()
        elif kind != self.kind and {kind, self.kind} != {"number", "boolean"}:
            raise ValueError(
                f"Column {self.name!r} had {self.kind} values in training, but now has {kind} "
                f"values: {some(examples)}. Convert it to the type that it had."
            )

    def _warn_of_zones(self) -> None:
        warn(
            f"Column {self.name!r} has had dates both with and without a time zone. "
            "Those without are taken as UTC. Give them their zone with tz_localize."
        )

    @cached_property
    def _known(self) -> Categories:
        return Categories(self.categories)

    def _category_codes(self, cells: Cells) -> Floats:
        """The category of each distinct value, or NaN."""
        known, names = self._known, [category_name(value) for value in cells.values]
        codes = np.array([known.by_name.get(name, np.nan) for name in names], float)
        others = [i for i in np.flatnonzero(np.isnan(codes)) if names[i]]
        if not others:
            return codes
        used = np.zeros(len(names) + 1, bool)
        used[cells.codes] = True
        others, assumed_utc = [i for i in others if used[i]], False
        for i in others:
            name = names[i] + "+00:00" * cells.zoned
            code = known.equal_to(cells.values[i], name)
            if code is None and (code := known.equal_in_utc(name)) is not None:
                assumed_utc = True
            codes[i] = np.nan if code is None else code
        if assumed_utc:
            self._warn_of_zones()
        if others and OTHER not in known.by_name and np.isnan(codes[used[:-1]]).all():
            self._report_strangers({names[i]: cells.values[i] for i in others}, cells.categorical)
        if self.usual >= 0:
            codes[[i for i in others if np.isnan(codes[i])]] = self.usual
        return codes

    def _report_strangers(self, values: dict[str, Any], categorical: bool) -> None:
        """No value is known. Numbers in place of words are an error, and the rest may be new."""
        typed = (name for name, value in values.items() if not isinstance(value, str))
        numbers = [name for name in typed if exact_number(name) is not None]
        if numbers and not (self._known.by_number or categorical):
            self._check_kind("number", numbers)
        warn(
            f"No value of column {self.name!r} is a category seen in training. It has "
            f"{some(values)}, and had {some(self.categories)}. Check that it is the same column, "
            "written the same way."
        )
