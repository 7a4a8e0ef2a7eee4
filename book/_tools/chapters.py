"""Find the chapters, and convert them between Markdown and notebooks."""

from copy import deepcopy
from functools import cache
from pathlib import Path
from tempfile import NamedTemporaryFile

import jupytext
import nbformat
import yaml
from nbformat import NotebookNode

ROOT = Path(__file__).resolve().parents[2]
NOTEBOOKS = ROOT / "_build" / "notebooks"
SITE = ROOT / "_build" / "html"


def chapters() -> list[Path]:
    """Every page of `_toc.yml`, in reading order."""
    toc = yaml.safe_load((ROOT / "_toc.yml").read_text(encoding="utf-8"))
    names = [entry["file"] for part in toc.get("parts", []) for entry in part["chapters"]]
    return [ROOT / f"{name}.md" for name in [toc["root"], *names]]


@cache
def parse(text: str) -> NotebookNode:
    return jupytext.reads(text, fmt="md:myst")


def read(chapter: Path) -> NotebookNode:
    return deepcopy(parse(chapter.read_text(encoding="utf-8")))


def write(chapter: Path, notebook: NotebookNode) -> None:
    notebook.metadata.jupytext["notebook_metadata_filter"] = (
        "-jupytext.text_representation.jupytext_version"
    )
    text = jupytext.writes(notebook, fmt="md:myst")
    if text != chapter.read_text(encoding="utf-8"):
        chapter.write_text(text, encoding="utf-8")


def write_notebook(chapter: Path) -> Path:
    """Write a chapter as `.ipynb` under `_build`, away from the copy paired by JupyterLab."""
    path = (NOTEBOOKS / chapter.relative_to(ROOT)).with_suffix(".ipynb")
    path.parent.mkdir(parents=True, exist_ok=True)
    # Test workers write the same notebook at once, so none may see half a file.
    with NamedTemporaryFile("w", encoding="utf-8", dir=path.parent, delete=False) as draft:
        nbformat.write(read(chapter), draft)
    return Path(draft.name).replace(path)
