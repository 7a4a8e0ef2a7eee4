"""Every section, function and check that the ledger names is in the chapter that it names.

And each of those checks has a wrong edit, under `tests/mutations`, that must turn it red.
"""

import ast
import re
from importlib import import_module

import pytest

from book._tools.chapters import ROOT, read

LEDGER = ROOT / "book" / "appendix" / "ledger.md"
ROWS = [
    [cell.strip() for cell in line.strip("|").split("|")]
    for line in LEDGER.read_text(encoding="utf-8").splitlines()
    if line.startswith("| ") and not line.startswith("| claim |")
]
WRONG_EDITS = [
    (ROOT / "book" / f"{chapter}.md", edit)
    for path in (ROOT / "tests" / "mutations").glob("test_*.py")
    for chapter, edits in import_module(f"tests.mutations.{path.stem}").EDITS.items()
    for edit in edits
]


def checks(nodes):
    """The text and kind of each check. Of a formatted text, only the last fixed part counts."""
    for call in nodes:
        if isinstance(call, ast.Call) and getattr(call.func, "id", "").startswith("check_"):
            pieces = getattr(call.args[0], "values", call.args[:1])
            *_, text = ["", *(str(p.value) for p in pieces if isinstance(p, ast.Constant))]
            symbolic = call.func.id == "check_identity" or "kind='symbolic'" in ast.unparse(call)
            other = "printed" if call.func.id == "check_printed" else "numeric"
            yield text.strip(": "), "symbolic" if symbolic else other


def test_the_ledger_has_rows_of_every_kind():
    assert {kind for *_, kind in ROWS} == {"symbolic", "numeric", "printed", "prose"}


@pytest.mark.parametrize(("claim", "where", "check", "kind"), ROWS, ids=range(len(ROWS)))
def test_a_row_names_what_exists_and_can_fail(claim, where, check, kind):
    page, anchor = re.search(r"\]\(([^)#]+)#?([^)]*)\)", where).groups()
    cells = read(LEDGER.parent / page).cells
    prose = "\n".join(cell.source for cell in cells if cell.cell_type == "markdown")
    code = "\n".join(cell.source for cell in cells if cell.cell_type == "code")
    nodes = list(ast.walk(ast.parse(code)))
    headings = re.findall(r"^#+ (.*)", prose, re.M)
    anchors = [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in headings]
    defined = {n.name for n in nodes if isinstance(n, ast.FunctionDef | ast.ClassDef | ast.alias)}
    assert anchor in ["", *anchors], claim
    assert set(re.findall(r"`(\w+)`", where)) <= defined, claim
    assert (check, kind) in {("", "prose"), *checks(nodes)}, claim

    def aims_at_it(words):
        return words == check or {text for text, _ in checks(nodes) if words in text} == {check}

    aims = [edit.check for path, edit in WRONG_EDITS if path.samefile(LEDGER.parent / page)]
    assert kind == "prose" or any(map(aims_at_it, aims)), f"No wrong edit names {check!r}."
