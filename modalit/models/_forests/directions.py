"""Read the option `monotone`."""

from collections.abc import Mapping
from numbers import Integral, Real
from typing import Any

import numpy as np

from modalit._base.options import require
from modalit._base.types import Ints
from modalit._tables.limits import some
from modalit._tables.schema import Schema


def check_monotone(monotone: Any) -> None:
    is_sound = isinstance(monotone, Mapping) and all(
        isinstance(key, str | Integral) and isinstance(sign, Real) and sign in (1, 0, -1)
        for key, sign in monotone.items()
    )
    form = "None, or a dict from a column's name or position to 1 (rising), -1 (falling) or 0"
    require(monotone is None or is_sound, "monotone", form, monotone)


def place_of(key: str | int, names: list[str]) -> int:
    if key in names:
        return names.index(str(key))
    if isinstance(key, str) or not 0 <= key < len(names):
        raise ValueError(
            f"monotone names the column {key!r}, which X lacks. Give a position from 0 to "
            f"{len(names) - 1}, or one of the names {some(names)}."
        )
    if str(key) in names and names[key] != str(key):
        raise ValueError(
            f"In monotone, {key} is one column's position and another's name. "
            f"Write {names[key]!r} for the first, or '{key}' for the second."
        )
    return int(key)


def directions_of(monotone: Any, schema: Schema) -> Ints:
    """For each column, 1 if the score must rise with it, −1 if it must fall, and else 0."""
    check_monotone(monotone)
    directions = np.zeros(len(schema.columns), np.int8)
    for key, sign in (monotone or {}).items():
        column = schema.columns[j := place_of(key, [each.name for each in schema.columns])]
        if sign and column.kind == "category":
            raise ValueError(
                f"monotone names {column.name!r}, which is a category and has no order. "
                "Replace its levels by numbers that rise as they do."
            )
        if sign * directions[j] < 0:
            raise ValueError(f"monotone makes {column.name!r} both rise and fall. Name it once.")
        directions[j] = sign or directions[j]
    return directions
