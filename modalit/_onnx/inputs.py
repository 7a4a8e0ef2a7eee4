"""From the graph's inputs to the encoded table, as `Schema.encode` makes it."""

from typing import Any

import numpy as np
import onnx

from modalit._onnx.graph import DOUBLE, Graph, Value, declare
from modalit._onnx.spellings import SPACE, patterns_of, which_matches
from modalit._tables.categories import Categories
from modalit._tables.schema import Column, Schema

ISO_DATE = r"\d{4}-\d\d(-\d\d([ T]\d\d:\d\d:\d\d)?)?"
OUTPUTS = ("label", "probabilities")
MEANINGS = {
    "number": "A number. NaN is a gap.",
    "boolean": "1 for true and 0 for false. NaN is a gap.",
    "date": "Seconds since 1970, in UTC if the date has a time zone. NaN is a gap.",
    "duration": "Seconds. NaN is a gap.",
    "category": "A category's text. An empty text is a gap.",
}


def check_column(column: Column) -> None:
    if column.name in ("", *OUTPUTS):
        raise ValueError(
            f"Column {column.name!r} cannot be an input in ONNX, which needs a name other than "
            f"those of the outputs, {OUTPUTS}. Rename it, and fit again."
        )
    try:
        "".join([column.name, *column.categories]).encode()
    except UnicodeEncodeError:
        raise ValueError(
            f"Column {column.name!r} has text that is not valid Unicode, which ONNX needs. "
            "Read the table with its own encoding, and fit again."
        ) from None


def date_codes(known: Categories) -> dict[str, int | None]:
    """The dates among some categories, in each `ISO_DATE` form, which is UTC if they have zones."""
    times = (np.datetime64(time, "us") for kind, time in known.by_moment if "date" in kind)
    texts = {str(np.datetime_as_string(time, unit)) for time in times for unit in ("M", "D", "s")}
    texts |= {text.replace("T", " ") for text in texts}
    codes = {text: known.equal_to(text, text) for text in sorted(texts)}
    return {text: known.equal_in_utc(text) if k is None else k for text, k in codes.items()}


def refusing_other_dates(found: Value, texts: Value, name: str) -> Value:
    """Stop at a date in another form, which `predict` might know as one of the categories."""
    g = texts.graph
    is_date = g("RegexFullMatch", texts, pattern=rf"(?s){SPACE}*\d+[-/ ].*")
    is_other = g("Xor", is_date, g("RegexFullMatch", texts, pattern=ISO_DATE))
    # ONNX cannot raise, but an index out of range is an error that quotes the name of its node.
    zero = g("Gather", [0.0], g("And", is_other, found < 0.0).cast(onnx.TensorProto.INT64))
    g.nodes[-1].name = f"Write the dates of {name!r} as 2024-03-14 or 2024-03-14 09:30:00, in UTC"
    return found + zero


def category_codes(texts: Value, column: Column) -> Value:
    """Look a text up as it is and then by its spelling, as `Column` does."""
    g, known, dates = texts.graph, column._known, date_codes(column._known)
    others = {f"{number:.1f}" for number in known.by_number if number == int(number)}
    for name in column.categories if known.by_moment else ():
        others |= {name.replace(" ", "T"), name.removesuffix(" 00:00:00")}
    codes = {name: known.equal_to(name, name) for name in sorted(others)} | dates | known.by_name
    codes = {name: code for name, code in codes.items() if code is not None}
    table = {"keys_strings": list(codes), "values_int64s": list(codes.values())}
    texts = g("Unsqueeze", texts, [1])
    found = g("LabelEncoder", texts, domain="ai.onnx.ml", default_int64=-1, **table).cast()
    found = g("Where", found < 0.0, which_matches(texts, patterns_of(column)), found)
    found = refusing_other_dates(found, texts, column.name) if dates else found
    found = g("Where", found < 0.0, np.nan if column.usual < 0 else float(column.usual), found)
    return g("Where", g("RegexFullMatch", texts, pattern=f"{SPACE}*"), np.nan, found)


def encoded_table(g: Graph, schema: Schema) -> tuple[list[Any], Value]:
    """The inputs, and their values as rows × columns of doubles, with NaN for a gap."""
    columns = schema.columns
    if not schema.named and schema._all_numbers:
        table = Value(g, "X")
        read = g("Where", schema._ignored, np.nan, table) if any(schema._ignored) else table
        return [declare(table, DOUBLE, ["rows", len(columns)], MEANINGS["number"])], read
    inputs, parts = [], {}
    for column in columns:
        if column.kind != "ignored":
            check_column(column)
            given, is_text = Value(g, column.name), column.kind == "category"
            dtype = onnx.TensorProto.STRING if is_text else DOUBLE
            inputs.append(declare(given, dtype, ["rows"], MEANINGS[column.kind]))
            parts[column] = category_codes(given, column) if is_text else g("Unsqueeze", given, [1])
    if not parts:
        raise ValueError(
            f"The model ignores column {columns[0].name!r} and has no other to read, so its graph "
            "would have no input. Fit to a table with a column of numbers or categories."
        )
    gaps = g.filled(next(iter(parts.values())), [np.nan]) if len(parts) < len(columns) else None
    return inputs, g.beside([parts.get(column) or gaps for column in columns])  # type: ignore[misc]
