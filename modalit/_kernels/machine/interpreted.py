"""What stands for each instruction when `NUMBA_DISABLE_JIT=1` has kernels run as Python."""

import threading
import time
from typing import Any

import numpy as np

SPAN = 32  # the entries that `copy_span` copies
SWAPPING = threading.Lock()


def swap_if(flags: Any, index: Any, old: Any, new: Any) -> bool:
    with SWAPPING:
        if found := bool(flags[index] == old):
            flags[index] = new
    return found


def vectors(array: Any) -> Any:
    return array.reshape(-1, 64 // array.itemsize)


INTERPRETED = {
    "prefetch": lambda array, index: None,
    "copy_span": lambda source, at, target, row: np.copyto(
        target[row], source.flat[at : at + SPAN]
    ),
    "four_from": lambda array, start: array.flat[start : start + 4],
    "swap_if": swap_if,
    "give_way": lambda: time.sleep(0),
    "widest_vectors": lambda: None,
    "as_float": lambda bits: np.int64(bits).view(np.float64),
    "matches": lambda array, word, byte: np.packbits(
        vectors(array)[word] == byte, bitorder="little"
    ).view(np.int64)[0],
    "lowest_bit": lambda bits: (int(bits) & -int(bits) or 2**64).bit_length() - 1,
    "count_bits": lambda bits: (int(bits) % 2**64).bit_count(),
    "load": lambda array, index: vectors(array)[index].copy(),
    "store": lambda array, index, vector: np.copyto(vectors(array)[index], vector),
    "fadd": np.add,
    "fsub": np.subtract,
    "fmul": lambda vector, other: np.multiply(vector, other, dtype=vector.dtype),
    "last": lambda vector: vector[-1],
    "sum_but_last": lambda vector: vector[:-1].sum(),
}
