"""Neither a very heavy row nor a large class may drown the rest of the sample."""

import numpy as np
import pytest

from modalit import ModaBoostClassifier
from modalit._base.weights import tempered
from modalit.models import Bumps

X, UNSEEN = np.random.default_rng(0).normal(size=(2, 600, 4))
MODELS = ["linear", "tree", "adt", "knn", "lbp", "forest", Bumps(), "auto"]


def fit(model, X, y, weight=None, **options):
    return ModaBoostClassifier(model, random_state=0, n_jobs=1, **options).fit(X, y, weight)


def test_tempering_leaves_ordinary_weights_and_cuts_lopsided_ones_to_their_share():
    ordinary = np.arange(400.0) % 7
    assert tempered(ordinary) is ordinary
    cut = tempered(np.r_[1e9, 1e6, 1e3, np.ones(397), np.zeros(50)])
    np.testing.assert_allclose(cut[:3], cut.sum() / 20)
    assert cut[3:].tolist() == [1] * 397 + [0] * 50


@pytest.mark.parametrize("heavy", [[1e6], [1e4, 1e5, 1e5]], ids=str)
@pytest.mark.parametrize("model", MODELS, ids=str)
def test_heavy_rows_are_fitted_and_the_others_are_learnt(model, heavy):
    y, weight = X[:, 0] + X[:, 1] > 0, np.r_[heavy, np.ones(600 - len(heavy))]
    clf = fit(model, X, y, weight)
    assert clf.score(X[: len(heavy)], y[: len(heavy)]) == 1
    assert clf.score(UNSEEN, UNSEEN[:, 0] + UNSEEN[:, 1] > 0) > 0.85


@pytest.mark.parametrize(
    ("model", "m"), [(model, 600) for model in MODELS[1:6]] + [("auto", 600), ("forest", 5000)]
)
def test_a_class_of_eight_rows_is_found(model, m):
    rows = np.random.default_rng(0).normal(size=(m + 8, 4))
    y = 1 * (rows[:, 0] + rows[:, 1] > 0)
    rows[:8, 2], y[:8] = rows[:8, 2] + 8, 2
    assert np.mean(fit(model, rows, y).predict(UNSEEN + np.array([0, 0, 8, 0])) == 2) > 0.8
