"""One booster for all classes: its models, its labels, and its limits."""

import json
import pickle
import tracemalloc

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax
from sklearn.datasets import load_wine, make_blobs
from sklearn.tree import DecisionTreeClassifier

import modalit
from modalit import ModaBoostClassifier
from modalit._boosting.protocol import Sample
from modalit._fitting.joint import JointBooster
from modalit._fitting.learners import cross_fit, refit
from modalit._fitting.task import Task
from modalit._labels.labels import Labels
from modalit._losses.registry import LOSSES
from modalit._tables.schema import Schema
from modalit.models import Blend, Bumps, Forest, Linear, Neighbors, Tree

MODELS = [Forest(8), Forest(8, random_thresholds=True), Tree(), Linear(), Bumps(), Neighbors()]


def fit(model, X, y, sample_weight=None, **options):
    options = {"multiclass": "joint", "random_state": 0, "early_stopping": False} | options
    return ModaBoostClassifier(model, **options).fit(X, y, sample_weight)


def mixed_table(m, seed):
    """A number with gaps and a category decide among four classes."""
    rng = np.random.default_rng(seed)
    size, colour = rng.normal(size=m), rng.choice(list("uvwxyz"), m)
    y = np.where(np.isin(colour, ["v", "y"]), "$a", np.where(size > 0, "<b>", 'c"'))
    gap = (rng.random(m) < 0.2) & (y != "$a")
    X = pd.DataFrame({"size": np.where(gap, np.nan, size), "colour": pd.Categorical(colour)})
    return X, np.where(gap, "d", y)


@pytest.mark.parametrize("loss", ["log", "square"])
@pytest.mark.parametrize("model", MODELS, ids=str)
def test_a_joint_model_learns_explains_draws_and_saves(model, loss, tmp_path):
    clf, (X, y) = fit(model, *mixed_table(300, 0), loss=loss, n_rounds=25), mixed_table(200, 1)
    H = clf.raw_score(X)
    assert clf.score(X, y) > 0.9
    assert clf.certificate_.holds and clf.certificate_.rounds_bound(0, 0.1) < np.inf
    np.testing.assert_allclose(list(clf.staged_raw_score(X))[-1], H, atol=1e-9)
    terms = clf.model_.explain(X, row=3).groupby("class").sum()
    np.testing.assert_allclose(terms[clf.classes_], H[3], atol=1e-9)
    np.testing.assert_allclose(clf.predict_proba(X).sum(axis=1), 1)
    assert clf.feature_importances_.min() > 0
    clf.save(tmp_path / "model.json")
    for copy in modalit.load(tmp_path / "model.json"), pickle.loads(pickle.dumps(clf)):
        np.testing.assert_array_equal(copy.predict_proba(X), clf.predict_proba(X))
        assert repr(copy.model_) == repr(clf.model_)
    if loss == "log":
        np.testing.assert_allclose(clf.predict_proba(X), softmax(H, axis=1))
        plt.close(clf.model_.draw().figure)


@pytest.mark.parametrize("model", MODELS, ids=str)
def test_the_model_has_the_risk_that_its_certificate_says(model):
    X, y = make_blobs(400, 3, centers=20, cluster_std=3, random_state=0)
    weight = np.random.default_rng(0).choice([0, 1, 5], 400)
    clf = fit(model, X, y, weight, n_rounds=6)
    risk = np.average(-np.log(clf.predict_proba(X)[range(400), y] + 1e-300), weights=weight)
    assert risk == pytest.approx(clf.certificate_.risk[-1], abs=1e-9)


def test_a_large_forest_has_its_certified_risk_on_any_number_of_threads():
    X, y = make_blobs(40_000, 5, centers=4, cluster_std=4, random_state=0)
    one, two = (fit(Forest(), X, y, n_rounds=5, n_jobs=n_jobs) for n_jobs in (1, 2))
    np.testing.assert_array_equal(one.raw_score(X), two.raw_score(X))
    risk = -np.log(one.predict_proba(X)[range(len(y)), y]).mean()
    assert risk == pytest.approx(one.certificate_.risk[-1], abs=1e-9)


def test_the_tree_is_scikit_learn_s_at_any_rate():
    X, y = load_wine(return_X_y=True)
    weight = np.random.default_rng(0).uniform(1, 2, len(y))
    theirs = DecisionTreeClassifier(max_depth=2, random_state=0).fit(X, y, weight)
    ours = fit(Tree(max_depth=2, min_samples_leaf=1), X, y, weight)
    np.testing.assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-6)
    slow = fit(Tree(max_leaves=2), X, y, learning_rate=0.5)
    leaf = slow.raw_score(X)[:, 0] == slow.raw_score(X)[0, 0]
    shares = np.bincount(y[leaf], minlength=3) / leaf.sum()
    np.testing.assert_allclose(slow.predict_proba(X)[0], shares, atol=1e-4)


@pytest.mark.parametrize("loss", ["log", "square"])
@pytest.mark.parametrize("n_common", [15, 30, 44])
def test_a_tree_finds_an_edge_that_only_its_rarest_classes_have(n_common, loss):
    X = np.append(np.tile([0, 1], 10 * n_common), [0, 0, 1, 1])[:, None]
    y = np.append(np.arange(n_common).repeat(20), n_common + np.array([0, 0, 1, 1]))
    p = fit(Tree(min_samples_leaf=1), X, y, loss=loss).predict_proba([[0], [1]])
    np.testing.assert_allclose(p[:, -2:], np.eye(2) * 4 / len(y), atol=1e-6)


@pytest.mark.parametrize("model", [Forest(), Tree(), Linear(), Neighbors(1)], ids=str)
@pytest.mark.parametrize("form", ["soft", "likelihood"])
def test_soft_labels_and_likelihoods_lead_to_the_true_posterior(model, form):
    """Two points, each seen with every label as often as the flips would have it."""
    truth = np.array([[0.6, 0.3, 0.1], [0.2, 0.2, 0.6]])
    flips = np.array([[0.8, 0.2, 0], [0, 0.9, 0.1], [0.1, 0.1, 0.8]])
    X, seen = np.repeat([[0.0], [1.0]], 3, axis=0), np.tile(range(3), 2)
    table = np.repeat(truth, 3, axis=0) if form == "soft" else flips.T[seen]
    sample = Sample(X, 100 * (truth @ flips).ravel(), Schema.infer(X), LOSSES["log"])
    task = Task(sample, Labels(seen, 3, **{form: table}), np.arange(3), [], stop_early=False)
    booster = JointBooster(model, 60, 1.0, classes=(0, 1, 2))
    fitted, certificate = refit(cross_fit(task, {"": [booster]}))
    np.testing.assert_allclose(softmax(fitted.walk(X[::3]), axis=1), truth, atol=1e-3)
    assert certificate.holds and certificate.rounds_bound(0, 0.1) == np.inf


@pytest.mark.parametrize("model", ["auto", "forest", "tree", "linear", "knn"])
def test_a_class_of_one_row_is_absent_from_a_fold(model):
    X, y = make_blobs(120, centers=[[0, 0], [9, 0], [0, 9]], random_state=0)
    y[0] = 3
    clf = fit(model, X, y, early_stopping=True, n_rounds=20)
    assert clf.certificate_.holds and clf.score(X, y) > 0.95


@pytest.mark.parametrize("model", MODELS, ids=str)
def test_a_table_that_says_nothing_gives_the_frequencies(model, tmp_path):
    for y in ([0, 1, 2] * 4, [0, 0, 1, 2] * 3):
        clf = fit(model, np.ones((12, 1)), y, n_rounds=40)
        np.testing.assert_allclose(clf.predict_proba([[1]])[0], np.bincount(y) / 12, atol=1e-3)
        clf.save(tmp_path / "model.json")
        assert repr(modalit.load(tmp_path / "model.json").model_) == repr(clf.model_)
        assert clf.feature_importances_.tolist() == [0]


@pytest.mark.filterwarnings("ignore")  # of many classes, and of rows that are nearly equal
@pytest.mark.slow
def test_a_thousand_classes_take_memory_in_proportion_to_rows_and_classes():
    X, y = make_blobs(2000, 4, centers=1000, cluster_std=0.05, random_state=0)
    tracemalloc.start()
    clf = fit(Neighbors(3), X, y, n_rounds=6, early_stopping=True, n_jobs=1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 15 * 8 * 2000 * 1000
    assert clf.certificate_.holds and clf.score(X, y) > 0.5


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model": "adt"}, "'forest', 'tree', 'linear', 'knn'.*AlternatingTree"),
        ({"model": Blend(["tree", "lbp"])}, "BranchingProgram"),
        ({"model": "auto", "loss": "matusita"}, "'log' and 'square'"),
    ],
)
def test_what_cannot_be_joint_is_told_what_can(options, message):
    X, y = load_wine(return_X_y=True)
    with pytest.raises(ValueError, match=message):
        fit(X=X, y=y, **options)
    assert fit(X=X, y=y == 1, n_rounds=3, **options).raw_score(X).ndim == 1


def test_auto_is_joint_only_in_a_blend_and_only_where_it_can_be():
    X, y = load_wine(return_X_y=True)
    blend = fit(Blend(["tree", "adt"]), X, y, multiclass="auto", n_rounds=3)
    assert [type(m).__name__ for m in blend.model_.members.values()] == [
        "TreeModel",
        "PerClass",
    ]
    assert len(fit("tree", X, y, multiclass="auto").certificate_) == 3


def test_a_file_with_the_classes_in_another_order_is_refused(tmp_path):
    fit("linear", *load_wine(return_X_y=True)).save(path := tmp_path / "model.json")
    document = json.loads(path.read_text())
    document["fitted"]["fields"]["model"]["fields"]["class_names"].reverse()
    path.write_text(json.dumps(document))
    with pytest.raises(ValueError, match="not those of the classes"):
        modalit.load(path)
