"""A column that only numbers the rows is ignored, and a measurement that sorts them is not."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal
from scipy.sparse import csr_array

from modalit import ModaBoostClassifier
from modalit._tables.schema import Schema

pytestmark = pytest.mark.filterwarnings("error")
rng = np.random.default_rng(0)
COUNT, NOISE = np.arange(400), rng.normal(size=400)
IDS = {
    "from 0": COUNT,
    "floats": 1e6 + COUNT,
    "in tens": 1000 + 10 * COUNT,
    "with gaps": rng.integers(1, 10, 400).cumsum(),
    "falling": (5000 - COUNT).astype(np.uint16),
    "a block for each class": COUNT + 10**7 * (COUNT >= 200),
    "rising within each class": np.r_[COUNT[::2], COUNT[1::2]],
    "a few missing": np.where(COUNT % 50 == 3, np.nan, COUNT),
    "a few repeated": np.sort(np.r_[COUNT[:395], COUNT[:395:80]]),
}
HOLDERS = [
    pd.DataFrame,
    pl.DataFrame,
    pa.table,
    lambda X: pd.DataFrame(X).convert_dtypes(),
    lambda X: pd.DataFrame(X).astype(object),
    lambda X: pd.DataFrame(X).to_numpy(),
    lambda X: pd.DataFrame(X).to_numpy().tolist(),
    lambda X: csr_array(pd.DataFrame(X).to_numpy()),
]


@pytest.mark.parametrize("hold", HOLDERS)
@pytest.mark.parametrize("kind", IDS)
def test_a_counter_is_ignored(kind, hold):
    X = hold({"n": IDS[kind], "x": NOISE})
    with pytest.warns(UserWarning, match="'(n|x0)' has a different whole number.*ignored"):
        schema = Schema.infer(X)
    assert_array_equal(schema.encode(X), np.c_[np.full(400, np.nan), NOISE])


@pytest.mark.parametrize("name", ["id", "customerID", "Order Id", "row_no", "Unnamed: 0"])
def test_a_name_settles_numbers_that_are_scattered(name):
    with pytest.warns(UserWarning, match="ignored"):
        assert Schema.infer({name: rng.choice(10**9, 400), "x": NOISE}).columns[0].kind == "ignored"


@pytest.mark.parametrize("n", [30, 300, 3000])
@pytest.mark.parametrize("scale", [3, 100, 1e3, 1e4, 1e5, 1e7])
def test_a_sorted_measurement_is_kept(n, scale):
    rng = np.random.default_rng(n)
    draws = np.c_[rng.random((n, 5)), rng.normal(size=(n, 5)), rng.lognormal(size=(n, 5))]
    X = np.sort((draws * scale).round(), axis=0)
    assert {column.kind for column in Schema.infer(np.c_[X, -X, X * 100]).columns} == {"number"}


def test_even_steps_that_are_no_id():
    X = {"year": 1600 + COUNT, "unixTime": 3600 * COUNT, "c": COUNT % 24, "paid": COUNT / 2}
    for table in X, COUNT[:, None], {"n": rng.permutation(400), "store_id": COUNT // 10}:
        assert {column.kind for column in Schema.infer(table).columns} == {"number"}


def test_an_id_in_a_table_sorted_by_class_changes_nothing():
    y = COUNT >= 200
    X = pd.DataFrame({"x": NOISE + 2 * y})
    clf = ModaBoostClassifier("linear", random_state=0)
    expected = clf.fit(X, y).predict_proba(X)
    with pytest.warns(UserWarning, match="ignored"):
        clf.fit(X.assign(n=COUNT), y)
    np.testing.assert_allclose(clf.predict_proba(X.assign(n=400 + COUNT)), expected, atol=1e-3)


@pytest.mark.parametrize("model", ["linear", "auto"])
def test_an_id_in_a_table_that_stays_sparse_changes_nothing(model):
    y, X = COUNT >= 200, np.zeros((400, 1200))
    X[:, 0], X[COUNT, 2 + COUNT % 50] = NOISE + 2 * y, 1
    clf = ModaBoostClassifier(model, n_rounds=5, random_state=0)
    expected = clf.fit(csr_array(X), y).predict_proba(csr_array(X))
    X[:, 1] = COUNT
    with pytest.warns(UserWarning, match="'x1' has a different whole number.*ignored"):
        clf.fit(csr_array(X), y)
    assert_array_equal(clf.predict_proba(csr_array(X)), expected)
