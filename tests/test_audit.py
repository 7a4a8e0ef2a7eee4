"""`modalit.audit` as its user meets it: any model, a review, and figures that agree."""

import io
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow.csv
import pytest
from bs4 import BeautifulSoup
from scipy.sparse import csr_array
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

import modalit
from modalit import ModaBoostClassifier
from modalit._audit.priors import even
from modalit._audit.segments import reviewed_segments
from modalit._tables.column import Column
from tests.test_noise_model import audit, blobs, flipped, right

NAMES = np.array(["ant", "bee", "cat"])
ROWS, CODES, ETA, RNG = blobs(3, 900)
KEYS = pd.Index([f"r{i}" for i in range(900)], name="key")
X, TRUE = pd.DataFrame(ROWS, KEYS, list("abc")), pd.Series(NAMES[CODES], KEYS)
Y = pd.Series(NAMES[flipped(CODES, even(0.15, 3), RNG)], KEYS)
VOTES = pd.DataFrame({r: NAMES[flipped(CODES, even(r, 3), RNG)] for r in (0.1, 0.2, 0.4)}, KEYS)
PROBA = cross_val_predict(LogisticRegression(), X, Y, method="predict_proba")
N_WRONG = (Y != TRUE).sum()


def answered(found, n, truth=TRUE, seed=0):
    sheet = found.review(n, random_state=seed)
    return sheet.assign(answer=pd.Series(truth)[sheet.index])


@pytest.mark.parametrize(
    "how",
    [{}, {"proba": PROBA}, {"model": LogisticRegression()}, {"model": LinearSVC()}],
    ids=["default", "proba", "model", "decision_function"],
)
def test_any_model_finds_the_wrong_labels(how):
    found = audit(X, Y, **how)
    assert right(found, TRUE) > 0.97 and found.n_wrong == pytest.approx(N_WRONG, rel=0.15)
    assert found.posterior.index.equals(KEYS) and list(found.posterior) == list(NAMES)
    assert (Y != TRUE)[found.suspects().index].mean() > 0.9
    assert (1 - found.quality).sum() == pytest.approx(found.n_wrong) and found.quality.index.equals(
        KEYS
    )


def test_the_classifier_reports_the_same_audit():
    ours = ModaBoostClassifier(random_state=0, n_jobs=1).fit(X, Y).label_report()
    assert type(ours) is modalit.Audit and ours.posterior.equals(audit(X, Y).posterior)


@pytest.mark.parametrize(
    "dress",
    [
        lambda p: pd.DataFrame(p, KEYS, NAMES)[["cat", "ant", "bee"]],
        lambda p: pd.DataFrame(p, columns=NAMES).assign(dog=0.0),
        lambda p: pl.DataFrame(p[:, ::-1], list(NAMES[::-1])),
        lambda p: pd.DataFrame(p),
        lambda p: p.tolist(),
    ],
)
def test_probabilities_are_matched_to_the_classes_by_name(dress):
    expected = audit(None, Y, proba=PROBA).posterior
    np.testing.assert_allclose(audit(None, Y, proba=dress(PROBA)).posterior, expected, atol=1e-6)


@pytest.mark.parametrize(
    ("how", "message"),
    [
        ({"proba": PROBA[:-1]}, r"shape \(900, 3\), and has \(899, 3\)"),
        ({"proba": PROBA[:, 0]}, "a column for each class"),
        ({"proba": PROBA[:, :2]}, "2 columns, and y has the 3 classes"),
        ({"proba": 0.9 * PROBA}, "does not sum to 1.*Divide"),
        ({"proba": np.log(PROBA)}, "negative.*softmax"),
        ({"proba": np.where(CODES[:, None] == 1, np.nan, PROBA)}, "is missing in"),
        ({"proba": pd.DataFrame(PROBA, columns=list("xyz"))}, "'x', 'y', 'z', and y has"),
        ({"proba": pd.DataFrame(PROBA, KEYS[::-1], NAMES)}, "another order"),
        ({"proba": PROBA, "model": LogisticRegression()}, "not both"),
        ({"model": LinearRegression()}, "predict_proba or decision_function"),
        ({"model": "forest"}, "scikit-learn classifier"),
    ],
)
def test_bad_probabilities_and_models_are_named(how, message):
    with pytest.raises(ValueError, match=message):
        audit(X, Y, **how)


def test_one_label_a_row_needs_something_to_be_judged_by():
    with pytest.raises(ValueError, match="nothing to judge"):
        audit(None, Y)


def test_raw_text_goes_through_a_pipeline_and_a_review():
    rng = np.random.default_rng(0)
    words = rng.integers(20, size=(900, 8)) + 12 * CODES[:, None]
    texts = [" ".join(f"word{k}" for k in row) for row in words]
    model = make_pipeline(TfidfVectorizer(), LogisticRegression())
    first = audit(texts, Y, model=model)
    second = audit(texts, Y, model=model, verified=answered(first, 150))
    assert right(first, TRUE) > 0.95 and right(second, TRUE) > 0.95 and second.certified


def test_a_sparse_table_and_repeated_wrong_rows():
    rows = np.append(np.arange(900), np.repeat(np.flatnonzero(Y != TRUE)[:40], 3))
    table, y, model = (
        csr_array(ROWS[rows]),
        Y.to_numpy()[rows],
        ExtraTreesClassifier(30, random_state=0),
    )
    together, apart = (
        np.mean(
            audit(table, y, model=model, cv=cv).consensus.label[900:] == TRUE.to_numpy()[rows[900:]]
        )
        for cv in (None, KFold(shuffle=True, random_state=0))
    )
    assert together > 0.8 and apart < 0.2


@pytest.mark.parametrize("n_reviewed", [0, 150])
@pytest.mark.parametrize(("y", "labels"), [(Y, "single"), (VOTES, "votes")])
def test_the_figures_agree_with_each_other(y, labels, n_reviewed):
    found = audit(None, y, proba=PROBA, labels=labels)
    if n_reviewed:
        found = audit(None, y, proba=PROBA, labels=labels, verified=answered(found, n_reviewed))
    confusion, sources = found.confusion.to_numpy(), found.sources
    assert confusion.sum() - np.trace(confusion) == pytest.approx(found.n_wrong)
    assert (sources.labels * (1 - sources.accuracy)).sum() == pytest.approx(found.n_wrong)
    np.testing.assert_allclose(confusion.sum(axis=0), np.unique(y, return_counts=True)[1])
    assert (sources.low <= sources.accuracy).all() and (sources.accuracy <= sources.high).all()
    assert (found._totals.sources.slips[2] <= sources.labels * (1 - sources.accuracy)).all()
    assert found.interval[0] <= found.n_wrong <= found.interval[1]


def test_votes_that_contradict_each_other_prove_a_bound():
    most = VOTES.apply(lambda row: row.value_counts().max(), axis=1)
    least = np.where(VOTES.nunique(axis=1) == 3, 1, 0)
    assert audit(None, VOTES, labels="votes").interval == ((3 - most).sum(), (3 - least).sum())


def test_the_bounds_hold_where_the_model_has_learnt_the_mistakes():
    y = pd.Series(np.where(X.a > 4, "bee", TRUE), KEYS)  # a rule that errs in one place
    proba = np.eye(3)[np.searchsorted(NAMES, y)] * 0.97 + 0.01
    first, wrong, holds = audit(None, y, proba=proba), (y != TRUE).sum(), []
    assert first.n_wrong < wrong / 10
    for seed in range(30):
        found = audit(None, y, proba=proba, verified=answered(first, 150, seed=seed))
        (low, high), accuracy = found.interval, found.accuracy(y)
        holds.append([low <= wrong <= high, accuracy.low <= 1 - wrong / 900 <= accuracy.high])
        assert found.certified and found.assumption is None and high - low < 120
    assert np.mean(holds, axis=0).min() >= 0.8


def test_the_answers_teach_the_audit_and_the_classifier():
    y = pd.Series(np.where(X.a > 4, "bee", TRUE), KEYS)
    clf = ModaBoostClassifier(random_state=0, n_jobs=1)
    assert clf.fit(X, y).score(X, TRUE) < 0.91
    clf.fit(X, y, verified=answered(clf.label_report(), 200))
    assert clf.score(X, TRUE) > 0.97 and right(clf.label_report(), TRUE) > 0.98


def test_a_review_shows_where_a_learnt_mistake_lies_and_nothing_under_even_flips():
    table = X.assign(site=np.arange(900) % 4)
    y = pd.Series(np.where(table.site == 2, "bee", TRUE), KEYS)
    proba = np.eye(3)[np.searchsorted(NAMES, y)] * 0.97 + 0.01
    first = audit(table, y, proba=proba)
    found = audit(table, y, proba=proba, verified=answered(first, 200)).segments
    assert first.segments.empty and found["where"].tolist() == ["site is 2"]
    assert found.low[0] < (y != TRUE)[table.site == 2].mean() < found.high[0]
    sheet = answered(audit(None, Y, proba=PROBA), 300)
    assert audit(table, Y, proba=PROBA, verified=sheet).segments.empty


def test_a_review_seldom_points_to_a_column_that_means_nothing():
    found = audit(None, Y, proba=PROBA)
    found = audit(None, Y, proba=PROBA, verified=answered(found, 250))
    tables = np.random.default_rng(0).normal(size=(300, 900, 10))
    rest = [Column("")] * 10, found._seen, found._review, np.ones(900, bool)
    assert sum(len(reviewed_segments(table, *rest)) for table in tables) <= 2


def test_known_mistakes_picked_by_hand_do_not_condemn_the_other_rows():
    y = pd.Series(np.where(X.a > 4, "bee", TRUE), KEYS)
    found = audit(X, y, verified=TRUE[y != TRUE][:80])
    assert 80 <= found.n_wrong < 1.5 * (y != TRUE).sum()


def test_a_second_sheet_narrows_the_bounds_and_every_row_makes_them_exact():
    found, sheets, widths = audit(None, Y, proba=PROBA), [], []
    for n in 100, 300, 900:
        text = answered(found, n).join(X).sort_values("a").to_csv()
        sheets.append(pd.read_csv(io.StringIO(text), index_col=0))
        found = audit(None, Y, proba=PROBA, verified=pd.concat(sheets))
        widths.append(np.ptp(found.interval))
    assert widths[0] > widths[1] > 0 and found.interval == (N_WRONG, N_WRONG)
    np.testing.assert_allclose(found.confusion, pd.crosstab(TRUE, Y), atol=1e-9)
    assert found.accuracy(Y) == pytest.approx([1 - N_WRONG / 900] * 3) and "exactly" in str(found)


def test_the_top_suspects_count_only_for_themselves():
    top = audit(None, Y, proba=PROBA).suspects(top=60).index
    found, known = audit(None, Y, proba=PROBA, verified=TRUE[top]), (Y != TRUE)[top].sum()
    assert not found.certified and found.interval == (known, known + 840)
    assert found.n_wrong == pytest.approx(N_WRONG, rel=0.15)


@pytest.mark.filterwarnings("ignore:verified names")
@pytest.mark.parametrize("n", [30, 200])
def test_an_answer_may_name_a_class_that_no_label_used(n, tmp_path):
    y, clf = TRUE.replace("ant", "bee"), ModaBoostClassifier(random_state=0, n_jobs=1)
    sheet = answered(clf.fit(X, y).label_report(), n)
    clf.fit(X, y, verified=sheet).save(tmp_path / "model.json", audit=True)
    found = modalit.load(tmp_path / "model.json").label_report()
    assert list(clf.classes_) == list(NAMES) and (n == 30 or clf.score(X, TRUE) > 0.95)
    assert found.interval[0] <= (TRUE == "ant").sum() <= found.interval[1]
    both = pd.concat([sheet, answered(found, 50)])
    assert audit(X, y, model=LogisticRegression(), verified=both).certified


@pytest.mark.parametrize("labels", ["soft", "candidates"])
def test_labels_without_votes_can_be_reviewed(labels):
    marks = pd.get_dummies(Y) | pd.get_dummies(VOTES[0.1])
    y = marks.div(marks.sum(axis=1), axis=0) if labels == "soft" else marks
    clf = ModaBoostClassifier("linear", labels=labels, random_state=0).fit(X, y)
    clf.fit(X, y, verified=answered(clf.label_report(), 150))
    assert clf.label_report().certified and clf.score(X, TRUE) > 0.97


def test_a_sheet_from_another_table_is_refused():
    with pytest.raises(ValueError, match="another table"):
        audit(None, TRUE, proba=PROBA, verified=answered(audit(None, Y, proba=PROBA), 20))


def test_accuracy_names_what_it_cannot_certify():
    found = audit(None, Y, proba=PROBA, verified=answered(audit(None, Y, proba=PROBA), 200))
    with pytest.warns(UserWarning, match="fitted to those answers"):
        found.accuracy(found.consensus.label)
    for bad, message in [(CODES, "by its name"), (Y[::-1], "another order"), (Y[1:], "899")]:
        with pytest.raises(ValueError, match=message):
            found.accuracy(bad)


def test_the_report_is_one_page_and_survives_a_pickle(tmp_path):
    found = audit(None, Y, proba=PROBA, verified=answered(audit(None, Y, proba=PROBA), 100))
    page = found.to_html(tmp_path / "report.html")
    assert (tmp_path / "report.html").read_text("utf-8") == page
    text = BeautifulSoup(page, "html.parser").text
    assert "Certified" in text and "more rows would halve" in text and "http" not in page
    assert pickle.loads(pickle.dumps(found)).to_html() == page


def test_the_count_hardly_moves_with_the_seed():
    counts = [modalit.audit(X, Y, random_state=seed, n_jobs=1).n_wrong for seed in range(3)]
    assert np.ptp(counts) < 0.1 * N_WRONG


@pytest.fixture(scope="module")
def filled():
    return answered(modalit.audit(None, Y, proba=PROBA), 60)


def bounds(verified, y=Y):
    return modalit.audit(None, y, proba=PROBA, verified=verified, random_state=0).interval


@pytest.mark.parametrize("read", [pl.read_csv, pyarrow.csv.read_csv, pd.read_csv])
def test_a_sheet_needs_no_index_and_rows_picked_by_hand_do(read, filled):
    def through_file(frame):
        return read(io.BytesIO(frame.to_csv().encode()))

    assert bounds(through_file(filled)) == bounds(filled)
    picked = pd.DataFrame({"answer": TRUE.to_numpy()[[700, 800]]}, [700, 800])
    for frame in picked, pd.concat([filled.set_axis(KEYS.get_indexer(filled.index)), picked]):
        with pytest.raises(ValueError, match="no index to say which"):
            bounds(through_file(frame), Y.to_numpy())


def test_a_path_or_a_list_of_sheets_is_told_the_cure(filled):
    for verified in "review.csv", [filled, filled]:
        with pytest.raises(ValueError, match=r"pd\.read_csv.*pd\.concat"):
            bounds(verified)


@pytest.mark.parametrize("doubt", ["idk", "Don\u2019t know", "I do not know", "cannot tell"])
def test_a_doubt_is_no_class(doubt, filled):
    said, plain = (filled.answer.mask(filled.review_order < 7, x) for x in (doubt, "unsure"))
    assert bounds(filled.assign(answer=said)) == bounds(filled.assign(answer=plain))


@pytest.mark.filterwarnings("ignore:verified names")
def test_answers_that_judge_the_label_and_name_no_class_certify_nothing(filled):
    with pytest.raises(ValueError, match="Most of the sheet's answers are 'ok'"):
        bounds(filled.assign(answer=filled.answer.mask(filled.answer == Y[filled.index], "ok")))


def test_classes_that_a_file_makes_one_number_are_not_merged():
    rename = dict(zip(NAMES, ["1.1", "1.10", "1.2"], strict=True))
    y = Y.map(rename)
    sheet = answered(modalit.audit(None, y, proba=PROBA), 900, TRUE.map(rename)).to_csv()
    with pytest.raises(ValueError, match=r"'1\.1', '1\.10'.*dtype"):
        bounds(pd.read_csv(io.StringIO(sheet), index_col=0), y)
    as_text = pd.read_csv(io.StringIO(sheet), index_col=0, dtype={"answer": str})
    assert bounds(as_text, y) == (N_WRONG, N_WRONG)


def test_a_model_reads_arrow_and_dictionaries_as_it_reads_pandas():
    def posterior(rows, model):
        return modalit.audit(rows, Y.to_numpy(), model=model, random_state=0).posterior.to_numpy()

    columns, linear = X.to_dict("list"), LogisticRegression()
    for rows in columns, pyarrow.table(columns):
        np.testing.assert_allclose(posterior(rows, linear), posterior(X, linear))
    texts, reader = list(TRUE + " " + KEYS), make_pipeline(TfidfVectorizer(), linear)
    np.testing.assert_allclose(posterior(pyarrow.array(texts), reader), posterior(texts, reader))


def test_probabilities_in_another_order_are_named():
    with pytest.warns(UserWarning, match="'ant', 'cat' seem to be in another order"):
        modalit.audit(None, Y, proba=PROBA[:, ::-1])


def test_a_column_given_by_its_name_is_told_the_cure():
    with pytest.raises(ValueError, match=r"source .* not its name"):
        modalit.audit(X, Y, proba=PROBA, source="a")
