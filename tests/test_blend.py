"""The default classifier: it follows its best member, at any size."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_wine, make_circles
from sklearn.metrics import log_loss

from modalit import ModaBoostClassifier
from modalit._fitting.per_class import class_probabilities
from modalit.models import Blend, Bumps, Linear, Tree, check_laws


def fit(X, y, model="auto", **options):
    return ModaBoostClassifier(model, random_state=0, n_jobs=1, **options).fit(X, y)


def rings(m, seed, flipped=0.0):
    X, y = make_circles(m, noise=0.1, factor=0.4, random_state=seed)
    return X, y ^ (np.random.default_rng(seed).random(m) < flipped)


@pytest.mark.parametrize("loss", ["log", "square", "matusita", "asymmetric"])
@pytest.mark.slow
def test_the_blend_sees_through_noise_under_every_loss(loss):
    clf = fit(*rings(400, 0, flipped=0.2), loss=loss)
    summary = clf.model_.summary()
    assert clf.score(*rings(2000, 1)) > 0.95
    assert summary["out-of-fold loss"].idxmax() == "linear"
    assert clf.certificate_.holds
    assert list(clf.certificate_.parts) == list(summary.index[summary.weight > 0])
    check_laws(Bumps(), loss)


def test_out_of_fold_loss_foretells_the_loss_on_new_rows():
    clf = fit(*rings(1500, 0, flipped=0.2))
    X, y = rings(10_000, 1, flipped=0.2)
    assert clf.model_.out_of_fold_loss[-1] == pytest.approx(
        log_loss(y, clf.predict_proba(X)), abs=0.04
    )


def test_twenty_rows_are_enough():
    rng = np.random.default_rng(0)
    y = np.arange(520) % 2
    X = rng.normal(size=(520, 3)) + 2.5 * y[:, None]
    clf = fit(X[:20], y[:20])
    assert len(clf.model_.names) > 1
    assert clf.score(X[20:], y[20:]) > 0.9


@pytest.mark.slow
def test_a_large_table_gets_fewer_members_and_every_label_judged():
    X, y = rings(200_000, 0, flipped=0.2)
    clf = ModaBoostClassifier(n_rounds=12, noise="estimate", random_state=0).fit(X, y)
    assert clf.model_.names in [("greedy forest",), ("randomised forest",)]
    assert clf.score(*rings(2000, 1)) > 0.99
    assert np.mean(clf.label_quality_ < 0.5) == pytest.approx(0.2, abs=0.01)


@pytest.mark.slow
def test_a_hurried_fit_is_certified_monotone_and_the_same_on_any_threads():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(20_000, 3))
    y = rng.logistic(size=len(X)) < X[:, 0] + np.sin(3 * X[:, 0]) + X[:, 1] * X[:, 2]
    one, two = (
        ModaBoostClassifier(monotone={0: 1}, random_state=0, n_jobs=n).fit(X, y) for n in (1, 2)
    )
    assert one.certificate_.holds
    np.testing.assert_array_equal(one.predict_proba(X), two.predict_proba(X))
    assert (one.predict_proba(X + np.array([0.1, 0, 0])) >= one.predict_proba(X))[:, 1].all()


@pytest.mark.slow
def test_a_large_table_with_much_to_learn_from_categories_keeps_its_file_small(tmp_path):
    """Each split names many levels, and each class has forests of its own."""
    rng, m = np.random.default_rng(0), 10_000
    codes = rng.integers(200, size=(m, 3))
    scores = sum(rng.normal(size=(200, 10))[column] for column in codes.T)
    X = pd.DataFrame(codes).add_prefix("c").astype(str)
    fit(X, scores.argmax(axis=1)).save(tmp_path / "model.json")
    assert (tmp_path / "model.json").stat().st_size < 2 * 8 * X.size + 5e6


@pytest.mark.parametrize("data", [rings(200, 0), load_wine(return_X_y=True)])
def test_stages_and_explanations_end_at_the_score(data):
    clf, X = fit(*data), data[0][:7]
    np.testing.assert_allclose(list(clf.staged_raw_score(X))[-1], clf.raw_score(X), atol=1e-6)
    terms = clf.model_.explain(X, row=3)
    total = terms.groupby(level="class").sum() if terms.index.nlevels == 2 else terms.sum()
    np.testing.assert_allclose(total, clf.raw_score(X)[3], atol=1e-6)
    assert clf.feature_importances_.sum() == pytest.approx(1)


def test_where_the_flips_explain_the_labels_noise_changes_only_the_reading_of_the_score():
    X, y = rings(300, 0, flipped=0.2)
    corrected = fit(X, y, noise="estimate")
    seen = class_probabilities(corrected.model_.loss, corrected.model_.raw_score(X))
    np.testing.assert_array_equal(seen, fit(X, y).predict_proba(X))


@pytest.mark.filterwarnings("ignore:An estimated flip rate")
def test_flips_that_nothing_will_undo_stay_only_if_they_fit_the_labels_better():
    """The labels are right, but their chance levels off at 0.75, as if a quarter were flipped."""
    rng = np.random.default_rng(0)
    X = rng.uniform(size=(12_000, 2))
    y = rng.random(len(X)) < np.minimum(0.01 + X[:, 0] ** 2 * 2, 0.6 + 0.15 * X[:, 1])
    plain, corrected = (fit(X, y, Blend(["forest"]), noise=n).model_ for n in (None, "estimate"))
    assert corrected.stack.flips[1, 0] > 0.15
    np.testing.assert_array_equal(plain.stack.flips, np.eye(2))
    assert plain.out_of_fold_loss[-1] < corrected.out_of_fold_loss[-1]


def test_the_users_members_are_named_as_they_print():
    clf = fit(*rings(200, 0), Blend(["tree", Tree(max_depth=1), Linear(), "tree"]))
    assert clf.model_.names == ("tree", "Tree(max_depth=1)", "Linear()", "tree (4)")


@pytest.mark.parametrize(
    ("members", "message"),
    [([], "list of"), ("tree", "list of"), (["auto"], "own members"), (["trees"], "'tree'")],
)
def test_bad_members_are_refused(members, message):
    with pytest.raises(ValueError, match=message):
        fit(*rings(30, 0), Blend(members))
