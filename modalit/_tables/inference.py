"""Decide what a column is from the cells that it has in training."""

import re
from collections import Counter, defaultdict
from typing import Any, cast

import numpy as np

from modalit._base.types import Bools, Floats
from modalit._tables.categories import ALIKE, by_spelling
from modalit._tables.column import Column, Kind, check_day_order, own_kind
from modalit._tables.limits import FEW, some, warn
from modalit._tables.rows import Cells, distinct
from modalit._tables.values import ANY_ORDER, NOTATIONS, Reading, category_name, read_value

SAMPLED = 1000  # distinct values from which a notation is chosen


def infer_column(name: str, cells: Cells, rows: Bools | slice, weight: Floats | None) -> Column:
    """The column that these cells make, judged by the given rows alone, which have `weight`."""
    if not cells.categorical and (typed := own_kind(cells)):
        kind, numbers = typed
        column = None if np.isnan(cells.per_row(numbers)[rows]).all() else measured(name, {kind})
        return column or Column(name, "ignored")
    cells = distinct(cells)
    codes = cells.codes[rows]
    mass = np.bincount(codes.astype(np.intp) + 1, weight, 1)  # first, that of the missing values
    used = np.flatnonzero(mass[1:])
    values = cells.values[used]
    sample = []
    if not cells.categorical:
        has_text = any(isinstance(value, str | bytes) for value in cells.values)
        sample = values[:: 1 + len(values) // SAMPLED].tolist()
        if column := measured_objects(name, sample, has_text):
            return column
    masses: dict[str, float] = defaultdict(float, {"": mass[0]})
    for value, its in zip(values, mass[used + 1], strict=True):
        masses[category_name(value)] += its
    column = category_column(name, masses, len(codes))
    if column.kind == "category":
        report_near_numbers(name, sample)
    return column


def measured(name: str, kinds: set[str], notation: str = "") -> Column | None:
    """The column for values of these kinds, if one scale can hold them all."""
    if kinds <= {"date", "zoned date"}:
        return Column(name, "date", notation=notation, zoned="zoned date" in kinds)
    if kinds == {"number", "boolean"} or len(kinds) == 1:
        return Column(name, cast(Kind, max(kinds)), notation=notation)
    return None


def measured_objects(name: str, values: list[Any], has_text: bool) -> Column | None:
    """The column of numbers, dates or durations that nine in ten of these values fit, if any."""
    notations = NOTATIONS if has_text else ("",)
    readings = {notation: [read_value(v, notation) for v in values] for notation in notations}
    strays = {key: sum(kind == "text" for kind, _ in found) for key, found in readings.items()}
    tied = [notation for notation in notations if strays[notation] == min(strays.values())]
    counts = Counter(kind for kind, _ in readings[tied[0]])
    n_stray, _ = counts.pop("text", 0), counts.pop("missing", 0)
    if not counts or n_stray > max(counts.total() // 9, has_text and counts.total() >= 3):
        return None
    if counts.keys() - {"number", "boolean"}:  # then any later text is no number either
        tied = [notation for notation in tied if notation not in NOTATIONS[:2]] or tied
    texts = {
        value: [readings[notation][i] for notation in tied]
        for i, value in enumerate(values)
        if isinstance(value, str | bytes)
    }
    if "number" in counts and are_codes(texts, len(values)):
        return None
    notation = tied[0]
    if tied[:2] == ["month first", "day first"]:
        notation = ANY_ORDER
        check_day_order(name, [text for text, found in texts.items() if found[0] != found[1]])
    column = measured(name, set(counts), notation)
    if column is not None:
        report_notation(column, texts)
    return column


def are_codes(texts: dict[Any, list[Reading]], n_values: int) -> bool:
    """Whether numbers in text are names: postcodes such as "02134", or a few such as "1", "2"."""
    numbers = [str(text) for text, [(kind, _), *_] in texts.items() if kind == "number"]
    if not numbers or not all(re.fullmatch(r"-?\d+", text) for text in numbers):
        return False
    has_gaps = any(kind == "missing" for [(kind, _), *_] in texts.values())
    return any(re.match(r"0\d", text) for text in numbers) or (n_values <= FEW and not has_gaps)


def report_notation(column: Column, texts: dict[Any, list[Reading]]) -> None:
    """Warn of numbers in text, and of dates that can be read in two ways."""
    read = {text: found for text, found in texts.items() if not np.isnan(found[0][1])}
    doubtful = [text for text, found in read.items() if len(set(found)) > 1]
    if column.kind == "number" and texts:
        examples = [f"{t!r} as {column.show(read[t][0][1])}" for t in (doubtful or list(read))[:1]]
        gaps = [text for text, found in texts.items() if found[0][0] == "missing"]
        examples += [f"{some(gaps)} as missing"] if gaps else []
        warn(
            f"Column {column.name!r} holds numbers as text, and is read as numbers"
            f"{': ' * bool(examples)}{' and '.join(examples)}. Convert it to numbers, or to a "
            "categorical type if they are codes."
        )
    elif doubtful:
        warn(
            f"Column {column.name!r} holds dates that can be read in more than one way. The year "
            f"is taken to come last: {doubtful[0]!r} as {column.show(read[doubtful[0]][0][1])}. "
            "Convert the column with pandas.to_datetime(..., format=...) to choose."
        )


def report_near_numbers(name: str, values: list[Any]) -> None:
    """Warn of many categories that are mostly numbers, with units perhaps, or dates."""
    texts = [category_name(value) for value in values]
    near = [text for text in texts if re.fullmatch(r"\W{0,2}\d[\d\W]*[^\W\d]{0,6}\W?", text)]
    if len(near) > max(FEW, len(texts) / 2):
        others = [text for text in texts if read_value(text, NOTATIONS[0])[0] == "text"]
        warn(
            f"Column {name!r} is text that looks like numbers or dates, but is read as categories "
            f"because of values such as {some((others or near)[:3])}. Convert it to numbers or "
            "dates, or to a categorical type if they are codes."
        )


def category_column(name: str, masses: dict[str, float], n_rows: int) -> Column:
    """`masses` has the weight of each category, and under "" that of the missing values."""
    names = sorted(masses.keys() - {""})
    if not names:
        return Column(name, "ignored")
    if len(names) > FEW and len(names) >= 0.95 * n_rows:
        warn(
            f"Column {name!r} has a different value in almost every row, as an ID or free text "
            f"does ({some(names[:2])}, ...), and is ignored. Drop an ID, and convert numbers or "
            "dates. Give free text to a TF-IDF pipeline: make_pipeline(make_column_transformer("
            f"(TfidfVectorizer(), {name!r}), remainder='passthrough'), ModaBoostClassifier())."
        )
        return Column(name, "ignored")
    usual = int(np.argmax([masses[each] for each in names])) if masses[""] else -1
    column = Column(name, "category", tuple(names), usual=usual)
    if alike := [names[k] for same in by_spelling(names).values() if len(same) > 1 for k in same]:
        warn(
            f"Column {name!r} has categories that {ALIKE}: {some(alike)}. "
            "They are kept apart. Spell them alike if they mean the same."
        )
    return column
