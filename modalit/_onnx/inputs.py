"""From the graph's inputs to the encoded table, as `Schema.encode` makes it."""

from typing import Any

import numpy as np
import onnx

from modalit._onnx.graph import DOUBLE, Graph, Value, declare
from modalit._onnx.spellings import SPACE, patterns_of, which_matches
from modalit._tables.schema import Column, Schema

__all__ = ["OUTPUTS", "encoded_table"]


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


def category_codes(texts: Value, column: Column) -> Value:
    """Look a text up as it is and then by its spelling, as `Column` does."""
    g, known = texts.graph, column._known
    others = {f"{number:.1f}" for number in known.by_number if number == int(number)}
    for name in column.categories if known.by_moment else ():
        others |= {name.replace(" ", "T"), name.removesuffix(" 00:00:00")}
    codes = {name: known.equal_to(name, name) for name in sorted(others)} | known.by_name
    codes = {name: code for name, code in codes.items() if code is not None}
    table = {"keys_strings": list(codes), "values_int64s": list(codes.values())}
    texts = g("Unsqueeze", texts, [1])
    found = g("LabelEncoder", texts, domain="ai.onnx.ml", default_int64=-1, **table).cast()
    found = g("Where", found < 0.0, which_matches(texts, patterns_of(column)), found)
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
