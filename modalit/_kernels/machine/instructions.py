"""Single instructions: on threads, on the cache and on bits."""

import sys
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import config, types
from numba.core import cgutils
from numba.extending import intrinsic

from modalit._kernels.machine.interpreted import INTERPRETED

__all__ = [
    "as_float",
    "count_bits",
    "give_way",
    "instruction",
    "lowest_bit",
    "matches",
    "prefetch",
    "swap_if",
    "widest_vectors",
]


def instruction(define: Callable[..., Any], name: str = "") -> Any:
    """An intrinsic of numba's. Kernels call it without its first argument."""
    if config.DISABLE_JIT:  # type: ignore[attr-defined]
        return INTERPRETED[name or define.__name__]
    return intrinsic(define)


@instruction
def prefetch(typing: Any, array: Any, index: Any) -> Any:
    """Start loading `array.flat[index]` into the cache. Any index is safe."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        data = context.make_array(array)(context, builder, args[0]).data
        address = builder.bitcast(builder.gep(data, [args[1]]), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [address.type, *[cgutils.int32_t] * 3])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, *map(cgutils.int32_t, (0, 3, 1))])  # read, keep, data

    return types.void(array, types.intp), generate


@instruction
def swap_if(typing: Any, flags: Any, index: Any, old: Any, new: Any) -> Any:
    """If `flags[index]` is `old`, make it `new` and say so, in a step that no thread can split."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        data = context.make_array(flags)(context, builder, args[0]).data
        outcome = builder.cmpxchg(builder.gep(data, [args[1]]), args[2], args[3], "seq_cst")
        return builder.extract_value(outcome, 1)

    return types.boolean(flags, types.intp, flags.dtype, flags.dtype), generate


@instruction
def give_way(typing: Any) -> Any:
    """Offer this core to any other thread that is waiting for one."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        name = "SwitchToThread" if sys.platform == "win32" else "sched_yield"
        kind = ir.FunctionType(cgutils.int32_t, [])
        builder.call(cgutils.get_or_insert_function(builder.module, kind, name), [])

    return types.void(), generate


@instruction
def widest_vectors(typing: Any) -> Any:
    """Let this kernel's loops use 512 bits where there are so many. LLVM would stop at 256."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        set.add(builder.function.attributes, '"prefer-vector-width"="512"')

    return types.void(), generate


@instruction
def as_float(typing: Any, bits: Any) -> Any:
    """The float64 that has these 64 bits."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.bitcast(args[0], ir.DoubleType())

    return types.float64(types.int64), generate


@instruction
def matches(typing: Any, array: Any, word: Any, byte: Any) -> Any:
    """A bit for each of the 64 bytes from `array[64 * word]` on: whether it is this byte."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        data = context.make_array(array)(context, builder, args[0]).data
        kind, zeros = (ir.VectorType(ir.IntType(bits), 64)(None) for bits in (8, 32))
        found = builder.load(builder.gep(builder.bitcast(data, kind.type.as_pointer()), [args[1]]))
        found.align = 1
        wanted = builder.insert_element(kind, args[2], cgutils.int32_t(0))
        equal = builder.icmp_unsigned("==", found, builder.shuffle_vector(wanted, kind, zeros))
        return builder.bitcast(equal, ir.IntType(64))

    return types.int64(array, types.intp, types.uint8), generate


@instruction
def lowest_bit(typing: Any, bits: Any) -> Any:
    """The place of the lowest bit that is set, or 64 if none is."""
    return types.int64(types.int64), lambda _, code, __, args: code.cttz(*args, cgutils.false_bit)


@instruction
def count_bits(typing: Any, bits: Any) -> Any:
    return types.int64(types.int64), lambda _, code, __, args: code.ctpop(*args)
