"""Turn a chapter's tagged cells into the text of a module, and an edited module back into cells.

A module is its cells in order, with two additions: a line in the docstring that names the
chapter, and imports from the chapter's other modules. The cells omit those imports because, in
a notebook, they would replace a definition that the student has just changed.
"""

import ast
import hashlib
import re
import subprocess
import symtable
from collections import defaultdict
from dataclasses import dataclass
from difflib import SequenceMatcher
from pathlib import Path

from nbformat import NotebookNode
from ruff import find_ruff_bin

from book._tools.chapters import ROOT

TAG = "export:"
GAP = "\n\n\n"
ORIGIN = re.compile(r"\n\nFrom the chapter (\S+) \(fingerprint (\w+)\)\.\n")


def fingerprint(text: str) -> str:
    """A digest of a module without its origin line. It tells an edited file from a stale one."""
    return hashlib.sha256(ORIGIN.sub("", text, count=1).encode()).hexdigest()[:8]


def stated_fingerprint(text: str) -> str | None:
    origin = ORIGIN.search(text)
    return origin[2] if origin else None


def stated_chapter(text: str) -> str | None:
    origin = ORIGIN.search(text)
    return origin[1] if origin else None


def sort_imports(text: str) -> str:
    command = [find_ruff_bin(), "check", "--select=I", "--fix-only", "--quiet", "-"]
    return subprocess.check_output(command, input=text, cwd=ROOT, encoding="utf-8")


def defined_names(text: str) -> set[str]:
    """The functions, classes and constants at the top level."""
    symbols = symtable.symtable(text, "<module>", "exec").get_symbols()
    return {symbol.get_name() for symbol in symbols if symbol.is_assigned()} - {"__all__"}


def global_names(text: str) -> set[str]:
    """The names that a module reads and neither defines nor imports."""
    top = symtable.symtable(text, "<module>", "exec")
    scopes, used = [top], set()
    for scope in scopes:
        scopes += scope.get_children()
        used |= {s.get_name() for s in scope.get_symbols() if s.is_global() and s.is_referenced()}
    return used - {s.get_name() for s in top.get_symbols() if s.is_assigned() or s.is_imported()}


@dataclass
class Module:
    """The cells of one chapter that carry one `export:` tag."""

    name: str
    chapter: Path
    cells: list[NotebookNode]
    siblings: dict[str, list[NotebookNode]]

    @property
    def path(self) -> Path:
        return ROOT / f"{self.name.replace('.', '/')}.py"

    def render(self) -> str:
        """The file that these cells stand for."""
        text = join(self.cells)
        tree = ast.parse(text)
        if not text.startswith('"""') or "__all__" not in self.cells[0].source:
            raise SyntaxError(f"the first cell of {self.name} needs a docstring and __all__")
        wanted = global_names(text)
        imports = [
            f"from {sibling} import {', '.join(sorted(names))}\n"
            for sibling, cells in self.siblings.items()
            if (names := wanted & defined_names(join(cells)))
        ]
        if imports:
            lines = text.splitlines(keepends=True)
            after_docstring = tree.body[0].end_lineno
            lines[after_docstring:after_docstring] = ["\n", *imports]
            text = sort_imports("".join(lines))
        _, docstring, body = text.split('"""', 2)
        head, tail = f'"""{docstring.rstrip()}', f'"""{body}'
        chapter = self.chapter.relative_to(ROOT).as_posix()
        origin = f"From the chapter {chapter} (fingerprint {fingerprint(head + tail)})."
        return f"{head}\n\n{origin}\n{tail}"

    def absorb(self, edited: str) -> None:
        """Rewrite the cells so that they render as `edited`."""
        old = join(self.cells).splitlines()
        new = self._without_additions(edited).splitlines()
        blocks = SequenceMatcher(None, old, new, autojunk=False).get_opcodes()
        starts, line = [0], 0
        for cell in self.cells[:-1]:
            line += len(cell.source.strip("\n").splitlines()) + GAP.count("\n") - 1
            _, i, _, j, j_end = next(block for block in blocks if block[1] <= line < block[2])
            starts.append(min(j + line - i, j_end))
        # A cell may begin only where a top-level statement does, or the comments above one.
        breaks = [
            next(n for n in range(first, -1, -1) if n == 0 or not new[n - 1].startswith("#"))
            for node in ast.parse("\n".join(new)).body
            for first in [min(n.lineno for n in [node, *getattr(node, "decorator_list", [])]) - 1]
        ] + [len(new)]
        starts = [min(breaks, key=lambda at: abs(at - start)) for start in starts]
        for cell, start, end in zip(self.cells, starts, [*starts[1:], len(new)], strict=True):
            cell.source = "\n".join(new[start:end]).strip("\n")

    def _without_additions(self, text: str) -> str:
        _, docstring, body = ORIGIN.sub("", text, count=1).split('"""', 2)
        ending = "\n" if "\n" in docstring and not docstring.endswith("\n") else ""
        text = f'"""{docstring}{ending}"""{body}'
        lines = text.splitlines(keepends=True)
        for node in reversed(ast.parse(text).body):
            if isinstance(node, ast.ImportFrom) and node.module in self.siblings:
                if any(alias.asname for alias in node.names):
                    raise SyntaxError(f"cells cannot rename what they take from {node.module}")
                del lines[node.lineno - 1 : node.end_lineno]
        return re.sub(r"\n{3,}(?=__all__)", "\n\n", sort_imports("".join(lines)))


def join(cells: list[NotebookNode]) -> str:
    return GAP.join(cell.source.strip("\n") for cell in cells if cell.source.strip()) + "\n"


def modules_of(chapter: Path, notebook: NotebookNode) -> list[Module]:
    groups = defaultdict(list)
    for cell in notebook.cells:
        for tag in cell.metadata.get("tags", []):
            if tag.startswith(TAG):
                groups[tag.removeprefix(TAG)].append(cell)
    return [
        Module(name, chapter, cells, {other: groups[other] for other in groups if other != name})
        for name, cells in groups.items()
    ]
