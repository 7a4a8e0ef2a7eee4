"""Input on which boosting libraries go wrong, for every architecture and the default."""

import io
import json
import re
from functools import cache

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from modalit import ModaBoostClassifier, load

MODELS = ["linear", "tree", "adt", "knn", "lbp", "forest", "auto"]
pytestmark = pytest.mark.filterwarnings("error")


def draw(m, seed):
    """Three columns, of which the first two decide the label, with a little noise."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(m, 3)).round(3)
    return X, (X[:, 0] + X[:, 1] / 2 + rng.normal(0, 0.2, m) > 0).astype(int)


X, y = draw(80, 0)
X_NEW, Y_NEW = draw(200, 1)


def frame(X, **columns):
    return pd.DataFrame(X, columns=["a", "b", "c"]).assign(**columns)


def fit(model, X, y, weight=None, X_val=None, y_val=None, **options):
    options = {"n_rounds": 20, "random_state": 0, "n_jobs": 1} | options
    return ModaBoostClassifier(model, **options).fit(X, y, weight, X_val, y_val)


@cache
def plain(model, early_stopping="auto"):
    return fit(model, X, y, early_stopping=early_stopping)


@cache
def on_frame(model):
    return fit(model, frame(X, city=np.where(X[:, 0] > 0, "Oslo", "Lima")), y)


def assert_same(first, second, rows=X_NEW):
    assert_allclose(first.predict_proba(rows), second.predict_proba(rows), rtol=0, atol=1e-9)


def assert_learnt(clf, rows=X_NEW):
    assert np.isfinite(clf.raw_score(rows)).all()
    assert np.mean(clf.predict(rows) == Y_NEW) > 0.75


@pytest.fixture(params=MODELS)
def model(request):
    return request.param


# Labels


@pytest.mark.parametrize(
    "classes",
    [
        np.array([-1, 1]),
        np.array([2, 7], np.int8),
        np.array([False, True]),
        np.array(["no", "yes"]),
    ],
    ids=str,
)
def test_the_type_of_the_labels_changes_nothing(model, classes):
    clf = fit(model, X, classes[y], early_stopping=True)
    assert_same(clf, plain(model, True))
    assert_array_equal(clf.predict(X_NEW), classes[plain(model, True).predict(X_NEW)], strict=True)


def test_categorical_labels(model):
    labels = pd.Series(pd.Categorical.from_codes(2 - 2 * y, ["yes", "unused", "no"]))
    clf = fit(model, X, labels, early_stopping=True)
    assert_same(clf, plain(model, True))
    assert_array_equal(clf.predict(X_NEW) == "yes", plain(model, True).predict(X_NEW))
    assert_learnt(plain(model, True))


@pytest.mark.parametrize("validation", [(), (X_NEW, Y_NEW)], ids=["folds", "y_val"])
def test_a_class_with_one_row(model, validation):
    clf = fit(model, X, np.r_[2, y[1:]], None, *validation, early_stopping=True)
    assert clf.predict_proba(X_NEW).shape == (200, 3)
    assert_learnt(clf)


def test_one_of_two_classes_with_one_row(model):
    clf = fit(model, X, np.arange(80) == 0, early_stopping=True)
    assert 0 <= clf.predict_proba(X_NEW)[:, 1].mean() < 0.2


def test_one_class(model):
    with pytest.raises(ValueError, match="only one class"):
        fit(model, X, np.ones(80))
    with pytest.raises(ValueError, match=r"only one class.*sample_weight"):
        fit(model, X, y, y)


@pytest.mark.parametrize(("value", "fault"), [(np.nan, "missing"), (0.5, "continuous")])
def test_missing_or_continuous_labels(model, value, fault):
    with pytest.raises(ValueError, match=f"{fault}.* 2 of 80 rows, the first being row 4"):
        fit(model, X, np.where(np.isin(np.arange(80), [4, 9]), value, y))


def test_labels_that_look_alike(model):
    with pytest.raises(ValueError, match="'Yes', 'yes', 'yes '"):
        fit(model, X, np.resize(["yes", "Yes", "yes "], 80))


# Weights


@pytest.mark.parametrize("early_stopping", [False, True])
def test_rows_of_weight_zero(model, early_stopping):
    table = frame(X, city=np.where(X[:, 0] > 0, "Oslo", "Lima"))
    wild = frame([[1e300, -np.inf, np.nan]] * 30, city="Atlantis")
    labels, weight = np.r_[[5] * 30, y], np.r_[np.zeros(30), np.ones(80)]
    clf = fit(model, pd.concat([wild, table]), labels, weight, early_stopping=early_stopping)
    without = fit(model, table, y, early_stopping=early_stopping)
    assert_same(clf, without, frame(X_NEW, city=np.resize(["Oslo", "Lima", "Atlantis"], 200)))


def test_integer_weights_are_repeated_rows(model):
    counts = np.random.default_rng(0).integers(0, 4, 80)
    repeated = fit(model, X.repeat(counts, axis=0), y.repeat(counts), early_stopping=False)
    assert_same(fit(model, X, y, counts, early_stopping=False), repeated)


@pytest.mark.parametrize("scale", [1 / 80, 1e-3])
def test_small_weights(model, scale):
    assert_learnt(fit(model, X, y, scale * np.linspace(0.9, 1.1, 80)))


@pytest.mark.parametrize("weight", [y - 0.5, np.where(y, np.nan, 1), 0 * y, [1, 2], ["a"] * 80])
def test_bad_weights(model, weight):
    with pytest.raises(ValueError, match="sample_weight"):
        fit(model, X, y, weight)


# Numbers


def test_missing_numbers(model):
    gaps = np.where(np.random.default_rng(0).random(X.shape) < 0.1, np.nan, X)
    assert_learnt(fit(model, gaps, y))
    assert_learnt(plain(model), X_NEW * [1, 1, np.nan])
    assert np.isfinite(plain(model).raw_score([[np.nan] * 3])).all()


def test_that_a_number_is_missing_can_decide_the_label(model):
    table = np.where(y, np.nan, X[:, 2])[:, None]
    assert fit(model, table, y).predict([[np.nan], [0.0]]).tolist() == [1, 0]


def test_infinity_is_extreme_or_refused(model):
    column = np.r_[X[:, 0], [np.inf] * 20, [-np.inf] * 20, [np.nan] * 20][:, None]
    labels = np.r_[X[:, 0] > 0, [1] * 20, [0] * 40]
    for train, target in (column, labels), (column[:80], labels[:80]):
        try:
            predicted = fit(model, train, target).predict([[np.inf], [-np.inf]])
        except ValueError as error:
            assert model in ("linear", "knn")
            assert re.search(r"x0.*(finite|inf)|(finite|inf).*x0", str(error))
        else:
            assert predicted.tolist() == [1, 0]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_either_width_of_float_at_prediction(model, dtype):
    clf, rows = fit(model, X.astype(dtype), y), np.r_[X, X_NEW]
    assert_allclose(clf.predict_proba(rows.astype(np.float32)), clf.predict_proba(rows), atol=1e-4)


@pytest.mark.parametrize("model", ["tree", "adt", "lbp", "forest"])
def test_a_value_on_a_threshold_takes_one_side_in_either_width(model):
    sweep = np.arange(-2000, 2000) / 1000  # it meets every threshold of up to three decimals
    rows = np.vstack([np.c_[sweep, 0 * sweep, sweep], np.c_[0 * sweep, sweep, 0 * sweep]])
    clf = plain(model)
    assert_array_equal(clf.raw_score(rows.astype(np.float32)), clf.raw_score(rows))


@pytest.mark.parametrize(("scale", "shift"), [(1e12, 0), (1e-12, 0), (1, 1e9)])
def test_the_scale_of_a_column_changes_nothing(model, scale, shift):
    def moved(X):
        return X * [scale, 1, 1] + [shift, 0, 0]

    accuracy = fit(model, moved(X), y).score(moved(X_NEW), Y_NEW)
    assert accuracy == pytest.approx(plain(model).score(X_NEW, Y_NEW), abs=0.011)


def test_useless_columns(model):
    def padded(X):
        return np.c_[X, X[:, 0], np.ones(len(X)), np.full(len(X), np.nan)]

    assert_learnt(fit(model, padded(X), y), padded(X_NEW))
    for constant in 1.0, np.nan:
        table = np.full((80, 1), constant)
        assert_allclose(fit(model, table, y).predict_proba(table)[:, 1], y.mean(), atol=0.05)


@pytest.mark.parametrize("early_stopping", [False, True])
@pytest.mark.parametrize("shape", [(10, 200), (2, 3)])
def test_few_rows(model, shape, early_stopping):
    table = np.random.default_rng(0).normal(size=shape)
    clf = fit(model, table, np.arange(shape[0]) % 2, early_stopping=early_stopping)
    assert_allclose(clf.predict_proba(table).sum(axis=1), 1)


@pytest.mark.parametrize("container", [sparse.csr_matrix, sparse.coo_array])
def test_sparse_is_its_dense_form(model, container):
    train, new = np.maximum(X, 0), np.maximum(X_NEW, 0)
    proba = fit(model, container(train), y).predict_proba(container(new))
    assert_array_equal(proba, fit(model, train, y).predict_proba(new))


def test_the_layout_of_an_array_changes_nothing(model):
    whole = (X * 1000).round()
    expected = fit(model, whole.copy(), y)
    strided = whole.repeat(2, axis=1)[:, ::2]
    for table in np.asfortranarray(whole), strided, whole.astype(int), whole.astype(object), whole:
        labels, weight = y.copy(), np.ones(80)
        clf = fit(model, table, labels, weight)
        assert_array_equal(clf.predict_proba(table), expected.predict_proba(whole))
        assert_array_equal(table, (X * 1000).round())
        assert_array_equal([labels, weight], [y, np.ones(80)])


# Tables


def test_columns_are_matched_by_name(model):
    table, clf = frame(X_NEW, city="Oslo"), on_frame(model)
    assert_array_equal(clf.predict_proba(table.iloc[:, ::-1]), clf.predict_proba(table))
    with pytest.raises(ValueError, match=r"lacks.*'b'"):
        clf.predict(table.drop(columns="b"))
    with pytest.raises(ValueError, match=r"'b' had number.*text"):
        clf.predict(table.assign(b="high"))


def test_an_unseen_category_is_no_gap_where_gaps_tell_the_class(model):
    cities = np.where(y, None, np.resize(["Oslo", "Lima", "Oslo"], 80))
    clf = fit(model, {"city": cities}, y)
    assert clf.predict({"city": ["Atlantis", "LIMA ", None, " "]}).tolist() == [0, 0, 1, 1]


def test_an_unseen_category_is_missing_where_training_had_no_gap(model):
    cities = pd.Series(["Atlantis", None, np.nan, pd.NA], dtype=object)
    with pytest.warns(UserWarning, match="No value of column 'city'"):
        proba = on_frame(model).predict_proba(frame(X_NEW[[0] * 4], city=cities))
    assert_allclose(proba, proba[[1] * 4], rtol=0, atol=1e-12)


def test_a_category_in_another_type(model):
    days = pd.to_datetime([f"2024-03-0{1 + i % 4}" for i in range(80)], utc=True)
    table, labels = pd.DataFrame({"day": days}), np.arange(80) % 2
    clf = fit(model, table.astype("category"), labels)
    in_tokyo = pd.DataFrame({"day": days.tz_convert("Asia/Tokyo")})
    for later in table, in_tokyo, pd.read_csv(io.StringIO(in_tokyo.to_csv(index=False))):
        assert clf.score(later, labels) == 1


def test_integer_categories(model):
    levels = np.array([-5, 2**62, 2**62 + 1, 0])[np.arange(120) % 4]
    table, labels = pd.DataFrame({"code": pd.Categorical(levels)}), np.arange(120) % 2
    assert fit(model, table, labels).score(table, labels) == 1


def test_an_id_column(model):
    with pytest.warns(UserWarning, match="'id' has a different value in almost every row"):
        clf = fit(model, frame(X, id=[f"row-{i}" for i in range(80)]), y)
    seen, unseen = (clf.predict_proba(frame(X_NEW, id=name)) for name in ("row-0", "new"))
    assert_array_equal(seen, unseen)
    assert_learnt(clf, frame(X_NEW, id="new"))


@pytest.mark.parametrize(
    "write",
    [lambda x: str(x).replace(".", ","), lambda x: f"{x} ", lambda x: "?" if abs(x) < 0.1 else x],
    ids=["comma", "space", "question mark"],
)
def test_numbers_held_as_text(model, write):
    with pytest.warns(UserWarning, match="'a' holds numbers as text"):
        clf = fit(model, frame(X, a=list(map(write, X[:, 0].tolist()))), y)
    assert_learnt(clf, frame(X_NEW, a=list(map(write, X_NEW[:, 0].tolist()))))


# Fitting


@pytest.mark.parametrize("loss", ["log", "square", "matusita", "asymmetric"])
def test_separable_data(model, loss):
    labels = X[:40, 0] > 0
    options = {"n_rounds": 200, "learning_rate": 1.0, "early_stopping": False}
    clf = fit(model, X[:40] + np.c_[labels, 0 * X[:40, 1:]], labels, loss=loss, **options)
    assert np.isfinite(clf.raw_score(X_NEW)).all()
    assert np.isfinite(clf.decision_function(X_NEW)).all()
    assert clf.predict([[2.5, 0, 0], [-1.5, 0, 0]]).tolist() == [True, False]
    assert clf.certificate_.holds


def leaves(certificate):
    parts = getattr(certificate, "parts", None)
    return [certificate] if parts is None else [c for p in parts.values() for c in leaves(p)]


def test_identical_rows_with_opposite_labels(model):
    clf = fit(model, [[1.0, 2.0]] * 2, [0, 1], [10, 30], n_rounds=None, early_stopping=False)
    assert_allclose(clf.predict_proba([[1.0, 2.0]]), [[0.25, 0.75]], atol=1e-6)
    assert {part.stopped for part in leaves(clf.certificate_)} == {"no edge left"}


def test_rare_positives(model):
    rng = np.random.default_rng(0)
    table = rng.normal(size=(4000, 2))
    posterior = 1 / (1 + np.exp(5.1 - table[:, 0]))
    labels = rng.random(4000) < posterior
    clf = fit(model, table[:2000], labels[:2000], n_rounds=None)
    proba = clf.predict_proba(table[2000:])[:, 1]
    assert proba.mean() == pytest.approx(labels[:2000].mean(), rel=0.35)
    assert np.mean((proba - posterior[2000:]) ** 2) < 1e-3


@pytest.mark.parametrize(
    ("option", "valid"),
    [
        ({"model": "xgboost"}, "'linear', 'tree'"),
        ({"loss": "hinge"}, "'log', 'square'"),
        ({"early_stopping": "yes"}, "'auto', True or False"),
        ({"noise": "guess"}, "estimate"),
        ({"learning_rate": 2}, r"\(0, 1\]"),
        ({"n_rounds": 0}, "from 1 up"),
    ],
)
def test_a_wrong_option_lists_the_valid_ones(model, option, valid):
    with pytest.raises(ValueError, match=valid):
        ModaBoostClassifier(model).set_params(**option).fit(X, y)


# Output


@pytest.mark.parametrize("n_classes", [2, 3])
def test_no_rows(model, n_classes):
    table = frame(X, city=np.where(X[:, 0] > 0, "Oslo", "Lima"))
    labels = np.array(["a", "b", "c"])[y + (n_classes - 2) * (X[:, 0] > 1)]
    clf = fit(model, table, labels, n_rounds=3, noise="estimate" if n_classes == 3 else None)
    for method in clf.predict, clf.predict_proba, clf.decision_function, clf.raw_score:
        assert_array_equal(method(table[:0]), method(table)[:0], strict=True)
    assert {stage.shape for stage in clf.staged_predict_proba(table[:0])} == {(0, n_classes)}
    assert plain(model).predict_proba(X[:0]).shape == (0, 2)


@pytest.mark.parametrize(
    ("loss", "noise", "n_classes"),
    [
        ("log", None, 2),
        ("square", None, 3),
        ("asymmetric", (0.1, 0.3), 2),
        ("matusita", "estimate", 3),
    ],
)
def test_the_outputs_agree(model, loss, noise, n_classes):
    labels = y + (n_classes - 2) * (X[:, 0] > 1)
    clf = fit(model, X, labels, loss=loss, noise=noise, n_rounds=8)
    proba, decision = clf.predict_proba(X_NEW), clf.decision_function(X_NEW)
    assert_allclose(proba.sum(axis=1), 1)
    assert_array_equal(clf.predict(X_NEW), proba.argmax(axis=1))
    assert_array_equal(clf.predict(X_NEW), decision > 0 if n_classes == 2 else decision.argmax(1))
    assert_allclose(list(clf.staged_predict_proba(X_NEW))[-1], proba, atol=1e-9)


@pytest.mark.parametrize("model", ["tree", "adt", "lbp", "forest"])
def test_a_printed_threshold_is_exact(model):
    column = 1e6 + np.arange(80)[:, None] * 1e-7 / 3
    clf = fit(model, column, np.arange(80) >= 37, n_rounds=2)
    text = "\n".join([str(clf.model_), *clf.model_.explain(column).index])
    printed = {float(number) for number in re.findall(r"x0 (?:<=|≤|>) ([\d.e+]+)", text)}
    steps = [t for t in printed if np.ptp(clf.raw_score([[t], [np.nextafter(t, np.inf)]]))]
    assert steps
    assert len(np.unique(clf.raw_score(column))) <= len(steps) + 1


def test_huge_values_are_saved_as_strict_json(model, tmp_path):
    table = X * [1e150, 1, 1]
    if model not in ("linear", "knn"):
        table[:, 1] = np.where(y, np.inf, 1.7e308)
    clf = fit(model, table, y)
    clf.save(tmp_path / "model.json")
    json.loads((tmp_path / "model.json").read_text(), parse_constant=pytest.fail)
    assert_array_equal(load(tmp_path / "model.json").raw_score(table), clf.raw_score(table))


def test_labels_that_are_pure_noise(model):
    rng = np.random.default_rng(0)
    table, labels = rng.normal(size=(400, 3)), rng.random(400) < 0.4
    clf = fit(model, table, labels, n_rounds=None, noise="estimate" if model == "auto" else None)
    assert np.abs(clf.predict_proba(X_NEW)[:, 1] - labels.mean()).mean() < 0.07
    if model == "auto":
        assert clf.label_quality_.min() > 0.2
