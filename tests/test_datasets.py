"""Long and Servedio's samples are what their definitions say."""

import numpy as np
import pytest

from modalit import datasets


def test_setting_one_is_four_points_with_both_labels():
    X, y, weight = datasets.long_servedio(gamma=0.1, noise=0.2)
    np.testing.assert_allclose(X, [[1, 0], [0.1, -0.1], [0.1, -0.1], [0.1, 0.5]] * 2)
    assert y.tolist() == [1] * 4 + [0] * 4
    np.testing.assert_allclose(weight, [0.2] * 4 + [0.05] * 4)


def test_the_mirrored_sample_is_its_own_image():
    X, y, weight = datasets.long_servedio(mirrored=True)
    assert sorted(zip(X.tolist(), y, weight, strict=True)) == sorted(
        zip((-X).tolist(), 1 - y, weight, strict=True)
    )
    assert weight.sum() == pytest.approx(1)
    np.testing.assert_array_equal(y[:8], X[:8, 0] > 0)


def test_without_noise_the_flipped_rows_weigh_nothing():
    _, y, weight = datasets.long_servedio(noise=0)
    assert weight.dtype == float
    np.testing.assert_array_equal(weight, y / 4)


def test_setting_two_has_three_kinds_of_row_in_their_shares():
    X, y, clean = datasets.long_servedio_21(20_000, noise=0.1, random_state=0)
    assert set(np.unique(X)) == {-1, 1}
    agree = (2 * clean - 1)[:, None] == X
    counts = np.column_stack([agree[:, :11].sum(axis=1), agree[:, 11:].sum(axis=1)])
    kinds, sizes = np.unique(counts, axis=0, return_counts=True)
    assert kinds.tolist() == [[5, 6], [11, 0], [11, 10]]
    np.testing.assert_allclose(sizes / len(X), [0.5, 0.25, 0.25], atol=0.015)
    by_column = agree[counts[:, 0] == 5].mean(axis=0)
    np.testing.assert_allclose(by_column, [5 / 11] * 11 + [0.6] * 10, atol=0.02)
    np.testing.assert_allclose([clean.mean(), np.mean(y != clean)], [0.5, 0.1], atol=0.015)


def test_a_seed_fixes_the_rows_at_every_level_of_noise():
    X, y, clean = datasets.long_servedio_21(50, noise=0, random_state=3)
    again = datasets.long_servedio_21(50, noise=0.4, random_state=np.random.default_rng(3))
    np.testing.assert_array_equal(y, clean)
    np.testing.assert_array_equal(X, again[0])
    np.testing.assert_array_equal(clean, again[2])
    assert (datasets.long_servedio_21(50, random_state=4)[0] != X).any()


@pytest.mark.parametrize(
    ("make", "name", "value"),
    [
        *[(datasets.long_servedio, "gamma", v) for v in (0, -1, np.nan, np.inf, "0.1", None)],
        *[(datasets.long_servedio, "noise", v) for v in (-0.1, 0.6, 25, np.nan, (0.1, 0.3))],
        *[(datasets.long_servedio_21, "n_rows", v) for v in (0, -5, 2.5, None)],
        (datasets.long_servedio_21, "noise", 1),
    ],
)
def test_a_bad_argument_is_named(make, name, value):
    with pytest.raises(ValueError, match=name):
        make(**{name: value})
