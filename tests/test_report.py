"""The label report, against the mistakes that we made ourselves."""

import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup
from scipy.sparse import coo_array

from modalit import ModaBoostClassifier, load
from modalit._audit.report import sections_of
from modalit._audit.segments import divider
from modalit._tables.schema import Schema
from tests.browser import DETECTOR, LAYOUT, watch

SAVED = Path(__file__).with_name("saved_models")
HOSTILE = ["<img src=x onerror=alert(1)>", "$a$ & {b}\n" + "c" * 200]


def table(m=1500, seed=0):
    """Rows that a line nearly separates, their classes, and a draw for each one's flip."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(m, 3)), columns=["a", "b", "c"])
    X["site"] = rng.choice(["north", "south", "east", "west"], m)
    X["day"] = np.datetime64("2024-01-01") + rng.integers(500, size=m)
    return X, (10 * (X.a + X.b) > rng.logistic(size=m)).to_numpy(int), rng.random(m)


def fit(X, y, model="linear", noise="estimate", labels="single", **more):
    options = {"noise": noise, "labels": labels, "n_rounds": 30, "random_state": 0, "n_jobs": 1}
    return ModaBoostClassifier(model, **options).fit(X, y, **more)


def rows_of(report, title):
    return next(section.rows for section in sections_of(report) if section.title == title)


@pytest.fixture(scope="module")
def hostile():
    X, true, draw = table()
    X["site"] = X.site.replace("east", HOSTILE[0])
    seen = true ^ (draw < np.where(X.site == HOSTILE[0], 0.35, 0.05))
    X.index = pd.Index([f"<b>{i}</b>" for i in X.index], name="<i>")
    X = X.rename(columns={"site": "<script>"})
    return fit(X, np.array(HOSTILE)[seen], source=np.resize(HOSTILE, len(X)))


@pytest.mark.parametrize(
    ("model", "noise"), [("auto", None), ("linear", "estimate"), ("linear", (0.05, "estimate"))]
)
def test_the_count_and_the_confusion_are_those_made(model, noise):
    X, true, draw = table()
    wrong = draw < np.where(true, 0.25, 0.05)
    report = fit(X, np.array(["no", "yes"])[true ^ wrong], model, noise).label_report()
    assert report.interval == (0, 1500) and not report.certified
    assert report.n_wrong == pytest.approx(wrong.sum(), rel=0.2)
    assert rows_of(report, "Classes that get confused")[0][:2] == ("yes", "no")
    assert all(wrong[int(row[0])] for row in rows_of(report, "Top suspects"))


def test_given_rates_prove_nothing_and_verified_rows_count_for_themselves():
    X, true, draw = table(600)
    seen = true ^ (draw < 0.1)
    report = fit(X, seen, noise=(0.1, 0.1)).label_report()
    assert report.interval == (0, 600) and "rates that you gave" in report.assumption
    report = fit(X, seen, verified=pd.Series(true[:200]).reindex(X.index)).label_report()
    found = (seen != true)[:200].sum()
    assert report.interval == (found, found + 400) and "only for themselves" in report.assumption


def test_labels_without_a_pattern_are_not_called_clean():
    X, _, draw = table(400)
    report = fit(X, draw < 0.5).label_report()
    assert np.isnan(report.n_wrong) and "cannot be told" in str(report)


@pytest.mark.parametrize(
    ("bad", "where"),
    [
        (lambda X: X.site == "east", "site is 'east'"),
        (lambda X: X.day > "2025-02-03", "day is 2025-0"),
        (lambda X: X.c.isna(), "c is missing"),
    ],
)
def test_a_bad_batch_is_found(bad, where):
    X, true, draw = table()
    X.loc[::5, "c"] = np.nan
    report = fit(X, true ^ (draw < np.where(bad(X), 0.35, 0.05))).label_report()
    [(found, labels, here, elsewhere)] = rows_of(report, "Where the trouble gathers")
    assert found.startswith(where) and labels == pytest.approx(bad(X).sum(), rel=0.1)
    assert (here.share, elsewhere.share) == pytest.approx((0.35, 0.05), abs=0.06)


@pytest.mark.parametrize("rates", [(0, 0), (0.02, 0.02), (0.02, 0.2)])
@pytest.mark.parametrize("seed", range(3))
def test_independent_flips_gather_nowhere(rates, seed):
    """Though one site has more of the noisier class, and the boundary is one fifth of a column."""
    X, true, draw = table(seed=seed)
    X["a"] += X.pop("b")
    X.loc[(true == 1) & (X.c > 0.5), "site"] = "east"
    assert fit(X, true ^ (draw < np.take(rates, true))).label_report().segments.empty


def test_a_bad_source_is_blamed_and_not_its_column():
    X, true, draw = table()
    seen = true ^ (draw < np.where(X.site == "east", 0.35, 0.05))
    clf = fit(X, seen, source=X.site)
    assert rows_of(clf.label_report(), "Worst sources")[0][0] == "east"
    assert clf.label_report().segments.empty


def test_it_stays_short_with_a_thousand_annotators():
    X, true, _ = table(2000)
    rng, row = np.random.default_rng(1), np.repeat(np.arange(1900), 3)
    who = np.where(np.arange(len(row)) % 30 == 0, 7, rng.integers(1000, size=len(row)))
    wrong = rng.random(len(row)) < np.where(who == 7, 0.5, 0.1)
    votes = coo_array((true[row] ^ wrong, (row, who)), shape=(2000, 1000))
    report = fit(X, votes, labels="votes").label_report()
    assert "of 5,700 votes" in str(report) and len(str(report).splitlines()) < 40
    assert report.n_wrong == pytest.approx(wrong.sum(), rel=0.15)
    assert rows_of(report, "Worst sources")[0][0] == "7"


def test_it_stays_short_with_a_hundred_classes():
    rng, true = np.random.default_rng(0), np.arange(1000) % 100
    X = rng.normal(size=(100, 4))[true] + 0.01 * rng.normal(size=(1000, 4))
    flips = 0.9 * np.eye(100) + 0.1 * np.roll(np.eye(100), 1, axis=1)
    clf = ModaBoostClassifier("linear", noise=flips, n_rounds=2, cv=2, random_state=0)
    report = clf.fit(X, np.where(np.arange(1000) < 100, (true + 1) % 100, true)).label_report()
    assert report.n_wrong == pytest.approx(100, rel=0.1) and len(str(report).splitlines()) < 30
    assert "Other pairs account for" in str(report)


@pytest.mark.parametrize("labels", ["soft", "candidates"])
def test_labels_without_flips(labels):
    X, true, draw = table(400)
    y = np.eye(2)[true]
    y[draw < 0.3] = 0.5 if labels == "soft" else 1
    report = fit(X, y, noise=None, labels=labels).label_report()
    assert report.interval == (0, 400 if labels == "soft" else (draw >= 0.3).sum())
    assert "soft labels and candidates" in report.assumption
    assert 0 <= report.n_wrong <= (draw < 0.3).sum()


def test_rows_of_weight_zero_are_not_counted():
    X, true, draw = table(600)
    report = fit(X, true ^ (draw < 0.1), sample_weight=X.index >= 100).label_report()
    assert "of 500 labels" in str(report) and report.consensus[:100].isna().all(axis=None)


def test_a_fit_without_folds_says_what_to_do():
    X, true, _ = table(200)
    with pytest.raises(AttributeError, match="noise='estimate'"):
        fit(X, true, noise=None).label_report()


def test_it_survives_saving_and_pickling(hostile, tmp_path):
    hostile.save(tmp_path / "model.json", audit=True)
    for again in load(tmp_path / "model.json"), pickle.loads(pickle.dumps(hostile)):
        assert again.label_report()._repr_html_() == hostile.label_report()._repr_html_()


@pytest.mark.parametrize("name", ["auto", "three-classes-auto"])
def test_released_models_report_what_they_hold(name):
    pickled = pickle.loads((SAVED / f"pickles-0.1/{name}.pickle").read_bytes())
    for clf in load(SAVED / f"format-1/{name}.json"), pickled:
        report = clf.label_report()
        assert report.n_wrong == pytest.approx(np.nansum(1 - clf.label_quality_))
        assert "earlier release" in report.assumption and "Top suspects" in str(report)


def test_users_text_stays_text(hostile):
    report = hostile.label_report()
    soup = BeautifulSoup(report._repr_html_(), "html.parser")
    assert {tag.name for tag in soup.find_all()} == {"div", "table", "tr", "th", "td"}
    for text in soup.text, str(report):
        assert f"<script> is '{HOSTILE[0]}'" in text and r"$a$ & {b}\nccc" in text
    assert max(map(len, str(report).splitlines())) < 140


@pytest.mark.browser
@pytest.mark.parametrize("theme", ["color:#000;background:#fff", "color:#eee;background:#111"])
def test_it_is_legible_on_a_phone(hostile, page, theme):
    faults = watch(page)
    page.set_content(f'<body style="{theme}"><article>{hostile.label_report()._repr_html_()}')
    faults += page.evaluate(DETECTOR)["faults"] + page.evaluate(LAYOUT)
    assert [fault for fault in faults if not fault.startswith("raw TeX")] == []  # the user's own


def test_a_rare_false_is_a_part_of_its_own():
    values = (np.arange(100) >= 10).astype(float)
    part = divider(Schema.infer(values[:, None]).columns[0], values)(values)
    assert len(set(part[:10])) == len(set(part[10:])) == 1 and part[0] != part[-1]
