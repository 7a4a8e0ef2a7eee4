"""A file or a graph gives away no training row, label, index value, group or source's name.

The search knows nothing of the format but how an array is packed. It looks for every single value
of the table, which is stricter than for whole rows.
"""

import base64
import json
import zlib
from functools import cache

import numpy as np
import onnx
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from onnxruntime import InferenceSession
from scipy.sparse import csr_array
from sklearn.model_selection import GroupKFold, PredefinedSplit

from modalit import ModaBoostClassifier, load
from modalit.models import Tree

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
NUMBERS = ["a", "b", "c"]


def private_table(n_rows, n_classes):
    """Every text that has "secret" in it belongs to one or two rows, or is a person's name."""
    rng, i = np.random.default_rng(n_rows), np.arange(n_rows)
    X = pd.DataFrame(rng.lognormal(size=(n_rows, 3)), [f"secret-key-{n}" for n in i], NUMBERS)
    y = (X.a + X.b).to_numpy().argsort().argsort() * n_classes // n_rows
    X["once"] = np.where(i == 3, 1234.56789, np.nan)
    X["mail"] = [f"secret-{n}@example.org" for n in i]
    X["contact"] = [f"secret-{n // 2}" if n < n_rows // 2 > 10 else "none" for n in i]
    X["city"] = np.where(i == 0, "secret-village", np.array(["Oslo", "Lima"])[y % 2])
    return X, y


@cache
def fitted(labels, n_rows, n_classes, model="auto"):
    X, y = private_table(n_rows, n_classes)
    i, more, options = np.arange(n_rows), {}, {}
    if labels == "votes":
        y = pd.DataFrame({f"secret-{k}": np.where(i % 5 == k, 0, y) for k in range(3)}, X.index)
        options = {"labels": "votes"}
    elif labels == "sources":
        more = {"source": [f"secret-site-{n % 3}" for n in i], "verified": np.where(i % 4, None, y)}
    elif labels == "groups":
        more = {"groups": [f"secret-patient-{n // 2}" for n in i]}
    elif labels == "splits":
        options = {"cv": list(GroupKFold(3).split(X, y, i // 2))}
    elif labels == "folds":
        options = {"cv": PredefinedSplit(i % 3)}
    clf = ModaBoostClassifier(model, n_rounds=8, random_state=0, n_jobs=1, **options)
    return clf.fit(X, y, **more), X


def arrays_in_file(node):
    if type(node) is dict and type(node.get("data")) is str:
        planes = np.frombuffer(zlib.decompress(base64.b64decode(node["data"])), np.uint8)
        dtype = np.dtype(node["dtype"]).newbyteorder("<")
        if planes[:2].tobytes() == b"[{":  # a long list of tests
            yield from arrays_in_file(json.loads(planes.tobytes()))
        yield planes.reshape(dtype.itemsize, -1).T.copy().view(dtype).ravel() - node["shift"]
    elif type(node) in (dict, list):
        parts = list(node.values()) if type(node) is dict else node
        yield np.array([float(x) for x in parts if type(x) in (int, float) or x == "nan"])
        for part in parts:
            yield from arrays_in_file(part)


def arrays_in_graph(graph):
    tensors = list(graph.initializer)
    for attribute in (each for node in graph.node for each in node.attribute):
        yield from (np.array(attribute.floats), np.array(attribute.ints))
        if attribute.HasField("g"):
            yield from arrays_in_graph(attribute.g)
        tensors += [attribute.t] * attribute.HasField("t")
    arrays = map(onnx.numpy_helper.to_array, tensors)
    yield from (array.ravel() for array in arrays if array.dtype != object)


def leaks(clf, X, path, **options):
    """What the file and the graph hold of the table, as the names of the kinds of leak."""
    clf.save(path, **options)
    graph, found = clf.to_onnx(), set()
    values = X[NUMBERS].to_numpy() if isinstance(X, pd.DataFrame) else X.data[:, None]
    scaled = (values - values.mean(axis=0)) / values.std(axis=0)
    for where, content, arrays in [
        ("file", path.read_bytes(), list(arrays_in_file(json.loads(path.read_text())))),
        ("graph", graph.SerializeToString(), list(arrays_in_graph(graph.graph))),
    ]:
        held = np.concatenate(arrays)
        with np.errstate(over="ignore"):
            narrow = held.astype(np.float32)
        for what, rows in ("rows", values), ("scaled rows", scaled):
            # In single precision one number can agree by chance, but not those of a whole row.
            whole = rows.shape[1] > 1 and np.isin(rows.astype(np.float32), narrow).all(axis=1).any()
            if whole or np.isin(rows.round(12), held.clip(-1e9, 1e9).round(12)).any():
                found.add(f"{what} in the {where}")
        if b"secret" in content or np.isclose(held, 1234.56789, 1e-9).any():
            found.add(f"names in the {where}")
        if any(len(a) == len(values) > 50 and np.isin(a, range(6)).all() for a in arrays):
            found.add(f"labels or folds in the {where}")
    return found


CASES = [("single", n_rows, n_classes) for n_rows in (8, 30, 211) for n_classes in (2, 4)]
CASES += [(labels, 211, n_classes) for labels in ("votes", "sources") for n_classes in (2, 3)]
CASES += [(labels, 211, 2) for labels in ("groups", "splits", "folds")]
CASES += [("single", 211, 2, model) for model in ("linear", "tree", "adt", "lbp", "forest")]


@pytest.mark.parametrize("case", CASES, ids=str)
def test_only_what_predicting_needs_is_kept(case, tmp_path):
    clf, X = fitted(*case)
    assert not leaks(clf, X, tmp_path / "model.json")
    loaded = load(tmp_path / "model.json")
    rows = pd.concat([X, X[:3].assign(city=["Atlantis", None, "OSLO"], a=np.inf)])
    assert_array_equal(loaded.predict_proba(rows), clf.predict_proba(rows))
    assert_allclose(loaded.contributions(rows[-6:]), clf.contributions(rows[-6:]), atol=1e-12)


@pytest.mark.parametrize(
    ("case", "audit", "expected"),
    [
        (("single", 211, 2, "knn"), False, {"rows in the file", "scaled rows in the graph"}),
        (("single", 211, 2), True, {"names in the file", "labels or folds in the file"}),
    ],
)
def test_the_search_finds_what_is_kept_on_purpose(case, audit, expected, tmp_path):
    assert leaks(*fitted(*case), tmp_path / "model.json", audit=audit) >= expected


def test_a_sparse_model_keeps_no_entry_and_no_word_of_one_row(tmp_path):
    rng, i = np.random.default_rng(0), np.arange(300)
    X = np.zeros((300, 70_000))
    X[:, :40] = rng.lognormal(size=(300, 40)) * (rng.random((300, 40)) < 0.3)
    X[i, 100 + i] = rng.lognormal(size=300)
    X, y = csr_array(X), X[:, 0] + X[:, 1] > 0
    for model in "linear", "auto":
        clf = ModaBoostClassifier(model, n_rounds=8, random_state=0).fit(X, y)
        assert not leaks(clf, X, tmp_path / "model.json")
        assert not load(tmp_path / "model.json").feature_importances_[100:].any()


@pytest.mark.parametrize("model", [Tree(max_leaves=2), "forest", "knn", "auto"], ids=str)
def test_a_category_that_no_part_of_the_model_names_is_left_out(model, tmp_path):
    names = np.array([f"shop {k}" for k in range(400)] + ["SHOP 1"])
    codes = np.r_[np.arange(1200) % 400, [1] * 30, 400]
    X, y = pd.DataFrame({"shop": names[codes]}), (codes % 40 == 1).astype(int)
    clf = ModaBoostClassifier(model, n_rounds=3, early_stopping=False, random_state=0).fit(X, y)
    clf.save(tmp_path / "model.json")
    loaded, graph = load(tmp_path / "model.json"), clf.to_onnx().SerializeToString()
    kept = {name for name in names if f'"{name}"' in (tmp_path / "model.json").read_text()}
    assert {"shop 1", "SHOP 1"} <= kept and len(kept) <= 301 and b"shop 99" not in graph
    if isinstance(model, Tree):
        assert kept == {name for name in names if repr(str(name)) in str(clf.model_)} | {"SHOP 1"}
    rows = pd.DataFrame({"shop": [*names, "Shop 1", "Shop 99", "new", ""]})
    assert_array_equal(loaded.predict_proba(rows), clf.predict_proba(rows))
    served = InferenceSession(graph).run(None, {"shop": rows.shop.to_numpy(object)})[1]
    assert_allclose(served, clf.predict_proba(rows), atol=1e-8)


@pytest.mark.filterwarnings("error")
def test_a_category_that_was_left_out_is_no_stranger(tmp_path):
    X = pd.DataFrame({"code": pd.Categorical([7, 8, 9] * 20)})
    ModaBoostClassifier("tree").fit(X, X.code == 7).save(tmp_path / "model.json")
    for code in 7, 8, 9:
        assert load(tmp_path / "model.json").predict(pd.DataFrame({"code": [code]})) == (code == 7)


def test_a_model_without_its_audit_says_how_to_keep_it(tmp_path):
    fitted("votes", 211, 2)[0].save(tmp_path / "model.json")
    load(tmp_path / "model.json").save(tmp_path / "model.json", audit=True)
    loaded = load(tmp_path / "model.json")
    for name in "label_quality_", "sources_", "noise_interval_", "suspect_labels", "label_report":
        with pytest.raises(AttributeError, match=r"save\(path, audit=True\)"):
            getattr(loaded, name)()
