"""Run ruff on the chapters, as notebooks. With --fix, write its corrections back."""

import argparse
import subprocess
import sys
from pathlib import Path

import nbformat

from book._tools.chapters import ROOT, chapters, read, write, write_notebook


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("chapters", nargs="*", type=Path, help="default: all of them")
    parser.add_argument("--fix", action="store_true")
    options = parser.parse_args()
    pages = [path.resolve() for path in options.chapters] or chapters()
    notebooks = [write_notebook(page) for page in pages]
    commands = [["format", "--diff"], ["check"]]
    if options.fix:
        commands = [["check", "--select=I,RUF022", "--fix-only"], ["format"], ["check"]]
    ruff = [sys.executable, "-m", "ruff"]
    codes = [subprocess.call([*ruff, *words, "-q", *notebooks], cwd=ROOT) for words in commands]
    if options.fix:
        for page, path in zip(pages, notebooks, strict=True):
            notebook = read(page)
            for cell, fixed in zip(notebook.cells, nbformat.read(path, 4).cells, strict=True):
                cell.source = fixed.source
            write(page, notebook)
    sys.exit(max(codes))


if __name__ == "__main__":
    main()
