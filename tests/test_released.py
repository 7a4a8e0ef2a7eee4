"""The files and pickles of every release open whole, through the steps of `upgrade`."""

import io
import json
import pickle
import sys
from dataclasses import dataclass

import numpy as np
import pytest
from numpy.testing import assert_allclose

from modalit import load
from modalit._storage import upgrade
from modalit._storage.kinds import KINDS
from tests.saved_models.write import FOLDER, answers, cases, fitted_classifier, new_rows, write
from tests.tools import ROOT, run

STORED = sorted(
    {*FOLDER.glob("*/*.json"), *FOLDER.glob("*/*.pickle")} - {*FOLDER.glob("*/expected.*")}
)
TREES = [
    "format-1/tree.json",
    "format-2/tree.json",
    "pickles-0.1/tree.pickle",
    "format-2b/tree.pickle",
]


def opened(path):
    return load(path) if path.suffix == ".json" else pickle.loads(path.read_bytes())


def expected_of(path):
    folder = path.parent.name.replace("pickles-0.1", "format-1")
    return json.loads((FOLDER / folder / "expected.json").read_text())[path.stem]


@pytest.mark.filterwarnings("ignore::UserWarning")  # the audits' doubts
@pytest.mark.parametrize("path", STORED, ids=lambda path: f"{path.parent.name}/{path.name}")
def test_a_released_model_answers_as_it_did(path, tmp_path):
    clf, expected, rows = opened(path), expected_of(path), new_rows(path.stem)
    expected.pop("raw_score", None)  # whose meaning under `noise` is the release's own
    assert clf.certificate_.holds and repr(clf) and str(clf.model_)
    assert clf.model_ is clf._fitted.model and len(clf.model_.explain(rows))
    assert clf.get_params().keys() >= type(clf)().get_params().keys()
    clf.save(tmp_path / "again.json", audit=True)
    for model in clf, load(tmp_path / "again.json"):
        found = (
            answers(model, rows)
            if len(expected) > 2
            else {n: getattr(model, n)(rows) for n in expected}
        )
        for name, value in expected.items():
            if np.asarray(value).dtype.kind == "f":
                atol = 1e-12 if name == "predict_proba" else 1e-6
                assert_allclose(found[name], value, rtol=0, atol=atol, err_msg=name)
            else:
                assert list(found[name]) == value, name


def test_the_parts_of_a_classifier_were_pickled_alone():
    parts = opened(FOLDER / "format-2b/parts.pkl")
    for name, model in parts["models"].items():
        scores = expected_of(FOLDER / "format-2b" / name)["raw_score"]
        assert_allclose(model.raw_score(new_rows(name)), scores, rtol=0, atol=1e-12)
    assert parts["report"].n_wrong == expected_of(FOLDER / "format-2b/source")["n_wrong"]
    assert parts["certificate"].holds
    assert parts["unfitted"].model.members[1].max_leaves == 5


@pytest.mark.slow
@pytest.mark.parametrize("folder", ["pickles-0.1", "format-2b"])
def test_a_released_pickle_loads_before_the_package_is_imported(folder):
    path = str(FOLDER / folder / "auto.pickle")
    program = f"import pickle; print(pickle.load(open({path!r}, 'rb')).classes_)"
    assert run(ROOT, sys.executable, "-c", program).stdout == "['no' 'yes']\n"


def test_a_new_pickle_names_one_function_of_ours():
    named = set()

    class Watcher(pickle.Unpickler):
        def find_class(self, module, name):
            named.add((module, name))
            return super().find_class(module, name)

    for name in cases():
        clf, rows = fitted_classifier(name), new_rows(name)
        expected = clf.predict_proba(rows)  # fills the caches
        again = Watcher(io.BytesIO(pickle.dumps(clf))).load()
        assert np.array_equal(again.predict_proba(rows), expected)
    ours = {pair for pair in named if "modalit" in pair[0]}
    assert ours == {("modalit._storage.pickles", "blank")}


@pytest.mark.parametrize("stored", TREES)
def test_one_step_serves_files_and_pickles_of_every_age(stored, monkeypatch):
    """A made-up release retires the tests' class, and renames the tree's options."""

    @dataclass
    class Shrub(KINDS["tree"]):
        twigs: int = 0

    test, steps = KINDS["test"], upgrade.STEPS
    monkeypatch.setattr(upgrade, "STEPS", [])
    monkeypatch.setitem(KINDS, "shrub", Shrub)
    monkeypatch.delitem(KINDS, "test")

    @upgrade.step(2, "tree")
    def rename(old):
        old.twigs, old.max_leaves = old.max_leaves, None
        return "shrub"

    @upgrade.step(2, "tree model")
    def consume(old):
        old.tests = tuple(test(t.column, t.threshold, t.levels, t.missing) for t in old.tests)

    upgrade.STEPS.extend(steps)
    clf = opened(FOLDER / stored)
    assert (type(clf.model), clf.model.twigs, clf.model.max_leaves) == (Shrub, 4, None)
    assert_allclose(clf.predict_proba(new_rows("")), expected_of(FOLDER / stored)["predict_proba"])
    assert type(pickle.loads(pickle.dumps(KINDS["tree"]()))) is KINDS["tree"]  # today's takes none


def test_the_files_of_a_release_are_never_overwritten():
    with pytest.raises(SystemExit, match="never change"):
        write(FOLDER / "format-1")


def test_every_version_has_saved_files():
    assert all((FOLDER / f"format-{v + 1}").is_dir() for v in range(upgrade.VERSION))
