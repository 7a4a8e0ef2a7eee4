"""Write an ONNX graph as one writes NumPy: each operation adds a node and returns its output."""

import hashlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import count
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

DOUBLE, INT64 = onnx.TensorProto.DOUBLE, onnx.TensorProto.INT64


def operator(name: str, reflected: bool = False) -> Callable[["Value", Any], "Value"]:
    return lambda self, other: self.graph(name, *((other, self) if reflected else (self, other)))


def looks_like(operand: Any, neutral: float) -> bool:
    """Whether this is a lone constant that differs from `neutral` only in double precision.

    onnxruntime drops an Add of 0 and a Mul by 1, and it judges them in single precision.
    """
    if isinstance(operand, Value) or np.size(operand) != 1:
        return False
    number = np.asarray(operand).item()
    return bool(0 < abs(number - neutral) < 1 and np.float32(number) == neutral)


@dataclass(frozen=True)
class Value:
    """A tensor in a graph. The other operand must have its type: 1.0 for doubles, and not 1."""

    graph: "Graph"
    name: str

    __array_ufunc__ = None  # so that `array * value` comes here

    __rsub__ = operator("Sub", True)
    __truediv__, __rtruediv__ = operator("Div"), operator("Div", True)
    __lt__, __le__, __matmul__ = operator("Less"), operator("LessOrEqual"), operator("MatMul")

    def __add__(self, other: Any) -> "Value":
        return self.graph("Sum" if looks_like(other, 0) else "Add", self, other)

    def __sub__(self, other: Any) -> "Value":
        return self + -other if looks_like(other, 0) else self.graph("Sub", self, other)

    def __mul__(self, other: Any) -> "Value":
        return self * (other / 2) * 2.0 if looks_like(other, 1) else self.graph("Mul", self, other)

    __radd__, __rmul__ = __add__, __mul__

    def take(self, indices: Any, axis: int = 1) -> "Value":
        return self.graph("Gather", self, np.asarray(indices, np.int64), axis=axis)

    def sum(self, axis: int = 1, keepdims: bool = True) -> "Value":
        return self.graph("ReduceSum", self, [axis], keepdims=int(keepdims))

    def clip(self, low: Any, high: Any) -> "Value":
        return self.graph("Min", self.graph("Max", self, low), high)

    def cast(self, to: int = DOUBLE) -> "Value":
        return self.graph("Cast", self, to=to)


def declare(value: Value, dtype: int, shape: Sequence[Any] | None, doc: str = "") -> Any:
    return helper.make_tensor_value_info(value.name, dtype, shape, doc)


class Graph:
    """Nodes and constants. One that is asked for twice is made once, so models share their work."""

    def __init__(self, reserved: Iterable[str] = (), outer: "Graph | None" = None) -> None:
        taken = set(reserved)
        fresh = (name for n in count() if (name := f"t{n}") not in taken)
        self.names: Iterator[str] = outer.names if outer else fresh
        self.nodes: list[Any] = []
        self.constants: list[Any] = []
        self.made: dict[Any, Any] = {}

    def fresh(self) -> Value:
        return Value(self, next(self.names))

    def once(self, key: Any, make: Callable[[], Any]) -> Any:
        if key not in self.made:
            self.made[key] = make()
        return self.made[key]

    def constant(self, array: Any) -> Value:
        if isinstance(array, Value):
            return array
        tensor = numpy_helper.from_array(np.asarray(array))

        def add() -> Value:
            tensor.name = next(self.names)
            self.constants.append(tensor)
            return Value(self, tensor.name)

        return self.once(hashlib.sha256(tensor.SerializeToString()).digest(), add)

    def several(self, n_outputs: int, op: str, *inputs: Any, **attributes: Any) -> list[Value]:
        """An operation with several outputs. An input of "" is an optional one left out."""
        names = [each if isinstance(each, str) else self.constant(each).name for each in inputs]
        node = helper.make_node(op, names, [], **attributes)

        def add() -> list[Value]:
            outputs = [self.fresh() for _ in range(n_outputs)]
            node.output.extend(output.name for output in outputs)
            node.name = outputs[0].name  # onnxruntime 1.20 names what it fuses after these
            self.nodes.append(node)
            return outputs

        return self.once(hashlib.sha256(node.SerializeToString()).digest(), add)

    def __call__(self, op: str, *inputs: Any, **attributes: Any) -> Value:
        return self.several(1, op, *inputs, **attributes)[0]

    def beside(self, values: Sequence[Value]) -> Value:
        return values[0] if len(values) == 1 else self("Concat", *values, axis=1)

    def filled(self, like: Value, row: Any) -> Value:
        """One constant row for each row of another tensor."""
        shape = self("Concat", self("Shape", like, end=1), [1], axis=0)
        return self("Expand", np.asarray(row)[None], shape)

    def named(self, value: Value, name: str) -> Value:
        self.nodes.append(helper.make_node("Identity", [value.name], [name]))
        return Value(self, name)

    def finish(self, name: str, inputs: Sequence[Any], outputs: Sequence[Any]) -> Any:
        return helper.make_graph(self.nodes, name, inputs, outputs, self.constants)
