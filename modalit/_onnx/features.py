"""The scores of the models that work on standardised features."""

import numpy as np

from modalit._onnx.graph import DOUBLE, INT64, Graph, Value, declare
from modalit._tables.features import GAP
from modalit.models._design import FAR, Design
from modalit.models._forms import Line, Nearest, Radial


def features(X: Value, design: Design) -> Value:
    """`Design.transform`, operation for operation, so that it rounds alike."""
    g, values = X.graph, X.take(design.source)
    missing, is_level, is_gap = g("IsNaN", values), design.level >= 0, design.level == GAP
    if is_level.any():
        marks = g("Equal", values, design.level.astype(float)).cast()
        values = g("Where", is_level, marks, values)
    infinite = g("Equal", g("Abs", values), np.inf)
    values = g("Where", infinite, values.clip(design.low, design.high), values)
    values = g("Where", missing, design.mean, values)
    if is_gap.any():
        values = g("Where", is_gap, missing.cast(), values)
    return ((values / 2.0 - design.centre / 2) * design.factor * 2.0).clip(-FAR, FAR)


def line_score(X: Value, form: Line) -> Value:
    design, weights = form
    if len(weights) == 1:
        return X.graph.filled(X, weights[0])
    return features(X, design) @ weights[1:] + weights[0]


def radial_score(X: Value, form: Radial) -> Value:
    g, (design, weights, centres, sharpness) = X.graph, form
    if not centres.size:
        return g.filled(X, weights.sum(axis=0))
    Z = features(X, design)
    squares = (Z * Z).sum() + Z @ (-2 * centres.T) + (centres**2).sum(axis=1)
    return g("Exp", g("Max", squares * -sharpness, -300.0)) @ weights[1:] + weights[0]


def search(Z: Value, points: Value, k: int) -> Value:
    """Each row's k nearest. A running sum adds the squares in the library's order, so ties hold."""
    g = Z.graph
    body = Graph(outer=g)
    z = body.fresh()
    differences = body("Sub", points, body("Unsqueeze", z, [1]))
    distances = body("CumSum", differences * differences, 0).take(-1, axis=0)
    found = body.several(2, "TopK", distances, [k], largest=0)[1]
    row = body.finish("row", [declare(z, DOUBLE, [None])], [declare(found, INT64, [k])])
    padded = g("Pad", Z, [0, 0, 1, 0])  # a scan needs at least one row
    return g("Slice", g("Scan", padded, body=row, num_scan_inputs=1), [0], [-1])


def nearest_score(X: Value, form: Nearest) -> Value:
    g, (design, weights, _, k) = X.graph, form
    if not design.names:
        return g.filled(X, weights[:k].sum(axis=0))
    Z, points = features(X, design), g.constant(form.points.T)
    found = g.once((Z, points, k), lambda: search(Z, points, k))
    return g("Gather", weights, found).sum(keepdims=False)
