"""The linear separator against closed forms, SciPy and scikit-learn."""

from dataclasses import replace

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize
from sklearn.datasets import load_breast_cancer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedShuffleSplit, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, scale
from sklearn.tree import DecisionTreeClassifier

from modalit import ModaBoostClassifier
from modalit.datasets import long_servedio
from modalit.models import Linear

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

SETTING_ONE = {  # p at the large margin, a penalizer and the puller
    "log": [0.763056, 0.478002, 0.641201],
    "square": [0.763053, 0.478068, 0.641227],
    "matusita": [0.763056, 0.478006, 0.641203],
    "asymmetric": [0.759298, 0.556283, 0.672513],
}
CANCER, BENIGN = load_breast_cancer(return_X_y=True)


def fit(X, y, weight=None, intercept=True, **options):
    clf = ModaBoostClassifier(Linear(intercept), early_stopping=False, n_jobs=1, **options)
    return clf.fit(X, y, weight)


def logistic(X, y, weight=None):
    return LogisticRegression(C=1e15, solver="newton-cholesky", tol=1e-12).fit(X, y, weight)


def mixed_table():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {"$a_$": rng.normal(50, 9, 300), "<b>": rng.choice(list("xyz"), 300), "c": rng.random(300)}
    )
    y = rng.logistic(size=300) < (table["$a_$"] - 50) / 5 + (table["<b>"] == "y")
    table.loc[::7, "$a_$"] = np.nan
    return table, y


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("loss", SETTING_ONE)
def test_setting_one_with_defaults(loss, mirrored):
    X, y, weight = long_servedio(mirrored=mirrored)
    clf = ModaBoostClassifier(Linear(intercept=False), loss).fit(X, y, weight)
    if not (mirrored and loss == "asymmetric"):  # whose negative points pull differently
        assert_allclose(clf.predict_proba(X[[0, 1, 3]])[:, 1], SETTING_ONE[loss], atol=2e-6)
    assert (clf.raw_score(X[:4]) > 0).tolist() == [True, False, False, True]
    assert clf.model_.intercept == 0
    assert clf.certificate_.stopped == "no edge left"


@pytest.mark.parametrize(("rate", "most_rounds"), [(1, 25), (0.5, 60), (0.1, 300)])
def test_reaches_weighted_logistic_regression_in_the_users_units(rate, most_rounds):
    X, weight = CANCER[:, :10], 1 + np.arange(len(CANCER)) % 3
    clf, reference = fit(X, BENIGN, weight, learning_rate=rate), logistic(X, BENIGN, weight)
    assert_allclose(clf.predict_proba(X), reference.predict_proba(X), atol=1e-4)
    assert_allclose(clf.model_.coef, reference.coef_[0], rtol=1e-2)
    assert_allclose(X @ clf.model_.coef + clf.model_.intercept, clf.raw_score(X), atol=1e-9)
    assert len(clf.certificate_.edge) <= most_rounds


@pytest.mark.parametrize("loss", ["square", "matusita", "asymmetric"])
def test_reaches_the_minimum_that_scipy_finds(loss):
    clf = fit(CANCER[:, :5], BENIGN, loss=loss)
    Z, loss = np.column_stack([np.ones(len(CANCER)), scale(CANCER[:, :5])]), clf.model_.loss
    best = minimize(lambda beta: loss.surrogate(BENIGN, Z @ beta).mean(), np.zeros(6), tol=1e-7)
    assert clf.certificate_.risk[-1] == pytest.approx(best.fun, abs=1e-7)


def test_finds_a_signal_in_the_difference_of_two_nearly_equal_columns():
    rng = np.random.default_rng(0)
    common, signal = rng.normal(size=(2, 500))
    y = rng.logistic(size=500) < 2 * signal
    X = np.column_stack([1e12 * common, common + 1e-4 * signal, common, np.ones(500)])
    plain = np.column_stack([common, signal])
    assert_allclose(fit(X, y).predict_proba(X), logistic(plain, y).predict_proba(plain), atol=1e-5)


def test_stops_on_columns_that_differ_only_by_rounding():
    X = np.column_stack([CANCER[:, :2], CANCER[:, :2].sum(axis=1).astype(np.float32)])
    assert len(fit(X, BENIGN).certificate_.edge) < 40


def test_a_wide_table_reaches_the_same_minimum():
    X = CANCER[:, :3]
    wide = X @ np.random.default_rng(0).normal(size=(3, 450))
    expected = logistic(X, BENIGN).predict_proba(X)
    assert_allclose(fit(wide, BENIGN).predict_proba(wide), expected, atol=1e-4)


@pytest.mark.parametrize("loss", SETTING_ONE)
def test_separable_rows_keep_finite_scores(loss):
    X = np.random.default_rng(0).normal(size=(30, 40))
    clf = fit(X, X[:, 0] > 0, loss=loss, n_rounds=5000)
    assert np.isfinite(clf.raw_score(X)).all()
    assert clf.score(X, X[:, 0] > 0) == 1
    assert clf.certificate_.holds
    assert clf.certificate_.stopped == "no edge left"


def test_categories_and_gaps_match_logistic_regression_on_dummies():
    table, y = mixed_table()
    dummies = pd.get_dummies(table, drop_first=True).assign(gap=table["$a_$"].isna()).fillna(0)
    expected = logistic(dummies, y).predict_proba(dummies)
    assert_allclose(fit(table, y).predict_proba(table), expected, atol=1e-6)


def test_the_printed_formula_gives_the_score():
    table, y = mixed_table()
    model = fit(table, y).model_
    _, constant, *lines = str(model).splitlines()
    for i in (0, 1):
        a, b, c = table.iloc[i]
        values = {"$a_$": a, "[$a_$ is missing]": np.isnan(a), f"[<b> is '{b}']": 1, "c": c}
        score = float(constant.removeprefix("H = "))
        for line in lines:
            coef, name = line.split(" * ")
            name, _, fill = name.partition("  (if missing: ")
            value = values.get(name, 0)
            score += float(coef.replace(" ", "")) * (float(fill[:-1]) if np.isnan(value) else value)
        assert score == pytest.approx(model.raw_score(table)[i], abs=1e-9)


def test_draws_explains_and_ranks_by_column_name():
    table, y = mixed_table()
    clf = fit(table, y)
    ax = clf.model_.draw()
    ax.figure.canvas.draw()
    assert ax.get_yticklabels()[-1].get_text() == "$a_$"
    plt.close(ax.figure)
    assert clf.model_.explain(table).index[1] == "$a_$ = missing"
    assert clf.feature_importances_.argsort().tolist() == [2, 1, 0]


def test_pure_noise_stays_near_the_base_rate():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(400, 20)), rng.random(400) < 0.3
    clf = ModaBoostClassifier(Linear(), random_state=0, n_jobs=1).fit(X, y)
    assert clf.predict_proba(X)[:, 1].std() < 0.04


@pytest.mark.parametrize(
    ("model", "peer"),
    [
        ("linear", make_pipeline(StandardScaler(), LogisticRegression())),
        ("tree", DecisionTreeClassifier(random_state=0)),
        ("knn", make_pipeline(StandardScaler(), KNeighborsClassifier())),
    ],
)
@pytest.mark.slow
def test_breast_cancer_is_within_one_and_a_half_points_of_scikit_learn(model, peer):
    splits = StratifiedShuffleSplit(10, test_size=0.3, random_state=0)
    ours = ModaBoostClassifier(model, random_state=0, n_jobs=1)
    accuracy = [cross_val_score(clf, CANCER, BENIGN, cv=splits).mean() for clf in (ours, peer)]
    assert accuracy[0] >= accuracy[1] - 0.015


def test_a_wrong_option_or_a_damaged_model_is_refused():
    with pytest.raises(ValueError, match="intercept must be True or False"):
        fit(CANCER, BENIGN, intercept="no")
    model = fit(CANCER[:, :2], BENIGN).model_
    for change in (
        {"steps": model.steps[:, 1:]},
        {"steps": model.steps * np.nan},
        {"design": replace(model.design, source=np.array([0, 2]))},
        {"design": replace(model.design, centred=False)},
    ):
        with pytest.raises(ValueError, match="The field"):
            replace(model, **change)
