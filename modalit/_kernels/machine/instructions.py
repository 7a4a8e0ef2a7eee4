"""Five things that the processor can do and numba has no word for."""

import sys
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import config, types
from numba.core import cgutils
from numba.extending import intrinsic

from modalit._kernels.machine.interpreted import INTERPRETED

__all__ = ["as_float", "give_way", "instruction", "prefetch", "swap_if", "widest_vectors"]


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
