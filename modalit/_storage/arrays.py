"""NumPy arrays of one type as JSON, and back to the same bits.

A small array is a list of its entries. A large one of numbers is packed, and kept once in a file
however many parts of a model hold it.
"""

import base64
import hashlib
import math
import re
import zlib
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

MAX_BYTES = 2**31  # of a file, and of any one array in it
NOT_FINITE = ("inf", "-inf", "nan")
ENTRY_TYPES: Any = {"b": {bool}, "i": {int}, "u": {int}, "f": {float, int, str}, "U": {str}}
NUMBERS = re.compile(r"u?int(8|16|32|64)|float(16|32|64)")
DTYPE = re.compile(rf"bool|str|{NUMBERS.pattern}|(datetime|timedelta)64\[\w+\]")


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


def is_large(value: Any) -> bool:
    is_array = isinstance(value, np.ndarray)
    return is_array and value.size >= 1024 and bool(NUMBERS.fullmatch(value.dtype.name))


@dataclass
class Pool:
    """`packed` is the file's member `arrays`: each array under a digest of its content."""

    packed: dict[str, Any] = field(default_factory=dict)
    _unpacked: dict[str, NDArray[Any]] = field(default_factory=dict)

    def put(self, array: NDArray[Any]) -> str:
        """Keep an array, and return its key."""
        dtype, shape = array.dtype.name, list(array.shape)
        # Small negative numbers then leave their higher bytes empty, as positive ones do.
        shift = 128 * (array.dtype.kind == "i" and array.itemsize > 1)
        shifted = array + shift if shift else array
        raw = np.ascontiguousarray(shifted, array.dtype.newbyteorder("<")).view(np.uint8).ravel()
        digest = hashlib.sha256(f"{dtype}{shape}".encode())
        digest.update(raw.data)
        if (key := digest.hexdigest()[:32]) not in self.packed:
            # All first bytes, then all second bytes: those that hardly vary then lie together.
            planes = raw.reshape(-1, array.itemsize).T.tobytes()
            data = base64.b64encode(zlib.compress(planes, 4)).decode()
            self.packed[key] = {"dtype": dtype, "shape": shape, "shift": shift, "data": data}
        return key

    def get(self, key: Any) -> NDArray[Any]:
        """The array under a key: the same object each time."""
        require(type(self.packed) is dict and key in self.packed, "a packed array is missing")
        if key not in self._unpacked:
            room = MAX_BYTES - sum(array.nbytes for array in self._unpacked.values())
            self._unpacked[key] = unpack(room, **self.packed[key])
        return self._unpacked[key]


def unpack(room: int, dtype: str, shape: list[int], data: str, shift: int = 0) -> NDArray[Any]:
    require(NUMBERS.fullmatch(dtype), f"{dtype!r:.40} is not a type of packed array")
    sound = len(shape) <= 8 and all(type(n) is int and n > 0 for n in shape)
    require(sound, "a packed array has no shape")
    stored, stream = np.dtype(dtype).newbyteorder("<"), zlib.decompressobj()
    size = math.prod(shape) * stored.itemsize
    require(size <= room, f"its arrays are larger than the limit of {MAX_BYTES:,} bytes")
    try:
        planes = stream.decompress(base64.b64decode(data, validate=True), size + 1)
    except zlib.error as error:
        raise ValueError(f"a packed array is damaged ({error})") from error
    require(stream.eof and len(planes) == size, "a packed array does not have its shape")
    raw = np.frombuffer(planes, np.uint8).reshape(stored.itemsize, -1).T.copy()
    require(shift in (0, 128), "a packed array has an unknown shift")
    return (raw.view(stored).astype(dtype, copy=False) - int(shift)).reshape(shape)
