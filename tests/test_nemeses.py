"""Label noise, and the search for a sample on which it defeats a classifier."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy.optimize import linprog, minimize
from sklearn.base import clone
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.naive_bayes import MultinomialNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier, ExtraTreeClassifier

from modalit import ModaBoostClassifier
from modalit.nemeses import (
    adversarial_noise,
    class_conditional_noise,
    find_nemesis,
    massart_noise,
    uniform_noise,
)

NOISES = {
    "uniform": lambda y, seed: uniform_noise(y, 0.4, random_state=seed),
    "class": lambda y, seed: class_conditional_noise(y, (0.3, 0.4), random_state=seed),
    "massart": lambda y, seed: massart_noise(y, np.full(len(y), 0.4), random_state=seed),
    "adversarial": lambda y, seed: adversarial_noise(y, 0.4, np.zeros(len(y)), random_state=seed),
}
CODES, WORDS = [1, 0, 1] * 20, ["yes", "no", "yes"] * 20
CONTAINERS = {
    "list": WORDS,
    "tuple": tuple(WORDS),
    "text": np.array(WORDS),
    "signs": np.array(CODES, np.int8) * 2 - 1,
    "booleans": np.array(CODES, bool),
    "dates": np.array(CODES, "datetime64[D]"),
    "pandas": pd.Series(WORDS, index=[7, 3] * 30, name="label"),
    "nullable": pd.Series(CODES, dtype="Int16"),
    "category": pd.Series(pd.Categorical(WORDS, ["yes", "unused", "no"])),
    "polars": pl.Series("label", WORDS),
    "arrow": pa.array(WORDS),
}


@pytest.mark.parametrize("kind", NOISES)
@pytest.mark.parametrize("container", CONTAINERS)
def test_noise_keeps_the_type_and_flips_the_same_rows(kind, container):
    y = CONTAINERS[container]
    before = np.array(y).copy()
    noisy = NOISES[kind](y, 0)
    assert type(noisy) is type(y)
    for attribute in ("dtype", "type", "name"):
        assert getattr(noisy, attribute, None) == getattr(y, attribute, None)
    if isinstance(y, pd.Series):
        assert noisy.index.equals(y.index)
    assert (np.array(y) == before).all()
    flipped = np.array(noisy) != before
    assert flipped.any()
    assert (flipped == (np.array(NOISES[kind](CODES, 0)) != CODES)).all()


@pytest.mark.parametrize("kind", NOISES)
def test_another_seed_flips_other_rows(kind):
    assert NOISES[kind](CODES, 1) != NOISES[kind](CODES, 2)


def flip_matrix(y, noisy):
    return pd.crosstab(y, noisy, normalize="index").to_numpy()


def test_uniform_noise_spreads_over_the_other_classes():
    y = np.arange(30_000) % 3
    found = flip_matrix(y, uniform_noise(y, 0.3, random_state=0))
    np.testing.assert_allclose(found, 0.15 + 0.55 * np.eye(3), atol=0.015)
    assert (uniform_noise(y, 0) == y).all()
    assert (uniform_noise(y, 1) != y).all()
    few, many = (uniform_noise(y, rate, random_state=0) != y for rate in (0.1, 0.3))
    assert many[few].all()


@pytest.mark.parametrize(
    ("rates", "matrix"),
    [((0.1, 0.3), [[0.9, 0.1], [0.3, 0.7]]), 2 * ([[0.8, 0.2, 0], [0, 1, 0], [0.3, 0.1, 0.6]],)],
)
def test_class_conditional_noise_follows_the_sorted_classes(rates, matrix):
    y = np.tile(["c", "b", "a"][: len(matrix)], 100_000)
    found = flip_matrix(y, class_conditional_noise(y, rates, random_state=0))
    np.testing.assert_allclose(found, matrix, atol=0.006)


def test_massart_noise_gives_each_row_its_rate():
    y, rates = np.arange(30_000) % 2, np.tile([0, 0.1, 0.45], 10_000)
    flipped = massart_noise(y, rates, random_state=0) != y
    np.testing.assert_allclose(flipped.reshape(-1, 3).mean(axis=0), [0, 0.1, 0.45], atol=0.015)


@pytest.mark.parametrize(("rate", "count"), [(0, 0), (0.29, 29), (0.299, 29), (1, 100)])
def test_the_adversary_spends_its_budget_from_the_top(rate, count):
    y, priority = np.arange(100) % 3, np.random.default_rng(0).permutation(100)
    assert ((adversarial_noise(y, rate, priority) != y) == (priority >= 100 - count)).all()


@pytest.mark.parametrize(
    ("function", "arguments", "message"),
    [
        (uniform_noise, ([0, 1], 20), "share from 0 to 1"),
        (uniform_noise, ([0, 1], np.nan), "share from 0 to 1"),
        (uniform_noise, ([], 0.1), "not empty"),
        (uniform_noise, ("ab", 0.1), "one label a row"),
        (uniform_noise, ([1, 1], 0.1), "only one class"),
        (uniform_noise, ([0, 1, None], 0.1), "missing"),
        (class_conditional_noise, ([0, 1, 2], (0.1, 0.2)), "3 × 3 matrix"),
        (class_conditional_noise, ([0, 1], "estimate"), "a pair or"),
        (class_conditional_noise, ([0, 1], (0.1, 1.2)), "from 0 to 1"),
        (class_conditional_noise, ([0, 1], [[0.9, 0.3], [0.1, 0.7]]), "add up to 1"),
        (massart_noise, ([0, 1], [0.1, 0.5]), "below 0.5"),
        (massart_noise, ([0, 1], [0.1]), "one for each label"),
        (adversarial_noise, ([0, 1], 0.5, [1, np.nan]), "nothing missing"),
        (find_nemesis, (LogisticRegression(), 0.5), "below 0.5"),
        (find_nemesis, (LogisticRegression,), "scikit-learn classifier"),
        (find_nemesis, (LinearRegression(),), "scikit-learn classifier"),
        (find_nemesis, (KNeighborsClassifier(),), "takes no sample_weight"),
    ],
)
def test_bad_input_is_named(function, arguments, message):
    with pytest.raises(ValueError, match=message):
        function(*arguments)


def test_a_sample_needs_two_points():
    with pytest.raises(ValueError, match="n_points must be an integer from 2 up"):
        find_nemesis(LogisticRegression(), n_points=1)


@pytest.mark.parametrize(
    "classifier",
    [
        ModaBoostClassifier("linear", n_jobs=1),
        LogisticRegression(),
        make_pipeline(StandardScaler(), LogisticRegression(C=1e4)),
    ],
)
def test_the_search_finds_a_nemesis_of_the_line(classifier):
    """SciPy confirms it: a line separates the points, and the best line under noise does not."""
    result = find_nemesis(classifier, n_trials=60, random_state=0)
    assert result and result.error > 0.2
    assert not hasattr(classifier, "classes_")
    signed = np.column_stack([result.X, np.ones(8)]) * (2 * result.y - 1)[:, None]
    assert linprog(np.zeros(3), -signed[:4], -np.ones(4), bounds=(None, None)).success
    share = result.weight / result.weight.sum()
    assert share[4:].sum() == pytest.approx(0.25)
    line = minimize(lambda a: share @ np.logaddexp(0, -signed @ a), np.zeros(3), tol=1e-10).x
    assert share[:4] @ (signed[:4] @ line < 0) / 0.75 == pytest.approx(result.error)


def test_a_random_classifier_is_seeded_so_that_its_nemesis_replays():
    tree = ExtraTreeClassifier(max_depth=2)
    result = find_nemesis(tree, n_trials=20, random_state=0)
    assert result and tree.random_state is None
    assert (find_nemesis(tree, n_trials=20, random_state=0).X == result.X).all()
    refit = clone(result.classifier).fit(result.X, result.y, result.weight)
    accuracy = refit.score(result.X[:4], result.y[:4], result.weight[:4])
    assert 1 - accuracy == pytest.approx(result.error)


@pytest.mark.parametrize(
    ("classifier", "withstood"), [(DecisionTreeClassifier(), 20), (DummyClassifier(), 0)]
)
def test_an_empty_search_tells_immunity_from_inability(classifier, withstood):
    result = find_nemesis(classifier, n_trials=20, random_state=0)
    assert not result and result.X.shape == (0, 2)
    assert "does not prove" in repr(result)
    assert f"on {withstood} samples, and failed on {20 - withstood} even" in repr(result)


def test_a_classifier_of_counts_gets_no_negative_feature():
    result = find_nemesis(MultinomialNB(), n_trials=40, random_state=0)
    assert result and (result.X > 0).all()
