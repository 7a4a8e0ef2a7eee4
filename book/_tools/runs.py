"""Keep what a chapter printed under nbval, so that the site need not run it a second time."""

import hashlib
import json
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import nbformat
from nbformat import NotebookNode

from book._tools.chapters import ROOT

RUNS = ROOT / "_build" / "runs"
INPUTS = ["modalit/**/*.*", "tests/benchmarks/results/*.*", "book/**/*.py"]
EVAL = re.compile(r"(?<!`)\{eval\}(`+)(.+?)(?<!`)\1(?!`)|^ *`{3,}\{eval\} +(\S+)", re.S | re.M)


def expression_of(match: re.Match[str]) -> str:
    """The Python in a match of `EVAL`. A table's cell has to escape its bars."""
    in_table = match.string[: match.start()].rpartition("\n")[2].startswith("|")
    text = re.sub(r"\s*\n\s*", " ", match[2] or match[3]).strip()
    return text.replace(r"\|", "|") if in_table else text


def expressions(cell: NotebookNode) -> Iterator[str]:
    """What the prose of a cell computes."""
    return map(expression_of, EVAL.finditer(cell.source))


def digest(chapter: Path) -> str:
    """A fingerprint of all that a run depends on: the chapter, the package and the environment."""
    files = [path for pattern in INPUTS for path in sorted(ROOT.glob(pattern))]
    found = hashlib.sha256(sys.prefix.encode())
    for path in [chapter, *files]:
        if path.is_file() and "__pycache__" not in path.parts:
            found.update(path.name.encode() + path.read_bytes())
    return found.hexdigest()


def place(chapter: Path) -> Path:
    return (RUNS / chapter.relative_to(ROOT)).with_suffix(".json")


def keep(chapter: Path, begun: str, cells: list[Any], values: list[tuple[str, Any]]) -> None:
    """Keep the outputs of each code cell and each expression, of a run that began at a digest."""
    place(chapter).parent.mkdir(parents=True, exist_ok=True)
    place(chapter).write_text(json.dumps({"digest": begun, "cells": cells, "values": values}))


def kept(chapter: Path) -> NotebookNode | None:
    """The last run that passed, unless something has changed since it began."""
    run = json.loads(place(chapter).read_text()) if place(chapter).exists() else None
    return nbformat.from_dict(run) if run and run["digest"] == digest(chapter) else None
