"""The classifier keeps scikit-learn's contract, with every architecture."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.inspection import permutation_importance
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.estimator_checks import parametrize_with_checks

from modalit import ModaBoostClassifier
from modalit.models import Forest, Tree

MODELS = ["linear", "tree", "adt", "knn", "lbp", "forest", "auto"]

rng = np.random.default_rng(0)
X = pd.DataFrame({"signal": rng.normal(size=90), "colour": rng.choice(["red", "blue", None], 90)})
y = np.where(X["signal"] > 0, "high", "low")


def small(model):
    return ModaBoostClassifier(model, n_rounds=10, random_state=0, n_jobs=1)


@parametrize_with_checks([small(model) for model in MODELS])
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("model", MODELS)
def test_in_a_calibrated_pipeline(model):
    pipeline = make_pipeline(FunctionTransformer(), CalibratedClassifierCV(small(model), cv=2))
    assert pipeline.fit(X, y).score(X, y) > 0.9


@pytest.mark.parametrize("model", MODELS)
def test_clone_pickle_and_permutation_importance(model):
    clf = small(model).fit(X, y)
    for copy in clone(clf).fit(X, y), pickle.loads(pickle.dumps(clf)):
        assert_array_equal(copy.predict_proba(X), clf.predict_proba(X))
    assert clf.feature_names_in_.tolist() == ["signal", "colour"]
    signal, colour = permutation_importance(clf, X, y, n_repeats=2, random_state=0).importances_mean
    assert signal > colour + 0.2


@pytest.mark.parametrize("architecture", [Tree(), Forest()], ids=repr)
def test_a_grid_search_reaches_the_architecture(architecture):
    table = np.random.default_rng(0).uniform(-1, 1, (400, 2))
    labels = (table > -0.4).all(axis=1)
    clf = small(architecture).set_params(n_rounds=3, learning_rate=1.0, early_stopping=False)
    grid = {"model__max_leaves": [2, 6]}
    search = GridSearchCV(clf, grid, cv=2, scoring="neg_brier_score", error_score="raise")
    assert search.fit(table, labels).best_estimator_.model.max_leaves == 6
    assert architecture == type(architecture)()
