"""One way to check an option, so that every complaint names it and says what would do."""

import math
from numbers import Integral, Real
from typing import Any

import numpy as np

__all__ = ["check_choice", "check_flag", "check_number", "require"]


def require(holds: Any, name: str, allowed: str, value: Any) -> None:
    if not holds:
        raise ValueError(f"{name} must be {allowed}, not {value!r}.")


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
    kind = "an integer" if whole else "a finite number"
    limit = "up" if high == math.inf else f"to {high:g}"
    allowed = f"{'None or ' * optional}{kind} from {low:g} {limit}"
    require(is_number and low <= value <= high and value < math.inf, name, allowed, value)


def check_choice(name: str, value: Any, *choices: str | bool) -> None:
    allowed = f"{', '.join(map(repr, choices[:-1]))} or {choices[-1]!r}"
    require(isinstance(value, str | bool | np.bool_) and value in choices, name, allowed, value)


def check_flag(name: str, value: Any) -> None:
    check_choice(name, value, True, False)
