"""Start nbval's kernels as forks of one process that has imported the large libraries.

Importing them takes longer than most chapters do. Each chapter still gets a process of its own, in
which nothing of modalit has been imported. `make book` starts its kernels in the ordinary way.
"""

import multiprocessing
import os
import signal
import sys
import threading
from multiprocessing.context import ForkServerProcess
from typing import Any

from jupyter_client.provisioning.local_provisioner import LocalProvisioner

LIBRARIES = [
    "book._tools.forks",
    "ipykernel.kernelapp",
    "matplotlib.pyplot",
    "numba.np.arraymath",
    "pandas",
    "sklearn.datasets",
    "sklearn.linear_model",
    "sympy",
]
INLINE = "module://matplotlib_inline.backend_inline"


def end_with(parent: Any) -> None:
    """Leave no kernel behind, nor a process that it started, if the tests are killed."""
    parent.join()
    os.killpg(0, signal.SIGKILL)


def run_kernel(arguments: list[str], folder: str, environment: dict[str, str]) -> None:
    import matplotlib
    from ipykernel.kernelapp import launch_new_instance

    os.setsid()
    threading.Thread(target=end_with, args=[multiprocessing.parent_process()], daemon=True).start()
    os.chdir(folder)
    os.environ.update(environment)
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stderr.fileno())  # as nbval does
    matplotlib.rcParams["backend"] = INLINE  # a kernel would say so before Matplotlib is imported
    launch_new_instance(arguments)


class Fork(ForkServerProcess):
    """As much of a `Popen` as Jupyter asks for."""

    stdin = stdout = stderr = None
    wait = ForkServerProcess.join

    def poll(self) -> int | None:
        return self.exitcode

    def send_signal(self, number: int) -> None:
        if self.pid and self.is_alive():
            os.kill(self.pid, number)


class Forking(LocalProvisioner):
    async def launch_kernel(self, cmd: list[str], **options: Any) -> Any:
        multiprocessing.set_forkserver_preload(LIBRARIES)
        given = cmd[cmd.index("-f") :], options["cwd"], options["env"]
        self.process: Any = Fork(target=run_kernel, args=given)
        self.process.start()
        return self.connection_info


def forked(create: Any) -> Any:
    """The same kind of kernel manager, with kernels that are forks where that is safe."""

    def with_forks(**options: Any) -> Any:
        manager = create(**options)
        manager.provisioner = Forking(kernel_spec=manager.kernel_spec, parent=manager)
        return manager

    return with_forks if sys.platform == "linux" else create
