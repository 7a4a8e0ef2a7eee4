"""Bring the document of any released format up to the current one, from JSON to JSON.

An option or field that has a default may be absent from a file, so adding one needs no more than
a higher `VERSION`, by which older releases know the file as newer. Renaming, dropping or reshaping
one needs a step in `STEPS` that does the same to the document.
"""

from collections.abc import Callable
from typing import Any

from modalit._storage.arrays import require

__all__ = ["FORMAT", "VERSION", "upgrade"]


Document = dict[str, Any]

FORMAT, VERSION = "modalit", 2
# From each version to the next. Version 2 only adds to 1: kinds, options and packed arrays.
STEPS: dict[int, Callable[[Document], Document]] = {1: dict}


def upgrade(document: Any) -> Document:
    require(type(document) is dict and document.get("format") == FORMAT, "it is another format")
    version = document.get("version")
    require(type(version) is int and version >= 1, "it has no version number")
    require(
        version <= VERSION,
        f"it has format version {version}, which is newer than {VERSION}. Upgrade modalit",
    )
    for older in range(version, VERSION):
        document = STEPS[older](document) | {"version": older + 1}
    return document
