"""The notebook that each page offers, which runs wherever the package is installed."""

import base64
import json
import re
import zlib

from nbformat import NotebookNode
from nbformat.v4 import new_code_cell, new_markdown_cell

from book._tools import works
from book._tools.chapters import ROOT, read
from book._tools.plain import Plain
from book._tools.wheel import WHEEL

RESULTS = "tests/benchmarks/results"
ABOUT = """\
> This notebook is a chapter of the modalit book, and needs Python 3.11 or later. Run its cells from
> the top. If `modalit` is missing, the first cell runs `pip install` on the wheel that comes with
> the book. The numbers in the text are those of the book's own run, and stay as they are."""
# Only the browser knows where the site is, so `book.js` completes the wheel's address.
INSTALL = """\
from importlib.util import find_spec

wheel = "{wheel}"
if not find_spec("modalit"):
    %pip install --quiet "{{wheel}}"{others}"""
FOLDED = {"jupyter": {"source_hidden": True}}
UNPACK = """\
# This cell writes the recorded benchmark results, which the chapter reads.
import base64, json, pathlib, zlib

packed = "{packed}"
folder = pathlib.Path("{folder}")
folder.mkdir(parents=True, exist_ok=True)
for name, text in json.loads(zlib.decompress(base64.b64decode(packed))).items():
    if not (folder / name).exists():
        (folder / name).write_text(text, encoding="utf-8")"""


def other_installs(notebook: NotebookNode) -> list[str]:
    """The arguments of each `pip install` that a chapter's prose asks for."""
    prose = " ".join(cell.source for cell in notebook.cells if cell.cell_type == "markdown")
    commands = re.findall(r"`pip\s+install\s+(\w[\w\s=.-]*)`", prose)
    return sorted({" ".join(command.split()) for command in commands} - {"modalit"})


def standalone_notebook(plain: Plain) -> NotebookNode:
    """A chapter that needs no extension of Jupyter, and that carries the files it reads."""
    notebook = read(plain.chapter)
    del notebook.metadata["jupytext"]
    if cited := re.findall(r"(?<!`)\{cite:[tp]\}`([^`]+)`", plain.chapter.read_text("utf-8")):
        listed = works.listing(sorted(set(works.split(",".join(cited)))))
        notebook.cells.append(new_markdown_cell(f"## Works cited\n\n{listed}"))
    for cell in notebook.cells:
        if cell.cell_type == "markdown":
            cell.source = plain.markdown(cell.source)
        elif {"hide-input", "hide-cell"} & set(cell.metadata.get("tags", [])):
            cell.metadata.update(FOLDED)
    code = "\n".join(cell.source for cell in notebook.cells if cell.cell_type == "code")
    if RESULTS in code:
        files = {p.name: p.read_text("utf-8") for p in sorted((ROOT / RESULTS).glob("*.json"))}
        packed = base64.b64encode(zlib.compress(json.dumps(files).encode())).decode()
        source = UNPACK.format(packed=packed, folder=RESULTS)
        notebook.cells.insert(0, new_code_cell(source, metadata=FOLDED))
    others = other_installs(notebook)
    also = "".join(f"\n> This chapter also needs `pip install {each}`." for each in others)
    lines = "".join(f"\n%pip install --quiet {each}" for each in others)
    install = INSTALL.format(wheel=WHEEL, others=lines)
    notebook.cells[:0] = new_markdown_cell(ABOUT + also), new_code_cell(install)
    return notebook
