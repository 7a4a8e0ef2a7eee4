"""The loop and its line search, against closed forms and SciPy, with no architecture involved."""

from itertools import islice

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import brentq, minimize

from modalit._boosting.leverage import exact_leverage
from modalit._boosting.loop import boost
from modalit._boosting.protocol import Round, Sample
from modalit._boosting.scores import Scores
from modalit._losses.registry import LOSSES
from modalit._tables.schema import Schema
from modalit.datasets import long_servedio

every_loss = pytest.mark.parametrize("loss", LOSSES.values(), ids=list(LOSSES))


class Script:
    """An oracle that proposes the given rounds in turn, and keeps their leverages."""

    def __init__(self, *rounds):
        self.rounds, self.leverages = iter(rounds), []

    def propose(self, residual):
        return next(self.rounds, None)

    def accept(self, leverage):
        self.leverages.append(leverage)


def start(loss, y, weight=None, H=None):
    X = np.zeros((len(y), 1))
    weight = np.ones(len(y)) if weight is None else np.array(weight, float)
    scores = Scores(Sample(X, weight, Schema.infer(X), loss), np.array(y, float))
    if H is not None:
        scores.move(Round(h=np.array(H, float)), np.ones(1))
    return scores


def leverage(scores, round_):
    return exact_leverage(scores, round_, scores.measure(round_))


@every_loss
def test_boosting_the_columns_minimises_the_risk(loss):
    X, y, weight = long_servedio()
    scores = start(loss, y, weight)
    list(boost(Script(*[Round(h=column.copy()) for column in X.T] * 20), scores))
    best = minimize(lambda a: weight @ loss.surrogate(y, X @ a), [0, 0], method="Powell", tol=1e-14)
    np.testing.assert_allclose(scores.H, X @ best.x, atol=1e-5)
    assert scores.risk == pytest.approx(best.fun, abs=1e-12)


@every_loss
@pytest.mark.parametrize("frequency", [1e-9, 0.01, 0.3, 0.75, 1 - 1e-9])
@pytest.mark.parametrize("H", [-30, 0, 0.5, 1e5])
def test_a_constant_step_reaches_the_label_frequency_from_any_score(loss, frequency, H):
    scores = start(loss, [1, 0], [frequency, 1 - frequency], [H, H])
    reached = loss.inverse_link(H + leverage(scores, Round()))
    np.testing.assert_allclose(reached, frequency, rtol=0, atol=1e-10)


@every_loss
@pytest.mark.parametrize("label", [0, 1])
def test_a_pure_region_takes_one_finite_step_and_keeps_its_promise(loss, label):
    scores = start(loss, [label] * 3, H=[-0.5, 0, 0.7])
    risk = scores.risk
    [promise] = boost(Script(Round(), Round()), scores)
    assert np.abs(scores.H).max() < 1e7
    np.testing.assert_allclose(loss.inverse_link(scores.H), label, rtol=0, atol=1e-11)
    assert risk - scores.risk >= promise.promised


@pytest.mark.parametrize("name", ["square", "asymmetric"])
@pytest.mark.parametrize("label", [0, 1])
def test_a_bounded_link_takes_the_root_nearest_zero(name, label):
    loss, H, h = LOSSES[name], np.array([-0.5, 0, 0.7]), np.array([1, 0.1, 3])
    steps = (loss.link(label) - H) / h
    step = leverage(start(loss, [label] * 3, H=H), Round(h=h))
    np.testing.assert_allclose(step, steps[np.abs(steps).argmax()], rtol=1e-8)


@every_loss
def test_parts_without_weight_or_edge_stay_put(loss):
    p = float(loss.inverse_link(0))
    scores = start(loss, [1, 0, 1, 0, 1], [3, 1, p, 1 - p, 0])
    oracle = Script(Round(part=np.array([0, 0, 1, 1, 2]), n_parts=4, one_region=False))
    [promise] = boost(oracle, scores)
    np.testing.assert_allclose(oracle.leverages[0], [loss.link(0.75), 0, 0, 0], atol=1e-10)
    assert np.isfinite(promise).all()


@every_loss
def test_held_out_rows_are_scored_and_change_nothing(loss):
    h = np.array([1, -0.5, 0.3, 1e6])
    alone, joined = start(loss, [1, 1, 0]), start(loss, [1, 1, 0, 0], [1, 1, 1, 0])
    oracle = Script(Round(h=h))
    np.testing.assert_allclose(*boost(oracle, joined), *boost(Script(Round(h=h[:3])), alone))
    np.testing.assert_allclose(joined.H, oracle.leverages[0] * h)
    np.testing.assert_allclose(joined.H[:3], alone.H)


@every_loss
@pytest.mark.parametrize("l2", [1e-3, 1, 1e6])
def test_the_penalised_leverage_is_the_root(loss, l2):
    step = leverage(start(loss, [1, 1], [2, 3]), Round(l2=l2))
    root = brentq(lambda a: 5 * (1 - loss.inverse_link(a)) - l2 * a, 0, 1e4, xtol=1e-20)
    np.testing.assert_allclose(step, root, rtol=1e-8)


@every_loss
@pytest.mark.parametrize(("weight", "size"), [(1e-100, 1), (1e100, 1), (1, 1e-80), (1, 1e80)])
def test_the_scale_of_the_weights_and_of_the_hypothesis_does_not_matter(loss, weight, size):
    y, h = [1, 1, 0, 0], np.array([1, -0.2, 0.3, -1])
    plain, scaled = start(loss, y), start(loss, y, [weight] * 4)
    np.testing.assert_allclose(
        *boost(Script(Round(h=size * h)), scaled), *boost(Script(Round(h=h)), plain)
    )
    np.testing.assert_allclose(scaled.H, plain.H)


def test_the_learning_rate_shortens_only_the_rounds_that_allow_it():
    for shrink, expected in [(True, 0.1), (False, 1)]:
        scores = start(LOSSES["log"], [1, 0], [3, 1])
        list(boost(Script(Round(shrink=shrink)), scores, 0.1))
        np.testing.assert_allclose(scores.H, expected * np.log(3))


def test_a_newton_step_is_kept_only_if_it_delivers():
    good = start(LOSSES["log"], [1, 0], [3, 1])
    list(boost(Script(Round(newton=True)), good))
    np.testing.assert_allclose(good.H, 1)  # (¾ − ½) / ¼, short of the root log 3
    bad = start(LOSSES["log"], [1, 0], H=[-3, -3])  # Newton would land at 5, at a higher risk
    list(boost(Script(Round(newton=True)), bad))
    np.testing.assert_allclose(bad.H, 0, atol=1e-9)


@pytest.mark.parametrize("round_", [Round(), Round(h=np.zeros(2)), Round(rows=np.arange(0))])
def test_a_round_without_an_edge_ends_the_run_and_is_not_accepted(round_):
    oracle, scores = Script(round_, Round(rows=np.array([0]))), start(LOSSES["log"], [1, 0])
    assert list(boost(oracle, scores)) == []
    assert not oracle.leverages
    assert not scores.H.any()


def test_the_loop_runs_no_round_that_it_was_not_asked_for():
    oracle = Script(*[Round()] * 5)
    list(islice(boost(oracle, start(LOSSES["log"], [1, 1, 0]), 0.1), 2))
    assert (len(oracle.leverages), len(list(oracle.rounds))) == (2, 3)


@pytest.mark.filterwarnings("ignore:invalid value")
@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_a_hypothesis_that_is_not_finite_is_refused(value):
    with pytest.raises(ValueError, match="not finite"):
        list(boost(Script(Round(h=np.array([1, value]))), start(LOSSES["log"], [1, 0])))


@every_loss
@settings(derandomize=True, max_examples=50, deadline=None)
@given(
    rows=st.lists(
        st.tuples(
            st.integers(0, 1),
            st.sampled_from([0, 1e-9, 0.01, 1, 1, 50]),
            st.floats(-40, 40),
            st.integers(-300, 300),
            st.integers(0, 2),
        ),
        min_size=1,
        max_size=10,
    ),
    options=st.tuples(st.booleans(), st.sampled_from([0.0, 0.5]), st.booleans(), st.booleans()),
    rate=st.sampled_from([1, 0.5, 0.01]),
)
def test_any_round_delivers_its_promise(loss, rows, options, rate):
    y, weight, H, h, part = map(np.array, zip((1, 1, 0, 100, 0), *rows, strict=True))
    scores, risk = start(loss, y, weight, H), np.average(loss.surrogate(y, H), weights=weight)
    for promise in boost(Script(Round(None, h / 100, part, 3, *options)), scores, rate):
        after = np.average(loss.surrogate(y, scores.H), weights=weight)
        assert risk - after >= promise.promised - 1e-12 * (1 + risk)
        assert 0 < promise.edge <= 1 + 1e-12
