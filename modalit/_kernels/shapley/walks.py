"""Follow a point's nearest prototypes while its columns change one at a time."""

import numpy as np

from modalit._base.compile import inner_kernel, kernel
from modalit._base.types import Floats, Ints

RUN = 256  # distances that are compared at once, without a branch


@inner_kernel
def sink(far: Floats, heap: Ints, at: int, distance: float, prototype: int) -> None:
    """Put a prototype at this place of a heap or below it, so that the farthest stays on top."""
    while 2 * at + 1 < len(heap):
        left = 2 * at + 1
        child = left + int(far[min(left + 1, len(heap) - 1)] > far[left])
        if far[child] <= distance:
            break
        far[at], heap[at], at = far[child], heap[child], child
    far[at], heap[at] = distance, prototype


@inner_kernel
def mend(distance: Floats, far: Floats, heap: Ints, before: Ints, flags: Ints, words: Ints) -> None:
    """Make `heap` the nearest prototypes again. Most of them still are, so few are replaced.

    `flags` has a byte for each distance of a run, and `words` is the same memory.
    """
    for at in range(len(heap) - 1, -1, -1):
        before[at] = heap[at]
        sink(far, heap, at, distance[heap[at]], heap[at])
    kept = far[len(heap) :]
    for at in range(len(heap)):  # out of the way of the search, which would find them twice
        kept[at], distance[before[at]] = distance[before[at]], np.inf
    for first in range(0, len(distance), RUN):
        limit, run = far[0], distance[first:]
        for p in range(len(flags)):
            flags[p] = run[p] < limit
        for word in range(len(words)):
            if words[word]:
                for p in range(8 * word, 8 * word + 8):
                    if run[p] < far[0]:
                        sink(far, heap, np.int64(0), run[p], first + p)
    for at in range(len(heap)):
        distance[before[at]] = kept[at]


@kernel
def add_walks(
    points: Floats,
    coef: Floats,
    bounds: Ints,
    start: Floats,
    nearest: Ints,
    orders: Ints,
    Z: Floats,
    H: Floats,
    out: Floats,
) -> None:
    """Walk from `start` to each row of `Z` in each order, and add each step's change to `out`.

    `points` is features × prototypes, and column j has the features from `bounds[j]` up to
    `bounds[j + 1]`. The start has the neighbours `nearest`, and the rows have the scores `H`.
    """
    at_start = np.zeros(points.shape[1], points.dtype)
    distance = np.full(-(-len(at_start) // RUN) * RUN, np.inf, points.dtype)
    for f in range(len(points)):
        for p in range(len(at_start)):
            at_start[p] += (points[f, p] - start[f]) ** 2
    heap, before = np.empty(len(nearest), np.int64), np.empty(len(nearest), np.int64)
    far, score = np.empty(2 * len(nearest), points.dtype), np.empty(coef.shape[1])
    flags = np.empty(RUN, np.uint8)
    words = flags.view(np.uint64)
    for i in range(len(Z)):
        for order in orders:
            for p in range(len(at_start)):
                distance[p] = at_start[p]
            for at in range(len(heap)):
                heap[at] = nearest[at]
            last = -1
            for j in order:
                moved = False
                for f in range(bounds[j], bounds[j + 1]):
                    moved |= Z[i, f] != start[f]
                if not moved:
                    continue
                if last >= 0:
                    mend(distance, far, heap, before, flags, words)
                for k in range(len(score)):  # the score between the last step and this one
                    score[k] = 0.0
                    for at in range(len(heap)):
                        score[k] += coef[heap[at], k]
                    out[i, j, k] -= score[k]
                    if last >= 0:
                        out[i, last, k] += score[k]
                for f in range(bounds[j], bounds[j + 1]):
                    step, both, feature = Z[i, f] - start[f], Z[i, f] + start[f], points[f]
                    for p in range(len(at_start) if step else 0):
                        distance[p] += step * (both - (feature[p] + feature[p]))
                last = j
            for k in range(len(score) if last >= 0 else 0):
                out[i, last, k] += H[i, k]
