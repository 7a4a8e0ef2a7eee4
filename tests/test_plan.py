"""What a fit will do, as a table of cases. Nothing here is boosted."""

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import approx_fprime
from scipy.sparse import eye_array
from scipy.special import log_expit

from modalit import ModaBoostClassifier
from modalit._fitting.data import read_data
from modalit._fitting.joint import JointBooster
from modalit._fitting.plan import plan
from modalit._fitting.stack import Stack, log_loss, of_use
from modalit._labels.labels import Labels
from modalit.models import Blend


def planned(m=300, classes=2, X=None, fit=(), **options):
    y = np.arange(m) % classes
    form = options.get("labels", "single")
    y = {"single": y, "votes": np.column_stack([y, y])}.get(form, np.eye(classes)[y])
    X = np.random.default_rng(0).normal(size=(m, 2)) if X is None else X
    clf = ModaBoostClassifier(random_state=0, **options)
    return plan(clf, read_data(clf, X, y, **dict(fit)))


VALIDATION = {"X_val": np.zeros((2, 2)), "y_val": [0, 1]}
WIDE = eye_array(300, 100_000, format="csr")


@pytest.mark.parametrize(
    ("case", "noise", "stop_early", "held_out"),
    [
        ({}, "judged", True, [60] * 5),
        ({"m": 20}, "judged", True, [4] * 5),
        ({"m": 15}, "judged", False, [3] * 5),
        ({"m": 50, "X": np.zeros((50, 2))}, "judged", False, [10] * 5),
        ({"early_stopping": False}, "judged", False, [60] * 5),
        ({"cv": 2}, "judged", True, [150] * 2),
        ({"fit": VALIDATION}, "judged", True, [60] * 5),
        ({"noise": "estimate"}, "undone", True, [60] * 5),
        ({"noise": (0.1, 0.2)}, "undone", True, [60] * 5),
        ({"labels": "soft"}, "undone", True, [60] * 5),
        ({"noise": (0, "estimate")}, "through", True, [60] * 5),
        ({"labels": "votes"}, "through", True, [60] * 5),
        ({"labels": "candidates"}, "through", True, [60] * 5),
        ({"fit": {"source": np.arange(300) % 3}}, "through", True, [60] * 5),
        ({"fit": {"verified": [0] + [None] * 299}}, "through", True, [60] * 5),
        ({"m": 12_000}, "judged", True, [4000] * 3),
        ({"m": 50_000}, "judged", True, [25_000] * 2),
        ({"m": 60_000, "learning_rate": 0.1}, "judged", True, [20_000] * 3),
        ({"model": "tree"}, "ignored", True, [60] * 5),
        ({"model": "tree", "m": 99}, "ignored", False, []),
        ({"model": "tree", "m": 99, "fit": VALIDATION}, "ignored", True, []),
        ({"model": "tree", "m": 30_000}, "ignored", True, [3000]),
        ({"model": "tree", "m": 30_000, "cv": 2}, "ignored", True, [15_000] * 2),
        ({"model": "tree", "m": 30_000, "noise": "estimate"}, "undone", True, [10_000] * 3),
    ],
)
def test_labels_stopping_and_folds(case, noise, stop_early, held_out):
    found = planned(**case)
    assert (found.noise, found.stop_early) == (noise, stop_early)
    assert [fold.held.sum() for fold in found.folds] == held_out


FORESTS = "greedy forest, randomised forest"
JOINT = "greedy forest jointly, randomised forest jointly, linear jointly, "
TOWNS = pd.DataFrame({"town": [f"t{i % 40}" for i in range(10_000)]})


@pytest.mark.parametrize(
    ("case", "members"),
    [
        ({}, f"{FORESTS}, linear, bumps"),
        ({"m": 15}, "forest"),
        ({"m": 50_000}, f"{FORESTS}, linear"),
        ({"m": 10_000, "X": TOWNS}, FORESTS),
        ({"m": 10_000, "classes": 3}, "greedy forest × 3, randomised forest × 3, linear × 3"),
        ({"m": 10_000, "classes": 13}, JOINT + "bumps jointly"),
        ({"m": 10_000, "classes": 3, "labels": "votes"}, JOINT + "bumps × 3"),
        ({"X": WIDE}, "linear, forest"),
        ({"X": WIDE, "classes": 3}, "linear × 3, forest × 3"),
        ({"model": "forest", "classes": 3}, "× 3"),
        ({"model": "forest", "classes": 3, "multiclass": "joint"}, "jointly"),
        ({"model": "forest", "classes": 3, "labels": "votes"}, "jointly"),
        ({"model": "forest", "classes": 3, "labels": "soft"}, "jointly"),
        ({"model": "forest", "classes": 3, "labels": "soft", "loss": "matusita"}, "× 3"),
        ({"model": Blend(["tree", "adt"]), "classes": 3}, "tree jointly, adt × 3"),
        ({"model": Blend(["tree", "adt"]), "classes": 3, "multiclass": "ovr"}, "tree × 3, adt × 3"),
    ],
)
def test_members(case, members):
    def describe(name, boosters):
        how = "jointly" if isinstance(boosters[0], JointBooster) else ""
        return f"{name} {f'× {len(boosters)}' if len(boosters) > 1 else how}".strip()

    assert ", ".join(describe(*member) for member in planned(**case).members.items()) == members


def test_the_users_budget_replaces_that_of_every_member():
    members = planned(classes=3, n_rounds=7, learning_rate=0.5).members
    assert {(b.n_rounds, b.rate) for boosters in members.values() for b in boosters} == {(7, 0.5)}


@pytest.mark.parametrize(
    ("case", "hurried", "on_trial"),
    [
        ({}, True, True),
        ({"m": 9999}, False, False),
        ({"classes": 3}, True, True),
        ({"classes": 13}, True, False),
        ({"n_rounds": 50}, False, True),
        ({"learning_rate": 0.1}, False, True),
        ({"early_stopping": False}, False, False),
        ({"fit": VALIDATION}, False, False),
        ({"model": Blend(["forest", "linear"])}, False, False),
    ],
)
def test_only_the_default_on_a_large_table_cuts_corners(case, hurried, on_trial):
    [forest, *_], *_ = planned(**{"m": 10_000} | case).members.values()
    assert (forest.hurried, forest.on_trial) == (hurried, on_trial)


def test_a_member_stays_only_if_the_others_cannot_stand_in_for_it():
    rng = np.random.default_rng(0)
    a, b, junk = rng.normal(size=(3, 5000))
    labels = Labels((rng.logistic(size=5000) < a + b).astype(int), 2)
    logs = log_expit(np.array([[-H, H] for H in (a, junk, b, a + 0.3 * junk)]))
    assert of_use(logs, labels, np.ones(5000)).tolist() == [True, False, True, False]


@pytest.mark.parametrize("form", ["certain", "soft", "likelihood"])
def test_the_gradient_of_the_stack(form):
    rng = np.random.default_rng(0)
    table = {} if form == "certain" else {form: rng.dirichlet(np.ones(3), 40)}
    rest = rng.normal(size=(2, 3, 40)), Labels(rng.integers(3, size=40), 3, **table), rng.random(40)
    flips, at = rng.dirichlet(np.ones(3), 3), rng.random(5)

    def loss(x):
        return log_loss(Stack(x[:2], x[2:], flips), *rest)

    np.testing.assert_allclose(loss(at)[1], approx_fprime(at, lambda x: loss(x)[0]), atol=1e-4)
