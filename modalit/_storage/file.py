"""Write a fitted classifier as one JSON file, and read it back."""

import codecs
import json
import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, BinaryIO, TypeVar

from modalit._fitting.fitted import Fitted
from modalit._storage.arrays import MAX_BYTES, Pool, require
from modalit._storage.codec import Codec, require_keys
from modalit._storage.consistency import check_fitted
from modalit._storage.disk import write_atomically
from modalit._storage.kinds import KINDS
from modalit._storage.losses import loss_from_json, loss_to_json
from modalit._storage.upgrade import VERSION, check_version
from modalit._tables.schema import Schema

T = TypeVar("T")
FORMAT = "modalit"
BLOCK = 2**20  # bytes; a file of one block is cheap to parse, whatever it holds
# What a constructor may raise when it is handed the wrong parts.
FAULTS = (ValueError, TypeError, LookupError, ArithmeticError, AttributeError, RuntimeError,
          OSError)  # fmt: skip


def to_document(params: dict[str, Any], fitted: Fitted) -> dict[str, Any]:
    schema, loss = fitted.model.schema, fitted.model.loss
    codec = Codec(KINDS, {"schema": schema, "loss": loss})
    return {
        "format": FORMAT,
        "version": VERSION,
        "params": {name: codec.encode(value) for name, value in params.items()},
        "loss": loss_to_json(loss),
        "schema": codec.encode(schema),
        "fitted": codec.encode(fitted),
    } | ({"arrays": codec.pool.packed} if codec.pool.packed else {})


def from_document(document: Any) -> tuple[dict[str, Any], Fitted]:
    require(type(document) is dict and document.get("format") == FORMAT, "it is another format")
    check_version(version := document.get("version"))
    members = {"format", "version", "params", "loss", "schema", "fitted"}
    require_keys(document, members, "it", optional={"arrays"})
    schema = Codec(KINDS, {}, version=version).decode(document["schema"])
    require(isinstance(schema, Schema), "it has no schema")
    shared = {"schema": schema, "loss": loss_from_json(document["loss"])}
    codec = Codec(KINDS, shared, Pool(document.get("arrays", {})), version)
    fitted = codec.decode(document["fitted"])
    require(isinstance(fitted, Fitted), "it has no fitted classifier")
    check_fitted(fitted)
    require(type(document["params"]) is dict, "params must be an object")
    return {name: codec.decode(value) for name, value in document["params"].items()}, fitted


def write_model_file(path: str | os.PathLike[str], params: dict[str, Any], fitted: Fitted) -> None:
    """Save the parameters and the fitted state of a classifier."""
    check_fitted(fitted)
    document = to_document(params, fitted)
    content = json.dumps(document, allow_nan=False, separators=(",", ":")).encode() + b"\n"
    require(len(content) <= MAX_BYTES, f"A model file has at most {MAX_BYTES:,} bytes. Use pickle.")
    write_atomically(Path(path).resolve(), content)


def strict_json(content: bytes) -> Any:
    """Parse JSON, without the NaN, Infinity and repeated keys that Python's parser lets pass."""

    def constant(name: str) -> None:
        raise ValueError(f"{name} is not JSON")

    def members(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        require(len(found := dict(pairs)) == len(pairs), "an object has a key twice")
        return found

    try:
        return json.loads(content, parse_constant=constant, object_pairs_hook=members)
    except (json.JSONDecodeError, UnicodeDecodeError) as error:
        raise ValueError(f"it is truncated, or is not JSON ({error})") from error
    except RecursionError:
        raise ValueError("it is nested too deep") from None


def may_be_ours(file: BinaryIO) -> bool:
    """Whether a file is a JSON object that names our format, in the memory of one block.

    The name may be anywhere, since a tool that reformats JSON may sort its keys.
    """
    head = file.read(BLOCK)
    decoder = codecs.getincrementaldecoder(json.detect_encoding(head))("replace")
    text = decoder.decode(head)
    if not text.lstrip().startswith("{"):
        return False
    while not re.search(rf'"format"\s*:\s*"{FORMAT}"', text):
        if not (block := file.read(BLOCK)):
            return False
        text = text[-256:] + decoder.decode(block)
    return True


def read_model_file(
    path: str | os.PathLike[str], build: Callable[[dict[str, Any], Fitted], T]
) -> T:
    """What `build` makes of a file's parameters and fitted state. Any fault names the file."""
    with Path(path).open("rb") as file:
        try:
            size = os.fstat(file.fileno()).st_size
            require(size <= MAX_BYTES, f"it is larger than the limit of {MAX_BYTES:,} bytes")
            if size > BLOCK:
                require(may_be_ours(file), "it is another format")
                file.seek(0)
            return build(*from_document(strict_json(file.read(size))))
        except FAULTS as error:
            fault = str(error).rstrip(".")
            raise ValueError(f"Cannot load {file.name!r} as a modalit model: {fault}.") from error
