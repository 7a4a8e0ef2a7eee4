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
from modalit._book import checks, printed


class Edit(NamedTuple):
    """A change to the first cell that has `right` once, or to a formula that a cell compares."""

    name: str
    right: str
    wrong: str
    check: str = ""  # the words of the check that must fail, with the others off; or any check


def run(source, namespace, claims):
    """Run a cell with only those checks on whose claim contains one of `claims`."""

    def switched(check):
        def call(claim, *arguments, **options):
            if any(words in claim for words in claims):
                check(claim, *arguments, **options)

        return call

    for module in (checks, printed):
        for name in namespace.keys() & set(module.__all__):
            namespace[name] = switched(getattr(module, name))
    exec(compile(source, "<cell>", "exec"), namespace)


def failure(edit, sources, namespace):
    """The first error in the edited cells, and how many ran. The namespace is left as it was."""
    before = {k: deepcopy(v) if type(v) is np.random.Generator else v for k, v in namespace.items()}
    typos = {label: text.replace(edit.right, edit.wrong) for label, text in compared(sources[0])}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(printed, "blocks", (printed.blocks() | typos).copy)
        try:
            for count, source in enumerate(sources):
                run(source if count else source.replace(*edit[1:3]), namespace, [edit.check])
        except Exception as error:
            return error, count
        finally:
            namespace.clear()
            namespace.update(before)
    return None, 0


def compared(source):
    """The label and the text of each printed formula that a cell compares."""
    labels = re.findall(r'check_printed\(\s*"(.+?)"', source)
    return [(label, printed.blocks()[label]) for label in labels]


@cache
def failures(chapter, edits):
    """Run a chapter without its figures, as far as is needed. Try each edit on the side."""
    cells = [c for c in read(ROOT / "book" / f"{chapter}.md").cells if c.cell_type == "code"]
    sources = [cell.source for cell in cells if not re.search(r"^show\(", cell.source, re.M)]
    module, found, last = ModuleType("chapter"), {}, 0
    with pytest.MonkeyPatch.context() as patch, matplotlib.rc_context():
        patch.setitem(sys.modules, "chapter", module)  # dataclasses look their module up
        for i, source in enumerate(sources):
            if len(found) == len(edits) and i > last:
                break
            text = source + "".join(text for _, text in compared(source))
            for edit in edits:
                if edit not in found and text.count(edit.right) == 1:
                    found[edit], count = failure(edit, sources[i:], vars(module))
                    last = max(last, i + count)
            run(source, vars(module), [edit.check for edit in edits])  # unedited, it must pass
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
        assert {checks.__file__, printed.__file__} & {frame.filename for frame in frames}

    return test
