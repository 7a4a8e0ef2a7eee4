"""Show a chapter in JupyterLab as the site shows it, and save it as it was written.

JupyterLab renders MyST one file at a time, so it cannot follow a reference to another chapter, to
the API or to the bibliography, and it finds a section only by its cell. Opening a chapter gives
each section a cell and turns the references into links, and saving undoes both.
"""

import os
import re
from pathlib import Path
from typing import Any

from jupyter_server.services.contents.largefilemanager import LargeFileManager
from jupytext import build_sync_jupytext_contents_manager_class
from nbformat import NotebookNode, from_dict
from nbformat.v4 import new_markdown_cell
from nbformat.v4.nbbase import random_cell_id

from book._tools.chapters import ROOT, chapters, read
from book._tools.modules import TAG
from book._tools.plain import DIRECTIVE, ROLE, Plain
from book._tools.runs import EVAL

BOX = re.compile(r"\{prf:(\w+)\} *(.*)\n:label: *(\S+)")
BEFORE_HEADING = re.compile(r"\n\n(?=#{2,} )")
SECTION_LINK = re.compile(r"\]\(([\w./-]+\.md|)#([\w-]+)\)")
BANNER = re.compile(r"\A# ▸ .*\n")
NOT_YET = {"status": "ok", "data": {"text/plain": "⟨run the cells above⟩"}, "metadata": {}}
API, SOURCES = ROOT / "book/appendix/api.md", ROOT / "book/appendix/glossary.md"
VALUES, JOINED = "user_expressions", "continues_the_cell_above"  # keys of a cell's metadata
SWAPS = "shown_and_written"  # travels with the open notebook, so an edit cannot outdate it


def anchor_of(section: str) -> str:
    """The site's anchor for the heading that this text starts with, as a valid id of a cell."""
    heading = re.match(r"#+ (.*)", section)
    return re.sub(r"[^a-z0-9 _-]", "", heading[1].lower()).replace(" ", "-")[:64] if heading else ""


def boxes() -> dict[str, tuple[str, Path, str]]:
    """What to call each theorem or definition, and its chapter and section, by label."""
    return {
        label: (f"{kind.title()} “{title}”" if title else kind.title(), chapter, anchor_of(section))
        for chapter in chapters()
        for section in BEFORE_HEADING.split(chapter.read_text("utf-8"))
        for kind, title, label in BOX.findall(section)
    }


def swaps(chapter: Path, text: str) -> dict[str, str]:
    """What to show for each link, role and directive that JupyterLab cannot follow.

    Each carries a title or a comment, so that no two are alike, and none is like an author's text.
    """
    found, known, plain = {}, boxes(), Plain(chapter, [], {}, {})
    for match in SECTION_LINK.finditer(text):
        page, anchor = match[1] or chapter.name, anchor_of(f"# {match[2]}")
        found[match[0]] = f']({page}#cell-id={anchor} "{match[1]}#{match[2]}")'
    for match in ROLE.finditer(text):
        name, content = match[1], " ".join(match[2].split())
        if name == "prf:ref" and content in known and known[content][1] != chapter:
            words, target, anchor = known[content]
        elif name.startswith("cite"):
            words, target, anchor = plain.role(match), SOURCES, "bibliography"
        elif name.startswith("py:"):
            words, target, anchor = plain.role(match), API, ""
        else:
            continue
        address = Path(os.path.relpath(target, chapter.parent)).as_posix()
        address += f"#cell-id={anchor}" if anchor else ""
        found[match[0]] = f'[{words}]({address} "{name} {content}")'
    for number, match in enumerate(DIRECTIVE.finditer(text)):
        if match[3] in ("eval-rst", "bibliography"):
            found[match[0]] = f"<!-- generated {number} -->\n\n{plain.blocks(match[0])}"
    return found


def by_section(cells: list[NotebookNode]) -> list[NotebookNode]:
    """The same text, with each section at the start of a cell that has its anchor as an id."""
    split: list[NotebookNode] = []
    for cell in cells:
        first, *rest = BEFORE_HEADING.split(cell.source) if is_prose(cell) else [cell.source]
        cell.source = first
        more = [new_markdown_cell(text, metadata=cell.metadata | {JOINED: True}) for text in rest]
        for piece in cell, *more:
            anchor = anchor_of(piece.source) if is_prose(piece) else ""
            taken = anchor in [earlier.id for earlier in split]
            piece.id = anchor if anchor and not taken else random_cell_id()
            split.append(piece)
    return split


def joined(cells: list[NotebookNode]) -> list[NotebookNode]:
    """Undo `by_section`."""
    whole = cells[:1]
    for cell in cells[1:]:
        if cell.metadata.get(JOINED) and is_prose(cell) and is_prose(last := whole[-1]):
            last.source += f"\n\n{cell.source}"
            last.metadata[VALUES] = last.metadata.get(VALUES, []) + cell.metadata.get(VALUES, [])
        else:
            whole.append(cell)
    return whole


def is_prose(cell: NotebookNode) -> bool:
    return bool(cell.cell_type == "markdown")


def banner(tags: list[str]) -> str:
    """A first line for a cell, which is all that JupyterLab shows of a folded one."""
    for tag in tags:
        if tag.startswith(TAG):
            module = tag.removeprefix(TAG).replace(".", "/")
            return f"# ▸ `make export` writes this cell to {module}.py\n"
    return "# ▸ Solution\n" if "solution" in tags else ""


def present(chapter: Path, notebook: NotebookNode) -> None:
    notebook.cells, notebook.nbformat_minor = by_section(notebook.cells), 5  # cells have ids from 5
    prose = [cell for cell in notebook.cells if is_prose(cell)]
    notebook.metadata[SWAPS] = swaps(chapter, "\n".join(cell.source for cell in prose))
    for cell in prose:
        last = {value["expression"]: value["result"] for value in cell.metadata.get(VALUES, [])}
        asked = [match[2] or match[3] for match in EVAL.finditer(cell.source)]
        cell.metadata[VALUES] = [{"expression": e, "result": last.get(e, NOT_YET)} for e in asked]
        for written, shown in notebook.metadata[SWAPS].items():
            cell.source = cell.source.replace(written, shown)
    for cell in notebook.cells:
        tags = cell.metadata.get("tags", [])
        cell.source = banner(tags) + cell.source
        if {"hide-input", "hide-cell"} & set(tags):
            cell.metadata["jupyter"] = {"source_hidden": True}


def restore(chapter: Path, notebook: NotebookNode) -> None:
    """Undo `present`, and drop what JupyterLab notes of its own folds and scroll bars."""
    notebook.cells = joined(notebook.cells)
    for cell in notebook.cells:
        cell.source = BANNER.sub("", cell.source)
        for written, shown in notebook.metadata.get(SWAPS, {}).items():
            cell.source = cell.source.replace(shown, written)
        kept = cell.metadata.keys() & {"tags", "trusted", VALUES}
        cell.metadata = {key: cell.metadata[key] for key in kept if cell.metadata[key] != []}
    notebook.metadata = read(chapter).metadata


class Chapters(build_sync_jupytext_contents_manager_class(LargeFileManager)):  # type: ignore[misc]
    """Jupytext's contents manager, with `present` on the way out and `restore` on the way in."""

    def chapter_at(self, path: str) -> Path | None:
        chapter = Path(self.root_dir, path.strip("/")).resolve().with_suffix(".md")
        return chapter if chapter in chapters() else None

    def get(self, path: str, *arguments: Any, **options: Any) -> dict[str, Any]:
        model = super().get(path, *arguments, **options)
        if model["type"] == "notebook" and model["content"] and (chapter := self.chapter_at(path)):
            present(chapter, model["content"])
        return model

    def save(self, model: dict[str, Any], path: str = "") -> dict[str, Any]:
        if model.get("type") == "notebook" and (chapter := self.chapter_at(path)):
            model["content"] = from_dict(model["content"])
            restore(chapter, model["content"])
        return super().save(model, path)
