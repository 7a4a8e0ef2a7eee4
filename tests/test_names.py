"""Classes or groups that are renamed, so that they sort differently, give the same model."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_classification
from sklearn.model_selection import GroupKFold

from modalit import ModaBoostClassifier
from modalit._fitting.folds import one_tenth


def table(n_classes, m=303):
    shape = {"n_informative": 6, "n_redundant": 0, "n_clusters_per_class": 1, "flip_y": 0.2}
    X, y = make_classification(m, 7, n_classes=n_classes, class_sep=2, random_state=0, **shape)
    return pd.DataFrame(X).assign(kind=np.resize(list("abcdefg"), m)), y


@pytest.mark.parametrize(
    ("n_classes", "options"),
    [
        (2, {"noise": (0.1, 0.1)}),
        (2, {"noise": (0.1, 0.1), "loss": "square"}),
        (2, {"noise": (0.1, 0.1), "labels": "votes"}),
        (2, {"model": "tree"}),
        (3, {}),
        (3, {"labels": "votes"}),
        (3, {"model": "forest", "loss": "matusita"}),
        (17, {"model": "forest", "multiclass": "joint"}),
    ],
    ids=str,
)
def test_renamed_classes(n_classes, options):
    X, y = table(n_classes)
    if "labels" in options:  # every third row is a tie
        y = np.column_stack([y, (y + (np.arange(len(y)) % 3 == 0)) % n_classes])
    clf = ModaBoostClassifier(n_rounds=12, random_state=0, **options)
    names = np.roll(np.arange(n_classes), 1)
    first, renamed = (clf.fit(X, labels).predict_proba(X) for labels in (y, names[y]))
    np.testing.assert_allclose(renamed[:, names], first, atol=1e-6)


@pytest.mark.parametrize("cv", [None, GroupKFold(3)])
def test_renamed_groups(cv):
    (X, y), groups = table(2), np.arange(303) // 3
    clf = ModaBoostClassifier(n_rounds=5, cv=cv, random_state=0)
    first, renamed = (clf.fit(X, y, groups=g).predict_proba(X) for g in (groups, groups * 7 % 101))
    np.testing.assert_array_equal(renamed, first)


def test_the_tenth_that_stops_a_large_fit():
    y = np.random.default_rng(0).integers(3, size=1003)
    np.testing.assert_array_equal(one_tenth(y).held, one_tenth(2 - y).held)
