"""Prepare for running several chapters at once."""

import subprocess
import sys
from tempfile import gettempdir
from typing import Any
from uuid import uuid4

from book._tools import RARELY

FIRST_LINES = [
    f"__import__('gc').set_threshold({RARELY})",
    "__import__('logging').getLogger('modalit').setLevel(40)",  # no page shows that it compiled
]

WARM_UP = """
import matplotlib.pyplot
import numpy as np
from modalit import ModaBoostClassifier

X = np.random.default_rng(0).normal(size=(400, 3))
for model in ["linear", "tree", "adt", "knn", "lbp", "forest", "auto"]:
    clf = ModaBoostClassifier(model, random_state=0).fit(X, X[:, 0] > X[:, 1])
    clf.predict(X), clf.contributions(X[:2])
"""


def warm_caches() -> None:
    """Fill numba's and Matplotlib's caches once, where each chapter would otherwise do so."""
    subprocess.run([sys.executable, "-c", WARM_UP], check=True)


def on_socket_files(manager: Any) -> Any:
    """A kind of kernel manager that uses no TCP port, so that two kernels never race for one."""

    class Manager(manager):
        def format_kernel_cmd(self, *args: Any, **options: Any) -> list[str]:
            first = [f"--IPKernelApp.exec_lines={line}" for line in FIRST_LINES]
            return [*super().format_kernel_cmd(*args, **options), *first]

    def create(**options: Any) -> Any:
        return Manager(transport="ipc", ip=f"{gettempdir()}/kernel-{uuid4().hex[:12]}", **options)

    return create


if __name__ == "__main__":
    warm_caches()
