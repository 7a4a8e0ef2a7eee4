"""The whole graph: columns in, `label` and `probabilities` out."""

import json
from contextlib import suppress
from typing import Any

import numpy as np
import onnx
from google.protobuf.message import Error as ProtobufError
from numpy.typing import NDArray
from onnx import helper

from modalit._boosting.model import Model
from modalit._fitting.blend_model import BlendModel
from modalit._fitting.fitted import DOUBT, Fitted
from modalit._fitting.per_class import PerClass
from modalit._onnx import features, probabilities, trees
from modalit._onnx.graph import DOUBLE, Graph, Value, declare
from modalit._onnx.inputs import OUTPUTS, encoded_table
from modalit.models._forms import Branches, Line, Nearest, Radial, Trees, form_of

MAX_BYTES = 2**31 - 1
OPSETS, IR_VERSION = {"": 20, "ai.onnx.ml": 3}, 9  # the oldest that have every operator used


def score(X: Value, model: Model) -> Value:
    """Rows × scores."""
    if isinstance(model, PerClass):
        return X.graph.beside([score(X, part) for part in model.models])
    match form := form_of(model):
        case Trees():
            return trees.trees_score(X, form, len(model.schema.columns))
        case Branches():
            return trees.branching_score(X, form, len(model.schema.columns))
        case Line():
            return features.line_score(X, form)
        case Radial():
            return features.radial_score(X, form)
        case Nearest():
            return features.nearest_score(X, form)
    raise ValueError(
        f"{type(model).__name__} has no ONNX form, which only modalit's own models have. "
        "Fit a built-in architecture, or serve this model with Python."
    )


def model_probabilities(X: Value, model: Model, n_classes: int) -> Value:
    if isinstance(model, BlendModel):  # its link and the inverse after it cancel
        members = [model_probabilities(X, part, n_classes) for part in model.members.values()]
        return probabilities.stack(model.stack, members)
    return probabilities.class_probabilities(model.loss, score(X, model), n_classes)


def label_table(classes: NDArray[Any]) -> NDArray[Any]:
    """The classes as booleans, int64 or doubles if they are such, and otherwise as text."""
    plain = np.array(classes.tolist()) if classes.dtype == object else classes
    for kinds, dtype in ("b", bool), ("iu", np.int64), ("f", float):
        if plain.dtype.kind in kinds and plain.astype(dtype).tolist() == classes.tolist():
            return plain.astype(dtype)
    texts = (str(name).encode(errors="backslashreplace").decode() for name in classes)
    return np.array(list(texts), object)


def to_onnx(fitted: Fitted) -> onnx.ModelProto:
    with suppress(ProtobufError):  # which is how a message that is too large fails
        if (exported := whole_graph(fitted)).ByteSize() < MAX_BYTES:
            return exported
    raise ValueError(
        "This model's graph would pass 2 GB, which is the most that one ONNX file holds. Fit fewer "
        "rounds or smaller trees, leave out nearest neighbours, or serve the model with Python."
    )


def whole_graph(fitted: Fitted) -> onnx.ModelProto:
    model, classes = fitted.model, label_table(fitted.classes)
    probabilities.inverse_link(model.loss)  # refuse a loss before the long part of the work
    g = Graph(
        reserved=[column.name for column in model.schema.columns] if model.schema.named else []
    )
    inputs, X = encoded_table(g, model.schema)
    p = model_probabilities(X, model, len(classes))
    if not fitted.is_clean:
        p = probabilities.correct(p, fitted.noise_matrix)
    if fitted.class_weight is not None:
        p = probabilities.normalised((p + DOUBT) * fitted.class_weight)
    label = g("Gather", classes, g("ArgMax", p, axis=1, keepdims=0))
    label_type = helper.np_dtype_to_tensor_dtype(classes.dtype)
    outputs = [
        declare(g.named(label, OUTPUTS[0]), label_type, ["rows"]),
        declare(g.named(p, OUTPUTS[1]), DOUBLE, ["rows", len(classes)]),
    ]
    exported = helper.make_model(
        g.finish("ModaBoostClassifier", inputs, outputs),
        opset_imports=[helper.make_opsetid(*opset) for opset in OPSETS.items()],
        ir_version=IR_VERSION,
        producer_name="modalit",
    )
    helper.set_model_props(exported, {"classes": json.dumps(classes.tolist())})
    return exported
