"""A user's own loss: what it derives, what it refuses, and how it travels."""

import copy
import json
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import reduce

import mpmath
import numpy as np
import pytest
import sympy as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special
from sklearn.base import clone
from sklearn.datasets import make_classification

from modalit import ModaBoostClassifier, ProperLoss
from modalit._formulas import probe
from modalit._formulas.expression import FOLDS, FUNCTIONS, evaluate, tree_text, trees_of
from modalit._formulas.table import build_half, tabulate
from modalit._losses.builtin import SquareLoss
from modalit._losses.formulas import FORMULAS, u
from modalit._losses.registry import LOSSES
from modalit._storage.losses import loss_from_json, loss_to_json

SCORES = np.concatenate([-np.geomspace(1e6, 1e-3, 200), [0], np.geomspace(1e-3, 1e6, 200)])
ARCHITECTURES = ["linear", "tree", "adt", "knn", "lbp", "forest"]
X, Y = make_classification(200, 5, flip_y=0.2, random_state=0)
by_weight, by_risk = ProperLoss.from_weight, ProperLoss.from_bayes_risk


@pytest.mark.parametrize("name", FORMULAS)
@pytest.mark.parametrize("kind", ["partial losses", "bayes risk", "weight"])
def test_each_description_gives_the_built_in_loss(name, kind):
    formula, builtin = FORMULAS[name], LOSSES[name]
    if kind == "partial losses":
        loss = ProperLoss(*formula)
    else:
        loss = by_risk(formula.bayes_risk) if kind == "bayes risk" else by_weight(formula.weight)
    assert (loss.kappa, loss.floor, loss.is_symmetric) == (builtin.kappa, 0, builtin.is_symmetric)
    p = np.array([0, 1e-290, 1e-20, 0.1, 0.5, 0.9, 1 - 1e-15, 1])
    assert_allclose(loss.link(p), builtin.link(p), rtol=1e-11, atol=1e-13)
    absolute = 1e-290 if np.isinf(builtin.link(1)) else 1e-13
    for y in np.zeros_like(SCORES), np.ones_like(SCORES):
        assert_allclose(loss._terms(y, SCORES), builtin._terms(y, SCORES), 1e-10, absolute)


@pytest.mark.parametrize(("a", "b"), [(0.5, 0.5), (-0.9, 0.3), (1 / 3, 1)])
def test_the_beta_family_matches_scipy(a, b):
    loss = by_weight(u ** (a - 1) * (1 - u) ** (b - 1))
    p = np.array([1e-6, 0.01, 0.3, 0.5, 0.8, 0.999])
    expected = special.beta(a + 1, b) * special.betainc(a + 1, b, p)
    assert_allclose(loss.surrogate(0, loss.link(p)), expected, rtol=1e-9)
    least = (1 - a) / (2 - a - b)
    assert loss.kappa == pytest.approx(least ** (a - 1) * (1 - least) ** (b - 1), rel=1e-12)


@pytest.mark.parametrize(
    ("weight", "area", "kappa"),
    [
        (2, 2, 2),
        (1e-9, 1e-9, 1e-9),
        (sp.Piecewise((1000, (u > 0.41) & (u < 0.411)), (1, True)), 1.999, 1),
        (sp.Piecewise((3, (u < 0.25) | (u >= 0.5)), (1, u < 0.5)), 2.5, 1),
        (1 + sp.Heaviside(u**2 - 0.5), 2 - 0.5**0.5, 1),
        (1 + abs(u - 0.3), 1.29, 1),
        (1 - 0.9 * sp.exp(-(10**8) * (u - 0.37) ** 2), 1 - 0.9e-4 * np.pi**0.5, 0.1),
    ],
)
def test_jumps_corners_and_narrow_features_are_resolved(weight, area, kappa):
    loss = by_weight(weight)
    assert np.ptp(loss.link([0, 1])) == pytest.approx(area, rel=1e-10, abs=0)
    assert loss.kappa == pytest.approx(kappa, rel=1e-9, abs=0)


def test_the_floor_and_the_link_follow_added_constants():
    loss = ProperLoss((1 - u) ** 2 - 3, u**2 + 1)
    assert_allclose([loss.floor, *loss.link([0, 1])], [-3, 3, 5], rtol=1e-13)


@pytest.mark.parametrize(
    ("make", "formulas", "message"),
    [
        (ProperLoss, (1 - u, u), r"not proper.* is 0.5 at u = 0.25"),
        (ProperLoss, ((1 - u) ** 2 + u / 10**9, u**2), r"not proper.*u = 0.25"),
        (ProperLoss, (-4 * sp.log(u), -sp.log(1 - u)), r"not proper.*from_weight"),
        *[(ProperLoss, formula[::-1], "Swap them") for formula in FORMULAS.values()],
        (ProperLoss, (sp.log(u), sp.log(1 - u)), r"negative at u = .*negate"),
        (ProperLoss, (1, 1), r"not strictly proper.*u = "),
        (by_risk, (u**2,), "concave"),
        (by_risk, (sp.Min(u, 1 - u),), "not strictly proper"),
        (by_risk, (u * (1 - u) + sp.Min(u, 1 - u),), r"not differentiable.*u = 0.5"),
        (by_risk, (u * (1 - u) - abs(u - 0.3),), r"not differentiable.*u = 0.3"),
        (by_risk, (-((u - 0.5) ** 4),), r"κ = 0.*u = 0.5"),
        (by_weight, (sp.Max(0, 0.95 - u),), r"not strictly proper.*u = 0.95"),
        (by_weight, (u * (1 - u),), r"κ = 0.*u = "),
        (by_weight, ((1 - u) ** 0.001,), r"κ = 0.*u = 1 − "),
        (by_weight, ((u**2 - 0.5) ** 2,), r"κ = 0.*u = 0.707"),
        (by_weight, (u**-2,), "bounded below"),
        (by_weight, (sp.exp(1 / u),), "bounded below"),
        (by_weight, ((u**2 - 0.5) ** -2,), r"too fast near u = 0.707"),
        (by_weight, (sp.sqrt(u - 0.5),), r"real and finite.*u = 0.25"),
        (by_weight, (sp.Piecewise((1, u < 0.9)),), "no branch"),
        (by_weight, (1 + u**10**6,), "exponent"),
        (by_weight, (10**80,), "Scale it"),
        (by_weight, (float("nan"),), "finite"),
        (by_weight, (sp.I * u,), "cannot contain"),
        (by_weight, (sp.Function("log")(u),), "cannot contain"),
        (by_risk, (sp.Integral(sp.exp(u**2), (u, 0, u)),), "from_weight"),
        (ProperLoss, (-sp.log(u), -sp.log(1 - sp.Symbol("p"))), r"one symbol.*'p', 'u'"),
        (by_weight, (sp.Add(*(u**n for n in range(400))),), "too large"),
    ],
)
def test_a_bad_loss_is_refused_with_its_cause(make, formulas, message):
    with pytest.raises(ValueError, match=message):
        make(*formulas)


def test_the_size_of_a_table_is_limited():
    steep = 0.0, 1.0, np.array([700.0, 700.0])
    with pytest.raises(ValueError, match="swings too widely"):
        build_half([steep] * 100, kappa=1.0, decay=1.0)


def test_endless_detail_runs_out_of_budget(monkeypatch):
    monkeypatch.setattr(probe, "BUDGET", 100_000)
    with pytest.raises(ValueError, match="too intricate"):
        by_weight(2 + sp.sin(100_000 * u))


@pytest.mark.parametrize("formula", ["1 / u", lambda p: p, None, True, u > 0, [u]])
def test_only_expressions_are_accepted(formula):
    with pytest.raises(TypeError, match="SymPy expressions"):
        by_weight(formula)


@pytest.mark.parametrize("name", FUNCTIONS)
def test_every_allowed_function_evaluates_and_prints_as_in_sympy(name):
    formula = (
        getattr(sp, name)(u - 0.125 + int(name == "acosh")) ** 3 / (sp.pi - u) - sp.E * 2**-u / 3
    )
    [tree], expected = trees_of(formula), float(formula.subs(u, 0.75))
    assert float(evaluate(tree, mpmath.mpf(0.75), mpmath.mp)) == pytest.approx(expected)
    assert float(sp.parse_expr(tree_text(tree)).subs("u", 0.75)) == pytest.approx(expected)


@pytest.mark.parametrize("model", ARCHITECTURES)
@pytest.mark.parametrize("name", ["log", "square"])
def test_a_typed_loss_gives_the_built_in_predictions(model, name):
    options = {"n_rounds": 8, "early_stopping": False, "random_state": 0, "n_jobs": 1}
    typed = ModaBoostClassifier(model, ProperLoss(*FORMULAS[name]), **options)
    fitted = pickle.loads(pickle.dumps(clone(typed).fit(X, Y)))
    builtin = ModaBoostClassifier(model, name, **options).fit(X, Y)
    assert_allclose(fitted.predict_proba(X), builtin.predict_proba(X), rtol=0, atol=1e-6)
    assert fitted.certificate_.holds


def test_copies_are_equal_and_small():
    loss = by_weight(1 + u)
    assert {copy.deepcopy(loss), pickle.loads(pickle.dumps(loss)), by_weight(1 + sp.Dummy())} == {
        loss
    }
    assert loss != by_risk(u * (1 - u))
    assert len(pickle.dumps(loss)) < 300
    assert repr(loss) == "ProperLoss.from_weight(1 + u)"


def test_threads_build_and_use_losses_at_once():
    def work(n):
        return by_weight(n % 2 + sp.exp(u)).inverse_link(SCORES)

    precision = mpmath.mp.prec
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(work, range(4)))
    tabulate.cache_clear()
    assert_array_equal(together, [work(n) for n in range(4)])
    assert mpmath.mp.prec == precision


@pytest.mark.slow
def test_the_report_gives_proofs_and_closed_forms():
    report = by_weight(1 / (1 - u)).report(seconds=120)
    assert "symbolic: strictly proper, with ψ′ ≥ κ = 1" in report
    assert "numeric: not symmetric" in report
    negative = sp.parse_expr(report.split("ℓ₋₁ = ")[1].splitlines()[0], {"u": u})
    assert negative == -u - sp.log(1 - u)


def test_a_report_out_of_time_is_numeric_and_leaves_no_process(monkeypatch):
    started, popen = [], subprocess.Popen
    monkeypatch.setattr(
        subprocess, "Popen", lambda *a, **k: started.append(popen(*a, **k)) or started[-1]
    )
    with ThreadPoolExecutor(1) as pool:
        report = pool.submit(ProperLoss(*FORMULAS["log"]).report, 0.01).result()
    assert "symbolic" not in report
    assert "numeric: strictly proper, with ψ′ ≥ κ = 4" in report
    assert [process.poll() is not None for process in started] == [True]


@pytest.mark.slow
def test_a_new_process_loads_the_same_bits_without_sympy():
    loss = by_risk(sp.sqrt(u * (1 - u)) + sp.sin(sp.pi * u) / 7.3)
    program = (
        "import json, sys; from modalit import ProperLoss\n"
        "from modalit._storage.losses import loss_from_json\n"
        "stored, scores = json.load(sys.stdin); loss_from_json('log')\n"
        "print(json.dumps(loss_from_json(stored).inverse_link(scores).tolist()))\n"
        "assert 'sympy' not in sys.modules"
    )
    given = json.dumps([loss_to_json(loss), SCORES.tolist()], allow_nan=False)
    output = subprocess.check_output([sys.executable, "-c", program], input=given, text=True)
    assert_array_equal(json.loads(output), loss.inverse_link(SCORES))


def test_a_subclass_is_not_saved_under_its_parent_s_name():
    class Doubled(SquareLoss):
        kappa = 4.0

    assert loss_to_json(SquareLoss()) == "square"
    with pytest.raises(ValueError, match="Doubled cannot be saved"):
        loss_to_json(Doubled())


def nested(operation, depth, *rest):
    return reduce(lambda tree, _: [operation, tree, *rest], range(depth), "2")


BAD_TREES = [
    1, 1.5, None, [], {}, [[]], "x", "1/0", "1e9", "9" * 101, "1\n", "print(1)", "nan", "-1",
    ["eval", "u"], ["log"], ["log", "u", "2"], ["Add", "u"], ["Pow", "0", "-1"], ["log", "0"],
    ["Add", *["u"] * 500], nested("Abs", 5000), nested("exp", 20), nested("Pow", 20, "999"),
    ["Pow", "2", "1001"], ["sin", ["Pow", "10", "999"]],
]  # fmt: skip
BAD_LOSSES = [None, 3, "Log", ["log"], {}, {"weight": "u"}, {"weight": ["1", "1"]}, {"link": ["u"]}]


@pytest.mark.parametrize("value", [*BAD_LOSSES, *({"weight": [tree]} for tree in BAD_TREES)])
def test_a_bad_stored_loss_is_a_value_error(value):
    with pytest.raises(ValueError, match=r"loss|formula|fraction"):
        loss_from_json(value)


TREES = st.recursive(
    st.sampled_from(["u", "u", "pi", "0", "1", "-1", "1/3", "-7/2", "999"]),
    lambda tree: (
        st.tuples(st.sampled_from(FUNCTIONS), tree)
        | st.tuples(st.sampled_from([*FOLDS, "Pow"]), tree, tree)
        | st.tuples(st.just("IfLess"), tree, tree, tree, tree)
    ),
    max_leaves=5,
)


@pytest.mark.filterwarnings("error::RuntimeWarning")
@settings(max_examples=20, derandomize=True, deadline=None, database=None)
@given(st.sampled_from(["weight", "bayes_risk"]), TREES)
def test_any_stored_tree_is_refused_or_is_a_sound_loss(kind, tree):
    try:
        loss = loss_from_json({kind: [tree]})
    except ValueError as error:
        assert "loss" in str(error)
    else:
        assert np.isfinite(loss._terms(1, SCORES)).all()
        assert np.diff(loss.inverse_link(SCORES)).min() >= -1e-14
