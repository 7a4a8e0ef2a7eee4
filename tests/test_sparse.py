"""A wide table stays sparse, under every option of the classifier."""

import pickle
import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.linear_model import LogisticRegression

import modalit
from modalit import ModaBoostClassifier
from modalit._tables.sparse import SparseSchema, is_wide, sparse_rows, without_marks
from modalit.models import Blend, Linear
from tests.benchmarks.text import make_text

ROWS, WIDTH = 1500, 400_000  # 5 GB if it were dense


def documents(classes=2):
    X, y = make_text(ROWS + 1000, 1000, 60, classes)
    X = sparse.csr_array((X.data, X.indices * 397, X.indptr), (len(y), WIDTH))
    return X[:ROWS], y[:ROWS], X[ROWS:], y[ROWS:]


X, y, X_NEW, Y_NEW = documents()


def fit(model="linear", table=X, seen=y, more=None, **options):
    return ModaBoostClassifier(model, random_state=0, **options).fit(table, seen, **more or {})


def flipped(rate, seed=0):
    return y ^ (np.random.default_rng(seed).random(ROWS) < rate)


@pytest.mark.parametrize("rate", [0, 0.2])
@pytest.mark.parametrize("classes", [2, 5])
@pytest.mark.slow
def test_a_wide_table_is_learnt_as_well_as_by_logistic_regression(classes, rate):
    X, y = make_text(10_000, 6000, 40, classes)
    seen = (
        y
        + (np.random.default_rng(0).random(len(y)) < rate) * (1 + np.arange(len(y)) % (classes - 1))
    ) % classes
    peer = LogisticRegression().fit(X[:5000], seen[:5000]).score(X[5000:], y[5000:])
    for model in ("auto", "linear"):
        assert fit(model, X[:5000], seen[:5000]).score(X[5000:], y[5000:]) >= peer


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("model", ["auto", "linear"])
def test_a_wide_table_is_learnt_certified_and_saved(model, classes, tmp_path):
    X, y, X_new, _ = documents(classes)
    clf = fit(model, X, y)
    used = np.unique(X.indices)
    assert clf.certificate_.holds
    proba = clf.predict_proba(X_new)
    assert_allclose(list(clf.staged_predict_proba(X_new))[-1], proba, atol=1e-9)
    assert_array_equal(clf.predict_proba(X_new[:2].toarray()), proba[:2])
    assert clf.predict_proba(X_new[:0]).shape == (0, classes)
    assert_allclose(clf.feature_importances_[used].sum(), 1)
    assert_allclose(clf.model_.explain(X_new, 3).sum(), clf.raw_score(X_new)[3].sum())
    assert len(str(clf.model_)) < 10_000
    clf.save(tmp_path / "model.json")
    assert (tmp_path / "model.json").stat().st_size < 1e6
    for copy in modalit.load(tmp_path / "model.json"), pickle.loads(pickle.dumps(clf)):
        assert_array_equal(copy.predict_proba(X_new), proba)


def test_memory_follows_the_entries():
    tracemalloc.start()
    try:
        fit().predict(X_NEW)
        assert tracemalloc.get_traced_memory()[1] < 50e6
    finally:
        tracemalloc.stop()


def test_the_forest_finds_what_no_line_can(tmp_path):
    pair = np.random.default_rng(0).normal(size=(ROWS, 2))
    table, labels = sparse.hstack([X[:, 2:], pair], "csr"), pair[:, 0] * pair[:, 1] > 0
    clf = fit("auto", table[:1000], labels[:1000])
    assert clf.score(table[1000:], labels[1000:]) > 0.9
    assert set(np.argsort(clf.feature_importances_)[-2:]) == {WIDTH - 2, WIDTH - 1}
    assert f"x{WIDTH - 1}" in str(clf.model_.members["forest"])
    clf.save(tmp_path / "model.json")
    assert_array_equal(modalit.load(tmp_path / "model.json").raw_score(table), clf.raw_score(table))


SITE = np.arange(ROWS) % 3
EVIDENCE = {
    "estimate": (flipped(0.2), {}, {"noise": "estimate"}),
    "one rate": (y & flipped(0.3), {}, {"noise": (0, "estimate")}),
    "votes": (np.column_stack([flipped(0.2, k) for k in range(3)]), {}, {"labels": "votes"}),
    "soft": (np.eye(2)[y] * 0.8 + 0.1, {}, {"labels": "soft"}),
    "candidates": ((np.eye(2)[y] + (SITE == 0)[:, None]) > 0, {}, {"labels": "candidates"}),
    "source": (np.where(SITE, y, flipped(0.4)), {"source": SITE}, {}),
    "verified": (flipped(0.2), {"verified": np.where(SITE, np.nan, y)}, {}),
    "groups": (y, {"groups": np.arange(ROWS) // 5}, {"class_weight": "balanced"}),
    "weights": (np.where(SITE, y, 1 - y), {"sample_weight": SITE}, {}),
    "validation": (y, {"X_val": X_NEW[:300], "y_val": Y_NEW[:300]}, {}),
    "no stopping": (y, {}, {"early_stopping": False}),
    "square loss": (y, {}, {"loss": "square"}),
    "asymmetric loss": (y, {}, {"loss": "asymmetric", "learning_rate": 0.5}),
}


@pytest.mark.parametrize(
    ("model", "name"),
    [("linear", name) for name in EVIDENCE]
    + [("auto", name) for name in ("estimate", "votes", "source", "validation", "no stopping")],
)
@pytest.mark.slow
def test_every_kind_of_evidence(model, name):
    labels, more, options = EVIDENCE[name]
    clf = fit(model, X, labels, more, **options)
    assert clf.certificate_.holds
    assert clf.score(X_NEW, Y_NEW) > 0.85


def test_columns_that_name_the_source_are_emptied():
    table = sparse_rows(sparse.hstack([np.eye(3)[SITE], X[:, 3:]]))
    kept = without_marks(table, SITE)
    assert kept[:, :3].nnz == 0
    assert (kept[:, 3:] != X[:, 3:]).nnz == 0


def test_the_format_and_the_threads_change_nothing():
    X, y = make_text(20_000, 3000, 30)
    expected = fit("linear", X, y, n_jobs=1).raw_score(X)
    halves = sparse.csr_array((X.data.repeat(2) / 2, X.indices.repeat(2), 2 * X.indptr), X.shape)
    for table in sparse.csc_matrix(X), halves:
        assert_array_equal(fit("linear", table, y, n_jobs=2).raw_score(table), expected)
    assert halves.nnz == 2 * X.nnz  # the user's own matrix keeps its duplicates


def test_gaps_infinities_and_huge_values():
    odd = X.copy()
    odd.data[:6] = np.nan, np.inf, -np.inf, 1e308, -1e308, 5e-324
    for clf in fit("auto", odd), fit("auto"):
        assert np.isfinite(clf.raw_score(odd)).all()
        assert clf.score(X_NEW, Y_NEW) > 0.85


def test_a_table_without_entries_gives_the_base_rate():
    empty = sparse.csr_array(X.shape)
    assert_allclose(fit("auto", empty, SITE == 0).predict_proba(empty)[:, 1], 1 / 3, atol=0.01)


def test_without_an_intercept_an_empty_row_scores_zero():
    clf = fit(Linear(intercept=False), X, y | (SITE == 0))
    assert clf.raw_score(sparse.csr_array((1, WIDTH))) == 0


def test_only_a_wide_or_huge_table_stays_sparse():
    shapes = {(10, 1001): True, (1001, 20_000): True, (10**5, 1000): False, (10**6, 501): True}
    assert {shape: is_wide(sparse.csr_array(shape)) for shape in shapes} == shapes
    assert isinstance(fit(Blend(["linear"])).model_.schema, SparseSchema)


@pytest.mark.parametrize("m", [2, 15, 200])
def test_a_short_wide_table_gets_the_members_of_a_long_one(m):
    y = np.arange(m) % 2
    table = sparse.csr_array((np.ones(m), (np.arange(m), y)), shape=(m, 2000))
    clf = modalit.ModaBoostClassifier(random_state=0).fit(table, y)
    assert clf.model_.names == ("linear", "forest") and clf.score(table, y) == 1
    parts = clf.contributions(table[:2], background=table)
    assert_allclose(parts.sum(axis=1), clf.decision_function(table[:2]), atol=1e-6)


@pytest.mark.parametrize("model", ["forest", "knn", Blend(["linear", "tree"])])
@pytest.mark.slow
def test_a_dense_architecture_names_its_limit(model):
    with pytest.raises(ValueError, match=r"needs dense rows.*500,000,000 cells.*'linear'"):
        fit(model)


def test_another_width_is_refused():
    with pytest.raises(ValueError, match="X has 5 features"):
        fit().predict(X_NEW[:, :5])
