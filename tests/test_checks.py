"""The checks pass on positive evidence only."""

import re

import numpy as np
import pytest
import sympy as sp

from book._tools.chapters import ROOT, chapters
from modalit._book import printed
from modalit._book.checks import check_close, check_formula, check_identity, check_true

u, p = sp.symbols("u p", positive=True)
ROOTS = sp.sqrt(u / (1 - u)) * sp.sqrt((1 - u) / u)
TINY = np.array([1e-30, 1e-3])


@pytest.mark.parametrize(
    ("check", "arguments", "options", "kind"),
    [
        (check_identity, (sp.sin(u) ** 2, 1 - sp.cos(u) ** 2), {}, "symbolic"),
        (check_identity, (sp.Matrix([u, 2 * u]) / u, sp.Matrix([1, 2])), {}, "symbolic"),
        (check_identity, (ROOTS, 1), {"unit": [u]}, "symbolic"),
        (check_identity, (sp.Matrix([ROOTS]), sp.Matrix([1])), {"unit": [u]}, "symbolic"),
        (check_identity, (abs((1 - u) * (1 - p)), (1 - u) * (1 - p)), {"unit": [u, p]}, "symbolic"),
        (check_close, ([1, 1 + 1e-10], 1), {}, "numeric"),
        (check_true, ([True, np.True_, sp.true],), {}, "numeric"),
        (check_true, (np.ones((2, 2)) > 0,), {}, "numeric"),
        (check_true, (u.is_positive,), {"kind": "symbolic"}, "symbolic"),
        (check_formula, (np.expm1(TINY), sp.exp(u) - 1, {u: TINY}), {}, "numeric"),
        (check_formula, (np.outer(TINY, TINY), u * p, {u: TINY[:, None], p: TINY}), {}, "numeric"),
    ],
)
def test_a_true_claim_prints_its_kind(check, arguments, options, kind, capsys):
    check("the claim", *arguments, **options)
    assert capsys.readouterr().out == f"✓ {kind}: the claim\n"


@pytest.mark.parametrize(
    ("check", "arguments", "options"),
    [
        (check_identity, (u, u + sp.Rational(1, 10**30)), {}),
        (check_identity, (ROOTS, 1), {}),
        (check_identity, (ROOTS, -1), {"unit": [u]}),
        (check_identity, (abs(1 - p), 1 - p), {"unit": [u]}),
        (check_identity, (sp.oo, sp.oo), {}),
        (check_identity, (sp.Matrix([0, u]), sp.zeros(2, 1)), {}),
        (check_identity, (sp.Function("f")(u),), {}),
        (check_close, (1, 1 + 1e-8), {}),
        (check_close, (np.nan, np.nan), {}),
        (check_close, ([], 0), {}),
        (check_close, ([1, 1], [1, 1, 1]), {}),
        (check_true, ([True, False],), {}),
        (check_true, (None,), {}),
        (check_true, (u > 1,), {}),
        (check_true, ([],), {}),
        (check_true, (np.nan,), {}),
        (check_true, ("False",), {}),
        (check_true, ((x > 0 for x in [-1]),), {}),
        (check_formula, (np.exp(TINY) - 1, sp.exp(u) - 1, {u: TINY}), {}),
        (check_formula, (TINY * np.nan, u, {u: TINY}), {}),
        (check_formula, ([1.0], sp.exp(u), {u: [1e6]}), {}),
        (check_formula, (TINY[:1], u, {u: TINY}), {}),
        (check_formula, ([], u, {u: []}), {}),
    ],
)
def test_a_false_or_undecided_claim_fails_by_name(check, arguments, options, capsys):
    with pytest.raises(AssertionError, match="the claim"):
        check("the claim", *arguments, **options)
    assert capsys.readouterr().out == ""


@pytest.mark.parametrize(
    ("text", "expected", "true"),
    [
        (r"$$u \le \frac{2\,(u - p)}{p^2}.$$", (u, 2 * (u - p) / p**2), True),
        (r"$-\tfrac12 u^{-p}$ and $1/u\,p$", (-(u**-p) / 2, p / u), True),
        (r"$\max_{u \le 1} = \log(1 + e^u) - \sqrt{p}$", (..., sp.log(1 + sp.E**u) - p**0.5), True),
        (
            r"$$\begin{aligned} &u \\ &\quad + 2\bigl[p - u\bigr] \end{aligned}$$",
            (2 * p - u,),
            True,
        ),
        (r"$\frac{3 u}{p}$", (2 * u / p,), False),
        (r"$u + p$", (u - p,), False),
        (r"$u^2$", (u,), False),
        (r"$(u + p$", (u + p,), False),
        (r"$u +$", (u,), False),
        (r"$u\,q$", (u,), False),
        (r"$u = u$", (u,), False),
        (r"$u/0$", (u,), False),
        ("no formula", (u,), False),
    ],
)
def test_a_printed_formula_is_read_as_a_person_would(text, expected, true, monkeypatch, capsys):
    monkeypatch.setattr(printed, "blocks", lambda: {"the claim": text})
    if true:
        printed.check_printed("the claim", *expected)
    else:
        with pytest.raises(AssertionError, match="the claim"):
            printed.check_printed("the claim", *expected)
    assert capsys.readouterr().out == "✓ printed: the claim\n" * true


def test_a_notebook_away_from_the_book_claims_no_comparison(monkeypatch, tmp_path, capsys):
    assert printed.ROOT == ROOT
    monkeypatch.setattr(printed, "ROOT", tmp_path)
    printed.check_printed("the claim", u)
    assert "✓" not in capsys.readouterr().out


@pytest.mark.parametrize("page", ["book/index.md", "book/part/chapter.md"])
def test_a_student_s_edit_is_judged_by_the_page_as_last_saved(page, monkeypatch, tmp_path):
    monkeypatch.setattr(printed, "ROOT", tmp_path)
    (tmp_path / "_toc.yml").touch()
    chapter = tmp_path / page
    checkpoint = chapter.parent / ".ipynb_checkpoints/chapter-checkpoint.md"
    checkpoint.parent.mkdir(parents=True)
    for path in chapter, checkpoint:
        path.write_text("<!-- checked: the claim -->\n$u$\n\n")
    printed.check_printed("the claim", u)
    chapter.write_text("<!-- checked: the claim -->\n$2u$\n\n")
    printed.check_printed("the claim", 2 * u)
    with pytest.raises(AssertionError, match="the claim"):
        printed.check_printed("the claim", u)


def test_every_marked_formula_is_compared_by_its_own_chapter():
    labels = []
    for chapter in chapters():
        text = chapter.read_text("utf-8")
        labels += (marked := [label for label, _ in printed.MARKED.findall(text)])
        assert set(marked) == set(re.findall(r'check_printed\(\s*"(.+?)"', text)), chapter
    assert sorted(labels) == sorted(printed.blocks())
