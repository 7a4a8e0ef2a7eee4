"""Hand every chapter of `_toc.yml` to nbval, which runs each cell and each `{eval}` as a test."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import nbval.kernel
import pytest
from nbformat import NotebookNode
from nbformat.v4 import new_code_cell
from nbval.plugin import IPyNbCell, IPyNbFile

from book._tools import runs
from book._tools.chapters import chapters, write_notebook
from book._tools.forks import forked
from book._tools.kernels import on_socket_files

collect_ignore_glob = ["*.ipynb"]  # JupyterLab's paired copies
nbval.kernel.KernelManager = forked(on_socket_files(nbval.kernel.KernelManager))


class Cell(IPyNbCell):
    passed = False

    def runtest(self) -> None:
        super().runtest()
        self.passed = True


class Notebook(IPyNbFile):
    """nbval's run of a chapter. If all of it passes, its outputs are kept for the site."""

    def collect(self) -> Iterator[pytest.Item]:
        self.cells: list[Cell] = []
        self.values: list[Cell] = []
        options = [item.options for item in super().collect()]  # from each cell's tags
        for cell in self.nb.cells:
            if cell.cell_type == "code":
                yield self.add(self.cells, "Cell", cell, options.pop(0))
            else:
                for text in runs.expressions(cell):
                    yield self.add(self.values, "Value", new_code_cell(text), defaultdict(bool))

    def add(self, items: list[Cell], kind: str, cell: NotebookNode, options: Any) -> Cell:
        name, n = f"{kind} {len(items)}", len(self.cells)
        items.append(Cell.from_parent(self, name=name, cell_num=n, cell=cell, options=options))
        return items[-1]

    def setup(self) -> None:
        runs.place(self.parent.path).unlink(missing_ok=True)
        super().setup()

    def teardown(self) -> None:
        super().teardown()
        if all(item.passed for item in self.cells + self.values):
            values = [(item.cell.source, item.test_outputs) for item in self.values]
            cells = [item.test_outputs for item in self.cells]
            runs.keep(self.parent.path, self.parent.digest, cells, values)


class Chapter(pytest.File):
    """A Markdown chapter. Its cells are reported under its own name."""

    def collect(self) -> Iterator[pytest.Collector]:
        self.digest = runs.digest(self.path)
        yield Notebook.from_parent(self, path=write_notebook(self.path), nodeid=self.nodeid)


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> Chapter | None:
    if file_path.suffix == ".md" and file_path in chapters():
        return Chapter.from_parent(parent, path=file_path)
    return None
