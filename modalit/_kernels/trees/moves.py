"""A split in terms of bins, and the one loop that applies it, in growth and in replay."""

from typing import Any, NamedTuple

import numpy as np

from modalit._base.compile import inner_kernel
from modalit._base.types import Bools, Floats, Ints
from modalit._kernels.machine.instructions import widest_vectors
from modalit._kernels.trees.bins import Grid

# Split k of a tree moves the rows of `leaf` whose bin does not pass to the new leaf k + 1.
SPLIT_RECORD = np.dtype(
    [
        ("gain", "f8"),
        ("leaf", "i4"),
        ("column", "i4"),
        ("last", "i4"),  # the last bin that passes
        ("is_category", "i4"),
        ("passes", "u4", 8),  # a bit for each bin
    ]
)


class Offers(NamedTuple):
    """The best split of each leaf of a growing tree."""

    gain: Floats
    column: Ints
    passes: Bools


def make_offers(count: int) -> Offers:
    return Offers(np.zeros(count), np.zeros(count, np.int64), np.zeros((count, 256), bool))


@inner_kernel
def best_leaf(gain: Floats) -> int:
    """The first of the leaves that gain most."""
    leaf = 0
    for other in range(len(gain)):
        leaf = other if gain[other] > gain[leaf] else leaf
    return leaf


@inner_kernel
def note_split(grid: Grid, offers: Offers, leaf: int, split: Any) -> None:
    """Write a leaf's offer into a record that is still zero."""
    column, words = offers.column[leaf], split["passes"]
    split["gain"], split["leaf"], split["column"] = offers.gain[leaf], leaf, column
    split["is_category"] = grid.is_category[column]
    for b in range(grid.starts[column + 1] - grid.starts[column]):
        if offers.passes[leaf, b]:
            words[b >> 5] |= np.uint32(1 << (b & 31))
            split["last"] = b


@inner_kernel
def move_rows(split: Any, new: int, bins: Ints, where: Ints) -> None:
    """Set `where` to the new leaf for each row that is in the split's leaf and fails its test."""
    widest_vectors()
    leaf, step = np.uint8(split["leaf"]), np.uint8(new - split["leaf"])
    low = np.uint8(1 - (split["passes"][0] & 1))
    width = np.uint8(split["last"] - low)
    for i in range(len(where)):  # the subtraction wraps round, so that bin 0 fails if `low` is 1
        where[i] += step * ((where[i] == leaf) & (np.uint8(bins[i] - low) > width))
    for word in range(split["last"] // 32 + 1 if split["is_category"] else 0):
        fails, first = np.uint32(~split["passes"][word]), np.uint8(32 * word)
        for i in range(len(where)):  # of the levels up to the last that passes, 32 at a time
            bit = np.uint8(bins[i] - first)
            failed = (bit < 32) & (fails & np.uint32(1 << (bit & 31)) != 0)
            where[i] += step * ((where[i] == leaf) & failed)
