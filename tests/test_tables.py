"""Tables, labels and weights are read as their authors meant them."""

import io
import subprocess
import sys
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from enum import Enum

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from modalit._tables.labels import encode_known_labels, read_labels, read_weights
from modalit._tables.limits import MAX_CATEGORIES
from modalit._tables.rows import count_rows
from modalit._tables.schema import Column, Schema

pytestmark = pytest.mark.filterwarnings("error")
nan = np.nan
MARCH_14 = datetime(2024, 3, 14, tzinfo=UTC).timestamp()


def read(values, dtype=None):
    """The one column of a frame, and its encoding."""
    X = pd.DataFrame({"c": pd.Series(values, dtype=dtype)})
    schema = Schema.infer(X)
    return schema.columns[0], schema.encode(X)[:, 0]


def encode_later(train, later):
    return Schema.infer(pd.DataFrame({"c": train})).encode(pd.DataFrame({"c": later}))[:, 0]


TYPED = {  # an Arrow column, its kind and its encoding
    "float": (pa.array([1.5, None, -np.inf]), "number", [1.5, nan, -np.inf]),
    "int": (pa.array([1, None, 3]), "number", [1, nan, 3]),
    "whole": (pa.array([1, 2, 3], pa.uint8()), "number", [1, 2, 3]),
    "decimal": (pa.array([Decimal("1.25"), None, Decimal(3)]), "number", [1.25, nan, 3]),
    "bool": (pa.array([True, None, False]), "boolean", [1, nan, 0]),
    "text": (pa.array(["b", None, "a"]), "category", [1, nan, 0]),
    "bytes": (pa.array([b"b", None, b"a"]), "category", [1, nan, 0]),
    "dictionary": (pa.array(["9", None, "10"]).dictionary_encode(), "category", [1, nan, 0]),
    "date": (pa.array([date(2024, 3, 14), None, date(1970, 1, 1)]), "date", [MARCH_14, nan, 0]),
    "moment": (pa.array([1500, None, -500], pa.timestamp("ms")), "date", [1.5, nan, -0.5]),
    "zoned": (pa.array([1500, None, 0], pa.timestamp("ms", "Asia/Tokyo")), "date", [1.5, nan, 0]),
    "duration": (pa.array([timedelta(1), None, -timedelta(0, 2)]), "duration", [86400, nan, -2]),
    "time": (pa.array([time(1), None, time(0, 0, 5)]), "duration", [3600, nan, 5]),
    "empty": (pa.nulls(3), "ignored", [nan, nan, nan]),
}
CONTAINERS = {
    "arrow": lambda table: table,
    "arrow in chunks": lambda table: pa.concat_tables([table[:1], table[1:]]),
    "record batch": lambda table: table.to_batches()[0],
    "polars": pl.from_arrow,
    "pandas": lambda table: table.to_pandas(),
    "pandas nullable": lambda table: table.to_pandas().convert_dtypes(),
    "pandas on arrow": lambda table: table.to_pandas(types_mapper=pd.ArrowDtype),
}


@pytest.mark.parametrize("container", CONTAINERS)
def test_every_type_reads_alike_in_every_library(container):
    table = pa.table({name: column for name, (column, _, _) in TYPED.items()})
    with np.errstate(invalid="ignore"):  # convert_dtypes of pandas 2.2 casts infinity to int
        X = CONTAINERS[container](table)
    schema = Schema.infer(X)
    assert {c.name: c.kind for c in schema.columns} == {k: v[1] for k, v in TYPED.items()}
    assert schema == Schema.infer(table)
    assert_array_equal(schema.encode(X).T, [encoded for _, _, encoded in TYPED.values()])
    assert schema.encode(X[:0]).shape == (0, len(TYPED))


@pytest.mark.parametrize(
    "X",
    [
        [[1.5, "b"], [None, "a"]],
        ((1.5, "b"), (nan, "a")),
        np.array([[1.5, "b"], [pd.NA, "a"]], object),
        np.array([(1.5, "b"), (nan, "a")], "f8,U1"),
        np.ma.array([[1.5, 1], [7, 0]], mask=[[0, 0], [1, 0]]),
        {"u": [1.5, None], "v": ["b", "a"]},
        [{"u": 1.5, "v": "b"}, {"v": "a"}],
        pd.DataFrame({"u": pd.arrays.SparseArray([1.5, nan]), "v": pd.arrays.SparseArray([1, 0])}),
        np.array([[1.5, 1], [nan, 0]], ">f2"),
    ],
)
def test_other_containers(X):
    assert count_rows(X) == 2
    assert_array_equal(Schema.infer(X).encode(X), [[1.5, 1], [nan, 0]])


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_float_array_passes_through_and_a_float_frame_keeps_its_width(dtype):
    X = np.ones((5, 3), dtype)
    assert Schema.infer(X).encode(X) is X
    for other in pd.DataFrame(X), pl.DataFrame(X), sparse.csc_array(X), np.asfortranarray(X):
        encoded = Schema.infer(other).encode(other)
        assert encoded.dtype == dtype
        assert encoded.flags.c_contiguous


def test_a_long_mixed_table_keeps_its_rows_in_order():
    X = pd.DataFrame({"n": np.arange(10_000) / 2, "c": ["a", "b"] * 5000})
    assert_array_equal(Schema.infer(X).encode(X), np.c_[X["n"], X.index % 2])


@pytest.mark.slow
def test_arrays_and_lists_need_neither_polars_nor_arrow():
    code = (
        "import sys; sys.modules.update(polars=None, pyarrow=None)\n"
        "from modalit._tables.schema import Schema\n"
        "X = [[1, 'a', '2024-03-14'], [None, 'b', '']]; print(Schema.infer(X).encode(X)[1, 1])"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "1.0\n"


@pytest.mark.parametrize(
    ("texts", "numbers"),
    [
        (["1,5", "2,25", "1.000,5"], [1.5, 2.25, 1000.5]),
        (["12 ", " 7", "3"], [12, 7, 3]),
        (["1", "2", "?", "n/a"], [1, 2, nan, nan]),
        (["$1,200.50", "($3.00)", "-$4", "1,00,000"], [1200.5, -3, -4, 1e5]),
        (["1\u00a0234,5 €", "−2,5", "3,5-"], [1234.5, -2.5, -3.5]),
        (["12%", "0.5%", "1e2", "-inf"], [0.12, 0.005, 100, -np.inf]),
        (["１２．５", "3"], [12.5, 3]),
        ([1.5, "?", 2], [1.5, nan, 2]),
    ],
)
def test_numbers_in_text(texts, numbers):
    with pytest.warns(UserWarning, match="'c' holds numbers as text"):
        column, encoded = read(texts)
    assert column.kind == "number"
    assert_allclose(encoded, numbers)


def test_an_ambiguous_comma_is_reported_with_its_reading():
    with pytest.warns(UserWarning, match="'1,234' as 1234.0"):
        read(["12", "1,234"])


def test_a_file_read_with_the_wrong_separator_is_reported():
    with pytest.warns(UserWarning, match="single column, named 'a;b'"):
        Schema.infer(pd.read_csv(io.StringIO("a;b\n1;x\n")))


def test_a_stray_word_among_numbers_is_named():
    with pytest.warns(UserWarning, match="as text"), pytest.warns(UserWarning, match="'Total'"):
        _, encoded = read(["1.5", "2.5", "3.5", "Total"])
    assert_array_equal(encoded, [1.5, 2.5, 3.5, nan])


def test_numbers_with_units_are_never_silently_categories():
    with pytest.warns(UserWarning, match="'c' is text that looks like numbers.*'0 kg'"):
        read([f"{n} kg" for n in range(50)] * 2)


@pytest.mark.parametrize(
    "texts",
    [
        ["1", "2", "3"],
        ["0", "1", "2", "3+"],
        ["02134", "90210", "?"],
        ["1.2.10", "1.3.11", "2.1.12"],
        ["10-19", "20-29", "30-39"],
        ["None", "NA", "yes"],
        ["may", "june", "july"],
    ],
)
def test_codes_stay_categories(texts):
    assert read(texts)[0].categories == tuple(sorted(texts))


def test_padding_and_unicode_forms_are_one_category():
    column, encoded = read(["é", "e\u0301 ", " ", "x"])
    assert column.categories == ("x", "é")
    assert_array_equal(encoded, [1, 1, nan, 0])
    with pytest.warns(UserWarning, match="'Red', 'red'"):
        read(["red", "Red"])


def test_categories_survive_being_typed_by_a_csv_reader():
    assert_array_equal(encode_later(["007", "A1", "12"], [7, 12, 5]), [0, 1, nan])
    assert_array_equal(encode_later(["true", "false", "maybe"], [True, False]), [2, 0])
    assert_array_equal(encode_later(pd.Categorical([1, 2]), [2.0, nan]), [1, nan])
    big = pd.array([2**62 + 1, None, 2**62 + 2], "Int64")
    assert_array_equal(encode_later(pd.Categorical([2**62, 2**62 + 1]), big), [1, nan, nan])


@pytest.mark.parametrize(
    ("text", "after_midnight"),
    [
        ("2024-03-14", 0),
        ("2024/3/14 9:30", 34200),
        ("2024-03-14T09:30:00.25", 34200.25),
        ("2024-03-14 09:30:00+01:00", 30600),
        ("2024-03-14T09:30Z", 34200),
        ("14/03/2024", 0),
        ("3/14/2024 12:30 AM", 1800),
        ("3/14/24 1:00:00 PM", 46800),
        ("14.03.2024", 0),
        ("14-Mar-24", 0),
        ("Thursday, March 14, 2024", 0),
        ("Thu, 14 Mar 2024 01:00:00 GMT", 3600),
        ("2024-03", -13 * 86400),
        ("Mar-2024", -13 * 86400),
    ],
)
def test_dates_in_text(text, after_midnight):
    column, encoded = read([text, None])
    assert column.kind == "date"
    assert_array_equal(encoded, [MARCH_14 + after_midnight, nan])


def test_the_order_of_day_and_month_is_learnt_and_never_guessed():
    february = datetime(2024, 2, 1, tzinfo=UTC).timestamp()
    assert encode_later(["14/03/2024", "01/03/2024"], ["01/02/2024"]) == february
    assert encode_later(["03/14/2024"], ["02/01/2024"]) == february
    assert (encode_later(["2024-01-02"], ["14/03/2024", "3/14/2024"]) == MARCH_14).all()
    for train, later in [
        (["01/02/2024", "03/04/2024"], []),
        (["1.2.2024 09:30", "2024-03-14"], []),
        (["01-02-24", "03-04-24"], []),
        (["14/03/2024", "15/03/2024", "16/03/2024", "03/17/2024"], ["03/17/2024"]),
        (["2024-03-14"], ["01/02/2024"]),
        (["2024-03-14"], ["24-03-14"]),
        (["01/01/2024", "02/02/2024"], ["01/02/2024"]),
        (["14/03/2024"], ["03/04/2024", "03/14/2024"]),
    ]:
        with pytest.raises(ValueError, match=r"Column 'c' has the date.*day first or month"):
            encode_later(train, later)


def test_a_frame_and_its_csv_read_alike():
    X = pd.DataFrame(
        {
            "when": pd.to_datetime(["2024-03-14 09:30", None, "1950-01-01 00:00"]),
            "where": pd.date_range("2024-03-30", periods=3, tz="Europe/Paris"),
            "wait": pd.to_timedelta(["1 days 02:00:00.5", "-1 hour", None]),
            "month": pd.period_range("2024-01", periods=3, freq="M"),
            "flag": [True, None, False],
            "band": pd.cut([1, 5, 9], 2),
        }
    )
    text = pd.read_csv(io.StringIO(X.to_csv(index=False)))
    for train in X, text:
        schema = Schema.infer(train)
        assert [c.kind for c in schema.columns][:5] == [
            "date",
            "date",
            "duration",
            "date",
            "boolean",
        ]
        assert_array_equal(schema.encode(text), schema.encode(X))


def test_a_date_is_the_same_in_any_unit_and_zone():
    dates = pd.Series(pd.to_datetime(["2024-03-14 09:30:00.123"]))
    assert len({read(dates.dt.as_unit(unit))[1][0] for unit in ("ms", "us", "ns")}) == 1
    utc = dates.dt.tz_localize("UTC")
    assert encode_later(utc, utc.dt.tz_convert("Asia/Tokyo")) == read(dates)[1]
    for train, later in (utc, dates), (dates, utc):
        with pytest.warns(UserWarning, match="'c'.*time zone"):
            encode_later(train, later)


@settings(derandomize=True, deadline=None)
@given(st.floats(-1e10, 1e11).filter(lambda value: abs(value) > 1e-3))
def test_a_shown_date_loses_no_digit(value):
    text, _, fraction = Column("c", "date").show(value).partition(".")
    whole = datetime.fromisoformat(text).replace(tzinfo=UTC).timestamp()
    assert float(Decimal(whole) + Decimal(f"0.{fraction}0")) == value


def test_show():
    assert Column("c", "date").show(MARCH_14) == "2024-03-14"
    assert Column("c", "date", zoned=True).show(MARCH_14 + 0.5) == "2024-03-14 00:00:00.5 UTC"
    assert Column("c", "date").show(np.inf) == "inf"
    assert Column("c", "duration").show(-90000.25) == "-1 day, 1:00:00.25"
    assert Column("c", "boolean").show(1) == "True"
    assert Column("c", "category", ("a", "b")).show(1) == "'b'"
    assert Column("c").show(0.1 + 0.2) == "0.30000000000000004"
    assert Column("c").show(nan) == "missing"


@pytest.mark.parametrize(
    ("train", "later"),
    [
        ([1.5, 2], ["1.5", "2"]),
        (["a", "b"], [1, 2]),
        (pd.to_datetime(["2024-03-14"]), [1.0]),
        (pd.to_datetime(["2024-03-14"]), ["01/02/2024"]),
        ([1.5], pd.to_datetime(["2024-03-14"])),
    ],
)
def test_a_column_that_changes_kind_is_named(train, later):
    with pytest.raises(ValueError, match="Column 'c' had"):
        encode_later(train, later)


@pytest.mark.parametrize("train", [[1.5], ["a"], [True], ["2024-03-14"]])
@pytest.mark.parametrize("later", [[None], [nan], [pd.NaT], [pd.NA], [""]])
def test_an_empty_column_of_any_type_is_missing(train, later):
    assert np.isnan(encode_later(train, later))


def test_rows_without_weight_leave_no_trace():
    X = pd.DataFrame({"c": ["b", "c", "a"], "n": [1.5, 2.5, "wild"]})
    schema = Schema.infer(X, np.array([1.0, 1, 0]))
    assert schema.columns[0].categories == ("b", "c")
    with pytest.warns(UserWarning, match="'wild'"):
        assert_array_equal(schema.encode(X), [[0, 1.5], [1, 2.5], [nan, nan]])


@pytest.mark.parametrize(
    "names", [[0, 1, 2], [2, 0, 1], [5, "a", None], [("a", 1), ("a", 2), ("b", 1)]]
)
def test_names_of_any_type_are_matched(names):
    X = pd.DataFrame([[1.0, 2, 3]], columns=names)
    for order in [2, 0, 1], [1, 2, 0]:
        assert_array_equal(Schema.infer(X).encode(X.iloc[:, order]), [[1, 2, 3]])


def test_repeated_and_extra_names():
    X = pd.DataFrame([[1, 2, 3, 4]], columns=["a", "a", "a.1", "a"])
    schema = Schema.infer(X)
    assert [column.name for column in schema.columns] == ["a", "a.2", "a.1", "a.3"]
    assert_array_equal(schema.encode(X.assign(extra="x")), [[1, 2, 3, 4]])
    assert_array_equal(schema.encode(pa.table([[1], [2], [3], [4]], list(X))), [[1, 2, 3, 4]])
    with pytest.raises(ValueError, match="more than one column named 'a'"):
        Schema.infer(X.iloc[:, :1]).encode(X)


def test_columns_by_position_get_a_warning():
    X = pd.DataFrame({"a": [1.0]})
    for train, later in (X, X.to_numpy()), (X.to_numpy(), X):
        with pytest.warns(UserWarning, match="by position") as caught:
            Schema.infer(train).encode(later)
        assert caught[0].filename == __file__


@pytest.mark.parametrize(
    ("X", "message"),
    [
        ([1, 2], "Reshape your data"),
        (pd.Series([1, 2]), "Reshape your data"),
        ("table.csv", "not a str"),
        ([[1, 2], [3]], "same number"),
        (pl.LazyFrame({"a": [1]}), "collect"),
        (pd.DataFrame({"tags": [["a"], ["b"]]}), "'tags' must hold one.*row 0"),
        (pl.DataFrame({"tags": [None, ["b"]]}), "'tags' must hold one.*row 1.*list"),
        (pa.table({"tags": [None, {"b": 1}]}), "'tags' must hold one.*row 1.*dict"),
        (pa.table({"t": [None, [1]]}).to_pandas(types_mapper=pd.ArrowDtype), "'t' must.*row 1"),
        ([[1, 2], [3, [4, 5]]], "'x1' must hold one.*row 1"),
        ({"v": [1.0, np.ones(2)]}, "'v' must hold one.*row 1"),
        (pd.DataFrame({"z": [1j]}), "Complex"),
        (sparse.csr_array((100_000, 100_000)), "500,000,000 cells"),
        (sparse.csr_array((2, 2_000_000)), "at most 1,048,576"),
    ],
)
def test_what_is_no_table_is_refused(X, message):
    with pytest.raises((ValueError, TypeError), match=message):
        Schema.infer(X).encode(X)


def test_limits_on_categories_and_classes():
    with pytest.raises(ValueError, match="above the limit of 1,000,000"):
        Column("c", "category", ("a",) * (MAX_CATEGORIES + 1))
    with pytest.raises(ValueError, match="1,001 classes"):
        read_labels(np.arange(1001), np.ones(1001))


Colour = Enum("Colour", ["blue", "red"])


@pytest.mark.parametrize(
    ("y", "kind"),
    [
        (np.array([7, 2, 7], np.uint8), "u"),
        ([1.0, 0.0, 1.0], "f"),
        (["b", "a", "b"], "U"),
        (np.array([b"b", b"a", b"b"]), "S"),
        (["a", 1, "a"], "O"),
        ([Colour.red, Colour.blue, Colour.red], "O"),
        (pd.Series([True, False, True], dtype="boolean"), "b"),
        (pd.Series([True, False, True], dtype=object), "b"),
        (pd.Series([2**62 + 1, 2**62, 2**62 + 1], dtype="Int64"), "i"),
        (pd.Categorical([7, 2, 7], [7, 5, 2]), "i"),
        (pd.Series(pd.to_datetime(["2024", "2023", "2024"])), "M"),
        (pd.cut([9, 1, 9], 2), "O"),
        (pl.Series(["b", "a", "b"], dtype=pl.Categorical), "OU"),
        (pa.chunked_array([["b"], ["a", "b"]]).dictionary_encode(), "O"),
    ],
)
def test_labels_keep_their_type(y, kind):
    classes, codes = read_labels(y, np.ones(3))
    assert classes.dtype.kind in kind
    assert list(classes[codes]) == (y.to_pylist() if hasattr(y, "to_pylist") else list(y))
    assert codes.tolist() == encode_known_labels(y, classes, 3).tolist() == [1, 0, 1]


@pytest.mark.parametrize(
    "y",
    [
        ["a", nan, "b"],
        pd.Series([1, None, 2], dtype="Int64"),
        pd.Categorical(["a", None, "b"]),
        pl.Series(["a", None, "b"]),
        pa.chunked_array([["a", None, "b"]]).dictionary_encode(),
        np.ma.array([1, 1, 2], mask=[0, 1, 0]),
    ],
)
def test_a_label_may_be_missing_only_without_weight(y):
    with pytest.raises(ValueError, match="missing in 1 of 3 rows, the first being row 1"):
        read_labels(y, np.ones(3))
    assert read_labels(y, np.array([1.0, 0, 1]))[1][[0, 2]].tolist() == [0, 1]


@pytest.mark.parametrize("hold", [list, np.array, pd.Series, pd.Categorical, pl.Series, pa.array])
@pytest.mark.parametrize(
    "y",
    [
        [0, -1, 1],
        [0.0, -1.0, 1.0],
        [1, -1, 2],
        ["0", "-1", "1"],
        *(["a", mark, "b"] for mark in ["nan", "NaN ", "<NA>", "None", "NULL", "N/A", "NA", "?"]),
        ["a", "", "b"],
    ],
    ids=str,
)
def test_a_mark_for_no_label_is_no_class(y, hold):
    with pytest.raises(ValueError, match=r"row 1 \(from 0\)"):
        read_labels(hold(y), np.ones(3))
    assert len(read_labels(hold(y), np.array([1.0, 0, 1]))[0]) == 2


@pytest.mark.parametrize(
    "y", [[-1, 1], [-2, -1, 0, 1], ["EU", "NA"], ["mild", "none", "unknown"], ["+", "-", "0"]]
)
def test_true_classes_that_resemble_such_marks(y):
    assert read_labels(y, np.ones(len(y)))[0].tolist() == y


def test_labels_that_cannot_be_classes():
    with pytest.raises(ValueError, match="print alike"):
        read_labels([1, "1"], np.ones(2))
    with pytest.raises(ValueError, match=r"'1', '1.0'.*row 0.*row 2"):
        read_labels(["1", "0", "1.0"], np.ones(3))
    with pytest.raises(TypeError, match=r"^y must hold one.*row 1.*list"):
        read_labels(["a", ["a", "b"]], np.ones(2))
    with pytest.raises(ValueError, match="no training row has: 'c'"):
        encode_known_labels(["a", "c"], np.array(["a", "b"]), 2)
    with pytest.raises(ValueError, match="3 labels, but its table has 2"):
        read_labels([0, 1, 0], np.ones(2))


def test_weights_are_frequencies_unless_they_average_less_than_one():
    assert_array_equal(read_weights(pl.Series([0, 1, 3]), 3), [0, 1, 3])
    assert_allclose(read_weights([0, 0.25, 0.75], 3), [0, 0.5, 1.5])
