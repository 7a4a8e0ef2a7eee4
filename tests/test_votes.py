"""Tables of votes, soft labels and candidates: how they are made, read, refused and scored."""

import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import coo_array, csr_array
from sklearn.base import is_classifier
from sklearn.model_selection import GridSearchCV, cross_val_score

from modalit import ModaBoostClassifier, pivot_votes
from modalit._tables.annotations import read_per_class
from modalit._tables.votes import read_votes

pytestmark = pytest.mark.filterwarnings("error", "ignore:An estimated flip rate")
rng = np.random.default_rng(0)
TRUE = rng.integers(2, size=120)
X = rng.normal(size=(120, 2)) + 4 * TRUE[:, None]
FULL = pd.DataFrame(TRUE[:, None] ^ (rng.random((120, 3)) < 0.1), columns=["ann", "bo", "cy"])
VOTES = FULL.where(rng.random((120, 3)) < 0.7)
WORDS = VOTES.map(lambda vote: {0: "no", 1: "yes"}.get(vote))
NAMES = rng.choice(["Ann", "Bo", "Cy"], 120)
HOLDERS = [lambda y: y, pl.from_pandas, pa.Table.from_pandas, lambda y: y.to_dict("list"),
           lambda y: y.to_dict("series"), lambda y: y.to_dict("records")]  # fmt: skip


def read(y, n_rows=120):
    return read_votes(y, np.ones(n_rows, bool))


def cast(votes):
    return sorted(
        zip(votes.row, votes.sources[votes.source], votes.classes[votes.label], strict=True)
    )


@pytest.mark.parametrize("hold", HOLDERS)
@pytest.mark.parametrize("y", [VOTES, WORDS])
def test_votes_in_any_container(y, hold):
    assert cast(read(hold(y))) == sorted((*key, vote) for key, vote in y.stack().dropna().items())


@pytest.mark.parametrize("hold", HOLDERS[:4])
@pytest.mark.parametrize(
    ("y", "message"),
    [
        (VOTES.fillna(-1), "-1 in row.*gap.*add 1"),
        (WORDS.assign(bo=WORDS.bo.fillna("nan")), "'nan' in row.*column 'bo'"),
        (VOTES.assign(cy=FULL.cy.astype(float).astype(str)), r"'0\.0'.*column 'cy'"),
        (VOTES.assign(cy=np.where(TRUE, "1", None)), "print alike.*column 'cy'"),
        (WORDS.assign(cy=WORDS.cy.str.title()), "'No'.*column 'cy'"),
        (WORDS.assign(who=NAMES), "column 'who' has values.*'Ann'"),
        (VOTES.assign(who=rng.integers(100, 104, 120)), "column 'who' has values"),
        (WORDS.assign(who=NAMES, checker=NAMES[::-1]), "column 'who', 'checker' has"),
        (WORDS.assign(batch="first"), "column 'batch' has"),
        (VOTES.assign(note=["hard"] + [None] * 119), "column 'note' has"),
        (WORDS.assign(note=["yes", "odd", "dark", "torn"] + [None] * 116), "column 'note' has"),
        (
            pd.DataFrame(
                {"r": np.where(TRUE, "a", None), "s": np.where(TRUE, None, "b"), "who": NAMES}
            ),
            "'who'",
        ),
    ],
)
def test_what_is_no_vote_is_named(y, message, hold):
    with pytest.raises(ValueError, match=message):
        read(hold(y))


def test_rules_and_specialists_are_annotators():
    rule = np.where(np.arange(120) < 9, "spam", None)
    assert read(WORDS.assign(rule=rule)).classes.tolist() == ["no", "spam", "yes"]
    assert len(read(WORDS[["ann"]].assign(rule=rule)).classes) == 3
    assert len(read({"r": rule, "s": np.where(TRUE, "ham", None)}).classes) == 2
    assert read(2 * VOTES - 1).classes.tolist() == [-1, 1]
    teams = pd.concat([VOTES[:60], (VOTES[60:] + 2).add_prefix("other ")])
    assert read(teams).classes.tolist() == [0, 1, 2, 3]


def test_a_list_or_a_header_among_the_votes_is_named():
    y = WORDS.to_dict("list")
    y["bo"][7] = ["no", "yes"]
    for table, name in (y, "'bo'"), (pd.DataFrame(y).to_numpy().tolist(), "1"):
        with pytest.raises(TypeError, match=f"column {name} must.*row 7"):
            read(table)
    with pytest.warns(UserWarning, match="header in row 120.*'ann', 'bo', 'cy'"):
        read([*WORDS.to_dict("records"), {name: name for name in WORDS}], 121)


@pytest.mark.parametrize(
    "y",
    [
        csr_array(VOTES.fillna(0).to_numpy()),
        csr_array(VOTES.to_numpy()),
        csr_array(FULL.to_numpy() > 0),
        VOTES.fillna(0).astype(pd.SparseDtype(int, 0)),
    ],
)
def test_a_sparse_table_that_lost_its_zeros(y):
    with pytest.raises(ValueError, match="class 0 may have been lost"):
        read(y)


def test_repeated_sparse_entries_add_up():
    cells = [0, 0, 0, 1], [0, 0, 1, 1]
    soft = read_per_class(coo_array(([0.3, 0.4, 0.3, 1], cells)), "soft", np.ones(2, bool))[1]
    assert_allclose(soft, [[0.7, 0.3], [0, 1]])
    assert cast(read(coo_array(([1, 1, 0, 0], cells)), 2))[:2] == [(0, 0, 1)] * 2


@pytest.mark.parametrize("y", [[1.000005, -1e-7], {"a": [0, 1.000005], "b": [1.000005, -1e-7]}])
def test_a_soft_label_may_be_a_rounding_outside_its_range(y):
    assert_array_equal(read_per_class(y, "soft", np.ones(2, bool))[1], [[0, 1], [1, 0]])


def quick(labels, **options):
    return ModaBoostClassifier("linear", labels=labels, n_rounds=5, random_state=0, **options)


def test_scores_worked_by_hand():
    rows, clf = [[-3, -3], [7, 7], [7, 7]], quick("votes").fit(X, WORDS)  # no, yes, yes
    votes = [["no", "no", "yes"], ["yes", None, "other"], [None] * 3]
    assert clf.score(rows, votes) == pytest.approx((2 / 3 + 1 / 2) / 2)
    assert clf.score(rows, votes, [3, 1, 9]) == pytest.approx((2 + 1 / 2) / 4)
    assert clf.score(rows, ["no", "no", "no"]) == pytest.approx(1 / 3) and is_classifier(clf)
    for y, message in (["no", "nan", "yes"], "no label"), ([0, 1, 1], "as in training"):
        with pytest.raises(ValueError, match=message):
            clf.score(rows, y)
    soft = {"yes": [0.1, 0.7, 0.5], "no": [0.9, 0.3, 0.5]}
    assert clf.set_params(labels="soft").score(rows, soft) == pytest.approx(0.7)
    marks = {"yes": [1, 1, 0], "no": [1, 0, 1]}
    assert clf.set_params(labels="candidates").score(rows, marks) == pytest.approx(2 / 3)
    clf = quick("soft").fit(X, 0.1 + 0.8 * TRUE)
    assert clf.score(rows, [0.1, 0.7, 0.5]) == pytest.approx(0.7)
    assert clf.score(rows, [0, 1, 0]) == pytest.approx(2 / 3)


@pytest.mark.parametrize(
    ("labels", "y"),
    [
        ("votes", VOTES.to_numpy()),
        ("votes", WORDS),
        ("votes", VOTES.astype(pd.SparseDtype(float))),
        ("soft", 0.1 + 0.8 * TRUE),
        ("soft", pd.DataFrame(0.1 + 0.8 * np.eye(2)[TRUE], columns=["b", "a"])),
        ("candidates", (np.eye(2)[TRUE] + (rng.random((120, 2)) < 0.3)) > 0),
    ],
)
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_search_scores_every_form_of_label(labels, y):
    search = GridSearchCV(quick(labels), {"n_rounds": [5]}, cv=2, error_score="raise")
    assert search.fit(X, y).best_score_ > 0.8
    assert cross_val_score(quick(labels), X[::-1], y, cv=2).mean() < 0.75


LONG = (
    WORDS.rename_axis("row").reset_index().melt("row", var_name="by").sample(frac=1, random_state=0)
)


@pytest.mark.parametrize("hold", HOLDERS)
def test_pivoting_restores_the_table(hold):
    wide = pivot_votes(hold(pd.concat([LONG, LONG[:9]], ignore_index=True)), "row", "by", "value")
    assert wide.index.tolist() == list(range(120)) and wide.columns.tolist() == ["ann", "bo", "cy"]
    assert wide.fillna("").to_numpy().tolist() == WORDS.fillna("").to_numpy().tolist()


@pytest.mark.parametrize(
    ("long", "message"),
    [
        ({"item": [5, 5], "annotator": ["a", "a"], "label": [0, 1]}, "'a' gave 5 a second.*row 1"),
        ({"item": [5, None], "annotator": ["a", "a"], "label": [0, 1]}, "'item' is missing.*row 1"),
        ({"item": [], "annotator": [], "label": []}, "no answer"),
        ({"item": [5], "worker": ["a"], "label": [0]}, "'worker'.*not.*'annotator'"),
    ],
)
def test_what_cannot_be_pivoted(long, message):
    with pytest.raises(ValueError, match=message):
        pivot_votes(long)


@pytest.mark.parametrize("classes", [np.array([0, 1]), np.array(["no", "yes"])])
def test_the_memory_of_a_pivot_follows_the_votes(classes):
    item, annotator = np.arange(40_000) // 2, np.arange(40_000) % 1000
    label = classes[rng.integers(2, size=40_000)]
    tracemalloc.start()
    wide = pivot_votes({"item": item, "annotator": annotator, "label": label})
    votes = read(wide, 20_000)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert cast(votes) == sorted(zip(item, annotator, label, strict=True))
    assert peak < 20_000 * 1000  # a byte a cell
    assert len(read(wide.reindex(range(-5, 600)), 605).row) == 1200
