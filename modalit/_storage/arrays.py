"""NumPy arrays of one type as JSON, and back to the same bits."""

import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

__all__ = ["MAX_BYTES", "array_from_json", "array_to_json", "require"]


MAX_BYTES = 2**31  # of a file, and of any one array in it
NOT_FINITE = ("inf", "-inf", "nan")
ENTRY_TYPES: Any = {"b": {bool}, "i": {int}, "u": {int}, "f": {float, int, str}, "U": {str}}
DTYPE = re.compile(r"bool|str|u?int(8|16|32|64)|float(16|32|64)|(datetime|timedelta)64\[\w+\]")


def require(condition: object, fault: str) -> None:
    if not condition:
        raise ValueError(fault)


def array_to_json(array: NDArray[Any]) -> tuple[str, list[Any]]:
    """The name of an array's type, and its entries in C order."""
    flat, kind = array.ravel(), array.dtype.kind
    if kind == "S":
        return "bytes", [entry.hex() for entry in flat.tolist()]
    name = "str" if kind == "U" else array.dtype.name
    require(DTYPE.fullmatch(name), f"a model file cannot hold an array of {name}")
    data: list[Any] = (flat.astype(np.int64) if kind in "mM" else flat).tolist()
    if kind == "f":
        for i in np.flatnonzero(~np.isfinite(flat)):
            data[i] = str(data[i])
    return name, data


def array_from_json(name: str, data: list[Any]) -> NDArray[Any]:
    """The flat array of these entries. Each must fit the type as it stands.

    NumPy by itself would turn 1.5 into the index 1, or the text "7" into a number.
    """
    if name == "bytes":
        return np.array(list(map(bytes.fromhex, array_from_json("str", data).tolist())), bytes)
    require(DTYPE.fullmatch(name), f"{name!r:.40} is not a type of array")
    dtype = np.dtype(name)
    stored = np.dtype(np.int64) if dtype.kind in "mM" else dtype
    types = set(map(type, data))
    require(types.issubset(ENTRY_TYPES[stored.kind]), f"an array of {name} holds something else")
    if dtype.kind == "U":
        size = 4 * len(data) * max(map(len, data), default=0)
        require(size <= MAX_BYTES, "an array of text is too large")
    elif str in types:
        require(all(x in NOT_FINITE for x in data if type(x) is str), "a number is text")
        data = list(map(float, data))
    elif stored.kind in "iu" and data:
        limits = np.iinfo(stored)
        require(limits.min <= min(data) and max(data) <= limits.max, f"an entry exceeds {name}")
    with np.errstate(over="raise"):
        array = np.array(data, stored)
    return array.view(dtype) if dtype.kind in "mM" else array
