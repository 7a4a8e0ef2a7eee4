"""Repeated rows are found and kept in one fold, and independent rows are left alone."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.sparse import coo_array, csr_matrix, random_array
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score
from sklearn.model_selection import KFold
from threadpoolctl import threadpool_limits

from modalit import ModaBoostClassifier, datasets
from modalit._audit.repeats import find_repeats
from modalit._fitting.data import read_data
from modalit._fitting.plan import plan


def world(m=1000, d=8, noise=0.15, seed=0):
    """Two classes that separate, their labels as given, and which of those are wrong."""
    rng = np.random.default_rng(seed)
    true, wrong = rng.integers(2, size=m), rng.random(m) < noise
    return rng.normal(size=(m, d)) + 4 * np.outer(true, np.arange(d) == 0), true ^ wrong, wrong


def repeated(which, jitter, **options):
    """The table with its copies, shuffled, and the row of which each is a copy."""
    X, y, wrong = world(**options)
    rng = np.random.default_rng(1)
    times = {"all": 8, "few": 1 + (np.arange(len(y)) % 33 == 0), "wrong": 1 + 3 * wrong}[which]
    origin = rng.permutation(np.repeat(np.arange(len(y)), times))
    return X[origin] + jitter * rng.normal(size=X[origin].shape), y[origin], origin


@pytest.mark.parametrize("which", ["all", "few", "wrong"])
@pytest.mark.parametrize(("d", "jitter"), [(3, 0), (3, 0.001), (8, 0.02), (100, 0.05)])
def test_copies_are_found(which, d, jitter):
    X, y, origin = repeated(which, jitter, d=d)
    groups = find_repeats(X, y)
    assert adjusted_rand_score(origin, groups) > 0.9
    assert np.array_equal(groups, pd.factorize(groups)[0])


def test_visits_are_found_in_three_columns():
    X, y, origin = repeated("all", 0.02, m=150, d=3)
    groups = find_repeats(X, y)
    assert np.mean((groups[:, None] == groups)[origin[:, None] == origin]) > 0.9
    assert np.bincount(groups).max() <= 24


def test_a_few_near_copies_are_found_in_a_large_table():
    X, y, origin = repeated("few", 0.02, m=40_000, d=12)
    assert adjusted_rand_score(origin, find_repeats(X, y)) > 0.95


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_one_exact_copy_is_found_among_hard_numbers(dtype):
    X, y, _ = world(20_000)
    X[:, 1] *= 1e12
    X[:, 2], X[:, 3], X[::3, 4], X[::5, 5], X[::7, 5] = 0, np.nan, np.nan, np.inf, -np.inf
    X[-1], y[-1] = X[0], y[0]
    X[-1, 2:4] = -0.0, -np.nan
    X = X.astype(dtype)
    before = X.copy()
    assert np.array_equal(find_repeats(X, y), np.append(np.arange(19_999), 0))
    assert np.array_equal(X, before, equal_nan=True)


def independent_tables(seed):
    rng = np.random.default_rng(seed)
    yield from (world(2000, d, 0, seed)[:2] for d in (1, 2, 3, 10))
    for X in (
        rng.standard_cauchy((2000, 4)),
        rng.lognormal(0, 2, (2000, 6)),
        np.column_stack([rng.integers(4, size=(2000, 3)), rng.normal(size=2000)]),
    ):
        yield X, (X[:, 0] + X[:, -1] > 1).astype(int)
    for levels, d in ((2, 3), (10, 2), (200, 1), (3, 7)):
        grid = rng.integers(levels, size=(2000, d))
        yield grid.astype(float), grid.sum(axis=1) % 2
    for centres, d in ((5, 2), (20, 10), (40, 5)):
        X, blob = make_blobs(3000, d, centers=centres, cluster_std=0.3, random_state=seed)
        yield X, blob % 2


@pytest.mark.parametrize("noise", [0, 0.2])
@pytest.mark.parametrize("seed", range(3))
def test_independent_rows_are_left_alone(noise, seed):
    for number, (X, y) in enumerate(independent_tables(seed)):
        flipped = np.random.default_rng(9).random(len(y)) < noise
        assert find_repeats(X, y ^ flipped) is None, number


@pytest.mark.parametrize("seed", range(3))
def test_a_few_small_clusters_are_not_held_out_whole(seed):
    """They look like twenty patients. The search may group a piece that it cuts from one."""
    X, blob = make_blobs(500, 5, centers=20, cluster_std=0.3, random_state=seed)
    groups = find_repeats(X, blob % 2)
    assert groups is None or groups.max() > 475


def test_setting_one_and_two_rows_are_left_alone():
    X, y, _ = datasets.long_servedio(noise=0.25)
    assert find_repeats(np.tile(X, (100, 1)), np.tile(y > 0, 100).astype(int)) is None
    assert find_repeats(np.eye(2), np.arange(2)) is None


def test_equal_rows_whose_labels_were_drawn_apart_are_left_alone():
    X, _, origin = repeated("all", 0)
    assert (
        find_repeats(
            X, np.where(world(len(origin), seed=2)[2], X[:, 0] < 2, X[:, 0] > 2).astype(int)
        )
        is None
    )


@pytest.mark.parametrize("spread", [0, 0.01])
def test_a_small_class_is_never_one_group(spread):
    X, y, _ = world(600)
    X[:20], y[:20] = 9 + spread * X[:20], 2
    assert find_repeats(X, y) is None


def test_neither_the_order_of_the_classes_nor_threads_matter():
    X, y, _ = repeated("wrong", 0.1, d=40)
    with threadpool_limits(1):
        groups = find_repeats(X, y)
    with threadpool_limits(2):
        assert groups is not None
        assert np.array_equal(find_repeats(X, 1 - y), groups)


@pytest.mark.parametrize("form", [csr_matrix, coo_array])
def test_sparse_rows(form):
    X, y = random_array((500, 5000), density=0.004, random_state=0).tocsr(), world(500)[1]
    assert find_repeats(form(X), y) is None
    origin = np.r_[:500, 3, 3, 7]
    assert np.array_equal(find_repeats(form(X[origin]), y[origin]), origin)


@pytest.mark.parametrize(
    "form",
    [
        list,
        np.array,
        pl.Series,
        lambda texts: pd.Series(texts, index=np.arange(len(texts))[::-1]),
        lambda texts: pd.DataFrame({"text": texts, "stars": 3, "remark": None}),
        lambda texts: pl.DataFrame({"text": texts, "stars": 3}),
        lambda texts: [{"text": text} for text in texts],
    ],
)
def test_texts_are_copies_up_to_case_and_spacing(form):
    texts, y = [f"review number {i}" for i in range(200)], world(200)[1]
    assert find_repeats(form(texts), y) is None
    origin = np.r_[:200, 5, 17]
    texts += ["Review  NUMBER 5", " review number\n17 "]
    assert np.array_equal(find_repeats(form(texts), y[origin]), origin)


@pytest.mark.parametrize("form", [pd.DataFrame, pl.DataFrame, np.ndarray.tolist])
def test_numbers_in_any_container_give_the_same_groups(form):
    X, y, _ = repeated("wrong", 0.02)
    assert np.array_equal(find_repeats(form(X), y), find_repeats(X, y))


@pytest.mark.parametrize("jitter", [0, 0.02])
def test_the_default_finds_wrong_rows_that_are_repeated(jitter):
    X, y, origin = repeated("wrong", jitter, m=500, noise=0.07)
    wrong = np.bincount(origin)[origin] > 1
    accused = ModaBoostClassifier(random_state=0, n_jobs=1).fit(X, y).label_quality_ < 0.5
    assert accused[wrong].mean() > 0.5  # with the copies dealt apart, none is
    assert accused[~wrong].mean() < 0.05


@pytest.mark.parametrize(("m", "cv", "n_folds"), [(200, None, 5), (200, 4, 4), (3000, None, 1)])
def test_folds_keep_copies_together_and_count_them_once(m, cv, n_folds):
    X, y, origin = repeated("all", 0, m=m)
    data = read_data(clf := ModaBoostClassifier("forest", cv=cv), X, y)
    folds = plan(clf, data).folds
    assert len(folds) == n_folds
    for trains, held in folds:
        assert held.any()
        assert not np.isin(origin[held], origin[trains]).any()
    assert data.observed.evidence_weight().sum() == pytest.approx(m)


def test_a_users_groups_or_splitter_come_first():
    X, y, _ = repeated("all", 0, m=100)
    batch = np.arange(800) // 160
    for cv, groups in ((KFold(5), None), (None, batch)):
        data = read_data(clf := ModaBoostClassifier(cv=cv), X, y, groups=groups)
        assert [len(set(batch[held])) for _, held in plan(clf, data).folds] == [1] * 5
