"""Large arrays of numbers, kept once in a file however many parts of a model hold them."""

import base64
import hashlib
import math
import re
import zlib
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from modalit._storage.arrays import MAX_BYTES, require

__all__ = ["Pool", "is_large"]


NUMBERS = re.compile(r"u?int(8|16|32|64)|float(16|32|64)")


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
