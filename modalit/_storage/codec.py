"""Typed dataclasses as JSON, and back. Only the classes of a list are ever built."""

import json
import math
from collections.abc import Mapping, Set
from dataclasses import MISSING, dataclass, field, fields, replace
from functools import cache
from types import UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

import numpy as np
from sklearn.base import BaseEstimator

from modalit._base.types import Bools, Floats, Ints, Matrix
from modalit._boosting.protocol import Architecture
from modalit._losses.base import Loss
from modalit._storage.arrays import Pool, array_from_json, array_to_json, is_large, require
from modalit._storage.forms import forms
from modalit._storage.losses import loss_from_json, loss_to_json
from modalit._storage.upgrade import VERSION, Record, upgrade
from modalit._tables.sparse import SparseSchema

MAX_DEPTH = 64  # of values inside values; trees and graphs are flat arrays, and add nothing
ARRAY_TYPES = {Floats: np.float64, Ints: np.integer, Bools: np.bool_, Matrix: np.floating}


def conforms(value: Any, hint: Any) -> bool:
    """Whether a value has the type that a field is annotated with."""
    origin, arguments = get_origin(hint), get_args(hint)
    if hint in ARRAY_TYPES:
        is_array = isinstance(value, np.ndarray) and value.dtype.char not in "em"  # half, timedelta
        return is_array and np.issubdtype(value.dtype, ARRAY_TYPES[hint])
    if origin in (Union, UnionType):
        return any(conforms(value, option) for option in arguments)
    if origin is Literal:
        return any(type(value) is type(option) and value == option for option in arguments)
    if origin is tuple and type(value) is tuple:
        hints = arguments[:1] * len(value) if arguments[-1] is ... else arguments
        return len(hints) == len(value) and all(map(conforms, value, hints))
    if origin is dict and type(value) is dict:
        return all(conforms(item, tuple[arguments]) for item in value.items())  # type: ignore[valid-type]
    if hint in (int, float):
        return type(value) is hint is float or (type(value) is int and abs(value) < 2**63)
    origin = getattr(origin, "__value__", origin)  # from NumPy 2.5, NDArray is a `type` alias
    return hint is Any or isinstance(value, getattr(origin, "__origin__", None) or origin or hint)


@cache
def stored_fields(cls: type) -> dict[str, Any]:
    """The type of each field. An architecture checks its own options, when it is fitted."""
    hints = {} if issubclass(cls, BaseEstimator) else get_type_hints(cls)
    return {field.name: hints.get(field.name, Any) for field in fields(cls) if field.init}


def values_of(record: Any) -> dict[str, Any]:
    return {field.name: getattr(record, field.name) for field in fields(record) if field.init}


def require_keys(data: Any, keys: Set[str], what: str, optional: Set[str] = frozenset()) -> None:
    require(type(data) is dict, f"{what} must be an object")
    absent, unknown = keys - optional - data.keys(), data.keys() - keys - optional
    require(not absent, f"{what} lacks {sorted(absent)}")
    require(not unknown, f"{what} has unknown keys {sorted(unknown)!r:.80}")


@dataclass(frozen=True)
class Codec:
    """`kinds` names the dataclasses allowed. Fields named in `shared` are stored once, outside."""

    kinds: Mapping[str, type]
    shared: Mapping[str, Any]
    pool: Pool = field(default_factory=Pool)
    version: int = VERSION  # of what is decoded

    @property
    def _may_differ(self) -> set[str]:
        """A dense model on some columns of a sparse table has a schema of its own."""
        return {"schema"} if isinstance(self.shared.get("schema"), SparseSchema) else set()

    def encode(self, value: Any, depth: int = 0) -> Any:
        require(depth <= MAX_DEPTH, f"A model file nests at most {MAX_DEPTH} deep. Use pickle.")
        if isinstance(value, np.generic) and value.dtype.kind not in "mM":
            value = value.item()
        if value is None or type(value) in (bool, int, str):
            return value
        if type(value) is float and math.isfinite(value):
            return value
        if type(value) is tuple:
            items = [self.encode(item, depth + 1) for item in value]
            if len(value) < 1024 or type(value[0]) is not self.kinds.get("test"):
                return items
            text = json.dumps(items, allow_nan=False, separators=(",", ":")).encode()
            return {"kind": "packed list", "key": self.pool.put(np.frombuffer(text, np.uint8))}
        if is_large(value):
            return {"kind": "packed array", "key": self.pool.put(value)}
        if isinstance(value, np.ndarray):
            if value.dtype == object:
                dtype, data = "object", self.encode(tuple(value.flat), depth)
            else:
                dtype, data = array_to_json(value)
            return {"kind": "array", "dtype": dtype, "shape": list(value.shape), "data": data}
        if isinstance(value, Loss):
            return {"kind": "loss", "loss": loss_to_json(value)}
        for kind, cls in self.kinds.items():
            if type(value) is cls or (isinstance(value, Architecture) and isinstance(value, cls)):
                return {"kind": kind, "fields": self._fields(kind, value, depth)}
        for kind, form in forms().items():
            if isinstance(value, form.type):
                return {"kind": kind, "parts": self.encode(form.parts(value), depth)}
        cls = type(value)
        raise TypeError(
            f"A model file holds only modalit's own classes, so that loading it runs no code, and "
            f"{cls.__module__}.{cls.__qualname__} is not one. Save this classifier with pickle."
        )

    def _fields(self, kind: str, record: Any, depth: int) -> dict[str, Any]:
        values = {name: getattr(record, name) for name in stored_fields(self.kinds[kind])}
        for name in values.keys() & self.shared.keys():
            own, common = values.pop(name), self.shared[name]
            if own is not common and self.encode(own) != self.encode(common):
                fault = f"A model file holds one {name}, and this model has several. Use pickle."
                require(name in self._may_differ, fault)
                values[name] = own
        return {name: self.encode(value, depth + 1) for name, value in values.items()}

    def decode(self, data: Any, depth: int = 0) -> Any:
        require(depth <= MAX_DEPTH, f"it is nested more than {MAX_DEPTH} deep")
        if type(data) is list:
            return tuple(self.decode(item, depth + 1) for item in data)
        if type(data) is not dict:
            return data
        kind: Any = data.get("kind")
        require(type(kind) is str, "an object has no kind")
        if kind == "array":
            return self._array(data, depth)
        if kind in ("packed array", "packed list"):
            require_keys(data, {"kind", "key"}, f"a {kind}")
            array = self.pool.get(data["key"])
            if kind == "packed array":
                return array
            items = json.loads(array.tobytes())
            return tuple(replace(self, pool=Pool()).decode(item, depth + 1) for item in items)
        if kind == "loss":
            require_keys(data, {"kind", "loss"}, "a loss")
            known = self.shared.get("loss")
            same = known is not None and data["loss"] == loss_to_json(known)
            return known if same else loss_from_json(data["loss"])
        if "fields" in data:
            require_keys(data, {"kind", "fields"}, f"the {kind:.40}")
            return self._record(kind, data["fields"], depth)
        require(kind in forms(), f"{kind!r:.40} is not a kind of value")
        require_keys(data, {"kind", "parts"}, f"the {kind}")
        require(type(data["parts"]) is list, f"the parts of a {kind} must be a list")
        return forms()[kind].build(*self.decode(data["parts"], depth))

    def _array(self, data: dict[str, Any], depth: int) -> Any:
        require_keys(data, {"kind", "dtype", "shape", "data"}, "an array")
        shape, entries = data["shape"], data["data"]
        require(type(shape) is type(entries) is list, "an array's shape and data must be lists")
        sound = len(shape) <= 8 and all(type(n) is int and 0 <= n < 2**31 for n in shape)
        require(sound and math.prod(shape) == len(entries), "an array does not have its shape")
        if data["dtype"] == "object":
            return np.fromiter(self.decode(entries, depth), object, len(entries)).reshape(shape)
        return array_from_json(data["dtype"], entries).reshape(shape)

    def _record(self, kind: str, data: Any, depth: int) -> Any:
        require(type(data) is dict, f"the fields of the {kind:.40} must be an object")
        require(data.keys() & self.shared.keys() <= self._may_differ, "a shared field is repeated")
        own = {name: self.decode(item, depth + 1) for name, item in data.items()}
        kind, values = upgrade(kind, {**self.shared, **own}, self.version)
        if kind not in self.kinds:
            require(self.version < VERSION, f"{kind!r:.40} is not a kind of value")
            return Record(values)  # which has no field's type, so a step must consume it
        hints = stored_fields(cls := self.kinds[kind])
        values = {name: v for name, v in values.items() if name in hints or name not in self.shared}
        # A file may lack a field that has a default, so that a class can gain one.
        optional = {field.name for field in fields(cls) if field.default is not MISSING}
        require_keys(values, hints.keys(), f"the {kind}", optional)
        for name, value in values.items():
            require(conforms(value, hints[name]), f"{name!r} of the {kind} has a wrong type")
        return cls(**values)
