"""A wrong line cannot survive the build: each edit must trip a check in its own chapter."""

import re
import sys
import traceback
from copy import deepcopy
from functools import cache
from types import ModuleType
from typing import NamedTuple

import matplotlib
import numpy as np
import pytest

from book._tools.chapters import ROOT, read
from modalit._book import checks


class Edit(NamedTuple):
    name: str
    right: str
    wrong: str


def run(sources, namespace):
    for source in sources:
        exec(compile(source, "<cell>", "exec"), namespace)


def failure(sources, namespace):
    """The first error that these cells raise, if any. The namespace is left as it was."""
    before = {k: deepcopy(v) if type(v) is np.random.Generator else v for k, v in namespace.items()}
    try:
        run(sources, namespace)
    except Exception as error:
        return error
    finally:
        namespace.clear()
        namespace.update(before)


@cache
def failures(chapter, edits):
    """Run a chapter without its figures. Try each edit on the side, in its first cell."""
    cells = [c for c in read(ROOT / "book" / f"{chapter}.md").cells if c.cell_type == "code"]
    cells = [cell for cell in cells if not re.search(r"^show\(", cell.source, re.M)]
    module, found = ModuleType("chapter"), {}
    with pytest.MonkeyPatch.context() as patch, matplotlib.rc_context():
        patch.setitem(sys.modules, "chapter", module)  # dataclasses look their module up
        for i, cell in enumerate(cells):
            for edit in edits:
                if edit not in found and cell.source.count(edit.right) == 1:
                    edited = cell.source.replace(edit.right, edit.wrong)
                    found[edit] = failure(
                        [edited, *(c.source for c in cells[i + 1 :])], vars(module)
                    )
            run([cell.source], vars(module))  # unedited, every cell must pass
    return found


def each_edit(edits):
    """A test for every edit, from a dict of lists by chapter."""
    cases = [pytest.param(c, edit, id=f"{c}: {edit.name}") for c in edits for edit in edits[c]]

    @pytest.mark.parametrize(("chapter", "edit"), cases)
    def test(chapter, edit):
        found = failures(chapter, tuple(edits[chapter]))
        assert edit in found, f"No cell has {edit.right!r} exactly once."
        assert isinstance(found[edit], AssertionError), f"The outcome was {found[edit]!r}."
        frames = traceback.extract_tb(found[edit].__traceback__)
        assert checks.__file__ in [frame.filename for frame in frames]

    return test
