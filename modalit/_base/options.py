"""One way to check an option, so that every complaint names it and says what would do."""

import math
from numbers import Integral, Real
from typing import Any

import numpy as np

__all__ = ["check_flag", "check_number"]


def check_number(
    name: str,
    value: Any,
    low: float,
    high: float = math.inf,
    *,
    whole: bool = False,
    optional: bool = False,
) -> None:
    """Require a finite number from `low` to `high`, or None if it is `optional`."""
    if value is None and optional:
        return
    is_number = isinstance(value, Integral if whole else Real) and not isinstance(value, bool)
    if not (is_number and low <= value <= high and value < math.inf):
        kind = "an integer" if whole else "a finite number"
        limit = "up" if high == math.inf else f"to {high:g}"
        raise ValueError(
            f"{name} must be {'None or ' * optional}{kind} from {low:g} {limit}, not {value!r}."
        )


def check_flag(name: str, value: Any) -> None:
    if not isinstance(value, bool | np.bool_):
        raise ValueError(f"{name} must be True or False, not {value!r}.")
