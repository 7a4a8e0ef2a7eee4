"""Hand every chapter of `_toc.yml` to nbval, which runs each cell as a test."""

from collections.abc import Iterator
from pathlib import Path

import nbval.kernel
import pytest
from nbval.plugin import IPyNbFile

from book._tools.chapters import chapters, write_notebook
from book._tools.kernels import on_socket_files

collect_ignore_glob = ["*.ipynb"]  # JupyterLab's paired copies
nbval.kernel.KernelManager = on_socket_files(nbval.kernel.KernelManager)


class Chapter(pytest.File):
    """A Markdown chapter. Its cells are reported under its own name."""

    def collect(self) -> Iterator[pytest.Collector]:
        yield IPyNbFile.from_parent(self, path=write_notebook(self.path), nodeid=self.nodeid)


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> Chapter | None:
    if file_path.suffix == ".md" and file_path in chapters():
        return Chapter.from_parent(parent, path=file_path)
    return None
