"""The guard and the counts behind the record of speed are right."""

import numpy as np
import pytest

from modalit import ModaBoostClassifier
from modalit.models import Forest
from tests.benchmarks.bandwidth import count_visits
from tests.benchmarks.guard import compare


def test_the_guard_compares_the_quickest_runs():
    def runs(*ours):
        theirs = [{"rows": 9, "library": "LightGBM", "fit": fit} for fit in (10, 30)]
        return theirs + [{"rows": 9, "library": "modalit", "fit": fit} for fit in ours]

    assert compare(runs(4.4, 9), runs(4)).loc[9].tolist() == [pytest.approx(0.44), 0.4, False]
    assert compare(runs(5), runs(4)).slower.all()


def test_visits_are_counted_as_by_hand():
    """The root parts 100 rows into 30 and 70, and the last split parts the 70."""
    X = np.repeat([[0], [1], [2]], [30, 30, 40], axis=0)
    y = np.repeat([1, 0, 0, 1], [30, 30, 30, 10])
    clf = ModaBoostClassifier(Forest(max_leaves=3), n_rounds=2, early_stopping=False).fit(X, y)
    assert count_visits(clf.model_, X) == pytest.approx({"trees": 1, "counted": 1.3})
