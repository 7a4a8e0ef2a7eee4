"""The joint booster's passes over its rows, each of which has a score for every class.

A hypothesis `h` has a vector for each part, or with no parts one for each row. The Hessian of a
row's loss is diag(c) − c cᵀ / Σc, for the vector c that the loss gives.
"""

import math
from functools import partial

import numpy as np

from modalit._base.compile import bare_kernel, inner_kernel
from modalit._base.types import Floats, Ints
from modalit._kernels.scores.log_loss import exp_of_minus

CERTAIN, SOFT, LIKELIHOOD = range(3)  # the forms of labels
row_kernel = partial(bare_kernel, fastmath={"reassoc", "contract", "nnan", "nsz"})


@bare_kernel
def shift_rows(H: Floats, h: Floats, part: Ints, leverage: Floats) -> None:
    """H ← H + leverage · h."""
    for i in range(len(H)):
        which = part[i] if len(part) else np.uint32(i)
        length = leverage[which if len(part) else 0]
        for k in range(H.shape[1]):
            H[i, k] += length * h[which, k]


@partial(inner_kernel, fastmath={"contract"})
def decay(gaps: Floats) -> None:
    """e⁻ˣ in place. A floor far below any rounding keeps every class possible."""
    for i in range(len(gaps)):
        gaps[i] = exp_of_minus(min(gaps[i], 300.0))


@row_kernel
def softmax_rows(H: Floats, p: Floats, flat_p: Floats, conjugate: Floats) -> None:
    """p = softmax(H), and log Σ exp H. `flat_p` is p again, as one long row."""
    for i in range(len(H)):
        top = H[i, 0]
        for k in range(H.shape[1]):
            top = max(top, H[i, k])
        for k in range(H.shape[1]):
            p[i, k] = top - H[i, k]
        conjugate[i] = top
    decay(flat_p)
    for i in range(len(H)):
        total = 0.0
        for k in range(H.shape[1]):
            total += p[i, k]
        share = 1 / total
        for k in range(H.shape[1]):
            p[i, k] *= share
        conjugate[i] += math.log(total)


@row_kernel
def weigh_rows(
    form: int,
    codes: Ints,
    table: Floats,
    weight: Floats,
    H: Floats,
    p: Floats,
    conjugate: Floats,
    residual: Floats,
    terms: Floats,
) -> None:
    """Store each row's s (q − p) in `residual`, and its s φ and s w in `terms`."""
    for i in range(len(H)):
        s, risk, square = weight[i], conjugate[i], 0.0
        if form == CERTAIN:
            for k in range(H.shape[1]):
                gap = (1.0 if k == codes[i] else 0.0) - p[i, k]
                residual[i, k], square = s * gap, square + gap * gap
            risk -= H[i, codes[i]]
        elif form == SOFT:
            for k in range(H.shape[1]):
                gap = table[i, k] - p[i, k]
                residual[i, k], square = s * gap, square + gap * gap
                risk -= table[i, k] * H[i, k]
        else:
            seen = 1e-300
            for k in range(H.shape[1]):
                seen += p[i, k] * table[i, k]
            risk, share = -math.log(seen), 1 / seen
            for k in range(H.shape[1]):
                gap = p[i, k] * table[i, k] * share - p[i, k]
                residual[i, k], square = s * gap, square + gap * gap
        terms[i, 0], terms[i, 1] = s * risk, s * math.sqrt(square / 2)


@row_kernel
def sum_parts(
    weight: Floats, terms: Floats, residual: Floats, c: Floats, part: Ints, sums: Floats
) -> None:
    """Add each row's residual, its Hessian's diagonal, and its s and s w, to its part's sums."""
    n_classes = residual.shape[1]
    for i in range(len(weight)):
        s, own, total = weight[i], sums[part[i]], 0.0
        if s > 0:
            for k in range(n_classes):
                own[k] += residual[i, k]
                total += c[i, k]
            diagonal, share = own[n_classes:], 1 / total
            for k in range(n_classes):
                diagonal[k] += s * c[i, k] * (1 - c[i, k] * share)
            own[-2] += s
            own[-1] += terms[i, 1]


@row_kernel
def sum_along(
    weight: Floats, terms: Floats, residual: Floats, c: Floats, h: Floats, part: Ints, sums: Floats
) -> None:
    """Add up each part's correlation, curvature, s and s w along h, and find its largest ‖h‖²."""
    for i in range(len(weight)):
        if weight[i] > 0:
            row = h[part[i] if len(part) else np.uint32(i)]
            correlation = total = mean = square = spread = 0.0
            for k in range(len(row)):
                correlation += residual[i, k] * row[k]
                total, mean = total + c[i, k], mean + c[i, k] * row[k]
                square += row[k] * row[k]
            mean /= total
            for k in range(len(row)):
                spread += c[i, k] * (row[k] - mean) ** 2
            own = sums[part[i] if len(part) else np.uint32(0)]
            own[0] += correlation
            own[1] += weight[i] * spread
            own[2] += weight[i]
            own[3] += terms[i, 1]
            own[4] = max(own[4], 2 * square)


@row_kernel
def bend_rows(weight: Floats, c: Floats, h: Floats) -> None:
    """Multiply each row of h, in place, by that row's weight and Hessian."""
    for i in range(len(h)):
        total = mean = 0.0
        for k in range(h.shape[1]):
            total, mean = total + c[i, k], mean + c[i, k] * h[i, k]
        s, mean = weight[i], mean / total
        for k in range(h.shape[1]):
            h[i, k] = s * c[i, k] * (h[i, k] - mean)
