"""Slips between a file and `fit` get a message that names them, and sound input gets none."""

import io
import re

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.sparse import csr_array

from modalit import ModaBoostClassifier
from modalit._tables.labels import read_labels
from modalit._tables.schema import Schema

pytestmark = pytest.mark.filterwarnings("error")
rng = np.random.default_rng(0)
TABLE = pd.DataFrame(rng.normal(size=(60, 2)).round(4), columns=["a", "b"])
TABLE["label"] = np.where(TABLE["a"] > 0, "yes", "no")
X, y = TABLE[["a", "b"]], TABLE["label"]


def fit(*arguments, **keywords):
    return ModaBoostClassifier("linear", n_rounds=3).fit(*arguments, **keywords)


def messages(action, *arguments):
    with pytest.warns(UserWarning) as caught:
        action(*arguments)
    return "\n".join(str(warning.message) for warning in caught)


@pytest.mark.parametrize("name", ["y", "sample_weight", "groups", "source"])
@pytest.mark.parametrize("table", [X, dict(X.items()), X.to_numpy(), csr_array(X.to_numpy())])
def test_an_index_in_another_order_is_refused(name, table):
    per_row = {"y": y, "sample_weight": X["b"].abs(), "groups": y, "source": y}
    per_row[name] = per_row[name][::-1]
    with pytest.raises(ValueError, match=r"another order.*\.loc\[\w+\.index\].*\.to_numpy\(\)"):
        fit(table, **per_row)


def test_an_index_in_another_order_is_refused_in_validation_and_scoring():
    shuffled, clf = y.sample(frac=1, random_state=0), fit(X, y)
    with pytest.raises(ValueError, match=r"y_val\.loc\[X_val\.index\]"):
        fit(X, y, X_val=X, y_val=shuffled)
    for arguments in (X, shuffled), (X, y, X["b"].abs()[::-1]):
        with pytest.raises(ValueError, match=r"\.loc\[X\.index\]"):
            clf.score(*arguments)
    with pytest.raises(ValueError, match="another order"):
        ModaBoostClassifier(labels="votes").fit(X, {"u": shuffled, "v": shuffled})
    assert clf.score(X, shuffled.loc[X.index]) == clf.score(X, y) > 0.9


def test_an_equal_or_unrelated_index_is_no_mistake():
    fit(X[::-1], y[::-1])
    fit(X[10:], y[10:].reset_index(drop=True))
    fit(X.set_axis(pd.MultiIndex.from_product([range(30), ["u", "v"]])), y)


@pytest.mark.parametrize("mark", [";", "\t", "|", " ", ","])
def test_the_separator_of_a_misread_file_is_named(mark):
    text, other = TABLE.to_csv(sep=mark, index=False), ";" if mark == "," else ","
    one = pd.read_csv(io.StringIO(text), sep=other)
    advice = "several columns.*" + f"sep={mark!r}".replace("\\", "\\\\").replace("|", r"\|")
    for table, labels in (one.iloc[:, :-1], one.iloc[:, -1]), (one, y):
        with pytest.raises(ValueError, match=advice):
            fit(table, labels)
    with pytest.raises(ValueError, match=advice):
        fit(pl.read_csv(io.StringIO(text), separator=other), y)
    if mark not in ", ":
        with pytest.raises(ValueError, match=advice):
            fit(one.to_numpy()[:, :-1], one.to_numpy()[:, -1])
        with pytest.raises(ValueError, match=f"lacks.*{advice}"):
            fit(X, y).predict(one)


def test_one_column_with_a_separator_in_its_name_still_fits():
    assert fit(X[["a"]].set_axis(["price, net"], axis=1), y).n_features_in_ == 1
    with pytest.warns(UserWarning, match="single column"):
        table = pd.DataFrame({"city|state": np.where(y == "yes", "Paris|TX", "Rome|GA")})
        assert fit(table, y).score(table, y) == 1


def test_a_repeated_header_is_named_by_its_row():
    text = TABLE[:25].to_csv(index=False) + TABLE[25:].to_csv(index=False)
    joined = pd.read_csv(io.StringIO(text))
    said = messages(fit, joined[["a", "b"]], joined["label"])
    assert "y has 'label', the name of its column, in row 25" in said
    assert "X repeats its header in row 25" in said
    assert "repeats its header in row 25" in messages(
        fit, joined[["a", "b"]], list(joined["label"])
    )


@pytest.mark.parametrize(
    ("above", "message"),
    [("Sizes,,Outcome", "second header in row 0: 'a', 'b'"), ("sep=,", "Excel.*skiprows=1")],
)
def test_a_line_above_the_header_is_named(above, message):
    table = pd.read_csv(io.StringIO(f"{above}\n{TABLE.to_csv(index=False)}"))
    assert re.search(message, messages(fit, table.iloc[:, :-1], table.iloc[:, -1]))


def test_a_rare_first_category_is_no_header():
    fit(
        pd.DataFrame({"u": ["rare"] + ["p", "q"] * 30, "v": ["p"] + ["p", "q"] * 30}),
        [0, *(y == "no")],
    )


def test_labels_from_an_empty_last_column_are_named():
    table = pd.read_csv(io.StringIO(TABLE.to_csv(index=False).replace("\n", ",\n")))
    with pytest.raises(ValueError, match=r"60 of 60 rows.*right column"):
        fit(table.iloc[:, :-1], table.iloc[:, -1])


def test_a_row_of_units_is_named():
    table = pd.read_csv(io.StringIO("a,b,label\ncm,kg,code\n" + "1.5,2,0\n2.5,3,1\n3.5,4,1\n" * 9))
    said = messages(fit, table[["a", "b"]], table["label"])
    assert "'code', its only label that is no number, in row 0" in said
    assert "'cm', which will count as missing, first in row 0" in said


@pytest.mark.parametrize("labels", [["spam"] + ["ham"] * 59, ["spam", "ham", "eggs"] * 20])
def test_a_true_class_may_have_the_name_of_its_column(labels):
    assert "spam" in fit(X, pd.Series(labels, name="spam")).classes_


@pytest.mark.parametrize(
    "twin", ["Paris.", "Ｐａｒｉｓ", "PARIS", "Pa ris", "Paris。", "Pa\u200bris"]
)
def test_names_that_look_alike_are_kept_apart_as_categories_and_refused_as_labels(twin):
    names = ["Paris", twin, "Oslo"]
    with pytest.raises(ValueError) as refusal:
        read_labels(names, np.ones(3))
    for said in messages(Schema.infer, {"c": names}), str(refusal.value):
        assert "differ only in" in said and repr(twin) in said and "'Oslo'" not in said
    with pytest.warns(UserWarning):
        assert Schema.infer({"c": names}).columns[0].categories == tuple(sorted(names))


def test_labels_that_look_like_ids_are_named_before_any_fitting():
    with pytest.raises(UserWarning, match=r"1,000 classes in 1,000 rows.*look like IDs"):
        ModaBoostClassifier().fit(rng.normal(size=(1000, 4)), np.arange(1000))
    with pytest.warns(UserWarning, match="look like IDs"):
        assert len(fit(X[:30], np.arange(30)).classes_) == 30
    for labels, weight in (np.arange(60) // 2, np.ones(60)), (np.arange(30), np.full(30, 50.0)):
        assert len(read_labels(labels, weight)[0]) == 30
