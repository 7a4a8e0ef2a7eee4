"""Find a cell among the categories of training, whatever type holds it.

A category is stored as text. A cell that has that very text is that category. Any other cell is
compared by value, with the numbers, dates and durations that the texts stand for, and at last by
its plain spelling.
"""

import re
from collections import defaultdict
from collections.abc import Iterable
from decimal import Decimal
from functools import cached_property
from typing import Any

import numpy as np

from modalit._tables.values import plain, read_text

ALIKE = "differ only in case, spaces, width, a final stop or '.0'"
UNITS = {"weeks": 604800, "days": 86400, "hours": 3600, "minutes": 60, "seconds": 1,
         "milliseconds": 1e-3, "microseconds": 1e-6, "nanoseconds": 1e-9}  # fmt: skip
NUMPY_DURATION = re.compile(rf"(-?\d{{1,19}}) ({'|'.join(UNITS)})")


def exact_number(name: str) -> Decimal | None:
    """The value that a category such as "007" or "TRUE" has once a CSV reader has typed it."""
    name = {"true": "1", "false": "0"}.get(name.lower(), name)
    return Decimal(name) if re.fullmatch(r"[-+]?\d+(\.\d*)?([eE][-+]\d{1,3})?", name) else None


def spellings(value: Any, name: str) -> list[str]:
    """The texts of a cell's number. In text, "7.0" is 7, but "007" and "1.10" are only names."""
    if isinstance(value, str):
        return [name] if re.fullmatch(r"-?(0|[1-9]\d*)\.0", name) else []
    if isinstance(value, float | np.floating) and abs(float(value)) < 1e38:
        narrow = np.float32(value)
        if float(narrow) == float(value):  # one number, which prints differently in each width
            return [name, str(narrow), str(float(value))]
    return [name]


def moment(name: str) -> tuple[str, int] | None:
    """The kind of the date or duration that a name stands for, and its microseconds."""
    if not re.match(r"-?\d+[-:/ ]", name):
        return None
    if match := NUMPY_DURATION.fullmatch(name):
        return "duration", round(int(match[1]) * UNITS[match[2]] * 1e6)
    for notation in "", "h:mm:ss":
        kind, seconds = read_text(name, notation)
        if kind != "text":
            return kind, round(seconds * 1e6)
    return None


def by_spelling(names: Iterable[str]) -> dict[str, list[int]]:
    """The places of the names that share each plain spelling."""
    groups = defaultdict(list)
    for code, name in enumerate(names):
        groups[plain(name)].append(code)
    return groups


class Categories:
    """The code of each category, by its text and by its value."""

    def __init__(self, names: tuple[str, ...]) -> None:
        self.by_name = {name: code for code, name in enumerate(names)}

    @cached_property
    def by_number(self) -> dict[Decimal, int]:
        numbers = enumerate(map(exact_number, self.by_name))
        return {number: code for code, number in numbers if number is not None}

    @cached_property
    def by_moment(self) -> dict[tuple[str, int], int]:
        return {key: code for code, key in enumerate(map(moment, self.by_name)) if key}

    @cached_property
    def by_plain(self) -> dict[str, int]:
        groups = by_spelling(self.by_name).items()
        return {key: codes[0] for key, codes in groups if key and len(codes) == 1}

    def equal_to(self, value: Any, name: str) -> int | None:
        """The category that has this cell's value under another text, or alone is spelt like it."""
        for number in map(exact_number, spellings(value, name)):
            if number is not None and number in self.by_number:
                return self.by_number[number]
        if self.by_moment and (key := moment(name)) and key in self.by_moment:
            return self.by_moment[key]
        return self.by_plain.get(plain(name))

    def equal_in_utc(self, name: str) -> int | None:
        """The category that is this date, if whichever of the two has no zone is taken as UTC."""
        if not (self.by_moment and (key := moment(name))):
            return None
        other = {"date": "zoned date", "zoned date": "date"}.get(key[0], "")
        return self.by_moment.get((other, key[1]))
