"""From scores to probabilities: the link, the blend's stack, the flips and the class weights."""

from collections.abc import Callable

import numpy as np

from modalit._base.types import Floats
from modalit._fitting.stack import Stack
from modalit._losses.base import Loss
from modalit._losses.builtin import ENDS, AsymmetricLoss, LogLoss, MatusitaLoss, SquareLoss
from modalit._losses.compiled import CompiledLogLoss
from modalit._losses.simplex import JointLogLoss, JointSquareLoss
from modalit._onnx.graph import Value


def log_inverse(H: Value) -> Value:
    return 1.0 / (1.0 + H.graph("Exp", H.graph("Neg", H).clip(-700.0, 700.0)))


def matusita_inverse(H: Value) -> Value:
    g = H.graph
    size = g("Min", g("Abs", H), 1e150)
    root = g("Sqrt", size * size + 4.0)
    smaller = 2.0 / (root * (root + size))
    return g("Where", H < 0.0, smaller, 1.0 - smaller)


def asymmetric_inverse(H: Value) -> Value:
    low, high = (
        H.graph("Sin", (way / 5.0).clip(0.0, np.pi / 2))
        for way in (H - float(ENDS[0]), float(ENDS[1]) - H)
    )
    return 2.0 * low / (2.0 * low + high)


def projection(H: Value) -> Value:
    """The nearest point of the simplex, as `simplex.project` finds it."""
    g = H.graph
    H = H - g("ReduceMax", H, [1])
    padded = g("Pad", H, [0, 0, 1, 0])  # without rows, onnxruntime 1.24's TopK aborts
    ranked = g.several(2, "TopK", padded, g("Shape", H, start=1))[0]
    sums = g("CumSum", g("Slice", ranked, [0], [-1], [0]), 1)
    counts = g("CumSum", g("Expand", 1.0, g("Shape", H)), 1)
    return g("Max", H - g("ReduceMax", (sums - 1.0) / counts, [1]), 0.0)


INVERSE_LINKS: dict[type, Callable[[Value], Value]] = {
    LogLoss: log_inverse,
    CompiledLogLoss: log_inverse,
    SquareLoss: lambda H: ((1.0 + H) / 2.0).clip(0.0, 1.0),
    MatusitaLoss: matusita_inverse,
    AsymmetricLoss: asymmetric_inverse,
    JointLogLoss: lambda H: H.graph("Softmax", H, axis=1),
    JointSquareLoss: projection,
}


def inverse_link(loss: Loss) -> Callable[[Value], Value]:
    if type(loss) not in INVERSE_LINKS:
        raise ValueError(
            f"The loss {loss!r} has no ONNX form, since its link is known only to Python. Fit with "
            "loss='log', 'square', 'matusita' or 'asymmetric', or serve this model with Python."
        )
    return INVERSE_LINKS[type(loss)]


def normalised(p: Value) -> Value:
    return p / p.graph("Max", p.sum(), 1e-300)


def class_probabilities(loss: Loss, H: Value, n_classes: int) -> Value:
    p = inverse_link(loss)(H)
    return H.graph.beside([1.0 - p, p]) if n_classes == 2 else normalised(p + 1e-300)


def stack(layer: Stack, members: list[Value]) -> Value:
    """The probability of each label, from those of the members that have weight."""
    g = members[0].graph
    total = g.constant(layer.bias)
    for weight, p in zip(layer.weights[layer.weights > 0], members, strict=True):
        total = total + g("Log", g("Max", p, 1e-5)) * weight
    return normalised((g("Softmax", total, axis=1) @ layer.flips).clip(1e-15, 1 - 1e-15))


def correct(seen: Value, flips: Floats) -> Value:
    if np.trace(flips) == len(flips):
        return seen
    return normalised(seen.graph("Max", seen @ np.linalg.inv(flips), 0.0) + seen * 1e-10)
