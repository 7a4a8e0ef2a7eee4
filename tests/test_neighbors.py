"""Leveraged nearest neighbours against brute force and scikit-learn."""

import json
import pickle
import tracemalloc
from dataclasses import replace
from unittest.mock import Mock

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.datasets import make_moons
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from modalit import ModaBoostClassifier, load
from modalit._kernels.nearest import nearest
from modalit._losses.registry import LOSSES
from modalit._tables.schema import Schema
from modalit.datasets import long_servedio
from modalit.models import Blend, Bumps, Neighbors, Sample
from modalit.models._neighbours import model as fitted_form
from modalit.models._neighbours import search as searching
from modalit.models._neighbours.search import Search, distinct_rows

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

MOONS, TRUTH = make_moons(1500, noise=0.2, random_state=0)
X, y, UNSEEN = MOONS[:500], TRUTH[:500], MOONS[500:]


def fit(X, y, weight=None, k=None, **options):
    options = {"early_stopping": False, "n_jobs": 1, "random_state": 0} | options
    return ModaBoostClassifier(Neighbors(k), **options).fit(X, y, weight)


def by_sorting(Z, prototypes, k):
    return np.argsort(cdist(Z, prototypes, "sqeuclidean"), axis=1, kind="stable")[:, :k]


@pytest.mark.parametrize(("mirrored", "rounds"), [(False, 3), (True, 6)])
@pytest.mark.parametrize("loss", ["log", "square", "matusita", "asymmetric"])
def test_setting_one_gets_its_true_posterior_one_prototype_a_round(loss, mirrored, rounds):
    X, y, weight = long_servedio(mirrored=mirrored)
    clf, half = ModaBoostClassifier("knn", loss).fit(X, y, weight), len(y) // 2
    assert_allclose(clf.predict_proba(X[:half])[:, 1], 0.25 + 0.5 * y[:half], atol=1e-9)
    assert len(clf.model_.prototypes) == len(clf.certificate_.edge) == rounds


@pytest.mark.parametrize("k", [1, 7, 700])
def test_the_search_is_a_stable_sort_of_the_distances(k):
    prototypes, Z = np.random.default_rng(0).integers(3, size=(2, 700, 4)).astype(float)
    assert_array_equal(nearest(Z, prototypes, k), by_sorting(Z, prototypes, k))


def test_blocks_on_threads_find_the_same_neighbours():
    Z = np.random.default_rng(0).normal(size=(6000, 2))
    found = nearest(Z, Z, 3, threads=2)
    assert_array_equal(found[::60], by_sorting(Z[::60], Z, 3))


@pytest.mark.parametrize("share", [0.8, 0.3, 0.005])
def test_a_fold_has_only_its_own_rows_as_neighbours(share):
    distinct = distinct_rows(Sample(X, np.ones(500), Schema.infer(X), LOSSES["log"]))
    weight = 1.0 * (np.arange(500) < share * 500)
    rows, found = Search(distinct, 8, 1).among(weight)
    assert_array_equal(np.sort(rows), np.flatnonzero(weight))
    assert_array_equal(found, by_sorting(distinct.Z, distinct.Z[rows], 8))


def test_a_score_sums_the_coefficients_of_the_nearest_prototypes():
    model, scaler = fit(X, y, k=9).model_, StandardScaler().fit(X)
    found = by_sorting(scaler.transform(UNSEEN), scaler.transform(model.prototypes), 9)
    assert_allclose(model.raw_score(UNSEEN), model.coef[found].sum(axis=1), atol=1e-12)


def test_each_round_of_a_small_sample_takes_the_best_region():
    clf = fit(X[:14], y[:14], k=4, n_rounds=10, learning_rate=0.5, loss="square")
    model, scaler = clf.model_, StandardScaler().fit(X[:14])
    found = by_sorting(scaler.transform(X[:14]), scaler.transform(model.prototypes), 4)
    regions = np.array([(found == j).any(axis=1) for j in range(14)])
    before = [np.zeros(14), *clf.staged_raw_score(X[:14])]
    for H, step in zip(before[:-1], model.steps, strict=True):
        gain = (regions @ (y[:14] - np.clip((1 + H) / 2, 0, 1))) ** 2 / regions.sum(axis=1)
        [j] = np.flatnonzero(step)
        assert gain[j] == pytest.approx(gain.max())


def test_one_neighbour_predicts_as_scikit_learn_does():
    peer = make_pipeline(StandardScaler(), KNeighborsClassifier(1)).fit(X, y)
    assert_array_equal(fit(X, y, k=1).predict(UNSEEN), peer.predict(UNSEEN))


@pytest.mark.parametrize("m", [5, 40])
def test_equal_rows_are_one_prototype_with_their_weighted_frequency(m):
    weight = 1 + np.random.default_rng(0).random((2, m))
    clf = fit(np.vstack([X[:m], X[:m]]), np.repeat([0, 1], m), weight.ravel(), k=1)
    assert len(clf.model_.prototypes) == m
    assert_allclose(clf.predict_proba(X[:m]), (weight / weight.sum(axis=0)).T, atol=1e-9)
    assert clf.certificate_.stopped == "no edge left"


def test_scale_and_offset_do_not_matter():
    clf = fit(X * [1e12, 1] + [0, 1e9], y)
    score = clf.raw_score(UNSEEN * [1e12, 1] + [0, 1e9])
    assert np.mean(np.abs(score - fit(X, y).raw_score(UNSEEN)) < 1e-3) > 0.99


def test_noisy_labels_are_averaged_better_than_by_a_vote():
    seen = y ^ (np.random.default_rng(0).random(500) < 0.2)
    ours = fit(X, seen, early_stopping="auto").score(UNSEEN, TRUTH[500:])
    assert ours > max(0.93, KNeighborsClassifier().fit(X, seen).score(UNSEEN, TRUTH[500:]))


def test_pure_noise_stays_near_the_base_rate():
    labels = np.random.default_rng(0).random(500) < 0.3
    p = fit(X, labels, early_stopping="auto").predict_proba(X)[:, 1]
    assert np.abs(p - labels.mean()).max() < 0.1


def test_rows_beyond_the_bound_on_prototypes_still_count(monkeypatch):
    monkeypatch.setattr(searching, "MAX_PROTOTYPES", 30)
    clf, scaler = fit(X, y, k=1), StandardScaler().fit(X)
    cell = by_sorting(scaler.transform(X), scaler.transform(clf.model_.prototypes), 1).ravel()
    frequency = np.bincount(cell, y) / np.bincount(cell)
    assert len(frequency) == 30
    assert_allclose(clf.predict_proba(X)[:, 1], frequency[cell], atol=1e-9)


def test_memory_is_far_below_a_matrix_of_all_pairs():
    rows = np.random.default_rng(0).normal(size=(12_000, 3))
    fit(X, y)  # compile first
    tracemalloc.start()
    clf = fit(rows, rows[:, 0] > 0)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(clf.model_.prototypes) == 10_000
    assert peak < 30e6  # one byte for each pair would be 120 MB


def test_the_columns_that_matter_are_the_important_ones():
    rows = np.random.default_rng(0).normal(size=(600, 4))
    importances = fit(rows, rows[:, 1] * rows[:, 3] > 0).feature_importances_
    assert set(importances.argsort()[2:]) == {1, 3}


@pytest.mark.parametrize("columns", [["$a_$"], ["$a_$", "b"], ["$a_$", "kind"], ["same"]])
def test_prints_draws_and_explains_by_column_name(columns):
    table = pd.DataFrame({"$a_$": X[:, 0], "b": X[:, 1], "kind": np.where(y, "u", "v"), "same": 1})
    model = fit(table[columns], y, k=3).model_
    assert f": {columns[0]} = " in str(model)
    assert f": {columns[0]} = " in model.explain(table[columns]).index[0]
    ax = model.draw()
    ax.figure.canvas.draw()
    assert sum(len(dots.get_offsets()) for dots in ax.collections) == len(model.coef)
    plt.close(ax.figure)


@pytest.mark.parametrize("k", [0, 2.5, True, "3"])
def test_a_wrong_number_of_neighbours_is_refused(k):
    with pytest.raises(ValueError, match="n_neighbors must be"):
        fit(X, y, k=k)


def test_too_many_neighbours_for_memory_are_refused():
    rows = np.arange(20_000.0)[:, None]
    with pytest.raises(ValueError, match="Use at most 5000"):
        fit(rows, rows[:, 0] > 9, k=9000)


def test_a_damaged_model_is_refused():
    model = fit(pd.DataFrame({"x": X[:50, 0], "kind": ["u", "v"] * 25}), y[:50]).model_
    for change in (
        {"n_neighbors": 0},
        {"n_neighbors": 51},
        {"steps": model.steps[:, 1:]},
        {"steps": model.steps * np.nan},
        {"prototypes": model.prototypes[:, :1]},
        {"prototypes": model.prototypes + 2},
        {"design": replace(model.design, source=model.design.source + 1)},
    ):
        with pytest.raises(ValueError, match="The field"):
            replace(model, **change)


@pytest.mark.parametrize("trip", ["none", "pickle", "file"])
def test_all_classes_share_one_copy_of_the_rows_and_one_search(trip, tmp_path, monkeypatch):
    rows = np.random.default_rng(0).normal(size=(300, 200))
    clf = fit(rows, np.arange(300) % 6, early_stopping=True)
    expected = np.column_stack([model.walk(rows[:50]) for model in clf.model_.models])
    clf.save(tmp_path / "model.json")
    assert (tmp_path / "model.json").stat().st_size < 2 * rows.nbytes
    assert len(pickle.dumps(clf)) < 1.5 * rows.nbytes
    if trip != "none":
        clf = load(tmp_path / "model.json") if trip == "file" else pickle.loads(pickle.dumps(clf))
    assert len({id(model.prototypes) for model in clf.model_.models}) == 1
    monkeypatch.setattr(fitted_form, "nearest", search := Mock(wraps=nearest))
    assert_array_equal(clf.raw_score(rows[:50]), expected)
    assert search.call_count == 1
    assert clf.feature_importances_.sum() == pytest.approx(1)
    assert search.call_count <= 2  # one more for all classes, unless loading has made it


@pytest.mark.slow
def test_bumps_and_neighbours_together_save_about_twice_the_table(tmp_path):
    rows = np.random.default_rng(0).normal(size=(200, 3000))
    blend = ModaBoostClassifier(Blend([Neighbors(), Bumps()]), early_stopping=False)
    blend.fit(rows, np.arange(200) % 3).save(tmp_path / "model.json")
    assert (tmp_path / "model.json").stat().st_size < 2 * rows.nbytes + 5e6
    assert_array_equal(load(tmp_path / "model.json").raw_score(rows), blend.raw_score(rows))


@pytest.mark.parametrize(
    "change",
    [{"data": "AAAA"}, {"data": "?"}, {"shape": [9, 2]}, {"shape": [2**31, 9]}, {"dtype": "O"}],
    ids=str,
)
def test_damaged_prototypes_in_a_file_are_refused(change, tmp_path):
    fit(MOONS[:600], TRUTH[:600]).save(path := tmp_path / "model.json")
    document = json.loads(path.read_text())
    next(iter(document["arrays"].values())).update(change)
    path.write_text(json.dumps(document))
    with pytest.raises(ValueError, match="Cannot load"):
        load(path)
