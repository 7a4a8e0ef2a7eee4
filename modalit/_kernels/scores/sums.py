"""The booster's three passes over the rows: move the scores, weigh the terms, and add them up.

A round may come from a user's own architecture, and compiled code checks no index, so these do.
"""

from functools import partial

import numpy as np

from modalit._base.compile import bare_kernel
from modalit._base.types import Floats, Ints

# An empty array stands for "h = 1" or "one part", so that each kernel compiles once.
NO_H, NO_PART = np.empty(0), np.empty(0, np.uint32)
NO_SUCH_PART = "A round's parts must be numbered from 0 to n_parts - 1."


@bare_kernel
def shift(H: Floats, h: Floats, part: Ints, leverage: Floats) -> None:
    """H ← H + leverage · h, with each row's own part's leverage."""
    for i in range(len(H)):
        k = part[i] if len(part) else np.uint32(0)
        if k >= len(leverage):
            raise ValueError(NO_SUCH_PART)
        H[i] += leverage[k] * (h[i] if len(h) else 1.0)


@partial(bare_kernel, fastmath={"reassoc"})
def weigh(
    weight: Floats, terms: tuple[Floats, Floats, Floats], residual: Floats, curvature: Floats
) -> tuple[float, float]:
    """Store s (y − p) and s φ″ from a loss's terms, and return Σ s φ and Σ s w."""
    risk = total = 0.0
    for i in range(len(weight)):
        s, difference, second, surrogate = weight[i], terms[0][i], terms[1][i], terms[2][i]
        residual[i] = weighted = s * difference if s > 0 else 0.0
        curvature[i] = s * second if s > 0 else 0.0
        risk += s * surrogate if s > 0 else 0.0
        total += abs(weighted)
    return risk, total


@bare_kernel
def add_up(
    weight: Floats, residual: Floats, curvature: Floats, h: Floats, part: Ints, sums: Floats
) -> float:
    """Add the first four of `Sums` to each part's row of `sums`, and return max |h|."""
    size = 0.0
    for i in range(len(weight)):
        s, r, c, k = weight[i], residual[i], curvature[i], part[i] if len(part) else np.uint32(0)
        if k >= len(sums):
            raise ValueError(NO_SUCH_PART)
        value = (h[i] if s > 0 else 0.0) if len(h) else 1.0
        size = abs(value) if abs(value) > size else size
        sums[k, 0] += r * value
        sums[k, 1] += c * value * value
        sums[k, 2] += s
        sums[k, 3] += abs(r)
    return size if len(h) else 1.0
