"""Monotone constraints, by brute force on grids."""

import pickle
from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import nnls
from scipy.sparse import random_array

import modalit
from modalit import ModaBoostClassifier
from modalit.models import Blend, Forest, Tree
from modalit.models._forests.forest import in_order

RULE = {"income": 1, "debt": -1}


def loans(m=400, seed=0):
    """The truth waves against both constraints. Values are missing, and some are infinite."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(m, 3)), columns=["income", "debt", "age"])
    X["town"] = rng.choice(["a", "b", "c"], m)
    H = X.income + 2 * np.sin(3 * X.income) - X.debt * (1 + X.age) + (X.town == "a")
    X.loc[::9, "income"], X.loc[::11, "debt"], X.loc[1::50, "income"] = np.nan, np.nan, np.inf
    return X, (rng.logistic(size=m) < 2 * H).to_numpy(int)


def assert_monotone(score, X, slack=0.0):
    """Sweep each named column through all its values and beyond, from each of 25 rows."""
    for name, sign in RULE.items():
        values = np.unique([-np.inf, -1e9, *X[name].dropna(), 1e9, np.inf])
        grid = X.iloc[np.arange(25).repeat(len(values))].assign(**{name: np.tile(values, 25)})
        steps = sign * np.diff(score(grid).reshape(25, -1))
        assert steps.min() >= -slack and steps.max() > 0


def fit(model, X, y, weight=None, **options):
    options = {"n_rounds": 30, "early_stopping": False, "random_state": 0, "n_jobs": 1} | options
    return ModaBoostClassifier(model, **options).fit(X, y, weight)


@pytest.mark.parametrize("loss", ["log", "square", "matusita", "asymmetric"])
@pytest.mark.parametrize(
    "options",
    [{}, {"l2": 0, "min_samples_leaf": 1}, {"random_thresholds": True}, {"shortlist": 3}],
    ids=str,
)
@pytest.mark.parametrize("rate", [0.1, 1])
def test_a_forest_is_exactly_monotone_and_certified(loss, options, rate):
    X, y = loans()
    weight = np.random.default_rng(0).choice([0, 0.5, 4], len(y))
    clf = fit(Forest(monotone=RULE, **options), X, y, weight, loss=loss, learning_rate=rate)
    assert_monotone(clf.raw_score, X)
    assert clf.certificate_.holds
    risk = np.average(clf.model_.loss.surrogate(y, clf.raw_score(X)), weights=weight)
    assert risk == pytest.approx(clf.certificate_.risk[-1])


def test_the_grid_catches_a_free_forest():
    X, y = loans()
    with pytest.raises(AssertionError):
        assert_monotone(fit("forest", X, y).raw_score, X)


@pytest.mark.parametrize("seed", range(20))
def test_the_repair_is_the_nearest_tree_in_order(seed):
    """The dual of that projection is a non-negative least-squares problem."""
    rng = np.random.default_rng(seed)
    u, D = rng.normal(size=10).round(1), rng.lognormal(size=10)
    parents, directions = rng.integers(np.arange(1, 10)), [1, *rng.choice([-1, 0, 1], 8)]
    paths = [{}]
    for k, parent in enumerate(parents):
        paths[parent], paths[k + 1 :] = paths[parent] | {k: -1}, [paths[parent] | {k: 1}]
    rises = [
        np.eye(10)[b] - np.eye(10)[a]
        for a, b, k in product(range(10), range(10), range(9))
        if directions[k] * paths[a].get(k, 0) < 0 < directions[k] * paths[b].get(k, 0)
    ]
    A = np.transpose(rises) / np.sqrt(D)[:, None]
    nearest = u + A @ nnls(A, -np.sqrt(D) * u)[0] / np.sqrt(D)
    np.testing.assert_allclose(in_order(u, D, parents, directions), nearest, atol=1e-9)


def test_a_constraint_that_never_binds_changes_nothing():
    X, y = loans()
    X["flat"] = 1.0
    free, bound = (fit("forest", X, y, n_rounds=6, monotone=m) for m in (None, {"flat": 1}))
    np.testing.assert_allclose(bound.raw_score(X), free.raw_score(X), atol=1e-9)


def test_a_wrong_direction_leaves_a_flat_score_and_missing_values_free():
    x = np.append(np.arange(200.0), [np.nan] * 100)[:, None]
    y = np.repeat([1, 0, 1], 100)
    p = fit("forest", x, y, n_rounds=200, monotone={0: 1}).predict_proba(x)[:, 1]
    assert p[:200] == pytest.approx(0.5, abs=1e-3) and p[200:].min() > 0.98


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"noise": "estimate", "class_weight": "balanced"},
        {"noise": (0.1, 0.3), "class_weight": {0: 5}, "loss": "square"},
        {"noise": (0, "estimate")},
        {"labels": "votes"},
        {"model": Blend([Forest(4), Forest(8, monotone={"age": 1})])},
    ],
    ids=str,
)
def test_the_default_is_monotone_through_every_correction(options):
    X, y = loans()
    votes = y[:, None] ^ (np.random.default_rng(0).random((len(y), 3)) < 0.15)
    seen = votes if "labels" in options else votes[:, 0]
    clf = ModaBoostClassifier(monotone=RULE, n_rounds=25, random_state=0, **options).fit(X, seen)
    assert_monotone(lambda grid: clf.predict_proba(grid)[:, 1], X, slack=1e-15)
    assert clf.certificate_.holds and np.mean(clf.predict(X) == y) > 0.65


def test_a_monotone_model_is_saved_served_and_explained(tmp_path):
    from onnxruntime import InferenceSession

    X, y = loans()
    X = X.drop(columns="town").to_numpy()
    clf = ModaBoostClassifier(monotone={0: 1, 1: -1}, n_rounds=20, random_state=0).fit(X, y)
    clf.save(tmp_path / "model.json")
    for copy in modalit.load(tmp_path / "model.json"), pickle.loads(pickle.dumps(clf)):
        assert copy.monotone == {0: 1, 1: -1}
        np.testing.assert_array_equal(copy.predict_proba(X), clf.predict_proba(X))
    served = InferenceSession(clf.to_onnx().SerializeToString()).run(None, {"X": X})[1]
    np.testing.assert_allclose(served, clf.predict_proba(X), atol=1e-5)
    np.testing.assert_allclose(clf.contributions(X[:5]).sum(axis=1), clf.decision_function(X[:5]))


def test_a_wide_sparse_table_is_constrained_too():
    X = random_array((150, 1200), density=0.005, random_state=0).tolil()
    X[:, 7] = np.linspace(1, 2, 150)[:, None]
    clf = fit("auto", X.tocsr(), np.arange(150) < 75, n_rounds=3, monotone={7: 1})
    rows = np.zeros((2, 1200))
    rows[:, 7] = 1, 2
    assert np.diff(clf.predict_proba(rows)[:, 1]) >= 0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"monotone": {"town": 1}}, "'town', which is a category"),
        ({"monotone": {"wage": 1}}, "'wage', which X lacks"),
        ({"monotone": {4: 1}}, "position from 0 to 3"),
        ({"monotone": {"debt": 1, 1: -1}}, "both rise and fall"),
        ({"monotone": {"debt": 2}}, "monotone must be"),
        ({"monotone": [1, -1, 0, 0]}, "monotone must be"),
        ({"monotone": RULE, "model": Tree()}, "Tree cannot be made monotone"),
        ({"monotone": RULE, "model": Blend(["forest", "linear"])}, "Linear cannot"),
        ({"model": Forest(monotone={"town": -1})}, "category"),
    ],
)
def test_a_constraint_that_cannot_hold_is_refused(options, message):
    with pytest.raises(ValueError, match=message):
        ModaBoostClassifier(**options).fit(*loans(60))


@pytest.mark.parametrize("options", [{"monotone": RULE}, {"model": Forest(monotone=RULE)}])
def test_three_classes_are_refused(options):
    with pytest.raises(ValueError, match="needs two classes, and y has 3"):
        ModaBoostClassifier(**options).fit(loans(60)[0], np.arange(60) % 3)


def test_a_number_that_is_both_a_name_and_a_position_is_refused():
    X, y = loans(60)
    with pytest.raises(ValueError, match="one column's position and another's name"):
        ModaBoostClassifier(monotone={1: 1}).fit(X.set_axis([1, 2, 3, 4], axis=1), y)
