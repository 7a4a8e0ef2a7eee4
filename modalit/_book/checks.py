"""Checks that stop a chapter when one of its claims is false."""

from collections.abc import Iterable
from typing import Any

import mpmath
import numpy as np
import sympy as sp

__all__ = ["check_close", "check_formula", "check_identity", "check_true"]


def check_identity(claim: str, left: Any, right: Any = 0, *, unit: Iterable[Any] = ()) -> None:
    """Prove left = right with SymPy, for the symbols in `unit` strictly between 0 and 1.

    The sides are expressions or matrices. An undecided difference fails.
    """
    difference = sp.sympify(left - right, strict=True)
    if odds := {symbol: sp.Dummy("odds", positive=True) for symbol in unit}:
        difference = difference.doit().subs({s: t / (1 + t) for s, t in odds.items()})
        difference = difference.replace(
            lambda part: isinstance(part, sp.Pow | sp.log),
            lambda part: sp.expand_log(part.func(*map(sp.factor, part.args))),
        )
    difference = sp.simplify(difference)
    if difference != 0 and not getattr(difference, "is_zero_matrix", False):
        raise AssertionError(f"{claim}: the two sides differ by {difference}")
    print(f"✓ symbolic: {claim}")


def check_close(claim: str, actual: Any, expected: Any, tolerance: float = 1e-9) -> None:
    """Compare numbers, to an absolute tolerance. NaN fails, and so does an empty array."""
    if np.size(actual) == 0 or np.size(expected) == 0:
        raise AssertionError(f"{claim}: there is nothing to compare")
    np.testing.assert_allclose(actual, expected, 0, tolerance, equal_nan=False, err_msg=claim)
    print(f"✓ numeric: {claim}")


def check_true(claim: str, condition: Any, *, kind: str = "numeric") -> None:
    """Require every entry of `condition` to be True. None, SymPy's "undecided", fails."""
    entries = np.asarray(condition, object).ravel()
    if len(entries) == 0:
        raise AssertionError(f"{claim}: there is nothing to check")
    for entry in entries:
        if not (entry is True or entry is np.True_ or entry is sp.true):
            raise AssertionError(f"{claim}: found {entry}, not True")
    print(f"✓ {kind}: {claim}")


def check_formula(
    claim: str, actual: Any, formula: Any, at: dict[Any, Any], tolerance: float = 1e-12
) -> None:
    """Compare computed numbers with a formula worked to 400 digits, to a relative tolerance.

    `at` gives each symbol of the formula its values. Differences below 10⁻³⁰⁰ pass, because
    floating point ends there.
    """
    exact = sp.lambdify(list(at), formula, "mpmath")
    columns = np.broadcast_arrays(*(np.asarray(values, float) for values in at.values()))
    if np.size(actual) == 0 or np.shape(actual) != columns[0].shape:
        raise AssertionError(f"{claim}: there must be one number for each point")
    with mpmath.workdps(400):
        for value, *point in zip(np.ravel(actual), *map(np.ravel, columns), strict=True):
            expected = float(exact(*map(mpmath.mpf, point)))
            error = abs(float(value) - expected)
            if not (np.isfinite(error) and error <= tolerance * abs(expected) + 1e-300):
                where = ", ".join(f"{s} = {x}" for s, x in zip(at, point, strict=True))
                raise AssertionError(f"{claim}: {value} should be {expected} at {where}")
    print(f"✓ numeric: {claim}")
