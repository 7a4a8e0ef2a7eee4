"""The noise model, on made labels whose mistakes we know: one case for each way to go wrong."""

import pickle
from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import coo_array
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score
from sklearn.model_selection import TimeSeriesSplit
from sklearn.utils.class_weight import compute_sample_weight

import modalit
from modalit import ModaBoostClassifier
from modalit._audit.priors import even

audit = partial(modalit.audit, random_state=0, n_jobs=1)
pytestmark = pytest.mark.filterwarnings("ignore:An estimated flip rate")


def blobs(n_classes=2, m=2000, distance=5.0, seed=0):
    """A Gaussian for each class: the rows, their classes, the exact posterior and a generator."""
    rng, step = np.random.default_rng(seed), distance / 2**0.5
    true = rng.integers(n_classes, size=m)
    X = rng.normal(size=(m, n_classes)) + step * np.eye(n_classes)[true]
    return X, true, softmax(step * X, axis=1), rng


def flipped(true, flips, rng):
    return (rng.random((len(true), 1)) > np.cumsum(flips, axis=1)[true, :-1]).sum(axis=1)


def to_the_next(n_classes):
    return 0.7 * np.eye(n_classes) + 0.3 * np.roll(np.eye(n_classes), 1, axis=1)


def right(found, true):
    return np.mean(found.consensus.label == true)


def fit(X, y, model="linear", *, noise=None, labels="single", multiclass="auto", **more):
    options = {"noise": noise, "labels": labels, "multiclass": multiclass, "n_jobs": 1}
    return ModaBoostClassifier(model, random_state=0, **options).fit(X, y, **more)


@pytest.mark.parametrize("n_classes", [3, 5])
def test_a_class_that_is_labelled_as_the_next(n_classes):
    X, true, eta, rng = blobs(n_classes, 3000, 6)
    y = flipped(true, flips := to_the_next(n_classes), rng)
    for found in audit(None, y, proba=eta @ flips), audit(X, y):
        np.testing.assert_allclose(found.noise_matrix, flips, atol=0.05)
        assert right(found, true) > 0.97


@pytest.mark.parametrize("distance", [2, 3, 30])
def test_a_perfect_learner_gives_the_right_rate(distance):
    _, true, eta, rng = blobs(2, 30_000, distance)
    y = flipped(true, flips := even(0.3, 2), rng)
    np.testing.assert_allclose(audit(None, y, proba=eta @ flips).noise_matrix, flips, atol=0.03)


def test_two_risk_tiers_get_no_bound_that_is_false():
    rng, tier = np.random.default_rng(0), np.arange(2000) % 2
    risk = np.where(tier, 0.8, 0.1)
    found = audit(None, rng.random(2000) < risk, proba=np.c_[1 - risk, risk])
    assert found.interval == (0, 2000) and not found.certified
    assert "unmistakable" in found.assumption and "Not certified" in str(found)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_rules_that_each_name_one_class(n_classes):
    X, true, _, rng = blobs(n_classes)
    named = np.arange(4 * n_classes) % n_classes
    fires = rng.random((2000, len(named))) < np.where(true[:, None] == named, 0.4, 0.02)
    votes, spoken = np.where(fires, named, np.nan), fires.any(axis=1)
    clf, alone = fit(X, votes, labels="votes"), audit(None, votes, labels="votes")
    assert clf.score(X, true) > 0.96 and right(clf.label_report(), true) > 0.97
    assert np.mean((alone.consensus.label == true)[spoken]) > 0.92
    assert clf.sources_.accuracy.isna().all() and "cannot be judged" in str(clf.label_report())


def test_sources_that_each_name_one_class():
    X, true, _, rng = blobs()
    y = flipped(true, even(0.05, 2), rng)
    clf = fit(X, y, source=np.where(y, "complaints", "random calls"))
    assert clf.score(X, true) > 0.98 and right(clf.label_report(), true) > 0.97


@pytest.mark.parametrize("n_good", [2, 3])
@pytest.mark.parametrize("with_X", [False, True])
def test_a_constant_annotator_and_one_who_swaps(n_good, with_X):
    X, true, _, rng = blobs(distance=3)
    good = [flipped(true, even(0.1, 2), rng) for _ in range(n_good)]
    votes = np.column_stack([*good, 0 * true, flipped(true, even(0.9, 2), rng)])
    found = audit(X if with_X else None, votes, labels="votes", model=None)
    np.testing.assert_allclose(found.sources.accuracy, [0.9] * n_good + [0.5, 0.1], atol=0.04)
    assert right(found, true) > 0.96


def test_copies_of_one_annotator_count_once():
    X, true, _, rng = blobs()
    poor, good = flipped(true, even(0.35, 2), rng), flipped(true, even(0.1, 2), rng)
    found = audit(X, np.c_[poor, poor, poor, good], labels="votes")
    np.testing.assert_allclose(found.sources.accuracy, [0.65, 0.65, 0.65, 0.9], atol=0.05)
    assert "each repeat another" in str(found)
    assert audit(None, np.c_[poor, poor, poor], labels="votes").sources.accuracy.isna().all()


def test_annotators_of_a_rare_class_are_no_copies_though_they_mostly_agree():
    rng, flips = np.random.default_rng(0), np.array([[0.997, 0.003], [0.3, 0.7]])
    true = (rng.random(20_000) < 0.01).astype(int)
    found = audit(None, np.transpose([flipped(true, flips, rng) for _ in "abc"]), labels="votes")
    np.testing.assert_allclose(found.noise_matrix, flips, atol=0.07)
    assert "same labels as another" not in str(found)


@pytest.mark.parametrize("n_sources", [3000, 100_000])
def test_annotators_who_gave_a_label_or_two_are_no_rules(n_sources):
    _, true, _, rng = blobs()
    row = np.repeat(np.arange(2000), 3)
    label, source = flipped(true[row], even(0.2, 2), rng), rng.integers(n_sources // 3, size=6000)
    votes = coo_array((label, (row, 3 * source + np.arange(6000) % 3)), (2000, n_sources))
    found, majority = audit(None, votes, labels="votes"), label.reshape(-1, 3).sum(axis=1) > 1
    assert right(found, true) > np.mean(majority == true) - 0.01
    assert found.n_wrong == pytest.approx((label != true[row]).sum(), rel=0.1)


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("with_X", [False, True])
def test_two_annotators_who_always_disagree(n_classes, with_X):
    X, _, _, rng = blobs(n_classes, 600)
    one = rng.integers(n_classes, size=600)
    found = audit(X if with_X else None, np.c_[one, (one + 1) % n_classes], labels="votes")
    assert np.isnan(found.n_wrong) and found.interval[0] == 600
    assert found.sources.accuracy.isna().all() and found.consensus.probability.max() < 0.6


@pytest.mark.parametrize("n_votes", [1, 3])
@pytest.mark.parametrize("seed", range(3))
def test_labels_tossed_by_coin(n_votes, seed):
    X, _, _, rng = blobs(m=600, seed=seed)
    found = audit(X, rng.integers(2, size=(600, n_votes)), labels="votes")
    assert np.isnan(found.n_wrong) and "cannot be told" in str(found)
    assert found.consensus.probability.max() < 0.8 and found.suspects().empty


def test_a_class_that_only_one_annotator_uses():
    _, true, _, rng = blobs()
    votes = pd.DataFrame({name: flipped(true, even(0.1, 2), rng) for name in "abc"})
    votes.loc[::5, "c"] = 2
    found = audit(None, votes, labels="votes")
    assert right(found, true) > 0.95 and "comes from a single source: 'c'" in str(found)


@pytest.mark.parametrize("rate", [0.3, 0.45])
@pytest.mark.parametrize("dress", [lambda site: np.array(list("abcde"))[site], lambda site: site])
def test_one_bad_value_of_a_column_is_found_without_being_named(rate, dress):
    X, true, _, rng = blobs(m=3000, distance=3)
    site = rng.integers(5, size=3000)
    y = true ^ (rng.random(3000) < np.where(site == 2, rate, 0.01))
    X = pd.DataFrame(X, columns=["a", "b"]).assign(site=dress(site))
    found, told = audit(X, y), audit(X, y, source=site)
    assert found.segments["where"][0] in ("site is 'c'", "site is 2")
    assert found.segments.rows[0] == (site == 2).sum()
    ours, best = (
        average_precision_score(y != true, -each.posterior.to_numpy()[np.arange(3000), y])
        for each in (found, told)
    )
    assert ours > 0.9 * best and found.n_wrong == pytest.approx((y != true).sum(), rel=0.25)


@pytest.mark.parametrize("model", [None, LogisticRegression()])
def test_a_class_that_lives_in_one_group_is_not_accused(model):
    X, true, _, _ = blobs(3, 900)
    found = audit(X, true, groups=np.where(true == 2, -1, np.arange(900) % 20), model=model)
    assert found.posterior[true == 2].isna().all(axis=None) and right(found, true) > 0.98
    assert len(found.suspects()) < 9 and f"{(true == 2).sum()} rows were not judged" in str(found)


def test_rows_that_no_fold_holds_out_are_not_judged_unless_verified():
    X, true, _, rng = blobs(m=800)
    y, checked = flipped(true, even(0.2, 2), rng), pd.Series(true[:10])
    found = audit(X, y, cv=TimeSeriesSplit(3), verified=checked, model=LogisticRegression())
    assert found.posterior[10:200].isna().all(axis=None) and found.suspects().index.min() >= 200
    assert "190 rows were not judged" in str(found) and found.interval[0] == (y != true)[:10].sum()


def test_weights_that_balance_the_classes_leave_the_verdict():
    X, true, _, rng = blobs(m=3000)
    X, true = (part[(true == 0) | (np.arange(3000) % 8 == 0)] for part in (X, true))
    y = flipped(true, even(0.05, 2), rng)
    plain = fit(X, y, noise="estimate")
    weighted = fit(X, y, noise="estimate", sample_weight=compute_sample_weight("balanced", y))
    np.testing.assert_array_equal(weighted.label_quality_, plain.label_quality_)
    assert plain.label_report().n_wrong == pytest.approx((y != true).sum(), rel=0.15)
    tilt = dict(enumerate(1 / np.bincount(y)))
    tilted = plain.set_params(class_weight=tilt).fit(X, y)
    np.testing.assert_allclose(weighted.predict_proba(X), tilted.predict_proba(X), atol=1e-9)


@pytest.mark.parametrize("other", ["ok", "allowed"])
def test_hidden_positives_whatever_their_name(other):
    X, true, _, rng = blobs()
    names = np.array([other, "fraud"])
    clf = fit(X, names[true * (rng.random(2000) > 0.6)], noise={"fraud": "estimate"})
    rates = clf.label_report().noise_matrix
    assert rates.loc["fraud", other] == pytest.approx(0.6, abs=0.05)
    assert rates.loc[other, "fraud"] == 0 and clf.score(X, names[true]) > 0.97


@pytest.mark.parametrize("noise", [{1: "estimate"}, [[1, 0, 0], [0.4, 0.6, 0], [0, 0, 1]]])
def test_one_against_the_rest_knows_which_rest_is_near(noise):
    true = np.arange(3000) % 3
    y = np.where((true == 1) & (np.arange(3000) % 5 < 2), 0, true)
    X = true[:, None] + 0.05 * np.random.default_rng(0).normal(size=(3000, 1))
    clf = fit(X, y[:, None], "tree", noise=noise, labels="votes", multiclass="ovr")
    assert clf.predict_proba([[1]])[0, 1] > 0.95


def test_fifty_classes():
    _, true, eta, rng = blobs(50, 5000, 7)
    y = flipped(true, flips := even(0.2, 50), rng)
    assert audit(None, y, proba=eta @ flips).n_wrong == pytest.approx((y != true).sum(), rel=0.05)


def test_what_is_kept_follows_the_votes_and_not_the_sources():
    _, true, _, rng = blobs(50, 3000)
    row, sizes = np.repeat(np.arange(3000), 3), []
    label = flipped(true[row], even(0.2, 50), rng)
    for n_sources in 30, 3000:
        votes = coo_array((label, (row, rng.integers(n_sources, size=9000))), (3000, n_sources))
        found = audit(None, votes, labels="votes")
        sizes.append(len(pickle.dumps(found)))
        assert found.n_wrong == pytest.approx((label != true[row]).sum(), rel=0.1)
    assert sizes[1] < 1.2 * sizes[0]
