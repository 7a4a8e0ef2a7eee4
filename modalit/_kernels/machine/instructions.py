"""Single instructions: on threads, on the cache and on bits."""

import sys
from collections.abc import Callable
from functools import wraps
from typing import Any

from llvmlite import ir
from numba import config, types
from numba.core import cgutils
from numba.extending import intrinsic

from modalit._kernels.machine.interpreted import INTERPRETED, SPAN


def instruction(typed: Callable[..., Any]) -> Callable[[Callable[..., Any]], Any]:
    """Turn a function that writes LLVM's `code` into one that kernels call, without that argument.

    `typed` gives the signature from the types of the arguments. An array arrives as its address.
    """

    def decorate(write: Callable[..., Any]) -> Any:
        def generate(context: Any, code: Any, signature: Any, args: Any) -> Any:
            values = [
                context.make_array(kind)(context, code, value).data
                if isinstance(kind, types.Array)
                else value
                for kind, value in zip(signature.args, args, strict=True)
            ]
            return write(code, *values)

        if config.DISABLE_JIT:  # type: ignore[attr-defined]
            return INTERPRETED[write.__name__]
        return intrinsic(wraps(write)(lambda _, *kinds: (typed(*kinds), generate)))

    return decorate


def vector_at(code: Any, data: Any, index: Any, count: int) -> Any:
    """The address of the vector number `index`, if each has `count` of the array's entries."""
    return code.gep(
        code.bitcast(data, ir.VectorType(data.type.pointee, count).as_pointer()), [index]
    )


def shuffled(code: Any, vector: Any, lanes: Any) -> Any:
    """These lanes of a vector. Those beyond its end are zero."""
    order = ir.VectorType(cgutils.int32_t, len(lanes))(list(lanes))
    return code.shuffle_vector(vector, vector.type(None), order)


def repeated(code: Any, number: Any, like: Any) -> Any:
    """The number in every lane of a vector."""
    first = code.insert_element(like, number, cgutils.int32_t(0))
    return shuffled(code, first, [0] * like.type.count)


@instruction(lambda array, _: types.void(array, types.intp))
def prefetch(code: Any, array: Any, index: Any) -> None:
    """Start loading `array.flat[index]` into the cache. Any index is safe."""
    address = code.bitcast(code.gep(array, [index]), cgutils.voidptr_t)
    kind = ir.FunctionType(ir.VoidType(), [address.type, *[cgutils.int32_t] * 3])
    function = cgutils.get_or_insert_function(code.module, kind, "llvm.prefetch.p0")
    code.call(function, [address, *map(cgutils.int32_t, (0, 3, 1))])  # read, keep, data


@instruction(lambda source, _, target, __: types.void(source, types.intp, target, types.intp))
def copy_span(code: Any, source: Any, start: Any, target: Any, row: Any) -> None:
    """Copy `SPAN` entries, from `source.flat[start]` on, to a row of `target`."""
    span = code.load(vector_at(code, code.gep(source, [start]), start.type(0), SPAN), align=1)
    code.store(span, vector_at(code, target, row, SPAN), align=1)


@instruction(lambda array, _: types.UniTuple(array.dtype, 4)(array, types.intp))
def four_from(code: Any, array: Any, start: Any) -> Any:
    """Four integers from `array.flat[start]` on, in one load. Shifts are cheaper than loads."""
    entry = array.type.pointee
    word = ir.IntType(4 * entry.width)
    four = code.load(code.bitcast(code.gep(array, [start]), word.as_pointer()), align=1)
    shifted = (code.lshr(four, word(k * entry.width)) for k in range(4))
    return cgutils.pack_array(code, [code.trunc(each, entry) for each in shifted])


@instruction(lambda flags, *_: types.boolean(flags, types.intp, flags.dtype, flags.dtype))
def swap_if(code: Any, flags: Any, index: Any, old: Any, new: Any) -> Any:
    """If `flags[index]` is `old`, make it `new` and say so, in a step that no thread can split."""
    return code.extract_value(code.cmpxchg(code.gep(flags, [index]), old, new, "seq_cst"), 1)


@instruction(types.void)
def give_way(code: Any) -> None:
    """Offer this core to any other thread that is waiting for one."""
    name = "SwitchToThread" if sys.platform == "win32" else "sched_yield"
    kind = ir.FunctionType(cgutils.int32_t, [])
    code.call(cgutils.get_or_insert_function(code.module, kind, name), [])


@instruction(types.void)
def widest_vectors(code: Any) -> None:
    """Let this kernel's loops use 512 bits where there are so many. LLVM would stop at 256."""
    set.add(code.function.attributes, '"prefer-vector-width"="512"')


@instruction(lambda _: types.float64(types.int64))
def as_float(code: Any, bits: Any) -> Any:
    """The float64 that has these 64 bits."""
    return code.bitcast(bits, ir.DoubleType())


@instruction(lambda array, *_: types.int64(array, types.intp, types.uint8))
def matches(code: Any, array: Any, word: Any, byte: Any) -> Any:
    """A bit for each of the 64 bytes from `array[64 * word]` on: whether it is this byte."""
    found = code.load(vector_at(code, array, word, 64), align=1)
    return code.bitcast(code.icmp_unsigned("==", found, repeated(code, byte, found)), word.type)


@instruction(lambda _: types.int64(types.int64))
def lowest_bit(code: Any, bits: Any) -> Any:
    """The place of the lowest bit that is set, or 64 if none is."""
    return code.cttz(bits, cgutils.false_bit)


@instruction(lambda _: types.int64(types.int64))
def count_bits(code: Any, bits: Any) -> Any:
    return code.ctpop(bits)
