"""What the tests of the toolchain share."""

import os
import shutil
import subprocess
import sys

import pytest

from book._tools.chapters import ROOT

BUILD = [sys.executable, "-m", "book._tools.build"]
FILES = ["LICENSE", "Makefile", "pyproject.toml", "_config.yml"]
FILES += ["book/conftest.py", "book/references.bib"]
FRONT_MATTER = """\
---
jupytext:
  text_representation:
    extension: .md
    format_name: myst
    format_version: 0.13
  notebook_metadata_filter: -jupytext.text_representation.jupytext_version
kernelspec:
  display_name: Python 3 (ipykernel)
  language: python
  name: python3
---

"""


def require(present, message):
    """Skip a test whose tool is absent. Where CI has installed every tool, fail instead."""
    if not present:
        (pytest.fail if os.environ.get("MODALIT_REQUIRE_TOOLS") else pytest.skip)(message)


def code_cell(source, *tags):
    options = f":tags: {list(tags)}\n\n" if tags else ""
    return f"```{{code-cell}} ipython3\n{options}{source}\n```"


def small_book(folder, *blocks):
    """The real toolchain in `folder`, around one chapter made of these blocks. Return its path."""
    unwanted = shutil.ignore_patterns("__pycache__")
    for name in ("book/_tools", "book/_static"):
        shutil.copytree(ROOT / name, folder / name, ignore=unwanted)
    for name in FILES:
        shutil.copy(ROOT / name, folder / name)
    (folder / "_toc.yml").write_text("format: jb-book\nroot: book/index\n")
    chapter = folder / "book/index.md"
    chapter.write_text(FRONT_MATTER + "\n\n".join(["# A chapter", *blocks]) + "\n", "utf-8")
    return chapter


def own_environment():
    """The environment, less what would tie a command to this checkout or this run."""
    inherited = ("PYTHONPATH", "MAKE", "MFLAGS", "PYTEST_")
    return {name: value for name, value in os.environ.items() if not name.startswith(inherited)}


def run(folder, *command):
    """Run a command in `folder`, with both its streams in `stdout`."""
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    return subprocess.run(command, cwd=folder, env=own_environment(), text=True, **streams)


def make(*words):
    """The command that runs make with the tools of this environment."""
    return ["make", f"VENV={sys.prefix}", *words]
