"""Tables become finite, standardised features."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.preprocessing import StandardScaler

from modalit._losses.registry import LOSSES
from modalit._tables.features import MAX_LEVELS
from modalit._tables.schema import Column, Schema
from modalit.models import Sample
from modalit.models._design import Design

NUMBERS = np.random.default_rng(0).normal(size=(50, 3))


def fit(X, weight=None, levels=0, centred=True):
    """With `levels`, every column is a category of that many."""
    kind = ("category", tuple(map(str, range(levels)))) if levels else ()
    schema = Schema(tuple(Column(f"x{j}", *kind) for j in range(X.shape[1])))
    weight = np.ones(len(X)) if weight is None else weight
    return Design.fit(Sample(X, weight, schema, LOSSES["log"]), centred)


def test_numbers_are_standardised_as_scikit_learn_does():
    weight = np.arange(50.0) % 4
    expected = StandardScaler().fit(NUMBERS, sample_weight=weight).transform(NUMBERS)
    assert_allclose(fit(NUMBERS, weight).transform(NUMBERS), expected, atol=1e-12)


def test_without_centring_the_origin_stays():
    X = NUMBERS + 5
    assert_allclose(fit(X, centred=False).transform(X), X / np.sqrt((X**2).mean(axis=0)))


@pytest.mark.parametrize(("scale", "shift"), [(1e12, 0), (1, 1e9), (1e-200, 0), (5e307, 0)])
def test_scale_and_offset_do_not_matter(scale, shift):
    X = NUMBERS * scale + shift
    assert_allclose(fit(X).transform(X), fit(NUMBERS).transform(NUMBERS), atol=1e-6)


def test_gaps_and_infinities():
    design = fit(np.array([[1.0], [3], [np.nan], [np.inf], [-np.inf]]))
    assert design.names == ("x0", "x0 is missing")
    rows = np.array([[np.nan], [np.inf], [-np.inf], [4], [1.7e308]])
    end = 1 + 1 / 16  # one step beyond the largest value seen, which is one row's own
    expected = [[0, 0.8], [end, -0.2], [-end, -0.2], [2, -0.2], [1e15, -0.2]]
    assert_allclose(design.transform(rows), expected, 0, 1e-12)


def test_constant_and_empty_columns_give_zero_whatever_comes_later():
    design = fit(np.array([[0.3, np.nan, 0, np.inf], [0.1 + 0.2, np.nan, 0, np.inf]]))
    assert_array_equal(design.transform(np.array([[-1.7e308, 5, np.inf, np.nan]])), [[0] * 4])


def test_all_levels_are_equally_far_apart_and_the_column_has_variance_one():
    X = np.repeat([0.0, 1, 2], [90, 7, 3])[:, None]
    Z = fit(X, levels=3).transform(X)
    assert Z.var(axis=0).sum() == pytest.approx(1)
    assert np.linalg.norm(Z[0] - Z[90]) == pytest.approx(np.linalg.norm(Z[0] - Z[99]))


def test_rare_levels_are_pooled():
    assert fit(np.arange(500.0)[:, None], levels=500).names == ()
    X = np.append(np.arange(3000.0) % 1000, [999] * 5)[:, None]
    design = fit(X, levels=1000)
    assert len(design.names) == MAX_LEVELS
    assert "x0 is '999'" in design.names
    assert_array_equal(*design.transform(np.array([[500.0], [600]])))


@pytest.mark.parametrize(
    "change",
    [
        {"mean": np.full(3, np.nan)},
        {"factor": -np.ones(3)},
        {"source": np.zeros(3)},
        {"level": np.full(3, -3)},
        {"low": np.full(3, 99.0)},
        {"names": ("one",)},
    ],
)
def test_a_damaged_design_is_refused(change):
    with pytest.raises(ValueError, match="design"):
        replace(fit(NUMBERS), **change)
