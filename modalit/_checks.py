"""Checks that stop a chapter when one of its claims is false."""

from typing import Any

import numpy as np
import sympy as sp

__all__ = ["check_close", "check_identity", "check_true"]


def check_identity(claim: str, left: Any, right: Any = 0) -> None:
    """Prove left = right with SymPy. An undecided difference fails."""
    difference = sp.simplify(left - right)
    if difference != 0 and not getattr(difference, "is_zero_matrix", False):
        raise AssertionError(f"{claim}: the two sides differ by {difference}")
    print(f"✓ symbolic: {claim}")


def check_close(claim: str, actual: Any, expected: Any, tolerance: float = 1e-9) -> None:
    """Compare numbers, to an absolute tolerance."""
    np.testing.assert_allclose(actual, expected, 0, tolerance, equal_nan=False, err_msg=claim)
    print(f"✓ numeric: {claim}")


def check_true(claim: str, condition: Any, *, kind: str = "numeric") -> None:
    """Require every entry of `condition` to be true. None, SymPy's "undecided", fails."""
    if np.size(condition) == 0 or not np.all(condition):
        raise AssertionError(claim)
    print(f"✓ {kind}: {claim}")
