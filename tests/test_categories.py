"""Equal values are one category, whatever type holds them."""

import io
from datetime import time
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

from modalit._tables.schema import Column, Schema

pytestmark = pytest.mark.filterwarnings("error")
DAYS = pd.date_range("2024-03-30", periods=3)  # Paris changes its clocks among them
VALUES = {
    "dates": DAYS,
    "moments": DAYS + pd.Timedelta("09:30:00.123456"),
    "utc": DAYS.tz_localize("UTC"),
    "paris": DAYS.tz_localize("Europe/Paris"),
    "date objects": DAYS.date,
    "durations": pd.to_timedelta(["1 day", "-1 hour", "1.5s"]),
    "times": [time(1), time(9, 30), time(23, 59, 59)],
    "integers": [-5, 0, 2**40],
    "floats": [0.1, 2.0, 1e-7],
    "narrow floats": np.float32([0.1, 2.0, 1e-7]),
    "decimals": [Decimal("1.50"), Decimal("2.00"), Decimal("0.25")],
    "booleans": [True, False],
    "text": ["b", "a", "é"],
}


def through_csv(X, **options):
    return pd.read_csv(io.StringIO(X.to_csv(index=False)), **options)


HOLDERS = {
    "plain": lambda X: X,
    "objects": lambda X: X.astype(object),
    "nullable": lambda X: X.convert_dtypes(),
    "arrow": pa.Table.from_pandas,
    "polars": pl.from_pandas,
    "pandas on arrow": lambda X: pa.Table.from_pandas(X).to_pandas(types_mapper=pd.ArrowDtype),
    "csv": through_csv,
    "csv as categories": lambda X: through_csv(X).astype("category"),
}


def fitted(values):
    """A schema of the values as categories, and their codes."""
    X = pd.DataFrame({"c": values}).astype("category")
    schema = Schema.infer(X)
    codes = schema.encode(X)
    assert sorted(codes[:, 0]) == list(range(len(X)))
    return schema, codes


@pytest.mark.parametrize("holder", HOLDERS)
@pytest.mark.parametrize("name", VALUES)
def test_a_category_is_found_in_any_holder(name, holder):
    schema, codes = fitted(VALUES[name])
    assert_array_equal(schema.encode(HOLDERS[holder](pd.DataFrame({"c": VALUES[name]}))), codes)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (VALUES["utc"], VALUES["utc"].tz_convert("Asia/Tokyo")),
        (DAYS, DAYS.date),
        (DAYS.as_unit("s"), DAYS.as_unit("ns")),
        (DAYS, DAYS.to_period("D")),
        (VALUES["durations"].as_unit("ms"), VALUES["durations"].as_unit("ns")),
        (VALUES["narrow floats"], VALUES["narrow floats"].astype(float)),
        (VALUES["decimals"], [1.5, 2, 0.25]),
    ],
)
def test_equal_values_match_in_both_directions(first, second):
    for train, later in (first, second), (second, first):
        schema, codes = fitted(train)
        for X in pd.DataFrame({"c": later}), pd.DataFrame({"c": later}).astype("category"):
            assert_array_equal(schema.encode(X), codes)


def test_dates_that_lost_their_zone_are_taken_as_utc():
    schema, codes = fitted(VALUES["paris"])
    with pytest.warns(UserWarning, match="'c'.*time zone"):
        assert_array_equal(schema.encode({"c": VALUES["paris"].tz_convert(None)}), codes)


def test_text_is_its_own_category_before_it_is_a_value():
    names = ("007", "1.1", "2024-01-01", "2024-01-01 00:00:00", "3")
    schema = Schema((Column("c", "category", names),), named=True)
    encoded = schema.encode({"c": [*names, "7", "1.10", "3.0", "2024-01-02"]})
    assert_array_equal(encoded[:, 0], [0, 1, 2, 3, 4, np.nan, np.nan, 4, np.nan])


def test_a_column_with_no_known_category_is_named():
    schema, _ = fitted(["Lima", "Oslo"])
    listed_but_unused = pd.Categorical(["OSL", None], ["OSL", "Oslo"])
    for later in ["OSL", None], listed_but_unused:
        with pytest.warns(UserWarning, match="No value of column 'c'.*'OSL'.*'Lima', 'Oslo'"):
            assert np.isnan(schema.encode({"c": later})).all()
    assert_array_equal(schema.encode({"c": ["OSL", "Oslo"]})[:, 0], [np.nan, 1])
    assert np.isnan(schema.encode({"c": listed_but_unused[1:]})).all()


def test_a_new_spelling_takes_the_one_category_that_it_matches():
    schema = Schema((Column("c", "category", ("10", "New York", "Oslo", "RED", "red")),), True)
    later = ["OSLO ", "oslo.", "Ｏｓｌｏ", "new  york", "NewYork", "10.00", "red\n", "Red", "Os"]
    assert_array_equal(schema.encode({"c": later})[:, 0], [2, 2, 2, 1, 1, 0, 4, np.nan, np.nan])


def test_a_new_category_is_the_heaviest_one_if_training_had_gaps():
    X, later = {"c": ["a", "b", "b", None]}, {"c": ["new", None, "a"]}
    for weight, code in (
        (None, 1),
        (np.array([3.0, 1, 1, 1]), 0),
        (np.array([1.0, 1, 1, 0]), np.nan),
    ):
        assert_array_equal(Schema.infer(X, weight).encode(later)[:, 0], [code, np.nan, 0])
