"""One way to check an option or a field, so that a complaint names it and says what would do."""

import math
from numbers import Integral, Real
from typing import Any

import numpy as np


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


def check_array(
    name: str, array: Any, shape: tuple[int, ...], kind: str, low: Any, high: Any
) -> None:
    """Raise ValueError unless a field has this shape and kind of number, and lies in this range."""
    if not (isinstance(array, np.ndarray) and array.shape == shape and array.dtype.kind == kind):
        numbers = "integers" if kind == "i" else "real numbers"
        raise ValueError(f"The field {name} must be an array of {numbers} of shape {shape}.")
    if not np.all((low <= array) & (array <= high)):
        raise ValueError(f"The field {name} holds a value that is out of range.")
