"""Known and estimated flip rates, against samples whose true rates and posteriors are known."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from modalit import ModaBoostClassifier, datasets
from modalit._labels.flips import correct

ARCHITECTURES = ["tree", "adt", "knn", "lbp", "forest", "auto"]


def blobs(flips, m=3000, distance=5.0, seed=0):
    """One Gaussian for each class: rows, true labels and labels seen."""
    rng, flips = np.random.default_rng(seed), np.asarray(flips)
    true = rng.integers(len(flips), size=m)
    X = rng.normal(size=(m, len(flips))) + distance / 2**0.5 * np.eye(len(flips))[true]
    return X, true, (rng.random((m, 1)) > flips.cumsum(axis=1)[true, :-1]).sum(axis=1)


def fit(X, y, model="linear", **options):
    return ModaBoostClassifier(model, random_state=0, n_jobs=1, **options).fit(X, y)


@settings(derandomize=True, max_examples=30, deadline=None)
@given(st.integers(2, 6), st.integers(0, 10**6))
def test_correction_undoes_any_matrix(n_classes, seed):
    rng = np.random.default_rng(seed)
    flips = 0.6 * np.eye(n_classes) + 0.4 * rng.dirichlet(np.ones(n_classes), n_classes)
    clean = rng.dirichlet(np.ones(n_classes), 5)
    np.testing.assert_allclose(correct(clean @ flips, flips), clean, atol=1e-9)


def test_clipped_rows_keep_their_order():
    seen = np.array([0.01, 0.05, 0.1, 0.9, 0.95])
    clean = correct(np.column_stack([1 - seen, seen]), np.array([[0.8, 0.2], [0.2, 0.8]]))
    assert np.all(np.diff(clean[:, 1]) > 0)


@pytest.mark.parametrize("model", ARCHITECTURES)
def test_known_rates_give_the_clean_posterior_on_setting_one(model):
    X, y, weight = datasets.long_servedio(noise=0.25, mirrored=True)
    clf = ModaBoostClassifier(model, noise=(0.25, 0.25)).fit(X, y, sample_weight=weight)
    np.testing.assert_allclose(clf.predict_proba(X[:8])[:, 1], y[:8], atol=2e-3)
    np.testing.assert_array_equal(clf.noise_matrix_, [[0.75, 0.25], [0.25, 0.75]])


def test_a_matrix_turns_a_wrong_majority_round():
    flips = np.array([[0.4, 0.5, 0.1], [0.1, 0.9, 0.0], [0.0, 0.2, 0.8]])
    X, y = np.repeat([0, 1, 2], 3)[:, None], np.tile(["a", "b", "c"], 3)
    plain, corrected = (
        ModaBoostClassifier("tree", noise=noise).fit(X, y, 100 * flips.ravel())
        for noise in (None, flips)
    )
    assert plain.predict([[0], [1], [2]]).tolist() == ["b", "b", "c"]
    np.testing.assert_allclose(corrected.predict_proba([[0], [1], [2]]), np.eye(3), atol=1e-6)
    np.testing.assert_array_equal(plain.noise_matrix_, np.eye(3))


@pytest.mark.parametrize("model", ["linear", "tree", "forest"])
@pytest.mark.parametrize(
    "flips",
    [
        [[1, 0], [0, 1]],
        [[0.9, 0.1], [0.3, 0.7]],
        [[0.8, 0.1, 0.1], [0.1, 0.8, 0.1], [0.1, 0.1, 0.8]],
        [[0.7, 0.3, 0], [0, 1, 0], [0, 0, 1]],
    ],
)
@pytest.mark.slow
def test_rates_are_found_where_the_classes_part(model, flips):
    X, _, seen = blobs(flips)
    np.testing.assert_allclose(
        fit(X, seen, model, noise="estimate").noise_matrix_, flips, atol=0.06
    )


@pytest.mark.parametrize("n_classes", [2, 3])
def test_overlap_is_not_taken_for_noise(n_classes):
    X, true, _ = blobs(np.eye(n_classes), distance=1.5)
    assert np.diag(fit(X, true, noise="estimate").noise_matrix_).min() > 0.94


def test_every_answer_refers_to_the_clean_labels():
    X, true, seen = blobs([[1, 0], [0.45, 0.55]], m=1500)
    clf = fit(X, seen, "forest", noise=(0, 0.45))
    assert clf.score(X, true) > 0.95 > fit(X, seen, "forest").score(X, true)
    np.testing.assert_array_equal(clf.decision_function(X) > 0, clf.predict(X) == 1)
    np.testing.assert_allclose(
        list(clf.staged_predict_proba(X))[-1], clf.predict_proba(X), atol=1e-9
    )


@pytest.mark.parametrize(
    ("noise", "message"),
    [
        ((0.5, 0.5), "below 1"),
        ((0.7, 0.6), "swap"),
        ((-0.1, 0.2), r"\[0, 1\]"),
        ((np.inf, 0.2), r"\[0, 1\]"),
        (0.2, "pair"),
        ("estimated", "'estimate'"),
        ([[0.9, 0.3], [0.1, 0.7]], "transposed"),
        (np.eye(3), "2 × 2"),
    ],
)
def test_impossible_rates_are_refused(noise, message):
    with pytest.raises(ValueError, match=message):
        fit([[0], [1]], [0, 1], noise=noise)


def test_a_singular_matrix_and_a_pair_for_three_classes_are_refused():
    for noise, message in [
        ([[0.5, 0.5, 0], [0.5, 0.5, 0], [0, 0, 1]], "singular"),
        ((0, 0), "3 × 3"),
    ]:
        with pytest.raises(ValueError, match=message):
            fit([[0], [1], [2]], [0, 1, 2], noise=noise)
