"""Sixty-four bytes of floats as one value: sixteen float32, or eight float64.

numba vectorises long loops, but not a few additions side by side. These functions hand LLVM a
vector, which it maps to as many registers as the processor needs: one with AVX-512, two with AVX2.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import models, register_model
from numpy.typing import NDArray

from modalit._kernels.machine.instructions import instruction

__all__ = ["aligned", "last", "load", "minus", "padded", "plus", "store", "sum_but_last", "times"]


def aligned(shape: tuple[int, ...], dtype: Any) -> NDArray[Any]:
    """Zeros that start on a cache line, so that no vector straddles two."""
    size = int(np.prod(shape)) * np.dtype(dtype).itemsize
    memory = np.zeros(size + 64, np.uint8)
    return memory[-memory.ctypes.data % 64 :][:size].view(dtype).reshape(shape)


def padded(values: NDArray[Any]) -> NDArray[Any]:
    """A copy whose rows are filled up with zeros to whole vectors of eight."""
    copy = aligned((len(values), -(-values.shape[1] // 8) * 8), float)
    copy[:, : values.shape[1]] = values
    return copy


class Lanes(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype, self.count = dtype, 512 // dtype.bitwidth
        super().__init__(f"Lanes({dtype})")


@register_model(Lanes)
class LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        element = manager.lookup(lanes.dtype).get_value_type()
        super().__init__(manager, lanes, ir.VectorType(element, lanes.count))


def address(context: Any, builder: Any, array: Any, args: Any) -> Any:
    data = context.make_array(array)(context, builder, args[0]).data
    vector = context.get_value_type(Lanes(array.dtype))
    return builder.gep(builder.bitcast(data, vector.as_pointer()), [args[1]])


def shuffled(builder: Any, vector: Any, lanes: Any) -> Any:
    """These lanes of a vector. Those beyond its end are zero."""
    order = ir.Constant(ir.VectorType(ir.IntType(32), len(lanes)), list(lanes))
    return builder.shuffle_vector(vector, ir.Constant(vector.type, None), order)


@instruction
def load(typing: Any, array: Any, index: Any) -> Any:
    """The vector number `index` of a C-ordered array."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(address(context, builder, array, args), align=4)

    return Lanes(array.dtype)(array, types.intp), generate


@instruction
def store(typing: Any, array: Any, index: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], address(context, builder, array, args), align=4)

    return types.void(array, types.intp, Lanes(array.dtype)), generate


def lane_by_lane(name: str) -> Any:
    """An operation on two vectors, or on a vector and a number."""

    def operation(typing: Any, vector: Any, other: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            first, second = args
            if other != vector:
                second = builder.insert_element(first, second, ir.IntType(32)(0))
                second = shuffled(builder, second, [0] * vector.count)
            return getattr(builder, name)(first, second)

        return vector(vector, vector if other == vector else vector.dtype), generate

    return instruction(operation, name)


plus, minus, times = map(lane_by_lane, ["fadd", "fsub", "fmul"])


@instruction
def last(typing: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.extract_element(args[0], ir.IntType(32)(vector.count - 1))

    return vector.dtype(vector), generate


@instruction
def sum_but_last(typing: Any, vector: Any) -> Any:
    """The sum of every lane but the last, by halves."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        count = vector.count
        rest = shuffled(builder, args[0], [*range(count - 1), count])
        while count := count // 2:
            halves = (shuffled(builder, rest, range(at, at + count)) for at in (0, count))
            rest = builder.fadd(*halves)
        return builder.extract_element(rest, ir.IntType(32)(0))

    return vector.dtype(vector), generate
