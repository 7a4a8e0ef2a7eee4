"""A wrong line cannot survive the build: each edit below must trip a check in its own chapter."""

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
from modalit import _checks


class Edit(NamedTuple):
    name: str
    right: str
    wrong: str


EDITS = {
    "problem/puzzle": [
        Edit("the puller is moved", "[gamma, 5 * gamma]", "[gamma, 4 * gamma]"),
        Edit("the noise weights are swapped", "[1 - noise, noise]", "[noise, 1 - noise]"),
    ],
    "losses/properness": [
        Edit(
            "the link is negated", "self.negative - self.positive", "self.positive - self.negative"
        ),
        Edit("a partial loss is improper", "Formula((1 - u) ** 2, u**2)", "Formula(1 - u, u**2)"),
    ],
    "losses/links": [
        Edit("kappa is doubled", '"log", 4.0', '"log", 8.0'),
        Edit("a sign in a link", "2 * np.asarray(p, float) - 1", "2 * np.asarray(p, float) + 1"),
        Edit("a sign in a surrogate", "logaddexp(0, -margin(y, H))", "logaddexp(0, margin(y, H))"),
        Edit("a link is not clipped", "/ 2, 0, 1)", "/ 2, 0, None)"),
    ],
    "boosting/modaboost": [
        Edit("the step is halved", "rate * exact_leverage(", "rate / 2 * exact_leverage("),
        Edit("the safe step is too long", "return kappa * sums.", "return 3 * kappa * sums."),
        Edit("the root ignores the penalty", "correlation - round_.l2 * step,", "correlation,"),
        Edit("a root far from zero will do", " & (slope > 0)", ""),
        Edit("the learning rate is ignored", "learning_rate if round_.shrink else 1.0", "1.0"),
    ],
    "boosting/theorem": [
        Edit("the promise is doubled", "kappa / 2 * damped", "kappa * damped"),
        Edit("the promise ignores the rate", "learning_rate * kappa", "kappa"),
        Edit("the edge ignores the size of h", "sums.size**2 * mass + TINY", "mass + TINY"),
        Edit("the least weight is the larger", "float(min(1 - loss.", "float(max(1 - loss."),
        Edit("the bound drops a factor", "(edge * epsilon * least_weight", "(edge * least_weight"),
        Edit("the bound drops the floor", "(risk - loss.floor) /", "risk /"),
    ],
    "boosting/certificate": [
        Edit("any fall will do", ">= certificate.promised - rounding", ">= -rounding"),
        Edit("one good part is enough", "all(part.holds for", "any(part.holds for"),
        Edit("the run is not counted", "return len(U) + math.ceil(more)", "return math.ceil(more)"),
    ],
}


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
def failures(chapter):
    """Run a chapter without its figures. Before each exported cell, try its edits on the side."""
    cells = [c for c in read(ROOT / "book" / f"{chapter}.md").cells if c.cell_type == "code"]
    cells = [cell for cell in cells if not re.search(r"^show\(", cell.source, re.M)]
    module, found = ModuleType("chapter"), {}
    with pytest.MonkeyPatch.context() as patch, matplotlib.rc_context():
        patch.setitem(sys.modules, "chapter", module)  # dataclasses look their module up
        for i, cell in enumerate(cells):
            exported = any(tag.startswith("export:") for tag in cell.metadata.get("tags", []))
            for edit in EDITS[chapter]:
                if exported and cell.source.count(edit.right) == 1:
                    edited = cell.source.replace(edit.right, edit.wrong)
                    found[edit] = failure(
                        [edited, *(c.source for c in cells[i + 1 :])], vars(module)
                    )
            run([cell.source], vars(module))  # unedited, every cell must pass
    return found


@pytest.mark.parametrize(
    ("chapter", "edit"),
    [pytest.param(c, edit, id=f"{c}: {edit.name}") for c, edits in EDITS.items() for edit in edits],
)
def test_a_wrong_edit_trips_a_check(chapter, edit):
    assert edit in failures(chapter), f"No exported cell has {edit.right!r} exactly once."
    error = failures(chapter)[edit]
    assert isinstance(error, AssertionError), f"The chapter's outcome was {error!r}."
    assert _checks.__file__ in [
        frame.filename for frame in traceback.extract_tb(error.__traceback__)
    ]
