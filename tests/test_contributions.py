"""Contributions are Shapley values where we say so, and always add up to the decision."""

from dataclasses import dataclass
from itertools import combinations, product
from math import comb

import numpy as np
import pandas as pd
import pytest
import sympy as sp
from scipy.sparse import csr_array, random_array
from scipy.special import log_softmax, softmax
from sklearn.exceptions import NotFittedError

from modalit import ModaBoostClassifier, ProperLoss, load
from modalit._explain import sampled
from modalit._explain.contributions import prepare
from modalit._explain.sampled import of_any
from modalit._explain.slopes import carry
from modalit._fitting.background import percentiles
from modalit.models import Architecture, Blend, Bumps, Forest, Linear, Model, Round
from tests.saved_models.write import FOLDER, table

EXACT = ["linear", "tree", "adt", "forest", Forest(60, min_samples_leaf=1), Bumps(), Linear(False)]
EVERY = ["linear", "tree", "adt", "knn", "lbp", "forest", "auto"]
RELEASED = [path for path in sorted(FOLDER.glob("format-1/*.json")) if path.stem != "expected"]
U = sp.Symbol("u")


def mixed(n_classes=2, n_rows=200):
    """Gaps, a category, and columns that matter only together."""
    rng = np.random.default_rng(0)
    a, b, c = rng.normal(size=(3, n_rows))
    kind = rng.choice(np.array(["p", "q", "r", "s", None]), n_rows)
    score = a * b + np.where(kind == "q", c, a) + rng.normal(size=n_rows) / 2
    X = pd.DataFrame({"a": a, "kind": kind, "b": np.where(c > 1, np.nan, b), "c": c})
    return X, (score.argsort().argsort() * n_classes // n_rows)


def fit(model, X, y, **options):
    options = {"n_rounds": 12, "early_stopping": False, "random_state": 0} | options
    return ModaBoostClassifier(model, **options).fit(X, y)


def brute_force(score, x, background):
    """Shapley's own formula, with the mean over every mixture of the background's values."""
    d = len(x)

    def worth(known):
        choices = [[x[j]] if j in known else background[:, j] for j in range(d)]
        return score(np.array(list(product(*choices)))).mean(axis=0)

    worths = {s: worth(s) for size in range(d + 1) for s in combinations(range(d), size)}
    shares = [
        sum(
            (worths[tuple(sorted((*s, j)))] - worths[s]) / (d * comb(d - 1, len(s)))
            for s in worths
            if j not in s
        )
        for j in range(d)
    ]
    return np.array([*shares, worths[()]])


def by_brute_force(clf, X, background):
    encode = clf.model_.schema.encode
    return np.array([brute_force(clf.model_.walk, x, encode(background)) for x in encode(X)])


@pytest.mark.parametrize("model", EXACT, ids=str)
def test_exact_values_are_those_of_brute_force(model):
    X, y = mixed()
    clf, rows = fit(model, X, y), X[5:17].copy()
    rows.loc[5, "kind"], rows.loc[6, "a"], rows.loc[7, "c"] = "never seen", np.nan, 4.0
    expected = by_brute_force(clf, rows, X[:5])
    np.testing.assert_allclose(clf.contributions(rows, background=X[:5]), expected, atol=1e-6)


@pytest.mark.parametrize("model", ["linear", "tree", "forest", Bumps()], ids=str)
@pytest.mark.parametrize("multiclass", ["ovr", "joint"])
def test_each_score_of_many_classes_has_exact_values(model, multiclass):
    X, y = mixed(3)
    clf = fit(model, X, y, multiclass=multiclass)
    encoded = clf.model_.schema.encode(X)
    found = prepare(clf.model_, encoded[:4])(encoded[4:9], clf.raw_score(X[4:9]))
    np.testing.assert_allclose(found, by_brute_force(clf, X[4:9], X[:4]), atol=1e-9)


def test_a_path_through_many_columns_is_exact():
    X = np.random.default_rng(0).normal(size=(400, 9))
    clf = fit(Forest(200, min_samples_leaf=1), X, np.arange(400) % 2, n_rounds=2)
    expected = by_brute_force(clf, X[2:4], X[:2])
    np.testing.assert_allclose(clf.contributions(X[2:4], background=X[:2]), expected, atol=1e-9)


def test_a_full_background_counts_every_value():
    X, y = mixed(n_rows=500)
    X = X[["a", "b"]]
    clf = fit("forest", X, y)
    expected = [brute_force(clf.model_.walk, x, clf._fitted.background) for x in X.to_numpy()[:3]]
    assert len(clf._fitted.background) == 100
    np.testing.assert_allclose(clf.contributions(X[:3]), expected, atol=1e-9)


def test_wide_bumps_still_add_up_without_help():
    X = np.random.default_rng(0).normal(size=(80, 120))
    clf = fit(Bumps(), X, X[:, 0] > 0)
    H = clf.raw_score(2 * X[:5])[:, None]
    np.testing.assert_allclose(prepare(clf.model_, X)(2 * X[:5], H).sum(axis=1), H, atol=1e-9)


@pytest.mark.parametrize("model", ["knn", "lbp"])
def test_sampled_values_are_near_those_of_brute_force(model):
    X, y = mixed()
    clf = fit(model, X, y)
    expected = by_brute_force(clf, X[5:25], X[:5])
    error = clf.contributions(X[5:25], background=X[:5]) - expected
    assert error.std() < 0.2 * expected.std()


@pytest.mark.parametrize(("n_classes", "multiclass"), [(2, "auto"), (3, "ovr"), (3, "joint")])
def test_the_neighbours_kernel_takes_the_same_walks_as_the_plain_method(n_classes, multiclass):
    X, y = mixed(n_classes)
    clf = fit("knn", X, y, multiclass=multiclass)
    encoded, H = clf.model_.schema.encode(X), clf.raw_score(X[:6]).reshape(6, -1)
    fast, plain = (way(clf.model_, encoded[50:70])(encoded[:6], H) for way in (prepare, of_any))
    np.testing.assert_allclose(fast, plain, atol=1e-9)


def test_in_a_large_blend_single_precision_takes_the_same_walks(monkeypatch):
    X = np.random.default_rng(0).normal(size=(700, 5))  # more prototypes than one run holds
    model, H = (clf := fit("knn", X, X[:, 0] > X[:, 1])).model_, clf.raw_score(X[:6])[:, None]
    monkeypatch.setattr(sampled, "BUDGET", 0)
    single = prepare(model, X[50:70], in_blend=True)(X[:6], H)
    monkeypatch.setattr(sampled, "STARTS", 8)
    np.testing.assert_allclose(single, of_any(model, X[50:70])(X[:6], H), atol=1e-9)


@dataclass(frozen=True, eq=False, repr=False)
class DifferenceModel(Model):
    step: float

    def stages(self, X):
        yield self.step * (X[:, 0] - X[:, 2])


class Difference(Architecture):
    """A user's own architecture, which is its own oracle."""

    def start(self, sample):
        self.sample, self.step = sample, 0.0
        return self

    def propose(self, residual):
        return None if self.step else Round(h=self.sample.X[:, 0] - self.sample.X[:, 2])

    def accept(self, leverage):
        self.step = float(leverage[0])

    def model(self):
        return DifferenceModel(self.sample.schema, self.sample.loss, self.step)


def test_an_additive_model_of_the_users_own_gets_its_terms():
    X, y = mixed(n_rows=50)
    X = X[["a", "c"]].assign(d=np.arange(50) / 50).to_numpy()
    clf = fit(Difference(), X, y)
    expected = clf.model_.step * (X - X.mean(axis=0)) * [1, 0, -1]
    np.testing.assert_allclose(clf.contributions(X, background=X)[:, :-1], expected, atol=1e-9)


OPTIONS = [
    (2, {"loss": "square"}),
    (2, {"loss": "matusita", "noise": (0.1, 0.2)}),
    (2, {"loss": "asymmetric", "class_weight": {0: 1, 1: 5}}),
    (3, {"noise": 0.85 * np.eye(3) + 0.05, "class_weight": "balanced"}),
    (3, {"loss": "square"}),
]


@pytest.mark.parametrize("model", EVERY)
@pytest.mark.parametrize(("n_classes", "options"), OPTIONS)
def test_they_add_up_and_a_constant_column_gets_nothing(model, n_classes, options):
    X, y = mixed(n_classes, 90)
    clf = fit(model, X.assign(same=0.1, empty=np.nan), y, n_rounds=4, **options)
    rows = X[:12].assign(same=np.arange(12.0), empty=3.0)
    rows.loc[0, "a"], rows.loc[1, "b"] = np.inf, -1e300
    parts = clf.contributions(rows)
    assert parts.shape == (12, 7, 3)[:n_classes]
    np.testing.assert_allclose(parts.sum(axis=1), clf.decision_function(rows), atol=1e-8)
    assert not parts[:, 4:6].any() and parts[:, :4].any()
    np.testing.assert_allclose(parts[:, -1] - parts[0, -1], 0, atol=1e-8)


def test_another_link_scales_a_rows_values_by_one_factor():
    X, y = mixed()
    clf = fit("forest", X, y, loss=ProperLoss.from_bayes_risk(2 * sp.sqrt(U * (1 - U))))
    of_score = by_brute_force(clf, X[5:25], X[:5])
    H, base = clf.model_.raw_score(X[5:25]), of_score[:, -1]
    chord = 2 * (np.arcsinh(H / 2) - np.arcsinh(base / 2)) / (H - base)
    parts = clf.contributions(X[5:25], background=X[:5])
    np.testing.assert_allclose(parts[:, :-1], chord[:, None] * of_score[:, :-1], atol=1e-4)


def test_a_blend_weighs_the_exact_values_of_its_members():
    X, y = mixed()
    clf = fit(Blend(["forest", "linear", Bumps()]), X, y)
    expected = by_brute_force(clf, X[5:10], X[:5])
    assert len(clf.model_.members) > 1
    found = clf.contributions(X[5:10], background=X[:5])
    np.testing.assert_allclose(found, expected, atol=0.02 * np.abs(expected).max())


def test_slopes_through_a_softmax_are_the_integrated_gradient():
    shares = np.random.default_rng(0).normal(size=(6, 5, 3)) / 2
    base, H = shares[:, -1], shares.sum(axis=1)
    p = np.mean([softmax(base + t * (H - base), axis=1) for t in np.linspace(0, 1, 2001)], axis=0)
    expected = shares[:, :-1] - np.einsum("njs,ns->nj", shares[:, :-1], p)[..., None]
    found = carry(lambda H: log_softmax(H, axis=1), shares, H)
    np.testing.assert_allclose(found[:, :-1], expected, atol=5e-3)


def test_shares_that_cancel_at_a_jump_stay_bounded():
    shares = np.array([[[1.0], [-1.0 + 1e-12], [0.0]]])
    found = carry(lambda H: 1.0 * (H > 0), shares, shares.sum(axis=1))
    assert np.abs(found).max() < 50 and found.sum() == pytest.approx(1)


@pytest.mark.parametrize("model", EVERY)
def test_a_row_gets_the_same_alone_on_two_threads_and_after_saving(model, tmp_path):
    X, y = mixed()
    clf = fit(model, X, y, n_rounds=4, n_jobs=1)
    parts = clf.contributions(X[:140])
    clf.save(tmp_path / "model.json")
    again = load(tmp_path / "model.json").set_params(n_jobs=2)
    np.testing.assert_array_equal(again.contributions(X[:140]), parts)
    np.testing.assert_allclose(clf.contributions(X[131:132]), parts[131:132], atol=1e-9)
    assert clf.contributions(X[:0]).shape == (0, 5)


@pytest.mark.parametrize("path", RELEASED, ids=lambda path: path.stem)
def test_a_released_file_is_explained_against_a_row_of_gaps(path):
    clf, X = load(path), table(72)[0][54:]
    parts, gaps = clf.contributions(X), pd.DataFrame(np.nan, [0], X.columns)
    np.testing.assert_allclose(parts.sum(axis=1), clf.decision_function(X), atol=1e-8)
    if clf.model_.loss.name in ("log", "matusita"):  # at a bounded link's end, rounding decides
        np.testing.assert_allclose(parts[:1, -1], clf.decision_function(gaps), atol=1e-8)


@pytest.mark.parametrize("model", EVERY)
def test_a_model_of_no_column_is_all_baseline(model):
    X, y = np.ones((30, 2)), np.arange(30) % 3 == 0
    clf = fit(model, X, y)
    expected = [[0, 0, clf.decision_function(X)[0]]]
    np.testing.assert_allclose(clf.contributions([[2, 3]]), expected, atol=1e-9)


def words(n_classes):
    """A table wide enough to stay sparse. Three of its columns are full, and interact."""
    rng = np.random.default_rng(0)
    full = rng.normal(size=(500, 3))
    X = random_array((500, 50_000), density=2e-4, random_state=rng).tolil()
    X[:, :3] = full
    score = 2 * full[:, 0] * full[:, 1] + full[:, 2]
    return csr_array(X), score.argsort().argsort() * n_classes // 500


@pytest.mark.parametrize(("model", "n_classes"), [("linear", 2), ("auto", 2), ("auto", 3)])
def test_on_a_sparse_table_only_a_rows_entries_contribute(model, n_classes):
    X, y = words(n_classes)
    clf, rows = fit(model, X, y), X[:5].toarray()
    parts = clf.contributions(X[:5])
    np.testing.assert_allclose(parts.sum(axis=1), clf.decision_function(rows), atol=1e-8)
    np.testing.assert_allclose(parts[:1, -1], clf.decision_function(0 * rows[:1]), atol=1e-8)
    np.testing.assert_allclose(parts[:, :-1][rows == 0], 0, atol=1e-12)
    if model == "linear":
        np.testing.assert_allclose(parts[:, :-1], rows * clf.model_.coef, atol=1e-8)
        against = clf.contributions(X[:5], background=X[:1])
        np.testing.assert_allclose(against[:, :-1], (rows - rows[0]) * clf.model_.coef, atol=1e-8)
        with pytest.raises(ValueError, match="rows at a time"):
            clf.contributions(csr_array((10**6, 50_000)))
    else:
        assert "forest" in clf.model_.members


def test_percentiles_follow_the_weights_and_keep_no_row():
    x = np.arange(10_000.0)
    X = np.column_stack([x, -x, x % 2, np.where(x < 500, np.nan, x)])
    found = percentiles(X, np.where(x < 5000, 3.0, 1.0))
    shares = [(found[:, 0] < 5000).mean(), found[:, 2].mean(), np.isnan(found[:, 3]).mean()]
    np.testing.assert_allclose(shares, [0.75, 0.5, 0.075], atol=0.021)
    assert np.corrcoef(found[:, 0], found[:, 1])[0, 1] > 0.9  # in the table it is −1


def test_a_wide_table_keeps_fewer_percentiles():
    assert percentiles(np.zeros((300, 10_000)), np.ones(300)).shape == (20, 10_000)


def test_mistakes_are_named():
    X, y = mixed()
    with pytest.raises(NotFittedError):
        ModaBoostClassifier().contributions(X)
    with pytest.raises(ValueError, match="background has no rows"):
        fit("tree", X, y).contributions(X, background=X[:0])
    with pytest.raises(ValueError, match=r"lacks columns.*'c'"):
        fit("tree", X, y).contributions(X.drop(columns="c"))
