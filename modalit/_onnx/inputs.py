"""From the graph's inputs to the encoded table, as `Schema.encode` makes it."""

import unicodedata
from typing import Any

import numpy as np
import onnx

from modalit._onnx.graph import DOUBLE, Graph, Value, declare
from modalit._tables.schema import Column, Schema

__all__ = ["OUTPUTS", "encoded_table"]


OUTPUTS = ("label", "probabilities")
MEANINGS = {
    "number": "A number. NaN is a gap.",
    "boolean": "1 for true and 0 for false. NaN is a gap.",
    "date": "Seconds since 1970, in UTC if the date has a time zone. NaN is a gap.",
    "duration": "Seconds. NaN is a gap.",
    "category": "A category's text. An empty or unknown text is a gap.",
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
    """Spaces round a text do not count, nor whether its accents are separate characters."""
    g = texts.graph
    # Splitting zero times only strips. The added text keeps a column there when all are empty.
    padded = g("Concat", texts, np.array(["."], object), axis=0)
    stripped = g("Slice", g.several(2, "StringSplit", padded, maxsplit=0)[0], [0], [-1])
    codes = {unicodedata.normalize("NFD", name): c for c, name in enumerate(column.categories)}
    codes |= {name: c for c, name in enumerate(column.categories)}
    table = {"keys_strings": list(codes), "values_int64s": list(codes.values())}
    found = g("LabelEncoder", stripped, domain="ai.onnx.ml", default_int64=-1, **table).cast()
    return g("Where", found < 0.0, np.nan, found)


def encoded_table(g: Graph, schema: Schema) -> tuple[list[Any], Value]:
    """The inputs, and their values as rows × columns of doubles, with NaN for a gap."""
    columns = schema.columns
    if not schema.named and schema._all_numbers:
        table = Value(g, "X")
        return [declare(table, DOUBLE, ["rows", len(columns)], MEANINGS["number"])], table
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
