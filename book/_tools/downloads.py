"""The notebook that each page offers, which runs wherever the package is installed."""

import base64
import json
import zlib
from pathlib import Path

from nbformat import NotebookNode
from nbformat.v4 import new_code_cell

from book._tools.chapters import ROOT, read

RESULTS = "tests/benchmarks/results"
UNPACK = """\
# This cell writes the recorded benchmark results, which the chapter reads.
import base64, json, pathlib, zlib

packed = "{packed}"
folder = pathlib.Path("{folder}")
folder.mkdir(parents=True, exist_ok=True)
for name, text in json.loads(zlib.decompress(base64.b64decode(packed))).items():
    if not (folder / name).exists():
        (folder / name).write_text(text, encoding="utf-8")"""


def standalone_notebook(chapter: Path) -> NotebookNode:
    """A chapter that is paired with nothing, and that carries the files it reads."""
    notebook = read(chapter)
    del notebook.metadata["jupytext"]
    if any(RESULTS in cell.source for cell in notebook.cells if cell.cell_type == "code"):
        files = {p.name: p.read_text("utf-8") for p in sorted((ROOT / RESULTS).glob("*.json"))}
        packed = base64.b64encode(zlib.compress(json.dumps(files).encode())).decode()
        source = UNPACK.format(packed=packed, folder=RESULTS)
        folded = {"jupyter": {"source_hidden": True}}
        notebook.cells.insert(0, new_code_cell(source, metadata=folded))
    return notebook
