"""The exported graph, run by onnxruntime, answers as the classifier does."""

import json
import sys
from functools import partial
from unicodedata import normalize

import numpy as np
import onnx
import pandas as pd
import pytest
from onnxruntime import InferenceSession, SessionOptions
from sklearn.exceptions import NotFittedError

from modalit import ModaBoostClassifier, load
from modalit._onnx.export import IR_VERSION, OPSETS
from modalit._onnx.graph import DOUBLE, Graph, declare
from modalit._onnx.inputs import encoded_table
from modalit._tables.schema import Schema
from modalit.models import Blend, Bumps, Forest, Linear
from tests.saved_models.write import table
from tests.test_contributions import EVERY, OPTIONS, RELEASED, Difference, fit, mixed, words


def serve(clf):
    model, options = clf.to_onnx(), SessionOptions()
    onnx.checker.check_model(model, full_check=True)
    options.intra_op_num_threads = 1
    return InferenceSession(model.SerializeToString(), options)


def feed(session, X):
    """The inputs as the chapter describes them, without the package's own reader."""
    if isinstance(X, np.ndarray):
        return {"X": X.astype(float)}
    arrays = {}
    for wanted in session.get_inputs():
        column = X[wanted.name]
        if wanted.type == "tensor(string)":
            column = column.astype(object).map(lambda cell: "" if pd.isna(cell) else str(cell))
        elif column.dtype.kind in "mM":
            since = column - pd.Timestamp(0) if column.dtype.kind == "M" else column
            column = since.dt.total_seconds()
        dtype = object if wanted.type == "tensor(string)" else float
        arrays[wanted.name] = column.to_numpy(dtype)
    return arrays


def assert_agrees(clf, X, session=None):
    session = session or serve(clf)
    label, p = session.run(["label", "probabilities"], feed(session, X))
    expected = clf.predict_proba(X)
    np.testing.assert_allclose(p, expected, rtol=0, atol=1e-6, equal_nan=False)
    clear = np.diff(np.sort(expected)[:, -2:])[:, 0] > 1e-6
    np.testing.assert_array_equal(label[clear], clf.predict(X)[clear])


def hard_rows(X):
    X = pd.concat([X, X[:8]], ignore_index=True)
    X.loc[:3, "a"], X.loc[4:5, "b"] = [np.inf, -np.inf, np.nan, 1e300], [-1e300, np.inf]
    X.loc[6:8, "kind"] = ["never seen", "  q ", " "]
    return X


@pytest.mark.parametrize("model", [*EVERY, Bumps(), Linear(False)], ids=str)
@pytest.mark.parametrize(("n_classes", "options"), [(2, {}), (4, {}), *OPTIONS])
@pytest.mark.slow
def test_every_architecture_under_every_option(model, n_classes, options):
    X, y = mixed(n_classes, 90)
    assert_agrees(fit(model, X, y, n_rounds=6, **options), hard_rows(mixed(n_rows=200)[0]))


@pytest.mark.parametrize("model", ["linear", "tree", "forest", "knn", Bumps(), "auto"], ids=str)
@pytest.mark.parametrize("loss", ["log", "square"])
def test_joint_models(model, loss):
    X, y = mixed(4)
    clf = fit(model, X, y, loss=loss, multiclass="joint", n_rounds=6)
    session = serve(clf)
    assert_agrees(clf, hard_rows(X), session)
    assert session.run(None, feed(session, X[:0]))[1].shape == (0, 4)


@pytest.mark.parametrize("model", ["forest", "auto"])
def test_scores_that_are_clean_already_are_not_corrected_again(model):
    X, y = mixed(3, 150)
    slips = np.random.default_rng(0).random((150, 3)) < 0.2
    clf = fit(model, X, (y[:, None] + slips) % 3, labels="votes", n_rounds=4)
    assert np.trace(clf.noise_matrix_) < 2.9
    assert_agrees(clf, X)


@pytest.mark.parametrize("model", ["tree", "adt", "lbp", Forest(min_samples_leaf=2)], ids=str)
def test_at_each_threshold_and_the_floats_beside_it(model):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 3)) * [1, 1e-9, 1] + [0, 1, 1.7e9]  # too fine for single precision
    X[::7, 0] = np.nan
    clf = fit(model, X, rng.integers(2, size=300), n_rounds=60)
    rows = []
    for test in clf.model_.tests[:200]:
        for value in np.nextafter(test.threshold, [-np.inf, test.threshold, np.inf]):
            rows.append(X[:40].copy())
            rows[-1][:, test.column] = value
    assert (clf.raw_score(np.vstack(rows[1::3])) != clf.raw_score(np.vstack(rows[2::3]))).any()
    assert_agrees(clf, np.vstack(rows))


def test_neighbours_that_tie_are_chosen_alike():
    rng = np.random.default_rng(0)
    X = rng.integers(3, size=(1500, 11)).astype(float)
    assert_agrees(fit("knn", X[:500], rng.integers(2, size=500)), X)


@pytest.mark.parametrize("model", ["forest", "adt", "lbp", "linear"])
def test_a_category_with_many_levels(model):
    rng = np.random.default_rng(0)
    codes = rng.integers(300, size=(3000, 2))
    X = pd.DataFrame(
        {"zip": pd.Categorical(codes[:, 0]), "t3": [f"é{c % 70}" for c in codes[:, 1]]}
    )
    clf = fit(model, X, (codes[:, 0] % 3 == 0) ^ (codes[:, 1] % 5 == 0))
    assert_agrees(clf, X)
    assert_agrees(clf, X.assign(t3=X.t3.str.normalize("NFD")))


@pytest.mark.parametrize("path", RELEASED, ids=lambda path: path.stem)
def test_released_files(path):
    if path.stem == "custom-loss":
        with pytest.raises(ValueError, match=r"The loss ProperLoss.*has no ONNX form"):
            load(path).to_onnx()
    else:
        assert_agrees(load(path), table(120)[0])


@pytest.mark.parametrize("model", [*EVERY, Bumps()], ids=str)
def test_a_model_of_no_column(model):
    assert_agrees(fit(model, np.ones((30, 2)), np.arange(30) % 3 == 0), np.eye(2))


@pytest.mark.parametrize(("model", "n_classes"), [("linear", 2), ("auto", 2), ("auto", 3)])
def test_a_model_of_a_sparse_table_takes_dense_rows(model, n_classes):
    X, y = words(n_classes)
    rows = X[:20].toarray()
    rows[:4, 0] = np.nan, np.inf, -np.inf, 1e300
    assert_agrees(fit(model, X, y), rows)


def test_no_rows_one_row_and_only_gaps():
    X, y = mixed()
    clf = fit(Blend(["knn", "lbp", "forest"]), X, y)
    for each in clf, fit("knn", X, y), fit("lbp", X, y):
        session = serve(each)
        assert_agrees(each, X[:1], session)
        assert_agrees(each, X[:3].assign(kind=None), session)
        assert session.run(None, feed(session, X[:0]))[1].shape == (0, 2)


def test_the_inputs_are_the_columns_that_are_read():
    X, score = table(60)
    X = X.assign(empty=np.nan, wait=pd.to_timedelta(score, unit="h"))
    clf = fit("linear", X, score > 9)
    session = serve(clf)
    assert [each.name for each in session.get_inputs()] == [*X.columns.drop("empty")]
    assert_agrees(clf, X, session)


def test_an_array_with_text_has_an_input_for_each_column():
    X, y = mixed()
    clf = fit("forest", X.to_numpy(), y)
    session = serve(clf)
    p = session.run(None, feed(session, X.set_axis(["x0", "x1", "x2", "x3"], axis=1)))[1]
    np.testing.assert_allclose(p, clf.predict_proba(X.to_numpy()), atol=1e-6)


@pytest.mark.parametrize(
    ("classes", "expected"),
    [
        (np.array([False, True]), [False, True]),
        (np.array([3, 7], np.uint8), [3, 7]),
        (np.array([3, 7], object), [3, 7]),
        (np.array([1, 2**64 - 1], np.uint64), ["1", str(2**64 - 1)]),
        (np.array([1.0, 2.0], np.float32), [1.0, 2.0]),
        (np.array(["nein", "sí"]), ["nein", "sí"]),
    ],
)
def test_labels_keep_their_type(classes, expected):
    clf = fit("tree", np.arange(4.0)[:, None], classes.repeat(2))
    session = serve(clf)
    label = session.run(["label"], {"X": np.array([[0.0], [3.0]])})[0].tolist()
    assert label == expected and type(label[0]) is type(expected[0])
    assert json.loads(session.get_modelmeta().custom_metadata_map["classes"]) == expected


@pytest.mark.parametrize("gaps", [[], [None]])
@pytest.mark.filterwarnings("ignore:Column 'c' has categories")
def test_every_spelling_of_a_category_is_read_as_predict_reads_it(gaps):
    names = ["10", "2.0", "007", "1.5", "Oslo", "RED", "red", "São Paulo", "Straße", "a+b (c)"]
    names += ["ガス", "İzmir", "[^-]\\", *(f"shop {n}" for n in range(300))]
    schema = Schema.infer({"c": pd.Categorical([*names, "2024-03-14 00:00:00"] * 2 + gaps)})
    respell = [str, str.upper, str.lower, "{}\n".format, "\t{}\r\n".format, "\xa0{}.".format,
               "{}.0".format, " ".join, "{}x".format, partial(normalize, "NFD")]  # fmt: skip
    texts = [change(name) for name in names for change in respell]
    texts += ["", "\n", ".", "2", "7.0", "7", "10.00", "Ｏｓｌｏ", "ｶﾞｽ", "Red", "2024-03-14"]
    g = Graph(reserved=["c"])
    inputs, codes = encoded_table(g, schema)
    graph = g.finish("codes", inputs, [declare(codes, DOUBLE, ["rows", 1])])
    opsets = [onnx.helper.make_opsetid(*opset) for opset in OPSETS.items()]
    model = onnx.helper.make_model(graph, opset_imports=opsets, ir_version=IR_VERSION)
    [found] = InferenceSession(model.SerializeToString()).run(None, {"c": np.array(texts, object)})
    expected = schema.encode({"c": texts})
    assert [t for t, a, b in zip(texts, found, expected, strict=True) if str(a) != str(b)] == []
    assert found[texts.index("10.0")] == found[texts.index("10\n")] == found[texts.index("10")]


@pytest.mark.filterwarnings("ignore::UserWarning")  # of dates without their zone
@pytest.mark.parametrize("form", ["%Y-%m-%d", "%d %b %Y", "%Y-%m-%d 01:00:00+01:00"])
def test_a_date_as_a_category_is_read_as_predict_reads_it_or_refused(form):
    days = pd.to_datetime(["2024-03-01", "2024-03-14", "2024-04-02"] * 20).strftime(form)
    X = pd.DataFrame({"day": pd.Categorical(days)})
    clf = fit("linear", X, np.arange(60) % 3 == 1)
    iso = ["2024-03", "2024-03-14", "2024-03-14T00:00:00", "2024-04-02 00:00:00", "2025-01-01"]
    assert_agrees(clf, pd.DataFrame({"day": [*days[:3], *iso, "never", None]}))
    for other in "14 March 2024", "2024/03/14", "2024-03-14T09:00+09:00":
        with pytest.raises(Exception, match="Write the dates of 'day' as"):
            serve(clf).run(None, {"day": np.array([other], object)})


def test_an_array_with_an_id_is_still_one_input():
    X = np.c_[np.arange(60), np.random.default_rng(0).normal(size=60)]
    with pytest.warns(UserWarning, match="'x0'.*ignored"):
        assert_agrees(fit("linear", X, X[:, 1] > 0), X)


def test_what_cannot_be_exported_is_named():
    X, y = mixed()
    with pytest.raises(NotFittedError):
        ModaBoostClassifier().to_onnx()
    with pytest.raises(ValueError, match="Column 'label' cannot be an input"):
        fit("tree", X.rename(columns={"a": "label"}), y).to_onnx()
    with pytest.raises(ValueError, match="Column 'kind' has text that is not valid"):
        fit("linear", X.assign(kind=pd.Series(["a", "b\udce9"] * 100, dtype=object)), y).to_onnx()
    with pytest.raises(ValueError, match="DifferenceModel has no ONNX form"):
        fit(Difference(), X[["a", "b", "c"]].fillna(0), y).to_onnx()


def test_a_missing_onnx_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "onnx", None)
    for name in "modalit._onnx", "modalit._onnx.export":
        monkeypatch.delitem(sys.modules, name, raising=False)
    with pytest.raises(ImportError, match="pip install onnx"):
        fit("tree", *mixed()).to_onnx()


def test_a_row_that_every_class_refuses_gets_even_chances():
    X, rows = np.split(np.random.default_rng(0).normal(size=(530, 12)), [30])
    clf = fit("linear", X / 10, np.arange(30) % 3, loss="square", multiclass="ovr")
    refused = rows[(clf.raw_score(rows) < -1).all(axis=1)]
    assert len(refused)
    np.testing.assert_allclose(serve(clf).run(None, {"X": refused})[1], 1 / 3)


@pytest.mark.parametrize("model", ["linear", "knn", Bumps()], ids=str)
@pytest.mark.parametrize(("centre", "spread"), [(3e-60, 1e-60), (0, 1 + 1e-8), (0, 1 - 1e-8)])
def test_a_lone_column_whose_centre_is_nearly_0_or_spread_nearly_1(model, centre, spread):
    rng = np.random.default_rng(0)
    steps = rng.integers(20, size=(150, 1))
    halves = np.arange(0, 20, 0.5)[:, None]  # each is as near to one step as to the next
    X, rows = (centre + spread * (x - steps.mean()) / steps.std() for x in (steps, halves))
    assert_agrees(fit(model, X, rng.random(150) < steps[:, 0] / 20, n_rounds=30), rows)


def test_a_graph_that_is_too_large_is_refused(monkeypatch):
    clf = ModaBoostClassifier("tree").fit([[0], [1]], [0, 1])
    monkeypatch.setattr("modalit._onnx.export.MAX_BYTES", clf.to_onnx().ByteSize())
    with pytest.raises(ValueError, match=r"2 GB.*fewer rounds"):
        clf.to_onnx()
