"""The Sphinx extension that adapts Jupyter Book to this project."""

import json
import re
import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import nbformat
from docutils import nodes
from sphinx.application import Sphinx
from sphinx_proof.domain import ProofDomain
from sphinxcontrib.bibtex.plugin import register_plugin
from sphinxcontrib.bibtex.style.referencing import BracketStyle
from sphinxcontrib.bibtex.style.referencing.author_year import AuthorYearReferenceStyle

from book._tools import clients
from book._tools.downloads import standalone_notebook
from book._tools.excerpts import passages
from book._tools.modules import ORIGIN, TAG, stated_chapter
from book._tools.plain import Plain
from book._tools.wheel import write_wheel


@dataclass
class RoundBrackets(AuthorYearReferenceStyle):
    """Cite as "Savage (1971)" and "(Savage, 1971)"."""

    bracket_textual: BracketStyle = field(default_factory=lambda: BracketStyle("(", ")"))
    bracket_parenthetical: BracketStyle = field(
        default_factory=lambda: BracketStyle("(", ")", sep="; ")
    )


def label_cells(app: Sphinx, doctree: nodes.document) -> None:
    """Name the module of each exported cell, and say what each fold holds."""
    begun = set()
    for cell in doctree.findall(nodes.container):
        if cell.get("nb_element") != "cell_code":
            continue
        tags = cell["cell_metadata"].get("tags", [])
        content = "solution" if "solution" in tags else "code"
        for module in (tag.removeprefix(TAG) for tag in tags if tag.startswith(TAG)):
            defines = re.search(r"^(class|def) ", cell.astext(), re.MULTILINE)
            part = "more" if module in begun else "the start" if defines else "the header"
            content = f"{part} of {module}"
            begun.add(module)
            label = nodes.paragraph(text=f"exported to {module}", classes=["module-label"])
            cell.next_node(nodes.container).insert(0, label)
        if cell.get("hide_mode") in ("input", "all"):
            cell["prompt_show"], cell["prompt_hide"] = f"Show {content}", f"Hide {content}"


def explain_solutions(app: Sphinx, doctree: nodes.document) -> None:
    """Show the comment that opens a solution as prose, above its code."""
    for cell in doctree.findall(nodes.container):
        if "solution" in cell.get("cell_metadata", {}).get("tags", []):
            block = cell.next_node(nodes.literal_block)
            if comment := re.match(r"(# .*\n)+", block.astext()):
                words = " ".join(line[2:] for line in comment[0].splitlines())
                block.rawsource = block.astext()[comment.end() :]
                block[:] = [nodes.Text(block.rawsource)]
                block.parent.insert(0, nodes.paragraph(text=words, classes=["solution-text"]))


def mark_checks(app: Sphinx, doctree: nodes.document) -> None:
    for block in doctree.findall(nodes.literal_block):
        lines = block.astext().splitlines()
        if "stream" in block["classes"] and all(line.startswith("✓") for line in lines):
            block["classes"].append("checks")


def report_progress(app: Sphinx, doctree: nodes.document) -> None:
    run = app.env.nb_metadata[app.env.docname].get("exec_data")  # type: ignore[attr-defined]
    if run and run["runtime"]:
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


def skip_routing(app: Sphinx, kind: str, name: str, *rest: Any) -> bool | None:
    """scikit-learn adds these methods to every estimator, and documents them itself."""
    return True if re.fullmatch(r"set_\w+_request", name) else None


def numbered_names(env: Any) -> dict[str, str]:
    """What the site calls each labelled theorem and equation."""
    equations = env.get_domain("math").equations
    names = {label: f"({number})" for label, (_, number) in equations.items()}
    for label, box in getattr(env, "proof_list", {}).items():
        numbers = env.toc_fignumbers.get(box["docname"], {}).get(box["countertype"], {})
        names[label] = f"{box['realtype'].title()} {'.'.join(map(str, numbers.get(label, [])))}"
    return {label: name.strip() for label, name in names.items()}


def offer_sources(
    app: Sphinx, page: str, template: str, context: dict[str, Any], doctree: Any
) -> None:
    """Write the page as `.ipynb` for the download menu, and as a script for `book.js`.

    A page opened from disk may neither fetch a file nor offer one to save. It may run a script.
    """
    if doctree is None:
        return
    env: Any = app.env
    chapter = Path(env.doc2path(page))
    values = env.nb_metadata[page].get("exec_data", {}).get("values", [])
    titles = {Path(env.doc2path(name)): title.astext() for name, title in env.titles.items()}
    notebook = standalone_notebook(Plain(chapter, list(values), numbered_names(env), titles))
    texts = {"ipynb": nbformat.writes(notebook), "md": chapter.read_text("utf-8")}
    data = json.dumps(texts | {"passages": passages(doctree)})
    texts["js"] = f"document.currentScript.data = {data};"
    for kind in ("ipynb", "js"):
        path = Path(app.outdir, "_sources", f"{page}.{kind}")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(texts[kind], "utf-8")
    context["ipynb_source"] = f"{page}.ipynb"


def setup(app: Sphinx) -> dict[str, Any]:
    # These two do nothing while pages are read, but do not say so.
    for name in {"sphinx-mathjax-offline", "sphinx_multitoc_numbering"} & set(app.extensions):
        app.extensions[name].parallel_read_safe = True
    # Sphinx asks every domain to merge what its processes read. This one merges elsewhere.
    ProofDomain.merge_domaindata = lambda *arguments: None
    register_plugin("sphinxcontrib.bibtex.style.referencing", "round", RoundBrackets, force=True)
    app.add_config_value("reuse_runs", False, "")
    app.connect("builder-inited", lambda app: clients.install(reuse=app.config.reuse_runs))
    for handler in (label_cells, explain_solutions, mark_checks, report_progress):
        app.connect("doctree-read", handler)
    app.connect("autodoc-process-docstring", link_to_chapter, priority=600)
    app.connect("autodoc-skip-member", skip_routing)
    app.connect("html-page-context", offer_sources)
    app.connect("build-finished", lambda app, error: write_wheel(Path(app.outdir)))
    return {"parallel_read_safe": True}
