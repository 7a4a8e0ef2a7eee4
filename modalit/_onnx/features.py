"""The scores of the models that work on standardised features."""

import numpy as np

from modalit._onnx.graph import DOUBLE, INT64, Graph, Value, declare
from modalit.models._bumps import BumpsModel
from modalit.models._design import FAR, GAP, Design
from modalit.models._joint_prototypes import JointNeighborsModel
from modalit.models._joint_smooth_models import JointBumpsModel, JointLinearModel
from modalit.models._linear import LinearModel
from modalit.models._prototypes import NeighborsModel
from modalit.models._sparse_linear import SparseLinearModel

__all__ = ["bumps_score", "linear_score", "neighbors_score", "sparse_linear_score"]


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


def linear_score(X: Value, model: LinearModel | JointLinearModel) -> Value:
    total = model.steps.sum(axis=0)
    total = total.reshape(len(total), -1)
    if len(total) == 1:
        return X.graph.filled(X, total[0])
    return features(X, model.design) @ total[1:] + total[0]


def sparse_linear_score(X: Value, model: SparseLinearModel) -> Value:
    g, values = X.graph, X.take(model.columns)
    if not len(model.columns):
        return g.filled(X, [model.intercept])
    infinite = g("Equal", g("Abs", values), np.inf)
    Z = g("Where", infinite, values.clip(-1.0, 1.0), (values / model.unit).clip(-FAR, FAR))
    return g("Where", g("IsNaN", values), 0.0, Z) @ model._total[1:, None] + model.intercept


def bumps_score(X: Value, model: BumpsModel | JointBumpsModel) -> Value:
    g, centres, total = X.graph, model.centres, model.steps.sum(axis=0)
    total = total.reshape(len(total), -1)
    if not centres.size:
        return g.filled(X, total.sum(axis=0))
    Z = features(X, model.design)
    squares = (Z * Z).sum() + Z @ (-2 * centres.T) + (centres**2).sum(axis=1)
    return g("Exp", g("Max", squares * -model.sharpness, -300.0)) @ total[1:] + total[0]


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


def neighbors_score(X: Value, model: NeighborsModel | JointNeighborsModel) -> Value:
    g, coef, k = X.graph, model.coef.reshape(len(model.coef), -1), model.n_neighbors
    if not model.design.names:
        return g.filled(X, coef[:k].sum(axis=0))
    Z, points = features(X, model.design), g.constant(model.design.transform(model.prototypes).T)
    found = g.once((Z, points, k), lambda: search(Z, points, k))
    return g("Gather", coef, found).sum(keepdims=False)
