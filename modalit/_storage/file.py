"""Write a fitted classifier as one JSON file, and read it back.

From the chapter book/appendix/storage.md (fingerprint 4c8c9036).
"""

import json
import os
import shutil
from pathlib import Path
from typing import Any
from uuid import uuid4

from modalit._losses.stored import loss_from_json, loss_to_json
from modalit._practice.classifier import ModaBoostClassifier
from modalit._practice.fitted import Fitted
from modalit._practice.options import check_options
from modalit._storage.arrays import MAX_BYTES, require
from modalit._storage.codec import Codec, require_keys
from modalit._storage.consistency import check_fitted
from modalit._storage.kinds import KINDS
from modalit._tables.schema import Schema

__all__ = ["load", "write_model_file"]


FORMAT, VERSION = "modalit", 1
# What a constructor may raise when it is handed the wrong parts.
FAULTS = (ValueError, TypeError, LookupError, ArithmeticError, AttributeError, RuntimeError,
          OSError)  # fmt: skip


def new_classifier(params: dict[str, Any]) -> ModaBoostClassifier:
    clf = ModaBoostClassifier(**params)
    check_options(clf.n_rounds, clf.learning_rate, clf.early_stopping, clf.n_jobs)
    return clf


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
    }


def from_document(document: Any) -> ModaBoostClassifier:
    require(type(document) is dict and document.get("format") == FORMAT, "it is another format")
    version = document.get("version")
    require(type(version) is int and version >= 1, "it has no version number")
    require(
        version <= VERSION,
        f"it has format version {version}, which is newer than {VERSION}. Upgrade modalit",
    )
    require_keys(document, {"format", "version", "params", "loss", "schema", "fitted"}, "it")
    schema = Codec(KINDS, {}).decode(document["schema"])
    require(isinstance(schema, Schema), "it has no schema")
    codec = Codec(KINDS, {"schema": schema, "loss": loss_from_json(document["loss"])})
    fitted = codec.decode(document["fitted"])
    require(isinstance(fitted, Fitted), "it has no fitted classifier")
    check_fitted(fitted)
    require_keys(document["params"], set(ModaBoostClassifier().get_params()), "params")
    params = {name: codec.decode(value) for name, value in document["params"].items()}
    return new_classifier(params)._adopt(fitted)


def write_atomically(path: Path, content: bytes) -> None:
    """Whatever happens, `path` keeps its old content or has all of the new."""
    if not path.parent.is_dir():
        raise FileNotFoundError(f"There is no folder {str(path.parent)!r} to save into.")
    if path.exists() and not path.is_file():
        raise OSError(f"{str(path)!r} is a folder or a device. Give the path of a file.")
    draft = path.with_name(f".modalit-{uuid4().hex}.tmp")
    try:
        with draft.open("xb") as file:
            if path.exists():
                shutil.copymode(path, draft)
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_model_file(path: str | os.PathLike[str], params: dict[str, Any], fitted: Fitted) -> None:
    """Save the parameters and the fitted state of a classifier."""
    new_classifier(params)  # never write what `load` would refuse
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


def load(path: str | os.PathLike[str]) -> ModaBoostClassifier:
    """Read a classifier that `ModaBoostClassifier.save` wrote. No code in the file is run.

    Parameters
    ----------
    path : str or path
        A model file, in the JSON format of this or an earlier release.

    Returns
    -------
    ModaBoostClassifier
        Fitted, with the same parameters, predictions and certificate as the one saved.

    Raises
    ------
    ValueError
        If the file is truncated, foreign, inconsistent, too large or from a newer release.

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> import modalit
    >>> clf = modalit.ModaBoostClassifier("linear").fit([[0], [1], [2], [3]], list("aabb"))
    >>> with TemporaryDirectory() as folder:
    ...     clf.save(f"{folder}/model.json")
    ...     modalit.load(f"{folder}/model.json").predict([[0], [3]]).tolist()
    ['a', 'b']
    """
    with Path(path).open("rb") as file:
        try:
            size = os.fstat(file.fileno()).st_size
            require(size <= MAX_BYTES, f"it is larger than the limit of {MAX_BYTES:,} bytes")
            return from_document(strict_json(file.read(size)))
        except FAULTS as error:
            fault = str(error).rstrip(".")
            raise ValueError(f"Cannot load {file.name!r} as a modalit model: {fault}.") from error
