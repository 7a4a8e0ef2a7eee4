"""The review: its estimates against brute force, and its sheet's journeys."""

import csv
import dataclasses
from io import StringIO
from itertools import combinations, product

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array

from modalit._audit.review import Review, add_up, stratify
from modalit._audit.sheet import draw_sheet, read_verified


class Table:
    """Three votes a row, a posterior that is partly right, and the truth."""

    def __init__(self, n=400, classes=("cat", "dog", "emu"), index=None):
        rng, self.classes = np.random.default_rng(0), np.array(classes)
        k, self.index = len(classes), pd.RangeIndex(n) if index is None else index
        self.truth = rng.integers(k, size=n)
        slips = rng.random((n, 3)) < 0.3
        self.labels = np.where(slips, rng.integers(k, size=(n, 3)), self.truth[:, None])
        self.votes = np.eye(k)[self.labels].sum(axis=1)
        self.values = 3 - self.votes
        odds = 3**self.votes * rng.exponential(size=(n, k))
        self.posterior = odds / odds.sum(axis=1, keepdims=True)
        self.count = self.values[np.arange(n), self.truth].sum()

    def read(self, verified):
        return read_verified(verified, self.index, self.classes, "table")[0]

    def total(self, verified):
        return self.read(verified).total(self.values, self.posterior)

    def unclipped(self, review):
        rows, guess = np.arange(len(self.truth)), (self.values * self.posterior).sum(axis=1)
        terms = np.array([self.values.min(axis=1), guess, self.values.max(axis=1)])
        return add_up(review, rows, 0 * rows, 1, terms, self.values[rows, review.truth]).weighted[1]

    def sheet(self, n=60, verified=None, seed=0, posterior=None):
        posterior = self.posterior if posterior is None else posterior
        sheet = draw_sheet(
            self.read(verified), self.values, posterior, self.index, "table", n, seed
        )
        rows = [int(code.split("-")[-2], 16) for code in sheet.review_code]
        assert sheet.index.equals(self.index[rows]) and sheet.answer.isna().all()
        return sheet.assign(answer=self.classes[self.truth[rows]].astype(object))

    def by_hand(self, rows):
        return pd.DataFrame({"answer": self.classes[self.truth[rows]]}, self.index[rows])


@pytest.fixture(scope="module")
def table():
    return Table()


def through_csv(sheet):
    return pd.read_csv(StringIO(sheet.to_csv()), index_col=list(range(sheet.index.nlevels)))


def width(estimate):
    return estimate.high - estimate.low


# The estimates


def samples(rest, table, posterior, n, m):
    """Every equally likely sample of m strata in n: its rows, and the sizes of their strata."""
    order, edges = stratify(table.values[rest], posterior[rest], n)
    strata = np.split(rest[order], edges[1:-1])
    for draw, kept in product(product(*strata), combinations(range(n), m)):
        yield np.array(draw)[list(kept)], np.diff(edges)[list(kept)]


def test_two_adaptive_rounds_are_unbiased_over_all_samples():
    tiny, everything, means = Table(10), np.arange(10), []
    exact = tiny.values[everything, tiny.truth]
    for first, sizes in samples(everything[1:], tiny, tiny.posterior, 4, 3):  # row 0 is by hand
        rest, estimates = np.setdiff1d(everything[1:], first), []
        learnt = np.roll(tiny.posterior, int(exact[first].sum()), axis=0)
        for second, more in samples(rest, tiny, learnt, 3, 3):
            known_from = np.full(10, 3)
            known_from[0], known_from[first], known_from[second] = 0, 1, 2
            draws = np.r_[first, second], np.repeat([0, 1], 3), np.r_[sizes, more]
            sheets = np.array([[4, 3], [3, 3], [9, 9], [0, 0]])
            truth = np.where(known_from < 3, tiny.truth, -1)
            review = Review(truth, everything[:1], known_from, *draws, *sheets)
            estimates.append(tiny.unclipped(review))
        means.append(np.mean(estimates))
    assert np.std(means) > 0.1
    assert np.mean(means) == pytest.approx(tiny.count, abs=1e-9)


@pytest.mark.parametrize("n", [1, 7, 49, 50])
@pytest.mark.parametrize("scale", [0, 1, "wild"])
def test_strata_are_never_empty_and_hold_every_row(n, scale):
    small = Table(50)
    scale = 10.0 ** np.arange(-25, 25)[:, None] if scale == "wild" else scale
    small.posterior[3] = np.nan
    order, edges = stratify(small.values * scale, small.posterior, n)
    assert sorted(order) == list(range(50))
    assert (edges[0], edges[-1], len(edges)) == (0, 50, n + 1) and np.diff(edges).min() >= 1


def test_without_a_sample_the_bounds_are_what_the_data_prove():
    tiny = Table(6)
    review = tiny.read(tiny.by_hand([1, 4]))
    worlds = np.array(
        [c for c in product(range(3), repeat=6) if np.equal(c, tiny.truth)[[1, 4]].all()]
    )
    counts = tiny.values[np.arange(6), worlds].sum(axis=1)
    assert review.total(tiny.values, tiny.posterior)[1:] == (counts.min(), counts.max())
    assert not review.certifies and review.rows_to_halve is None
    _, low, high = review.confusion(tiny.votes, tiny.posterior)
    cells = np.eye(3)[worlds].swapaxes(1, 2) @ tiny.votes
    with np.errstate(invalid="ignore"):
        rates = cells / cells.sum(axis=2, keepdims=True)
    assert not ((rates < low - 1e-12) | (rates > high + 1e-12)).any()


def test_with_every_row_verified_all_is_exact(table):
    first = table.sheet(150)
    cells = np.eye(3)[table.truth].T @ table.votes
    for verified in table.classes[table.truth], pd.concat([first, table.sheet(999, first)]):
        review = table.read(verified)
        assert review.certifies and review.rows_to_halve == 0
        assert review.total(table.values, table.posterior) == (table.count,) * 3
        for found in review.confusion(csr_array(table.votes), table.posterior):
            np.testing.assert_allclose(found, cells / cells.sum(axis=1, keepdims=True))
    with pytest.raises(ValueError, match="none left"):
        table.sheet(5, verified)


def test_many_totals_are_each_the_single_total(table):
    review, rows = table.read(table.sheet()), np.repeat(np.arange(400), 3)
    source = 3 * (rows % 2) + np.tile(np.arange(3), 400)
    is_wrong = table.labels.reshape(-1, 1) != np.arange(3)
    together = np.array(review.totals(is_wrong, table.posterior, rows, source, 7))
    for s in range(7):  # the last has no vote
        values = np.zeros((400, 3))
        values[rows[source == s]] = is_wrong[source == s]
        np.testing.assert_allclose(together[:, s], review.total(values, table.posterior))


def test_bounds_hold_over_rounds_that_chase_the_suspects(table):
    """Suspects are checked before and after a sheet, and a second sheet follows a bad model."""
    surprise = (table.values * (np.eye(3)[table.truth] - table.posterior)).sum(axis=1)
    suspects, runs, unclipped = np.argsort(-np.abs(surprise)), [], []
    for seed in range(50):
        verified = table.by_hand(suspects[:20])
        verified = pd.concat([verified, table.sheet(60, verified, seed)])
        later = table.by_hand(suspects[~np.isin(suspects, verified.index)][:60])
        verified = pd.concat([verified, later])
        second = table.sheet(60, verified, seed, table.posterior[::-1])
        reviews = table.read(verified), table.read(pd.concat([verified, second]))
        runs.append([review.total(table.values, table.posterior) for review in reviews])
        unclipped.append([table.unclipped(review) for review in reviews])
    error = np.array(unclipped) - table.count
    assert (np.abs(error.mean(axis=0)) < 3 * error.std(axis=0) / 50**0.5).all()
    _, low, high = np.transpose(runs)
    assert ((low <= table.count) & (table.count <= high)).mean(axis=1).min() >= 0.85
    assert (high - low)[1].mean() < 0.8 * (high - low)[0].mean()


def test_a_review_holds_only_arrays_and_plain_values(table):
    review = table.read(table.sheet())
    for field in dataclasses.fields(review):
        value = getattr(review, field.name)
        assert type(value) is int or value.dtype == np.int64


# The sheet

INDEXES = {
    "text": pd.Index([f"row {i}" for i in range(400)], name="key"),
    "zeros": pd.Index([f"{i:05}" for i in range(400)]),
    "long numbers": pd.Index(10**17 + np.arange(400)),
    "dates": pd.date_range("2024-01-01", periods=400, tz="Europe/Paris"),
    "shuffled": pd.Index(np.random.default_rng(0).permutation(400)),
    "levels": pd.MultiIndex.from_product([["a", "b"], range(200)]),
    "repeats": pd.Index(np.arange(400) // 3),
}


@pytest.mark.parametrize("kind", INDEXES)
def test_a_sheet_survives_a_spreadsheet(table, kind):
    keyed = Table(index=INDEXES[kind])
    back = through_csv(keyed.sheet().assign(note="a, b\nc")).sort_values(["answer", "review_code"])
    back = back.assign(answer=" " + back.answer.str.title(), review_order=back.review_order * 1.0)
    expected = table.total(table.sheet())
    assert (
        keyed.total(
            through_csv(back.rename(columns=lambda name: f"{name.replace('_', ' ').title()} "))
        )
        == expected
    )
    assert keyed.total(back.reset_index(drop=True)) == expected
    assert keyed.total(pd.read_csv(StringIO(back.to_csv(index=False)), index_col=0)) == expected


@pytest.mark.parametrize("kind", INDEXES)
def test_a_series_is_matched_by_its_index(kind):
    keyed, rows = Table(index=INDEXES[kind]), [300, 7, 12]
    back = through_csv(keyed.by_hand(rows)).answer
    if kind == "repeats":
        with pytest.raises(ValueError, match="could be any of the rows"):
            keyed.read(back)
    else:
        np.testing.assert_array_equal(keyed.read(back).picked, rows)
        np.testing.assert_array_equal(keyed.read(back).truth[rows], keyed.truth[rows])


@pytest.mark.parametrize(
    ("classes", "answers"),
    [
        ([0, 1], ["0,0", "1.0"]),
        ([0, 1], ["FALSE", "TRUE"]),
        ([False, True], [0, "TRUE"]),
        ([-1, 1], ["−1", "+1"]),
        (["no", "yes"], ["No.", " YES"]),
        (["Yes", "yes"], ["Yes", "yes "]),
        (["007", "1.10"], [7, 1.1]),
        (["+", "-"], ["'+", "'-"]),
        (["none", "unsure"], ["None", "Unsure"]),
        (["false", "true"], [False, True]),
        (np.array(["2024-01-02", "2024-03-04"], "M8[ns]"), ["2024-01-02", "4 March 2024"]),
    ],
)
def test_a_respelling_is_its_class(classes, answers):
    verified = pd.Series([*answers, None, " "], dtype=object)
    review, found = read_verified(verified, pd.RangeIndex(4), np.array(classes), "")
    assert review.truth.tolist() == [0, 1, -1, -1] and len(found) == 2


@pytest.mark.parametrize(
    ("classes", "answers", "grown"),
    [
        (["a", "b"], ["Other", "b", "other "], ["a", "b", "Other"]),
        ([1, 2], ["0", 2, 0.0], [1, 2, 0]),
    ],
)
def test_an_answer_may_name_a_new_class(classes, answers, grown):
    with pytest.warns(UserWarning, match="which no label used"):
        review, found = read_verified(answers, pd.RangeIndex(3), np.array(classes), "")
    assert review.truth.tolist() == [2, 1, 2] and found.tolist() == grown


@pytest.mark.parametrize(
    ("verified", "message"),
    [
        ([0, -1, 1], "has -1, which is none of the classes"),
        ([0, 0.5, None], "none of the classes"),
        (["see mail", 0, 1], "none of the classes"),
        ([True, False, True], "True or False"),
        ([0, 1], "2 entries"),
        (pd.Series({9: 1}), "name no row"),
        (pd.Series([0, 1], [2, 2]), "conflicting answers for the rows 2"),
        (pd.Series([0, 1, None], [2, 0, 1]), "in another order"),
        (pd.DataFrame({"a": [0], "b": [1]}), "one column named 'answer'"),
    ],
)
def test_bad_answers_are_refused(verified, message):
    with pytest.raises(ValueError, match=message):
        read_verified(verified, pd.RangeIndex(3), np.array([0, 1]), "")


def test_an_unfinished_sheet_is_a_smaller_sample(table):
    sheet = table.sheet(100)
    half = sheet.assign(answer=sheet.answer.where(sheet.review_order <= 50))
    assert table.read(half).n_drawn.tolist() == [50]
    assert table.total(half) == table.total(half.dropna()) == table.total(sheet[:50])
    assert table.read(pd.concat([sheet[:50], sheet[-1:]])).n_drawn.tolist() == [50]
    assert not table.read(sheet.assign(answer=None)).certifies
    assert not table.read(sheet[sheet.answer == "cat"][5:]).certifies


def test_skipped_rows_allow_for_any_answer(table):
    sheet = table.sheet(100)
    hard = sheet.review_order.isin([10, 40]).to_numpy()
    blank, unsure = (
        table.total(sheet.assign(answer=sheet.answer.mask(hard, x))) for x in ("", "?")
    )
    deleted = table.total(sheet[~hard])
    assert blank == unsure and width(deleted) > width(blank) > width(table.total(sheet))
    for answers in product(table.classes, repeat=2):
        filled = sheet.copy()
        filled.loc[hard, "answer"] = answers
        assert blank.low <= table.total(filled).low and table.total(filled).high <= blank.high


def test_sheets_are_joined_in_any_order(table):
    top = table.by_hand(np.arange(20))
    first = table.sheet(60, top)
    second = table.sheet(60, pd.concat([top, first]))
    assert pd.concat([top, first, second]).index.is_unique
    whole = table.total(pd.concat([top, first, second]))
    assert table.total(pd.concat([second, first, top[::-1], first])) == pytest.approx(whole)
    for part in pd.concat([first, second]), pd.concat([top, second]):
        with pytest.warns(UserWarning, match="as already checked"):
            assert width(table.total(part)) > 2 * width(whole)
    with pytest.raises(ValueError, match="to_frame"):
        table.read(pd.concat([first, top.answer.rename("label")]))


def test_two_sheets_from_one_audit_may_overlap(table):
    one, other = table.sheet(150), table.sheet(151)
    assert 20 < len(one.index.intersection(other.index)) < 100
    assert width(table.total(pd.concat([one, other]))) < 0.85 * width(table.total(one))


@pytest.mark.parametrize(
    "change",
    [
        lambda s: s.assign(review_order=s.review_order + 1),
        lambda s: s.assign(review_code=s.review_code.sort_values().to_numpy()),
        lambda s: s.assign(review_code=s.review_code.str.replace("-3c-", "-3d-")),
        lambda s: s.assign(review_code=s.review_code.mask(s.review_order == 9)),
        lambda s: s.drop(columns="review_code"),
        lambda s: s.set_axis(["a", "b", "answer"], axis=1),
        lambda s: s.set_axis(s.index.sort_values()),
    ],
)
def test_a_changed_sheet_is_refused(table, change):
    with pytest.raises(ValueError, match=r"own columns.* were changed"):
        table.read(change(table.sheet()))


def test_a_sheet_from_another_table_is_refused(table):
    with pytest.raises(ValueError, match="another table"):
        read_verified(table.sheet(), table.index, table.classes, "other")


@pytest.mark.parametrize("n", [0, 2.5, True, "9"])
def test_the_size_of_a_sheet_is_a_whole_number(table, n):
    with pytest.raises(ValueError, match="whole number"):
        table.sheet(n)


def test_text_is_never_written_as_a_formula():
    keyed = Table(index=pd.Index([f"={i}+1" for i in range(400)], name="@key"))
    text = pd.DataFrame({"=text": "-2+cmd()", "number": -3}, keyed.index)
    sheet = keyed.sheet().join(text.astype({"=text": "category"}))
    written = list(csv.reader(StringIO(sheet.to_csv())))
    assert {cell for line in written for cell in line if cell[0] in "=+-@"} == {"-3"}
    assert keyed.total(through_csv(sheet)) == keyed.total(sheet)
    assert sheet["=text"].iloc[0] == "-2+cmd()"
