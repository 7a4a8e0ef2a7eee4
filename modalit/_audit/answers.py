"""Answers and row keys, as they come back from a person, a CSV file or a spreadsheet."""

import re
import unicodedata
from collections.abc import Hashable, Iterable
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from modalit._base.types import Ints
from modalit._tables.limits import MAX_CLASSES, some, warn
from modalit._tables.values import category_name, read_text

BLANK, UNSURE = -1, -2
DOUBT = r"unsure|notsure|uncertain|unclear|i?do(n.?|no)tknow|idk|can(.?|no)t(tell|say)|skip(ped)?"
TRUTHS = {"true": 1.0, "false": 0.0}


def meaning(value: Any) -> Hashable:
    """What the respellings of a value share: its number, its moment, or its bare letters."""
    if isinstance(value, tuple):
        return tuple(map(meaning, value))
    text = unicodedata.normalize("NFKC", category_name(value)).casefold().removeprefix("'")
    for notation in "1,234.5", "1.234,5", "":
        kind, number = read_text(text, notation)
        if kind not in ("text", "missing"):
            return number if kind == "number" else (kind, number)
    text = re.sub(r"[\s\0\u200b\ufeff]", "", text).rstrip(".。") or text
    return TRUTHS.get(text, text)


def match(values: Iterable[Any], known: Iterable[Any], what: str) -> list[int]:
    """Each value's position among `known`, by its text or else its meaning. -1 if it has none."""
    values, known = list(values), list(known)
    found = [-1] * len(values)
    for spell in category_name, meaning:
        places: dict[Hashable, list[int]] = {}
        for place, value in enumerate(known if -1 in found else []):
            places.setdefault(spell(value), []).append(place)
        for i in np.flatnonzero(np.array(found) < 0):
            found[i], *others = places.get(spell(values[i]), [-1])
            if others:
                raise ValueError(
                    f"verified has {some([values[i]])}, which could be any of the {what} "
                    f"{some(known[j] for j in [found[i], *others])}. Make it name just one."
                )
    return found


def find_rows(keys: pd.Index, index: pd.Index) -> Ints:
    """The position in `index` of each key, or -1."""
    if index.is_unique and keys.nlevels == index.nlevels:
        rows = index.get_indexer(keys)
        if (rows >= 0).all():
            return rows
    return np.array(match(keys, index, "rows"), np.int64)


def new_class(value: Any, classes: NDArray[Any]) -> Any:
    """An answer that is none of the classes, in their type. Raises if it cannot be a class."""
    known, number = classes.tolist(), meaning(value)
    is_truth = category_name(value).casefold() in TRUTHS
    if any(isinstance(label, str) for label in known) and not is_truth:
        return category_name(value)
    if classes.dtype.kind != "b" and isinstance(number, float) and not is_truth:
        is_gap = number < 0 and not any(category_name(label).startswith("-") for label in known)
        if number.is_integer() and not is_gap:
            return int(number)
    raise ValueError(
        f"verified has {some([value])}, which is none of the classes {some(known)}. Give the true "
        "class of each checked row, 'unsure' where it could not be told, and None or NaN "
        "in every other."
    )


def check_not_merged(values: Iterable[Any], classes: NDArray[Any]) -> None:
    """A file's reader makes one number of "1.1" and "1.10", and of "01" and "1"."""
    numbers = [value for value in values if isinstance(value, Real)]
    meanings = [meaning(label) for label in classes] if numbers else []
    for value in numbers:
        if len(same := classes[[meaning(value) == each for each in meanings]]) > 1:
            raise ValueError(
                f"verified has the number {value}, which could be any of the classes "
                f"{some(same.tolist())}. Read its file with dtype={{'answer': str}}."
            )


def read_answers(answers: pd.Series, classes: NDArray[Any]) -> tuple[Ints, NDArray[Any]]:
    """Each answer's class, BLANK or UNSURE; and the classes, followed by any that are new."""
    try:
        codes, values = answers.factorize()
    except TypeError as error:
        raise ValueError(f"verified must hold one class in each cell: {error}") from error
    found = match(values, pd.Index(classes), "classes")
    if all(isinstance(label, str) for label in classes):
        check_not_merged(values, classes)
    added: dict[Hashable, Any] = {}
    for i, value in enumerate(values):
        text = category_name(value)
        if text.casefold() in TRUTHS and len(classes) > 2 and found[i] >= 0:
            found[i] = found[i] if str(classes[found[i]]).casefold() in TRUTHS else -1
        if found[i] >= 0 or text.casefold() in ("", "nan", "<na>"):
            continue
        is_doubt = re.fullmatch(DOUBT, str(meaning(value)))
        if is_doubt or text.endswith("?") or read_text(text, "")[0] == "missing":
            found[i] = UNSURE
        else:
            added.setdefault(meaning(value), new_class(value, classes))
            found[i] = len(classes) + list(added).index(meaning(value))
        if len(classes) + len(added) > MAX_CLASSES:
            raise ValueError(
                f"verified names over {MAX_CLASSES:,} classes. Is it the right column?"
            )
    if added:
        warn(
            f"verified names {some(added.values())}, which no label used. Each is taken as a new "
            f"class. If it is a slip for one of {some(classes.tolist())}, correct it."
        )
        kind = object if classes.dtype == object else None
        classes = np.concatenate([classes, np.array([*added.values()], kind)])
    return np.array([*found, BLANK])[codes], classes
