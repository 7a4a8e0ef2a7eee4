"""The checks pass on positive evidence only."""

import numpy as np
import pytest
import sympy as sp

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
