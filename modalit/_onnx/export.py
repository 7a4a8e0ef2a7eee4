"""The whole graph: columns in, `label` and `probabilities` out."""

import json
from collections.abc import Callable
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper

from modalit._boosting.model import Model
from modalit._fitting.blend_model import BlendModel
from modalit._fitting.fitted import DOUBT, Fitted
from modalit._fitting.per_class import PerClass
from modalit._onnx import features, probabilities, trees
from modalit._onnx.graph import DOUBLE, Graph, Value, declare
from modalit._onnx.inputs import OUTPUTS, encoded_table
from modalit.models._alternating import AlternatingModel
from modalit.models._branching import BranchingModel
from modalit.models._bumps import BumpsModel
from modalit.models._forest_model import ForestModel
from modalit.models._fullest import FullestModel
from modalit.models._joint_forest_model import JointForestModel
from modalit.models._joint_prototypes import JointNeighborsModel
from modalit.models._joint_smooth_models import JointBumpsModel, JointLinearModel
from modalit.models._joint_tree_model import JointTreeModel
from modalit.models._linear import LinearModel
from modalit.models._prototypes import NeighborsModel
from modalit.models._sparse_linear import SparseLinearModel
from modalit.models._tree import TreeModel

__all__ = ["to_onnx"]


OPSETS, IR_VERSION = {"": 20, "ai.onnx.ml": 3}, 9  # the oldest that have every operator used

# By the very class, since a subclass may score in another way.
SCORES: dict[type, Callable[[Value, Any], Value]] = {
    LinearModel: features.linear_score,
    SparseLinearModel: features.sparse_linear_score,
    BumpsModel: features.bumps_score,
    NeighborsModel: features.neighbors_score,
    TreeModel: trees.trees_score,
    AlternatingModel: trees.trees_score,
    ForestModel: trees.trees_score,
    BranchingModel: trees.branching_score,
    JointLinearModel: features.linear_score,
    JointBumpsModel: features.bumps_score,
    JointNeighborsModel: features.neighbors_score,
    JointTreeModel: trees.trees_score,
    JointForestModel: trees.trees_score,
}


def score(X: Value, model: Model) -> Value:
    """Rows × scores."""
    if type(model) is PerClass:
        return X.graph.beside([score(X, part) for part in model.models])
    if type(model) is FullestModel:
        return score(X.take(model.columns), model.inner)
    if type(model) not in SCORES:
        raise ValueError(
            f"{type(model).__name__} has no ONNX form, which only modalit's own models have. "
            "Fit a built-in architecture, or serve this model with Python."
        )
    return SCORES[type(model)](X, model)


def model_probabilities(X: Value, model: Model, n_classes: int) -> Value:
    if type(model) is BlendModel:  # its link and the inverse after it cancel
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
