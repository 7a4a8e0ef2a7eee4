"""No bump is centred on a training row, whatever the table."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist

import modalit
from modalit import ModaBoostClassifier
from modalit.models import Bumps

rng = np.random.default_rng(0)
TABLES = {
    "plain": rng.normal(size=(600, 3)),
    "copies": rng.normal(size=(6, 3)).repeat(20, axis=0),
    "near copies": rng.normal(size=(6, 3)).repeat(20, axis=0) + 1e-7 * rng.random((120, 3)),
    "outliers": np.vstack([rng.normal(size=(57, 2)), [[1e9, 0], [0, -1e9], [0, -1e9]]]),
    "a grid": np.arange(30.0)[:, None],
    "flags": rng.integers(2, size=(90, 3)),
    "two rows": np.eye(2).repeat(3, axis=0),
    "one row": np.ones((6, 2)),
}


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("name", TABLES)
def test_no_centre_is_a_training_row(name, n_classes, tmp_path):
    X = TABLES[name]
    clf = ModaBoostClassifier(Bumps(), multiclass="joint", early_stopping=False, random_state=0)
    clf.fit(X, np.arange(len(X)) % n_classes).save(tmp_path / "model.json")
    model = modalit.load(tmp_path / "model.json").model_
    assert bool(len(model.centres)) == (name != "one row")
    assert np.all(cdist(model.centres, model.design.transform(X)) > 1e-4)
    total = clf.contributions(X[:2]).sum(axis=1)
    np.testing.assert_allclose(total, clf.decision_function(X[:2]), atol=1e-9)
