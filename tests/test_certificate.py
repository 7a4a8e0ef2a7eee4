"""Every fit keeps Theorem 1's promise, by its own record and by its staged scores."""

import pickle
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.figure import Figure
from sklearn.datasets import load_breast_cancer, load_digits, load_iris

from modalit import ModaBoostClassifier, datasets
from modalit._boosting.certificate import Certificate, Certificates
from modalit._losses.registry import LOSSES
from modalit.models import Forest, Linear, Tree

ARCHITECTURES = ["linear", "tree", "adt", "knn", "lbp", "forest"]
RATES = [1.0, 0.3, 0.05]


@pytest.fixture(scope="module")
def tables():
    """Breast cancer as it comes, and threes against eights with weights and flipped labels."""
    rng = np.random.default_rng(0)
    X, digit = load_digits(return_X_y=True)
    X, digit = X[np.isin(digit, [3, 8])], digit[np.isin(digit, [3, 8])]
    noisy = ((digit == 8) ^ (rng.random(len(X)) < 0.2)).astype(int)
    cancer, label = load_breast_cancer(return_X_y=True)
    return [(cancer, label, np.ones(len(label))), (X, noisy, rng.exponential(size=len(X)))]


def fit(model, loss, X, y, weight=None, rate=1.0, n_rounds=8):
    options = {"n_rounds": n_rounds, "learning_rate": rate, "early_stopping": False}
    return ModaBoostClassifier(model, loss, random_state=0, **options).fit(X, y, weight)


def replay(classifier, X):
    return np.array([np.zeros(len(X)), *classifier.staged_raw_score(X)])


def assert_certified(classifier, X, y, weight):
    """Recompute the risks and weights from the staged scores, and hold the record to them."""
    record, loss, s = classifier.certificate_, LOSSES[classifier.loss], weight / weight.sum()
    H = replay(classifier, X)
    risk, mean_weight = loss.surrogate(y, H) @ s, np.abs(y - loss.inverse_link(H[:-1])) @ s
    assert record.holds == (len(record.edge) > 0)
    np.testing.assert_allclose(record.risk, risk, rtol=0, atol=1e-9)
    np.testing.assert_allclose(record.mean_weight, mean_weight, rtol=0, atol=1e-9)
    assert (-np.diff(risk) >= record.promised - 1e-10).all()
    undamped = loss.kappa / 2 * record.edge**2 * record.compliance * mean_weight**2
    assert (record.promised > 0).all()
    assert (record.promised <= classifier.learning_rate * undamped + 1e-9).all()


@pytest.mark.parametrize("rate", RATES)
@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("model", ARCHITECTURES)
def test_it_holds_on_real_tables(tables, model, loss, rate):
    for X, y, weight in tables:
        classifier = fit(model, loss, X, y, weight, rate)
        assert len(classifier.certificate_.promised) > 0
        assert_certified(classifier, X, y, weight)


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("model", ARCHITECTURES)
@settings(derandomize=True, max_examples=10, deadline=None)
@given(
    rows=st.lists(
        st.tuples(
            st.sampled_from([-1e3, -1, 0, 0.02, 1, 2, np.nan]),
            st.integers(-3, 3),
            st.integers(0, 1),
            st.sampled_from([0, 1e-6, 0.25, 1, 1, 40]),
        ),
        min_size=2,
        max_size=24,
    ),
    rate=st.sampled_from(RATES),
)
@pytest.mark.slow
def test_it_holds_on_random_weighted_samples(model, loss, rows, rate):
    table = np.array([(0, 0, 0, 1), (1, 1, 1, 1), *rows], float)
    X, y, weight = table[:, :2], table[:, 2].astype(int), table[:, 3]
    assert_certified(fit(model, loss, X, y, weight, rate), X, y, weight)


def measured_from_a_step(loss, y, s, H, step, model):
    """A round's edge, compliance and promise at ν = 1, from the scores before and after it."""
    residual = s * (y - loss.inverse_link(H))
    if isinstance(model, Linear):  # one hypothesis, on the whole space
        regions, hypotheses = [np.ones(len(y), bool)], [step / np.abs(step).max()]
    else:  # a constant on each leaf that moved
        leaves = [step.round(9) == value for value in np.unique(step.round(9)) if value]
        regions = leaves if isinstance(model, Forest) else [np.any(leaves, axis=0)]
        hypotheses = leaves
    masses = np.broadcast_to([s[region].sum() for region in regions], len(hypotheses))
    gain = sum((residual @ h) ** 2 / mass for h, mass in zip(hypotheses, masses, strict=True))
    J = sum(np.abs(residual[region]).sum() ** 2 / s[region].sum() for region in regions)
    return np.sqrt(gain / J), J / np.abs(residual).sum() ** 2, loss.kappa / 2 * gain


@pytest.mark.parametrize("rate", [1.0, 0.3])
@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("model", [Linear(), Tree(), Forest(max_leaves=3, l2=0)], ids=repr)
def test_edge_compliance_and_promise_follow_from_the_staged_scores(tables, model, loss, rate):
    X, y, weight = tables[1]
    classifier = fit(model, loss, X, y, weight, rate, n_rounds=3)
    record, H, s = classifier.certificate_, replay(classifier, X), weight / weight.sum()
    measured = [
        measured_from_a_step(LOSSES[loss], y, s, before, step, model)
        for before, step in zip(H[:-1], np.diff(H, axis=0), strict=True)
    ]
    recorded = np.column_stack([record.edge, record.compliance, record.promised / rate])
    compared = slice(2 if isinstance(model, Linear) else 3)  # a penalty lowers the line's promise
    np.testing.assert_allclose(np.array(measured)[:, compared], recorded[:, compared], rtol=1e-6)


@pytest.mark.parametrize("model", ["linear", "tree", "forest"])
@pytest.mark.parametrize(("theta", "epsilon"), [(0, 0.3), (0, 0.05), (0.5, 0.1)])
def test_the_target_is_met_within_the_bound(tables, model, theta, epsilon):
    X, y, _ = tables[0]
    classifier = fit(model, "log", X, y, n_rounds=20)
    error = np.mean((2 * y - 1) * replay(classifier, X) <= theta, axis=1)
    needed = np.flatnonzero(error < epsilon)[0]
    assert needed <= classifier.certificate_.rounds_bound(theta, epsilon) < np.inf


def record(compliance=(1.0, 0.5, 0.25), damping=1.0, loss="square"):
    """A run with every edge and mean weight ½, each of whose rounds delivers just its promise."""
    half, compliance = np.full(len(compliance), 0.5), np.array(compliance, float)
    promised = damping * LOSSES[loss].kappa / 2 * half**4 * compliance
    risk = 0.25 - np.append(0, np.cumsum(promised))
    return Certificate(LOSSES[loss], risk, promised, half, compliance, half, "rounds spent")


def test_the_bound_follows_the_run_and_then_its_least_compliance():
    # B = 2 · ¼ / (2 · ε² · ¼ · ¼) = 4/ε²
    assert record([3, 0.5, 0.5]).rounds_bound(0, 1) == 3
    assert record([3, 2, 0.5]).rounds_bound(0, 1) == 2
    assert record().rounds_bound(0, 0.5) == 3 + (16 - 1.75) / 0.25
    assert record([1, 1], damping=0.25).rounds_bound(0, 0.5) == 64
    assert record([1, 1]).rounds_bound(0.5, 0.5) == 64
    assert replace(record([1, 1]), edge=np.array([0.5, 1.0])).rounds_bound(0, 1) == 2 + 2.75 * 4


def test_an_empty_bound_is_infinite():
    assert record().rounds_bound(1, 0.1) == np.inf
    assert record(loss="asymmetric").rounds_bound(3, 0.1) == np.inf
    assert record(loss="log").rounds_bound(np.inf, 0.1) == np.inf
    assert record().rounds_bound(0, 1e-200) == np.inf
    assert record([]).rounds_bound(0, 0.1) == np.inf


@pytest.mark.parametrize(("theta", "epsilon"), [(-1, 0.1), (0, 0), (0, 5), (np.nan, 0.1)])
def test_the_bound_refuses_a_meaningless_target(theta, epsilon):
    with pytest.raises(ValueError, match="epsilon"):
        record().rounds_bound(theta, epsilon)


def test_the_summary_says_why_the_fit_stopped(tables):
    X, y, _ = tables[1]
    fits = {
        "rounds spent": fit("tree", "log", X, y, n_rounds=2),
        "no edge left": fit(Linear(intercept=False), "log", *datasets.long_servedio(), n_rounds=99),
        "validation": ModaBoostClassifier("tree", early_stopping=True, random_state=0).fit(X, y),
    }
    for reason, classifier in fits.items():
        text = str(classifier.certificate_)
        assert classifier.certificate_.stopped == reason
        assert reason in text
        assert "holds" in text
        assert len(text.splitlines()) <= 6


def test_the_summary_names_the_first_broken_round():
    broken = replace(record(), promised=record().promised * [1, 1 + 1e-9, 2])
    assert not broken.holds
    assert "FAILS, first in round 2 of 3" in str(broken)
    assert "NOT all hold" in str(Certificates({"a": record(), "b": Certificates({"c": broken})}))


@pytest.mark.parametrize(
    "change",
    [
        {"stopped": "tired"},
        {"stopped": ["validation"]},
        {"risk": np.zeros(3)},
        {"risk": np.zeros(0)},
        {"risk": np.full(4, np.nan)},
        {"promised": [0.1, 0.1, 0.1]},
        {"promised": np.full(3, -1.0)},
        {"edge": np.full(3, 2.0)},
        {"edge": np.zeros(3)},
        {"compliance": np.ones((3, 1))},
        {"compliance": np.ones(3, int)},
        {"mean_weight": np.full(3, np.inf)},
    ],
)
def test_an_impossible_record_is_refused(change):
    with pytest.raises(ValueError, match=r"certificate's|A fit stops"):
        replace(record(), **change)


@pytest.mark.parametrize("parts", [{}, [record()], {"a": 1}, {1: record()}])
def test_impossible_parts_are_refused(parts):
    with pytest.raises(ValueError, match="part"):
        Certificates(parts)


def test_several_classes_have_one_part_each():
    X, y = load_iris(return_X_y=True)
    classifier = fit("tree", "log", X, y + 1)
    parts = pickle.loads(pickle.dumps(classifier.certificate_))
    assert parts.holds
    assert list(parts) == [parts[1], parts["2"], parts[np.int64(3)]]
    assert (len(parts), 3 in parts, 0 in parts) == (3, True, False)
    assert parts.rounds_bound(0, 0.1) == max(part.rounds_bound(0, 0.1) for part in parts)
    risks = LOSSES["log"].surrogate(np.eye(3)[y], classifier.raw_score(X)).mean(axis=0)
    np.testing.assert_allclose([part.risk[-1] for part in parts], risks, atol=1e-9)
    with pytest.raises(KeyError, match="Choose one of"):
        parts[0]
    with pytest.raises(AttributeError, match="Each booster has its own"):
        _ = parts.risk


@pytest.mark.filterwarnings("error", "ignore::DeprecationWarning")  # of an old Matplotlib
@pytest.mark.parametrize("run", [record(), record([0.5]), record([])], ids=["3", "1", "0"])
def test_the_plots_show_the_record(run):
    figure = Figure()
    delivered, promised = run.plot(figure.add_subplot(211)).lines
    points, _ = Certificates({"a": run, "b": run}).plot(figure.add_subplot(212)).lines
    figure.draw_without_rendering()
    np.testing.assert_array_equal(delivered.get_ydata(), -np.diff(run.risk))
    np.testing.assert_array_equal(promised.get_ydata(), run.promised)
    np.testing.assert_array_equal(points.get_xdata(), np.tile(run.promised, 2))
    assert (f"over {len(run.edge)} round" if len(run.edge) else "no round") in str(run)


def test_a_run_without_rounds_vouches_for_nothing():
    empty = record([])
    assert not empty.holds and not Certificates({"a": empty}).holds
    assert Certificates({"a": empty, "b": record()}).holds
