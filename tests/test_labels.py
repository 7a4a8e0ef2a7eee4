"""Votes, sources, verified rows, groups and weights: the right answers, and the right errors."""

import pickle
import tracemalloc
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn
from scipy.sparse import coo_array
from sklearn import model_selection as ms
from sklearn.base import clone
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import modalit
from modalit import ModaBoostClassifier
from modalit._audit.em import Evidence
from modalit._audit.noise import thinned
from modalit._fitting.observed import observe, read_seen
from modalit._labels.seen import Seen
from modalit._storage.forms import SPLITTERS

pytestmark = pytest.mark.filterwarnings("ignore:An estimated flip rate")


def world(n_classes=2, m=600, seed=0):
    """Classes that separate, and a function that mislabels them at a given rate."""
    rng = np.random.default_rng(seed)
    true = rng.integers(n_classes, size=m)
    X = rng.normal(size=(m, 3))
    X[np.arange(m), true] += 4

    def spoil(rate):
        other = (true + rng.integers(1, n_classes, m)) % n_classes
        return np.where(rng.random(m) < rate, other, true)

    return X, true, spoil


def quick(model="linear", **options):
    return ModaBoostClassifier(model, **({"random_state": 0, "n_jobs": 1} | options))


def three_annotators(spoil):
    votes = np.column_stack([spoil(rate) for rate in (0.05, 0.2, 0.45)]).astype(float)
    return np.where(np.random.default_rng(1).random(votes.shape) < 0.6, votes, np.nan)


X, TRUE, SPOIL = world()
VOTES, Y = three_annotators(SPOIL), SPOIL(0.2)


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("model", ["linear", "tree", "adt", "knn", "lbp", "forest", "auto"])
@pytest.mark.slow
def test_every_architecture_learns_from_votes(model, n_classes):
    X, true, spoil = world(n_classes, 400)
    clf = quick(model, labels="votes", n_rounds=30, cv=3).fit(X, three_annotators(spoil))
    assert clf.score(*world(n_classes, seed=1)[:2]) > 0.93 and clf.certificate_.holds
    np.testing.assert_allclose(clf.sources_.accuracy, [0.95, 0.8, 0.55], atol=0.08)
    assert np.mean(clf.label_posterior_.argmax(axis=1) == true) > 0.95
    assert clf.certificate_.rounds_bound(0, 0.1) == np.inf or model == "auto"


@pytest.mark.parametrize("loss", ["square", "matusita", "asymmetric"])
def test_every_loss_learns_from_votes_and_soft_labels(loss):
    clf = quick(loss=loss, labels="votes").fit(X, VOTES)
    assert clf.score(X, TRUE) > 0.97 and clf.certificate_.holds
    soft = quick("tree", loss=loss, labels="soft").fit([[0], [0], [1], [1]], [0.1, 0.3, 0.6, 1.0])
    np.testing.assert_allclose(soft.predict_proba([[0], [1]])[:, 1], [0.2, 0.8], atol=1e-6)


@pytest.mark.parametrize(
    "dress",
    [
        pd.DataFrame,
        lambda v: pd.DataFrame(v).astype("Int64"),
        lambda v: pd.DataFrame(v).astype("category"),
        lambda v: pd.DataFrame(v).astype(pd.SparseDtype(float)),
        lambda v: pd.DataFrame(v).replace({0: "no", 1: "yes"}).fillna(""),
        lambda v: pl.DataFrame(v).fill_nan(None),
        lambda v: [[None if x != x else int(x) for x in row] for row in v],
        lambda v: np.ma.masked_invalid(v),
        lambda v: coo_array((v[v == v].astype(int), np.nonzero(v == v)), shape=v.shape),
    ],
)
def test_votes_mean_the_same_in_any_container(dress):
    classes, _, seen = read_seen("votes", dress(VOTES), np.ones(600), None)
    assert classes.tolist() in ([0, 1], ["no", "yes"])
    expected = (VOTES[:, :, None] == [0, 1]).reshape(600, 6)
    np.testing.assert_array_equal(seen.tally().toarray(), expected)


def test_the_memory_of_votes_follows_the_votes():
    rng, m = np.random.default_rng(0), 50_000
    cells = np.repeat(np.arange(m), 2), rng.integers(1000, size=2 * m)
    votes = coo_array((rng.integers(2, size=2 * m), cells))
    tracemalloc.start()
    seen = read_seen("votes", votes, np.ones(m), None)[2]
    seen.tally().T @ seen.at_face_value()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert seen.source.max() == 999 and peak < m * 1000 / 2  # half a byte a cell


def test_a_row_without_a_vote_gets_the_model_s_opinion_and_is_no_suspect():
    clf, silent = quick(labels="votes").fit(X, VOTES), np.isnan(VOTES).all(axis=1)
    assert silent.sum() > 20 and np.isnan(clf.label_quality_[silent]).all()
    assert np.mean(clf.label_posterior_[silent].argmax(axis=1) == TRUE[silent]) > 0.9
    assert len(clf.suspect_labels(top=600)) == 600 - silent.sum()


def test_a_row_of_weight_zero_is_not_there():
    weight, votes = np.arange(600) >= 100, VOTES.copy()
    votes[:100] = 7
    clf = quick(labels="votes").fit(X, votes, weight)
    without = quick(labels="votes").fit(X[100:], VOTES[100:])
    np.testing.assert_allclose(clf.label_posterior_[100:], without.label_posterior_, atol=1e-6)
    assert np.isnan(clf.label_posterior_[:100]).all()


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.slow
def test_a_bad_site_is_named_though_it_is_a_column(n_classes):
    X, true, spoil = world(n_classes, 1000)
    site = np.array(list("abcde"))[np.arange(1000) % 5]
    y = spoil(np.where(site == "c", 0.4, 0.02))
    clf = quick("forest").fit(pd.DataFrame(X).assign(site=site).rename(columns=str), y, source=site)
    accuracy = pd.Series(y == true).groupby(site).mean()
    np.testing.assert_allclose(clf.sources_.accuracy, accuracy, atol=0.04)
    assert (clf.sources_.low == 0).all() and (clf.sources_.high == 1).all()  # without a review
    assert (clf.label_quality_[y != true] < 0.5).mean() > 0.85


def test_sources_invent_no_noise_where_the_labels_hold_no_pattern():
    clf = quick().fit(X, np.random.default_rng(5).integers(2, size=600), source=np.arange(600) % 5)
    assert clf.suspect_labels().empty and np.trace(clf.noise_matrix_) == 2
    assert (clf.sources_.low == 0).all()


def test_a_source_with_two_labels_borrows_from_the_pool():
    source = np.where(np.isin(np.arange(600), np.flatnonzero(Y == TRUE)[:2]), "new", "old")
    clf = quick().fit(X, Y, source=source)
    assert clf.sources_.labels["new"] == 2 and clf.sources_.accuracy["new"] > 0.9  # of those two
    assert 0.75 < np.diag(clf.source_matrices_[clf.sources_.index.get_loc("new")]).mean() < 0.9


def test_a_review_keeps_the_rates_and_never_lists_a_verified_row():
    first = quick(noise="estimate").fit(X, Y)
    checked = first.suspect_labels(top=50).index
    verified = pd.Series(TRUE)[checked].reindex(range(600))
    second = quick().fit(X, Y, verified=verified)
    np.testing.assert_allclose(second.noise_matrix_, first.noise_matrix_, atol=0.03)
    np.testing.assert_allclose(second.label_posterior_[checked, TRUE[checked]], 1)
    assert not second.suspect_labels(top=600).index.isin(checked).any()
    assert len(second.suspect_labels()) > 0.8 * ((Y != TRUE).sum() - 50)


@pytest.mark.parametrize("model", ["linear", "tree", "forest"])
@pytest.mark.slow
def test_hidden_positives_are_counted_and_no_positive_is_accused(model):
    X, true, spoil = world(m=1500)
    y = spoil(0.7 * true)
    clf = quick(model, noise=(0, "estimate")).fit(X, y)
    assert clf.noise_matrix_[0, 1] == 0 and abs(clf.noise_matrix_[1, 0] - 0.7) < 0.08
    assert clf.score(X, true) > 0.85  # the labels themselves are right on 65%
    for fit in (clf, quick(model, noise=(0, 0.5)).fit(X, y)):
        np.testing.assert_allclose(fit.label_quality_[y == 1], 1, atol=1e-4)


def test_the_known_entries_of_a_matrix_stay():
    X, true, _ = world(3, 900)
    y = np.where((true == 1) & (np.arange(900) % 10 < 3), 2, true)
    noise = [[1, 0, 0], [0, np.nan, np.nan], [np.nan, 0, np.nan]]
    clf = quick(noise=noise).fit(X, y)
    np.testing.assert_allclose(clf.noise_matrix_, [[1, 0, 0], [0, 0.7, 0.3], [0, 0, 1]], atol=0.05)
    for matrix in (clf.noise_matrix_, *clf.noise_interval_):
        assert matrix[0].tolist() == [1, 0, 0] and matrix[1, 0] == matrix[2, 1] == 0


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.slow
def test_after_a_review_the_interval_covers_the_rate_and_is_not_vacuous(n_classes):
    bounds = []
    for seed in range(10):
        X, true, spoil = world(n_classes, seed=seed)
        y, clf = spoil(0.2), quick(noise="estimate", cv=3)
        sheet = clf.fit(X, y).label_report().review(200, random_state=seed)
        assert np.ptp(clf.noise_interval_, axis=0).min() == 1
        clf.fit(X, y, verified=sheet.assign(answer=true[sheet.index]))
        kept = pd.Series(y == true).groupby(true).mean()
        bounds.append([kept, *(np.diag(end) for end in clf.noise_interval_)])
    kept, low, high = np.swapaxes(bounds, 0, 1)
    assert np.mean((low <= kept) & (kept <= high)) >= 0.8 and (high - low).mean() < 0.12


def test_class_weights_tilt_the_answer_and_leave_the_rates():
    plain = quick(noise="estimate").fit(X, Y)
    weighted = quick(noise="estimate", class_weight={1: 3}).fit(X, Y)
    np.testing.assert_array_equal(weighted.noise_matrix_, plain.noise_matrix_)
    p = plain.predict_proba(X)[:, 1]
    np.testing.assert_allclose(weighted.predict_proba(X)[:, 1], 3 * p / (1 + 2 * p), atol=1e-4)


def test_a_class_weight_acts_like_copies_of_its_rows():
    rows, y = [[0]] * 4, [0, 0, 0, 1]
    for class_weight, expected in [({1: 9}, 0.75), ("balanced", 0.5)]:
        clf = quick("tree", class_weight=class_weight).fit(rows, y)
        assert clf.predict_proba([[0]])[0, 1] == pytest.approx(expected, abs=1e-4)


def test_balanced_weights_follow_the_true_classes():
    rows = (TRUE == 0) | (np.arange(600) % 5 == 0)
    plain, balanced = (
        quick(noise=(0.2, 0.2), class_weight=weight).fit(X[rows], Y[rows])
        for weight in (None, "balanced")
    )
    shift = np.median(balanced.decision_function(X) - plain.decision_function(X))
    assert shift == pytest.approx(np.log(np.mean(TRUE[rows] == 0) / TRUE[rows].mean()), abs=0.2)


def test_soft_labels_and_candidates_name_their_classes():
    soft = pd.DataFrame({"yes": [0.2, 0.9], "no": [0.8, 0.1]})
    clf = quick("tree", labels="soft").fit([[0], [1]], soft)
    np.testing.assert_allclose(clf.predict_proba([[0], [1]]), soft[clf.classes_], atol=1e-6)
    X, true, spoil = world(3)
    marks = pd.DataFrame(np.eye(3)[true] + np.eye(3)[spoil(1)] > 0, columns=list("zyx"))
    assert quick(labels="candidates").fit(X, marks).score(X, marks.columns[true]) > 0.95


def test_groups_stay_in_one_fold_and_every_row_is_held_out_once():
    groups = np.random.default_rng(0).choice([f"p{i}" for i in range(70)], 600)
    for cv in (None, 4, ms.GroupKFold(3)):
        folds = observe(Y, np.ones(600), 0, cv=cv, groups=groups).folds()
        assert (sum(fold.held * 1 for fold in folds) == 1).all()
        assert all(set(groups[held]).isdisjoint(groups[trains]) for trains, held in folds)


def test_a_time_series_split_trains_on_the_past_and_judges_only_what_it_held_out():
    clf = quick(noise="estimate", cv=ms.TimeSeriesSplit(3))
    folds = observe(Y, np.ones(600), 0, cv=clf.cv).folds()
    assert all(np.flatnonzero(trains).max() < np.flatnonzero(held).min() for trains, held in folds)
    quality = clf.fit(X, Y).label_quality_
    assert np.isnan(quality[:150]).all() and (quality[150:][(Y != TRUE)[150:]] < 0.5).mean() > 0.9


def test_suspects_keep_the_index_of_y_after_a_pipeline():
    y = pd.Series(Y, [f"row {i}" for i in range(600)])
    pipeline = make_pipeline(StandardScaler(), quick(noise="estimate")).fit(X, y)
    suspects = pipeline[-1].suspect_labels(top=5)
    assert len(suspects) == 5 and (y[suspects.index] == suspects.given).all()


def test_metadata_is_routed():
    source = np.arange(600) % 2
    with sklearn.config_context(enable_metadata_routing=True):
        clf = quick().set_fit_request(source=True, groups=True)
        params = {"source": source, "groups": np.arange(600) // 3}
        runs = ms.cross_validate(
            clf, X, Y, cv=ms.GroupKFold(2), params=params, return_estimator=True
        )
    assert [fit.sources_.labels.sum() for fit in runs["estimator"]] == [300, 300]
    assert len(runs["estimator"][0].sources_) == 2


@pytest.mark.parametrize("model", ["tree", "auto"])
def test_everything_survives_a_file_and_a_pickle(model, tmp_path):
    votes = pd.DataFrame(VOTES, columns=["<b>Ann", "Bo", "Cy"], index=np.arange(600) * 2)
    clf = quick(model, labels="votes", noise=("estimate", 0.2), class_weight={0: 2.0}, n_rounds=9)
    clf.set_params(cv=ms.KFold(3)).fit(X, votes, verified=np.where(np.arange(600) < 9, TRUE, None))
    clf.save(tmp_path / "model.json", audit=True)
    for again in (modalit.load(tmp_path / "model.json"), pickle.loads(pickle.dumps(clf))):
        assert repr(clone(again)) == repr(clf) and again.sources_.equals(clf.sources_)
        assert again.suspect_labels(top=600).equals(clf.suspect_labels(top=600))
        np.testing.assert_array_equal(again.predict_proba(X), clf.predict_proba(X))
        for name in ("label_posterior_", "source_matrices_", "noise_interval_"):
            np.testing.assert_array_equal(getattr(again, name), getattr(clf, name))


@pytest.mark.parametrize("name", SPLITTERS)
def test_every_splitter_can_be_saved(name, tmp_path):
    needs = {"LeavePGroupsOut": [2], "LeavePOut": [2], "PredefinedSplit": [[0, 1, 0, 1]]}
    cv = SPLITTERS[name](*needs.get(name, []))
    quick().fit([[0], [1]], [0, 1]).set_params(cv=cv).save(tmp_path / "model.json")
    assert repr(modalit.load(tmp_path / "model.json").cv) == repr(
        None if name == "PredefinedSplit" else cv
    )


def said(clf, *data, **more):
    with warnings.catch_warnings(record=True, action="always") as caught:
        clf.fit(*data, **more)
    return " ".join(str(warning.message) for warning in caught)


def test_an_ordinary_fit_has_no_doubts():
    assert said(quick(noise="estimate"), X, Y) == said(quick(labels="votes"), X, VOTES) == ""
    grid = np.random.default_rng(0).integers(3, size=(600, 2))  # equal rows, but unequal labels
    assert said(quick("tree"), grid, Y) == ""


def test_each_doubt_names_its_cure():
    assert "verified=" in said(quick(noise="estimate"), X, SPOIL(0.35 * TRUE))


def changed(array, index, value):
    array = np.array(array, object)
    array[index] = value
    return array


SOFT = np.eye(2)[TRUE] * 0.8 + 0.1


@pytest.mark.parametrize(
    ("options", "y", "more", "message"),
    [
        ({"labels": "vote"}, Y, {}, "labels must be"),
        ({"labels": "votes"}, Y, {}, "a column for each annotator"),
        ({"labels": "votes"}, changed(VOTES, (7, 1), 0.5), {}, "0.5 in row 7.*column 1"),
        ({"labels": "votes"}, np.full((600, 2), np.nan), {}, "no vote"),
        ({"labels": "votes"}, pd.DataFrame(VOTES).assign(id=range(600)), {}, "'id'.*like an ID"),
        ({"labels": "votes"}, VOTES, {"source": Y}, "source="),
        ({"labels": "soft"}, changed(SOFT, (3, 0), 1.2), {}, "column 0.*row 3"),
        ({"labels": "soft"}, changed(SOFT, (3, 1), None), {}, "column 1.*row 3"),
        ({"labels": "soft"}, changed(SOFT, 5, 0.2), {}, "sum to 1.*row 5"),
        ({"labels": "soft"}, changed(SOFT, (5, 1), "80%"), {}, "column 1 must hold numbers"),
        ({"labels": "soft", "noise": "estimate"}, SOFT, {}, "no flips"),
        ({"labels": "candidates"}, SOFT, {}, "True or False"),
        ({"labels": "candidates"}, changed(SOFT > 0.5, 9, False), {}, "no candidate.*row 9"),
        ({"labels": "candidates"}, SOFT > 0, {}, "says nothing"),
        ({}, Y, {"groups": changed(Y, 4, None)}, "groups is missing.*row 4"),
        ({}, Y, {"groups": np.zeros(600)}, "only one group"),
        ({}, Y, {"source": changed(Y, 2, np.nan)}, "source is missing.*row 2"),
        ({}, Y, {"verified": pd.Series([1], [600])}, "name no row"),
        ({}, Y, {"verified": changed([None] * 600, 8, "one")}, "'one', which is none"),
        ({"noise": {2: "estimate"}}, Y, {}, "noise names 2"),
        ({"noise": {1: 1.5}}, Y, {}, "must be 'estimate' or lie in"),
        ({}, Y, {"verified": Y > 0}, "True or False"),
        ({"cv": 1}, Y, {}, "cv must be"),
        ({"cv": ms.KFold(3)}, Y, {"groups": np.arange(600) % 7}, "both sides"),
        ({"cv": [([0, 1], [1, 2])]}, Y, {}, "Split 1"),
        ({"class_weight": {"1": 2}}, Y, {}, "class_weight names"),
        ({"class_weight": {1: -2}}, Y, {}, "from 0 up"),
    ],
)
@pytest.mark.filterwarnings("ignore")
def test_malformed_input_is_named(options, y, more, message):
    with pytest.raises(ValueError, match=message):
        quick(**options).fit(X, y, **more)


def test_validation_labels_are_as_noisy_as_the_training_labels():
    (X, true, spoil), (X_val, true_val, spoil_val) = world(m=1500), world(m=1000, seed=1)
    clf = quick("forest", noise=(0, "estimate"))
    clf.fit(X, spoil(0.6 * true), X_val=X_val, y_val=spoil_val(0.6 * true_val))
    assert clf.score(X_val, true_val) > 0.88


def test_groups_that_agree_only_because_a_class_is_rare_count_in_full():
    rare, months = np.arange(600) % 100 == 7, np.arange(600) // 50
    for y, count in [(rare, 600), (months % 2, 12)]:
        observed = observe(y, np.ones(600), 0, groups=months)
        assert observed.evidence_weight().sum() == pytest.approx(count)


def test_thinning_keeps_a_rare_class_and_the_total_weight():
    label = (np.arange(200_000) % 1000 == 0).astype(int)
    score, tally = np.eye(2)[label].T, Seen.single(label, 2).tally()
    thin = thinned(Evidence(score, tally, 0 * score, np.ones(200_000)), label)
    assert len(thin.weight) < 21_000 and thin.tally.sum(axis=0)[1] == 200
    assert thin.weight.sum() == pytest.approx(200_000, rel=0.03)


def test_a_soft_label_is_not_sharpened():
    clf = quick(labels="soft", class_weight="balanced").fit(X, np.full((600, 1), 0.1))
    np.testing.assert_allclose(clf.label_posterior_[:, 1], 0.1, atol=1e-6)
    np.testing.assert_allclose(clf.predict_proba(X), 0.5, atol=0.01)


def test_an_annotator_may_have_labelled_one_row_of_each_class():
    letters = np.arange(260) % 26
    votes = np.column_stack([letters, np.where(np.arange(260) < 26, letters, np.nan)])
    assert read_seen("votes", votes, np.ones(260), None)[2].tally().sum() == 286


@pytest.mark.filterwarnings("error")
def test_rows_that_say_nothing_are_not_taken_for_weights():
    candidates = np.where(TRUE[:, None] == 1, [0, 1], [1, 1])
    assert quick(labels="candidates").fit(X, candidates).certificate_.holds
