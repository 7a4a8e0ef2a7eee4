"""The forest against scikit-learn's gradient boosting, its own printed rules, and hard inputs."""

import pickle
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import islice

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import GradientBoostingRegressor

from modalit import ModaBoostClassifier, datasets
from modalit._boosting.certificate import certified_fit
from modalit._boosting.loop import boost
from modalit._boosting.scores import Scores
from modalit._kernels.trees.shortlist import root_gains
from modalit._kernels.trees.splits import Test
from modalit._losses.registry import LOSSES
from modalit.models import Forest
from modalit.models._trees.splitting import bin_sample
from tests.test_kernels import sample_of


def table(m, seed=0):
    """Numbers with gaps and infinities, and a category of 300 levels in column 3."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(m, 4))
    X[:, 3] = (300 * rng.random(m) ** 4).astype(int)
    y = X[:, 0] * X[:, 1] + X[:, 2] + np.sin(X[:, 3] * 2) > rng.logistic(size=m) / 3
    X[rng.random(X.shape) < 0.1] = np.nan
    X[:20, 2] = np.repeat([np.inf, -np.inf], 10)
    return X, y.astype(float)


def fit(X, y, weight=None, rounds=12, rate=0.3, loss="log", threads=1, levels=None, **options):
    sample = sample_of(X, weight, levels, loss, threads)
    return certified_fit(Forest(**options), sample, y, rounds, rate)


def test_under_the_square_loss_it_is_scikit_learns_gradient_boosting():
    rng = np.random.default_rng(0)
    X = rng.integers(40, size=(2000, 4)).astype(float)
    y = (rng.random(2000) < 0.3 + 0.4 * X[:, 0] * X[:, 1] / 1600).astype(float)
    model, _ = fit(X, y, rounds=11, rate=0.1, loss="square", max_leaves=6, l2=0)
    peer = GradientBoostingRegressor(
        n_estimators=10, max_leaf_nodes=6, max_depth=None, min_samples_leaf=20
    )
    np.testing.assert_allclose(model.walk(X), peer.fit(X, 2 * y - 1).predict(X), atol=1e-12)


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("options", [{}, {"random_thresholds": True, "max_features": 0.3}])
def test_every_way_to_score_gives_the_boosters_own_scores(loss, options):
    X, y = table(1500)
    weight = np.random.default_rng(1).choice([0, 0.2, 1, 3], 1500)
    sample = sample_of(X, weight, {3: 300}, loss)
    oracle, scores = Forest(**options).start(sample), Scores(sample, y)
    stages = [scores.H.copy() for _, _ in zip(range(8), boost(oracle, scores, 0.5), strict=False)]
    model = oracle.model()
    assert any(test.levels for test in model.tests)
    np.testing.assert_allclose(list(model.stages(X)), stages, atol=1e-12)
    np.testing.assert_array_equal(model.walk(X), list(model.stages(X))[-1])
    np.testing.assert_array_equal(model.walk(X.astype(np.float32)), model.walk(X))
    for i in range(0, 60, 3):
        assert model.walk(X[i : i + 1])[0] == pytest.approx(stages[-1][i])
        assert sum(value for _, value in model.terms(X[i])) == pytest.approx(stages[-1][i])


def test_unseen_rows_follow_the_tests():
    model, _ = fit(*table(4000), levels={3: 300}, max_leaves=256, min_samples_leaf=2, rounds=4)
    X, _ = table(5000, seed=1)
    assert model.n_leaves.max() == 256
    score, splits, values = 0, zip(model.leaf, model.test, strict=True), model.values
    for n_leaves in model.n_leaves:
        where = np.zeros(len(X), int)
        for new in range(1, n_leaves):
            leaf, test = next(splits)
            where[(where == leaf) & ~model.tests[test].holds(X)] = new
        score, values = score + values[where], values[n_leaves:]
    np.testing.assert_array_equal(model.walk(X, threads=2), score)


def test_results_are_identical_for_any_threads_and_beside_other_fits():
    X, y = table(40_000)
    weight = np.random.default_rng(1).choice([0, 0.7, 1], len(y))

    def outcome(threads):
        options = {"max_features": 0.5, "threads": threads, "levels": {3: 300}}
        model, certificate = fit(X, y, weight, rounds=6, **options)
        return model.tests, model.walk(X, threads).tobytes(), certificate.risk.tobytes()

    with ThreadPoolExecutor(3) as pool:
        assert {*pool.map(outcome, [2, 3, 6]), outcome(2)} == {outcome(1)}


def test_weights_are_frequencies_and_rows_without_weight_change_nothing():
    X, y = table(3000)
    weight = np.random.default_rng(1).integers(0, 4, 3000)
    copied, _ = fit(X.repeat(weight, axis=0), y.repeat(weight), levels={3: 300})
    X[weight == 0, :3] = 1e300
    weighted, _ = fit(X, y, weight.astype(float), levels={3: 300})
    assert weighted.tests == copied.tests
    np.testing.assert_allclose(weighted.values, copied.values, atol=1e-12)


@pytest.mark.parametrize("loss", LOSSES)
def test_it_learns_the_posterior_of_the_mirrored_puzzle(loss):
    X, y, weight = datasets.long_servedio(gamma=0.02, noise=0.25, mirrored=True)
    model, certificate = fit(X, 1.0 * y, weight / weight.mean(), 500, 0.5, loss)
    p = LOSSES[loss].inverse_link(model.walk(X))
    np.testing.assert_allclose(p, np.where(X[:, 0] > 0, 0.75, 0.25), atol=1e-6)
    assert certificate.holds
    assert certificate.stopped == "no edge left"


@pytest.mark.parametrize("loss", LOSSES)
def test_separable_rows_keep_finite_scores(loss):
    X = np.arange(100.0)[:, None]
    model, certificate = fit(X, 1.0 * (X[:, 0] > 30), rounds=300, rate=1, loss=loss, l2=0)
    assert np.isfinite(model.values).all()
    assert certificate.holds
    np.testing.assert_allclose(model.loss.inverse_link(model.walk(X)), X[:, 0] > 30, atol=1e-6)


def test_an_unlucky_draw_does_not_end_the_fit():
    X = np.zeros((200, 30))
    X[:, 17] = np.arange(200) < 25
    model, certificate = fit(X, X[:, 17], rounds=30, max_features=1, random_thresholds=True)
    assert model.n_leaves.tolist() == [1] + [2] * 29
    assert certificate.stopped == "rounds spent"


def test_leaves_respect_their_least_weight():
    X, y = table(3000)
    sample = sample_of(X, None, {3: 300})
    oracle = Forest(min_samples_leaf=100, random_thresholds=True).start(sample)
    round_ = oracle.propose(y - y.mean())
    assert round_.n_parts > 10
    assert np.bincount(round_.part).min() >= 100


def test_the_gains_are_what_the_square_loss_loses():
    X, y = table(1000)
    model, certificate = fit(X, y, rounds=2, rate=1, loss="square", l2=0, levels={3: 300})
    assert model.importances().sum() == pytest.approx(-1000 * np.diff(certificate.risk)[1], 1e-4)


def test_it_prints_draws_and_pickles():
    X = np.array([[0.0], [1], [2], [0]])
    model, _ = fit(X, np.array([0.0, 1, 0, 0]), rounds=2, rate=1, loss="square", l2=0)
    assert repr(model).splitlines()[1:] == [
        "tree 1: -0.5",
        "tree 2",
        "  x0 ≤ 0.5 or missing: -0.5",
        "  x0 > 0.5",
        "    x0 ≤ 1.5 or missing: +1.5",
        "    x0 > 1.5: -0.5",
    ]
    assert "x0 ≤ 1.5" in model.to_dot()
    assert 'alt="Forest of 2 trees' in model._repr_html_()
    np.testing.assert_allclose(pickle.loads(pickle.dumps(model)).walk(X), [-1, 1, -1, -1])
    with pytest.raises(ValueError, match="from 1 to 2"):
        model.text(0)


def test_a_forest_of_no_trees_scores_zero():
    model, certificate = fit(np.zeros((2, 1)), np.array([0.0, 1]))
    assert certificate.stopped == "no edge left"
    assert model.walk(np.zeros((3, 1))).tolist() == [0, 0, 0]
    assert model.importances().tolist() == [0]
    assert repr(model).startswith("Forest of 0 trees")


def test_inconsistent_arrays_are_refused():
    model, _ = fit(*table(500), levels={3: 300})
    for change in [
        {"leaf": model.leaf + 1},
        {"leaf": model.leaf[1:]},
        {"test": model.test - 1},
        {"test": model.test + 1},
        {"leverage": model.leverage[1:]},
        {"leverage": model.leverage * np.nan},
        {"directions": np.ones((len(model.values), 2), int)},
        {"n_leaves": model.n_leaves * 1.0},
        {"n_leaves": -model.n_leaves},
        {"tests": (*model.tests, Test(4))},
        {"tests": model.tests + tuple(Test(0, k / 7) for k in range(255))},
    ]:
        with pytest.raises(ValueError, match=r"forest|field|test"):
            replace(model, **change)
    with pytest.raises(ValueError, match="reads 4 columns"):
        model.walk(np.zeros((5, 3)))


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("max_leaves", 1),
        ("max_leaves", 257),
        ("max_bins", 256),
        ("min_samples_leaf", -1),
        ("l2", np.nan),
        ("max_features", 0),
        ("max_features", 1.5),
        ("max_features", "sqrt"),
        ("random_thresholds", "yes"),
        ("shortlist", 0),
    ],
)
def test_a_wrong_option_is_named(name, value):
    with pytest.raises(ValueError, match=f"Forest's {name} must be"):
        fit(np.zeros((2, 1)), np.array([0.0, 1]), **{name: value})


def test_root_gains_rank_the_columns_as_brute_force_does():
    rng = np.random.default_rng(0)
    X, residual = rng.integers(9, size=(300, 12)).astype(float), rng.normal(size=300)
    centred, expected = residual - residual.mean(), []
    for x in X.T:
        sides = [(centred[x <= cut].sum(), np.sum(x <= cut)) for cut in range(8)]
        expected.append(max(G**2 / (S * (300 - S) / 300 + 1) for G, S in sides))
    bins = bin_sample(sample_of(X), 255)
    np.testing.assert_allclose(root_gains(bins, residual, np.ones(300)), expected, rtol=1e-6)


def test_a_shortlist_finds_the_columns_that_matter_among_many():
    X, y = table(600)
    X = np.column_stack([np.random.default_rng(1).normal(size=(600, 200)), X])
    sample = sample_of(X, np.arange(600) % 3 * 1.0, {203: 300})
    oracle, scores = Forest(8, min_samples_leaf=5, shortlist=10).start(sample), Scores(sample, y)
    assert len(list(islice(boost(oracle, scores, 0.1), 25))) == 25
    model = oracle.model()
    np.testing.assert_allclose(model.walk(X), scores.H, atol=1e-12)
    assert model.importances().argmax() == 202
    assert model.importances()[203] > 0  # the category


def test_a_shortlist_without_a_split_does_not_end_the_fit():
    X = np.column_stack([np.arange(200) < 5, np.arange(200) % 2]) * 1.0
    y = 1.0 * ((np.arange(200) < 5) | (np.arange(200) % 4 > 1))
    y[7] = 0  # the second column gains a little, and the first much, but its leaf is too light
    model, _ = fit(X, y, rounds=3, shortlist=1)
    assert {test.column for test in model.tests} == {1}


@pytest.mark.parametrize("n_classes", [2, 3])
def test_a_wide_category_of_noise_does_not_crowd_out_random_thresholds(n_classes):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"x": rng.normal(size=3000), "noise": rng.integers(100, size=3000)})
    y = np.digitize(X.x + rng.normal(size=3000), [-0.5, 0.5][: n_classes - 1])
    forest = Forest(8, random_thresholds=True)
    clf = ModaBoostClassifier(forest, n_rounds=30, early_stopping=False, multiclass="joint")
    clf.set_params(random_state=0).fit(X.astype({"noise": "category"}), y)
    assert clf.feature_importances_[1] < 0.03
