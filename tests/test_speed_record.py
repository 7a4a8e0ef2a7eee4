"""The README's figures on speed are those of the record, and the record's counts are right."""

import json

import numpy as np
import pandas as pd
import pytest

from book._tools.chapters import ROOT
from modalit import ModaBoostClassifier
from modalit.models import Forest
from tests.benchmarks.bandwidth import count_visits
from tests.benchmarks.record import RESULTS
from tests.benchmarks.speed import LARGEST


def test_the_readme_repeats_the_speed_record():
    record = pd.DataFrame(json.loads((RESULTS / "speed.json").read_text())["runs"])
    large = record[record.case == LARGEST].groupby("library")[["fit", "predict", "peak"]].median()
    ratio = large.loc["modalit"] / large.loc[["LightGBM", "XGBoost", "scikit-learn"]].min()
    first, compiling = (
        record.seconds[record.case == case].item() for case in ("first run", "compiling")
    )
    readme = " ".join((ROOT / "README.md").read_text("utf-8").split())
    assert f"fits in {ratio.fit:.2f} of the time" in readme
    quantised = large.fit["modalit"] / large.fit["LightGBM quantised"]
    assert f"({quantised:.2f} of LightGBM's with quantised" in readme
    assert f"predicts in {ratio.predict:.2f}," in readme
    assert f"{large.peak['modalit'] / large.peak['LightGBM']:.2f} times LightGBM's memory" in readme
    assert f"answers in about {first:.0f} seconds" in readme
    assert f"the same example takes {compiling:.0f} seconds" in readme


def test_visits_are_counted_as_by_hand():
    """The root parts 100 rows into 30 and 70, and the last split parts the 70."""
    X = np.repeat([[0], [1], [2]], [30, 30, 40], axis=0)
    y = np.repeat([1, 0, 0, 1], [30, 30, 30, 10])
    clf = ModaBoostClassifier(Forest(max_leaves=3), n_rounds=2, early_stopping=False).fit(X, y)
    assert count_visits(clf.model_, X) == pytest.approx({"trees": 1, "counted": 1.3, "parted": 1.7})
