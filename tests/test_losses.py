"""One suite of laws for every loss, built in or custom."""

import pickle
from itertools import pairwise

import numpy as np
import pytest
import sympy as sp
from numpy.testing import assert_allclose, assert_array_equal
from scipy.integrate import fixed_quad

from modalit import ProperLoss
from modalit._losses.formulas import FORMULAS, u
from modalit._losses.registry import LOSSES, resolve_loss
from modalit._storage.losses import loss_from_json, loss_to_json

pytestmark = pytest.mark.filterwarnings("error")

CUSTOM = {
    "typed log": lambda: ProperLoss(*FORMULAS["log"]),
    "typed asymmetric": lambda: ProperLoss(*FORMULAS["asymmetric"]),
    "shifted": lambda: ProperLoss((1 - u) ** 2 - 3, u**2 + 1),
    "spherical": lambda: ProperLoss.from_bayes_risk(1 - sp.sqrt(u**2 + (1 - u) ** 2)),
    "half bounded": lambda: ProperLoss.from_weight(u**-1.5 * (1 - u) ** -0.25),
    "peak": lambda: ProperLoss.from_weight(1 + 50 * sp.exp(-10_000 * (u - 0.2) ** 2)),
    "steps": lambda: ProperLoss.from_weight(sp.Piecewise((9, (u > 0.2) & (u < 0.3)), (1, True))),
}
SIZES = np.append(np.geomspace(1e-9, 1e6, 151), np.linspace(0, 6, 121))
SCORES = np.unique(np.append(SIZES, -SIZES))
ANSWERS = np.linspace(0.005, 0.995, 199)


@pytest.fixture(scope="module", params=[*LOSSES, *CUSTOM])
def loss(request):
    return LOSSES.get(request.param) or CUSTOM[request.param]()


def terms(loss, y, H):
    return loss._terms(np.full(len(H), float(y)), H)


def test_the_inverse_link_undoes_the_link(loss):
    assert_allclose(loss.inverse_link(loss.link(ANSWERS)), ANSWERS, rtol=1e-12)
    assert_allclose(loss.inverse_link(loss.link([0.0, 1.0])), [0, 1], atol=1e-14)


def test_probabilities_rise_from_0_to_1(loss):
    p = loss.inverse_link(np.concatenate([[-np.inf], SCORES, [np.inf]]))
    assert (p[0], p[-1]) == (0, 1)
    assert np.diff(p).min() >= -1e-15


def test_the_truth_is_the_only_best_answer(loss):
    H = loss.link(ANSWERS)
    risk = np.outer(ANSWERS, loss.surrogate(1, H)) + np.outer(1 - ANSWERS, loss.surrogate(0, H))
    assert_array_equal(risk.argmin(axis=1), np.arange(len(ANSWERS)))


def test_the_two_surrogates_differ_by_the_score(loss):
    assert_allclose(loss.surrogate(0, SCORES) - loss.surrogate(1, SCORES), SCORES, 1e-13, 1e-13)


def test_the_surrogate_is_the_integral_of_the_inverse_link(loss):
    H = loss.link([0.01, 0.2, 0.3, 0.5, 0.99])
    area = sum(fixed_quad(loss.inverse_link, *ends, n=500)[0] for ends in pairwise(H))
    assert loss.surrogate(0, H[-1]) - loss.surrogate(0, H[0]) == pytest.approx(area, rel=1e-9)


def test_the_curvature_is_the_slope_of_the_inverse_link(loss):
    H = loss.link(ANSWERS + 0.001)
    slope = (loss.inverse_link(H + 1e-6) - loss.inverse_link(H - 1e-6)) / 2e-6
    assert_allclose(terms(loss, 0, H)[1], slope, rtol=1e-5)


@pytest.mark.parametrize("y", [0, 1])
def test_the_terms_are_finite_and_agree_with_the_public_methods(loss, y):
    H = np.append(SCORES, [-1e300, 1e300])
    residual, curvature, surrogate = terms(loss, y, H)
    assert np.isfinite([residual, curvature, surrogate]).all()
    assert_allclose(residual, y - loss.inverse_link(H), atol=1e-15)
    assert_allclose(surrogate, loss.surrogate(y, H), rtol=1e-13, atol=1e-300)
    assert ((curvature >= 0) & (curvature <= (1 + 1e-15) / loss.kappa)).all()


@pytest.mark.parametrize("y", [0, 1])
@pytest.mark.parametrize("step", [-7, -0.3, -1e-3, 1e-3, 0.3, 7])
def test_the_surrogate_lies_between_its_tangent_and_the_parabola(loss, y, step):
    residual, _, before = terms(loss, y, SCORES)
    above = loss.surrogate(y, SCORES + step) - before + residual * step
    rounding = 1e-13 * (1 + np.abs(SCORES))
    assert (above >= -rounding).all()
    assert (above <= step**2 / (2 * loss.kappa) + rounding).all()


def test_kappa_and_the_floor_are_the_best_constants(loss):
    H = loss.link(np.linspace(1e-9, 1 - 1e-9, 4001))
    assert terms(loss, 0, H)[1].max() * loss.kappa == pytest.approx(1, abs=1e-6)
    least = min(loss.surrogate(y, np.append(SCORES, [-1e200, 1e200])).min() for y in (0, 1))
    assert loss.floor <= least <= loss.floor + 1e-12


def test_symmetry_is_the_margin_form(loss):
    same = np.allclose(loss.surrogate(1, SCORES), loss.surrogate(0, -SCORES), 1e-12, 0)
    assert same == loss.is_symmetric
    assert (loss.inverse_link(0) == 0.5) == loss.is_symmetric


def test_a_tiny_residual_is_the_integral_of_the_curvature(loss):
    start, end = loss.link([1 - 1e-6, 1])
    start, end = (start + 30, start + 90) if np.isinf(end) else (start, end)
    area = fixed_quad(lambda H: terms(loss, 1, H)[1], start, end, n=500)[0]
    before, after = terms(loss, 1, np.array([start, end]))[0]
    assert before - after == pytest.approx(area, rel=1e-7, abs=0)
    assert before > 0


def test_shapes_broadcast_and_input_is_left_alone(loss):
    H = np.array([[-1, 0, 2]], np.float32)
    H.flags.writeable = False
    assert loss.surrogate([[False], [True]], H).shape == (2, 3)
    assert loss.inverse_link(H).dtype == np.float64
    assert (
        loss.link([]).shape == loss.inverse_link([]).shape == loss.surrogate([], []).shape == (0,)
    )
    assert np.shape(loss.link(0.3)) == np.shape(loss.surrogate(1, 0.3)) == ()


def test_nan_is_never_turned_into_a_number(loss):
    with np.errstate(invalid="ignore"):
        results = [loss.link(np.nan), loss.inverse_link(np.nan), loss.surrogate(1, np.nan)]
    assert np.isnan(results).all()


def test_copies_compute_the_same(loss):
    for copy in pickle.loads(pickle.dumps(loss)), loss_from_json(loss_to_json(loss)):
        assert_array_equal(terms(copy, 1, SCORES), terms(loss, 1, SCORES))
    assert resolve_loss(loss) is loss


@pytest.mark.parametrize("wrong", ["logistic", None, 3, ProperLoss, -sp.log(u)])
def test_an_unknown_loss_lists_the_known_ones(wrong):
    with pytest.raises(ValueError, match=r"log.*square.*matusita.*asymmetric.*ProperLoss"):
        resolve_loss(wrong)
