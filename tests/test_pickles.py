"""Released pickles keep loading, and new ones name nothing that may move."""

import io
import json
import pickle
import sys

import numpy as np
import pytest

from tests.saved_models.write import FOLDER, fitted_classifiers, table
from tests.tools import ROOT, run

EXPECTED = json.loads((FOLDER / "format-1/expected.json").read_text())
ROWS = table(72)[0][54:]


@pytest.mark.parametrize("name", EXPECTED)
def test_a_released_pickle_is_whole(name, tmp_path):
    clf = pickle.loads((FOLDER / f"pickles-0.1/{name}.pickle").read_bytes())
    np.testing.assert_allclose(clf.predict_proba(ROWS), EXPECTED[name]["predict_proba"], atol=1e-9)
    assert clf.certificate_.holds and repr(clf) and str(clf.model_)
    assert clf.get_params().keys() >= type(clf)().get_params().keys()
    clf.save(tmp_path / "model.json")


@pytest.mark.slow
def test_a_released_pickle_loads_before_the_package_is_imported():
    program = f"import pickle; print(pickle.load(open({str(FOLDER / 'pickles-0.1/auto.pickle')!r}"
    assert (
        run(ROOT, sys.executable, "-c", program + ", 'rb')).classes_)").stdout == "['no' 'yes']\n"
    )


def test_a_new_pickle_names_one_function_of_ours():
    named = set()

    class Watcher(pickle.Unpickler):
        def find_class(self, module, name):
            named.add((module, name))
            return super().find_class(module, name)

    for clf in fitted_classifiers().values():
        expected = clf.predict_proba(ROWS)  # fills the caches
        again = Watcher(io.BytesIO(pickle.dumps(clf))).load()
        assert np.array_equal(again.predict_proba(ROWS), expected)
    assert {pair for pair in named if "modalit" in pair[0]} == {("modalit._pickles", "blank")}
