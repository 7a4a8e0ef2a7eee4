"""The Sphinx extension that adapts Jupyter Book to this project."""

import sys
from pathlib import Path
from typing import Any

import nbformat
from docutils import nodes
from jupyter_client.manager import AsyncKernelManager
from myst_nb.core.execute.inline import ModifiedNotebookClient
from sphinx.application import Sphinx
from sphinx_proof.domain import ProofDomain

from book._tools.downloads import standalone_notebook
from book._tools.kernels import on_socket_files
from book._tools.modules import ORIGIN, TAG, stated_chapter


def label_cells(app: Sphinx, doctree: nodes.document) -> None:
    """Name the module of each exported cell, and say what each fold holds."""
    begun = set()
    for cell in doctree.findall(nodes.container):
        if cell.get("nb_element") != "cell_code":
            continue
        tags = cell["cell_metadata"].get("tags", [])
        content = "solution" if "solution" in tags else "code"
        for module in (tag.removeprefix(TAG) for tag in tags if tag.startswith(TAG)):
            content = f"{'more' if module in begun else 'the header'} of {module}"
            begun.add(module)
            label = nodes.paragraph(text=f"exported to {module}", classes=["module-label"])
            cell.next_node(nodes.container).insert(0, label)
        if cell.get("hide_mode") in ("input", "all"):
            cell["prompt_show"], cell["prompt_hide"] = f"Show {content}", f"Hide {content}"


def mark_checks(app: Sphinx, doctree: nodes.document) -> None:
    for block in doctree.findall(nodes.literal_block):
        lines = block.astext().splitlines()
        if "stream" in block["classes"] and all(line.startswith("✓") for line in lines):
            block["classes"].append("checks")


def report_progress(app: Sphinx, doctree: nodes.document) -> None:
    run = app.env.nb_metadata[app.env.docname].get("exec_data")  # type: ignore[attr-defined]
    if run:
        print(f"{run['runtime']:5.1f} s  {app.env.docname}", flush=True)


def link_to_chapter(
    app: Sphinx, kind: str, name: str, member: Any, options: Any, lines: list[str]
) -> None:
    """End each entry of the API reference with the chapter that it comes from."""
    if kind == "module":
        lines[:] = ORIGIN.sub("", "\n".join(lines) + "\n").splitlines()
    elif kind in ("class", "function"):
        chapter = stated_chapter(sys.modules[member.__module__].__doc__ or "")
        if chapter:
            lines += ["", f"From the chapter :doc:`/{chapter.removesuffix('.md')}`.", ""]


def offer_notebook(
    app: Sphinx, page: str, template: str, context: dict[str, Any], doctree: Any
) -> None:
    """Write the page as `.ipynb`. The theme adds it to the download menu."""
    if doctree is not None:
        path = Path(app.outdir, "_sources", f"{page}.ipynb")
        path.parent.mkdir(parents=True, exist_ok=True)
        nbformat.write(standalone_notebook(Path(app.env.doc2path(page))), path)
        context["ipynb_source"] = f"{page}.ipynb"


def setup(app: Sphinx) -> dict[str, Any]:
    # These two do nothing while pages are read, but do not say so.
    for name in {"sphinx-mathjax-offline", "sphinx_multitoc_numbering"} & set(app.extensions):
        app.extensions[name].parallel_read_safe = True
    # Sphinx asks every domain to merge what its processes read. This one merges elsewhere.
    ProofDomain.merge_domaindata = lambda *arguments: None
    manager = staticmethod(on_socket_files(AsyncKernelManager))
    ModifiedNotebookClient.kernel_manager_class = manager
    for handler in (label_cells, mark_checks, report_progress):
        app.connect("doctree-read", handler)
    app.connect("autodoc-process-docstring", link_to_chapter, priority=600)
    app.connect("html-page-context", offer_notebook)
    return {"parallel_read_safe": True}
