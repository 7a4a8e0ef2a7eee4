"""A benchmark's runs as JSON, with the commit, machine and versions that produced them."""

import json
import os
import platform
import subprocess
from importlib.metadata import distributions
from pathlib import Path

import pandas as pd

RESULTS = Path(__file__).parent / "results"
PACKAGES = [
    "numpy",
    "scikit-learn",
    "numba",
    "lightgbm",
    "xgboost",
    "xgboost-cpu",
    "catboost",
    "cleanlab",
]


def processor():
    cpuinfo = Path("/proc/cpuinfo")
    lines = cpuinfo.read_text().splitlines() if cpuinfo.exists() else []
    names = [line.split(":")[1].strip() for line in lines if line.startswith("model name")]
    return names[0] if names else platform.processor()


def commit():
    """The commit that is checked out, marked if the package has been edited since."""

    def git(*words):
        return subprocess.run(["git", *words], cwd=RESULTS, capture_output=True, text=True).stdout

    name = git("rev-parse", "--short", "HEAD").strip() or "no commit"
    return f"{name}, edited" if git("status", "--porcelain", ":/modalit") else name


def read(*names, folder=RESULTS):
    """The runs of these records, as one frame."""
    files = (json.loads((folder / f"{name}.json").read_text()) for name in names)
    return pd.concat(pd.DataFrame(file["runs"]) for file in files)


def record(path, runs, measured=None):
    """One run a line, so that a new recording reads as a diff."""
    machine = {"processor": processor(), "cores": os.cpu_count(), "system": platform.system()}
    installed = {package.name: package.version for package in distributions()}
    versions = {"python": platform.python_version()}
    versions |= {name: installed[name] for name in PACKAGES if name in installed}
    lines = ",\n".join(json.dumps(run, allow_nan=False, separators=(",", ":")) for run in runs)
    path.write_text(
        f'{{"commit": {json.dumps(measured or commit())},\n'
        f'"machine": {json.dumps(machine)},\n"versions": {json.dumps(versions)},\n'
        f'"runs": [\n{lines}\n]}}\n'
    )
