"""A twin gives its kernel's results to the last bit, and spares a first small fit the compiler."""

import os
import pickle
import subprocess
import sys
from copy import deepcopy

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from modalit._base import twins
from modalit._base.compile import bare_kernel
from modalit._kernels import growth, nearest
from modalit._kernels.bins import assign_bins, make_bins, read_only
from modalit._kernels.log_loss import log_terms
from modalit._kernels.replay import add_trees, bin_rows, grid_of, make_program
from modalit._kernels.sums import NO_H, NO_PART, add_up, shift, weigh
from tests.tools import ROOT


def agree(kernel, *arguments):
    """Both get their own copy of each array that can be written, and must leave it the same."""
    outcomes = []
    for function in (kernel.compiled, kernel.twin):
        own = [a if is_read_only(a) else deepcopy(a) for a in arguments]
        with np.errstate(all="ignore"):
            outcomes.append([function(*own), *(a for a in own if isinstance(a, np.ndarray))])
    for compiled, twin in zip(*outcomes, strict=True):
        assert_array_equal(twin, compiled)


def is_read_only(value):
    return isinstance(value, np.ndarray) and not value.flags.writeable


def awkward_table(rng):
    """Ties, gaps, infinities, a copy, a constant, and categories of few and of many levels."""
    m = rng.choice([2, 9, 80, 600])
    X = rng.normal(size=(m, 8))
    X[:, 1], X[:, 3], X[:, 4] = X[:, 1].round(), X[:, 0], 7
    X[:, 5], X[:, 6] = rng.integers(4, size=m), rng.integers(400, size=m) % rng.choice([12, 400])
    X[:, 7] = np.where(X[:, 7] > 1, np.inf, X[:, 7])
    X[rng.random(X.shape) < rng.choice([0, 0.3], 8) * rng.integers(2)] = np.nan
    return X, [j in (5, 6) for j in range(8)]


@pytest.mark.parametrize("seed", range(60))
def test_the_same_trees_grow_and_are_replayed(seed, monkeypatch):
    rng = np.random.default_rng(seed)
    X, is_category = awkward_table(rng)
    weight = [np.ones(len(X)), rng.integers(3, size=len(X)), rng.lognormal(0, 4, len(X))][seed % 3]
    weight = np.append(1.0, weight[1:])
    bins = make_bins(X, weight, is_category, rng.choice([2, 16, 255]), 1)
    options = (
        rng.choice([2, 12, 64]),
        rng.choice([0, 1, 4.5]),
        rng.choice([0, 4, 4e12], p=[0.45, 0.5, 0.05]),
    )
    signal = np.nan_to_num(np.sin(X[:, [0, 1, 5, 6]])).sum(axis=1) / 4
    residuals = weight * np.array(
        [signal + rng.normal(size=len(X)), np.sign(signal), 1e-9 * signal]
    )
    grown, columns = [], rng.choice([1, 3, 8])
    for function in (growth.grow.compiled, growth.grow.twin):
        monkeypatch.setattr(growth, "grow", function)
        grower = growth.Grower(bins, weight, *options, columns, seed, 1)
        with np.errstate(all="ignore"):
            trees = [
                deepcopy(grower.tree(r, at_random))
                for r in residuals
                for at_random in (False, True)
            ]
        grown.append([(splits.tobytes(), leaf.tolist()) for splits, leaf in trees])
    assert grown[0] == grown[1]

    splits, new = trees[0][0], rng.permuted(X, axis=0) + np.array([0, 0, 0, 0, 0, seed % 2, 0, 0])
    tests, test = growth.read_tests(bins.grid, splits)
    grid, values = grid_of(tests, is_category), rng.normal(size=len(splits) + 1)
    program = make_program(grid, tests, np.array([0, len(splits)]), splits["leaf"], test, values)
    for dtype in (np.float32, np.float64):
        agree(assign_bins, bins.grid, read_only(new.astype(dtype)), bins.by_column * 0, 0)
    agree(add_trees, program, 0, 1, bin_rows(grid, new), np.ones(len(X), np.uint8), signal)


@pytest.mark.parametrize("m", [0, 1, 37, 900])
@pytest.mark.parametrize("has_h", [False, True])
@pytest.mark.parametrize("n_parts", [1, 5])
def test_the_same_sums_come_out(m, has_h, n_parts):
    rng = np.random.default_rng(m)
    H, residual, curvature = rng.normal(size=(3, m)) * 10.0 ** rng.integers(-9, 4, (3, m))
    weight, y = rng.choice([0, 0.3, 2], m), rng.integers(2, size=m).astype(float)
    h = np.where(weight > 0, rng.normal(size=m), np.inf) if has_h else NO_H
    part = rng.integers(n_parts, size=m).astype(np.uint32) if n_parts > 1 else NO_PART
    agree(shift, H, h, part, rng.normal(size=n_parts))
    agree(log_terms, y, H, *np.zeros((3, m)))
    agree(weigh, weight, (residual, curvature, np.where(weight > 0, H, np.nan)), *np.zeros((2, m)))
    agree(add_up, weight, residual, curvature, h, part, np.zeros((n_parts, 5)))


def test_a_twin_refuses_the_rounds_that_its_kernel_does():
    ones, part = np.ones(3), np.arange(3, dtype=np.uint32)
    with pytest.raises(ValueError, match="A round's parts"):
        shift.twin(ones, NO_H, part, np.ones(2))
    with pytest.raises(ValueError, match="A round's parts"):
        add_up.twin(ones, ones, ones, NO_H, part, np.zeros((2, 5)))


def test_the_same_neighbours_are_found_among_ties():
    rng = np.random.default_rng(0)
    Z, tile = rng.normal(size=(50, 3)).round(), rng.normal(size=(3, 40)).round()
    found, least = np.zeros((50, 45), np.int32), np.full((50, 45), np.inf)
    for first in (0, 40):
        agree(nearest.scan, Z, tile, first, found, least)
        nearest.scan(Z, tile, first, found, least)


@pytest.mark.parametrize(
    ("seconds", "rows", "answers"), [(9, 3, "tt"), (1e-12, 3, "tk"), (9, 1001, "kk")]
)
def test_a_twin_answers_while_the_job_is_small(seconds, rows, answers, monkeypatch):
    monkeypatch.setattr(twins.PATIENCE, "seconds", seconds)
    either = twins.with_twin(lambda x: 0)(bare_kernel(lambda x: 1, cache=False))
    assert "".join("tk"[either(np.ones(size))] for size in (rows, 3)) == answers


FIRST_FIT = """
import numpy as np, pandas as pd, modalit
rng = np.random.default_rng(0)
X = pd.DataFrame({"a": rng.normal(size=120), "b": rng.normal(size=120), "c": list("uvw") * 40})
y = (X["a"] + (X["c"] == "u") > 0) ^ (rng.random(120) < 0.2)
X.loc[::7, "b"] = np.nan
clf = modalit.ModaBoostClassifier(noise="estimate", random_state=0).fit(X, y)
found = clf.predict_proba(X), clf.model_.out_of_fold_loss, clf.label_quality_
"""


@pytest.mark.slow
def test_a_first_fit_compiles_nothing_and_gives_the_same_bits(tmp_path):
    slow_machine = "from modalit._base.twins import PATIENCE; PATIENCE.seconds = 600"
    report = "import pickle, sys; sys.stdout.buffer.write(pickle.dumps(found))"
    command = [sys.executable, "-c", f"{slow_machine}{FIRST_FIT}{report}"]
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    first = pickle.loads(subprocess.check_output(command, cwd=ROOT, env=environment))
    exec(FIRST_FIT, compiled := {})
    assert not list(tmp_path.rglob("*.nbc"))
    for ours, theirs in zip(first, compiled["found"], strict=True):
        assert_array_equal(ours, theirs)


@np.errstate(all="ignore")
def test_gaps_too_light_to_count_stay_on_the_failing_side(monkeypatch):
    """Their weight rounds to nothing, and their residual does not."""
    x = np.append(np.arange(20.0), np.nan)[:, None]
    weight, residual = (
        np.append(np.ones(20), 1e-12),
        1e-12 * np.append(np.arange(20) < 10, 1) - 4e-13,
    )
    bins, trees = make_bins(x, weight, [False], 255, 1), []
    for function in (growth.grow.compiled, growth.grow.twin):
        monkeypatch.setattr(growth, "grow", function)
        trees.append(growth.Grower(bins, weight, 2, 1, 0, 1, 0, 1).tree(residual, False)[0])
    assert trees[0].tobytes() == trees[1].tobytes()
