"""Sixty-four bytes of floats as one value: sixteen float32, or eight float64.

numba vectorises long loops, but not a few additions side by side. These functions hand LLVM a
vector, which it maps to as many registers as the processor needs: one with AVX-512, two with AVX2.
"""

import math
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import models, register_model
from numpy.typing import NDArray

from modalit._kernels.machine.instructions import instruction, repeated, shuffled, vector_at


def aligned(shape: tuple[int, ...], dtype: Any) -> NDArray[Any]:
    """Zeros that start on a cache line, so that no vector straddles two."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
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


@instruction(lambda array, _: Lanes(array.dtype)(array, types.intp))
def load(code: Any, array: Any, index: Any) -> Any:
    """The vector number `index` of a C-ordered array."""
    count = 16 if array.type.pointee == ir.FloatType() else 8
    return code.load(vector_at(code, array, index, count), align=4)


@instruction(lambda array, *_: types.void(array, types.intp, Lanes(array.dtype)))
def store(code: Any, array: Any, index: Any, vector: Any) -> None:
    code.store(vector, vector_at(code, array, index, vector.type.count), align=4)


def lane_by_lane(name: str) -> Any:
    """An operation on two vectors, or on a vector and a number."""

    def operation(code: Any, vector: Any, other: Any) -> Any:
        is_vector = other.type == vector.type
        return getattr(code, name)(vector, other if is_vector else repeated(code, other, vector))

    operation.__name__ = name
    return instruction(lambda a, b: a(a, a if b == a else a.dtype))(operation)


plus, minus, times = map(lane_by_lane, ["fadd", "fsub", "fmul"])


@instruction(lambda vector: vector.dtype(vector))
def last(code: Any, vector: Any) -> Any:
    return code.extract_element(vector, ir.IntType(32)(vector.type.count - 1))


@instruction(lambda vector: vector.dtype(vector))
def sum_but_last(code: Any, vector: Any) -> Any:
    """The sum of every lane but the last, by halves."""
    count = vector.type.count
    rest = shuffled(code, vector, [*range(count - 1), count])
    while count := count // 2:
        rest = code.fadd(*(shuffled(code, rest, range(at, at + count)) for at in (0, count)))
    return code.extract_element(rest, ir.IntType(32)(0))
