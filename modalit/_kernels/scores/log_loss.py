"""The log loss's residual, curvature and surrogate, several rows at a time.

A call to the system's exp or log handles one number. A polynomial has no calls and no branches, so
the compiler can evaluate it for several rows in one instruction. With the odds e^−|H|, which never
exceed 1, all three terms follow without an overflow or a cancellation.
"""

import math
from functools import partial

import numpy as np

from modalit._base.compile import bare_kernel, inner_kernel
from modalit._base.types import Floats
from modalit._kernels.machine.instructions import as_float, widest_vectors

LN2_HIGH = round(math.log(2) * 2**32) / 2**32  # its multiples are exact
LN2_LOW = -4.2009150726810846e-11  # ln 2 − LN2_HIGH
EXP_SERIES = np.array([1 / math.factorial(n) for n in range(14)])
ATANH_SERIES = np.array([1 / (2 * n + 1) for n in range(10)])

inlined = partial(inner_kernel, fastmath={"contract"}, forceinline=True)


@inlined
def exp_of_minus(x: float) -> float:
    """e⁻ˣ for x ≥ 0, as 2⁻ᵏ eʳ with |r| ≤ ln 2 / 2. Below 10⁻³⁰⁷ it is 0."""
    k = np.rint(min(x, 708.0) * (1 / math.log(2)))
    r = k * LN2_HIGH - x + k * LN2_LOW
    even = odd = 0.0
    for n in range(6, -1, -1):  # two short chains of operations run faster than a long one
        even, odd = even * (r * r) + EXP_SERIES[2 * n], odd * (r * r) + EXP_SERIES[2 * n + 1]
    return 0.0 if x > 708 else (even + r * odd) * as_float(np.int64(1023 - np.int32(k)) << 52)


@inlined
def log_one_plus(x: float) -> float:
    """ln(1 + x) for 0 ≤ x ≤ 1, as 2 artanh z. Halving a large 1 + x keeps |z| below 0.18."""
    halved = 1.0 if x > math.sqrt(2) - 1 else 0.0
    z = (x - halved) / (x + 2 + halved)
    square, even, odd = z * z, 0.0, 0.0
    for n in range(4, -1, -1):
        even = even * (square * square) + ATANH_SERIES[2 * n]
        odd = odd * (square * square) + ATANH_SERIES[2 * n + 1]
    return 2 * z * (even + square * odd) + halved * math.log(2)


@bare_kernel
def log_terms(y: Floats, H: Floats, residual: Floats, curvature: Floats, surrogate: Floats) -> None:
    widest_vectors()
    for i in range(len(H)):  # in a loop of its own, more rows are in flight at once
        surrogate[i] = exp_of_minus(abs(H[i]))
    for i in range(len(H)):
        sign, odds = 2 * y[i] - 1, surrogate[i]
        margin, large = sign * H[i], 1 / (1 + odds)
        residual[i] = sign * (odds * large if margin > 0 else large)
        curvature[i] = odds * large * large
        surrogate[i] = log_one_plus(odds) + (-margin if margin < 0 else 0.0)
