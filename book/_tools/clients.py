"""Where the site gets a chapter's outputs: from a kernel, or from the run that nbval kept."""

import time
from typing import Any

from jupyter_client.manager import AsyncKernelManager
from myst_nb.core import execute
from myst_nb.core.execute.base import NotebookClientBase
from myst_nb.core.execute.inline import ModifiedNotebookClient, NotebookClientInline
from nbformat import NotebookNode

from book._tools.kernels import on_socket_files
from book._tools.runs import kept


class Live(NotebookClientInline):
    """Runs a chapter, and reports the values in its prose for the notebook that the page offers."""

    def start_client(self) -> None:
        self.values: list[tuple[str, Any]] = []
        super().start_client()

    def eval_variable(self, name: str) -> list[NotebookNode]:
        self.values.append((name, super().eval_variable(name)))
        return self.values[-1][1]

    def close_client(self, *error: Any) -> None:
        super().close_client(*error)
        self.exec_metadata["values"] = self.values


class Replay(NotebookClientBase):
    """Answers with the outputs of a kept run."""

    def start_client(self) -> None:
        run = self._kwargs["run"]
        self.values, self.waiting = run["values"], list(run["values"])
        self.notebook.metadata["language_info"] = {"name": "python", "pygments_lexer": "ipython3"}
        cells = [cell for cell in self.notebook.cells if cell.cell_type == "code"]
        for count, (cell, outputs) in enumerate(zip(cells, run["cells"], strict=True), 1):
            quiet = cell.source.rstrip().endswith(";")  # nbval's kernel overlooks the semicolon
            cell.outputs = [o for o in outputs if not (quiet and o.output_type == "execute_result")]
            cell.execution_count = count

    def eval_variable(self, name: str) -> list[NotebookNode]:
        place = [text.split() for text, _ in self.waiting].index(name.split())
        return self.waiting.pop(place)[1]

    def close_client(self, *error: Any) -> None:
        self.exec_metadata = {
            "mtime": time.time(),
            "runtime": None,
            "method": "nbval",
            "succeeded": True,
            "error": None,
            "traceback": None,
            "values": self.values,
        }


def install(*, reuse: bool) -> None:
    """Make MyST-NB run each chapter, or with `reuse` only those that have no kept run."""

    def client(notebook: NotebookNode, path: Any, *rest: Any) -> NotebookClientBase:
        run = kept(path) if reuse else None
        return Replay(notebook, path, *rest, run=run) if run else Live(notebook, path, *rest)

    vars(execute)["NotebookClientInline"] = client
    ModifiedNotebookClient.kernel_manager_class = staticmethod(on_socket_files(AsyncKernelManager))
