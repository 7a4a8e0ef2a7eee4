"""The compiled loops against brute force, on the inputs that chapters leave out."""

import itertools
import multiprocessing
import os
import shutil
import subprocess
import sys
import threading
from pathlib import Path

import mpmath
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import modalit
from modalit._base.threads import blocks, for_each
from modalit._boosting.protocol import Round, Sample
from modalit._boosting.scores import BLOCK, Scores
from modalit._kernels.trees.bins import between
from modalit._kernels.trees.growth import Grower, read_tests
from modalit._kernels.trees.histograms import histogram
from modalit._kernels.trees.replay import add_trees, bin_rows, grid_of, make_program
from modalit._kernels.trees.splits import Test, best_split, partition
from modalit._losses.registry import LOSSES
from modalit._tables.schema import Column, Schema
from modalit.models._trees.splitting import bin_sample

SEEDED = settings(derandomize=True, deadline=None, max_examples=300, database=None)


def sample_of(X, weight=None, levels=None, loss="log", threads=1):
    """`levels` maps each column that is a category to its number of levels."""
    columns = [Column(f"x{j}") for j in range(X.shape[1])]
    for j, count in (levels or {}).items():
        columns[j] = Column(f"x{j}", "category", tuple(f"{k:05}" for k in range(count)))
    weight = np.ones(len(X)) if weight is None else weight
    return Sample(X, weight, Schema(tuple(columns)), LOSSES[loss], threads=threads)


@SEEDED
@given(st.lists(st.floats(allow_nan=False), min_size=2, max_size=2, unique=True).map(sorted))
def test_a_threshold_parts_any_two_numbers(pair):
    low, high = pair
    [threshold] = between(np.array([low]), np.array([high]))
    assert low <= threshold < high


@SEEDED
@given(st.floats(-1e30, 1e30), st.floats(2e-8, 1e-5))
def test_a_threshold_parts_the_same_numbers_as_float32(low, step):
    high = low + abs(low) * step + 1e-30
    [threshold] = between(np.array([low]), np.array([high]))
    low32, high32 = float(np.float32(low)), float(np.float32(high))
    assert low32 == high32 or low32 <= threshold < high32


def test_a_new_value_equal_to_a_threshold_passes_as_float32_too():
    values = np.unique(np.random.default_rng(0).normal(size=3000).round(3))
    thresholds = between(values[:-1], values[1:])
    assert (thresholds.astype(np.float32) <= thresholds).all()
    assert np.mean(thresholds == thresholds.round(6)) > 0.99


def test_thresholds_are_short():
    low, high = np.array([[0, 1], [1, 3], [0.2, 0.3], [1e9, 1e9 + 1], [-1, 1], [1234, 1790]]).T
    assert between(low, high).tolist() == [0.5, 2, 0.25, 1e9 + 0.5, 0, 1500]


@pytest.mark.parametrize("max_bins", [2, 7, 255, 2000])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_bins_agree_with_their_thresholds(max_bins, dtype):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(900, 5)).astype(dtype)
    X[:, 1], X[:, 2], X[:, 3] = X[:, 1].round(), np.nan, 7
    X[:90, 0] = np.repeat([np.nan, np.inf, -np.inf], 30)
    bins = bin_sample(sample_of(X), max_bins)
    for j, x in enumerate(X.T):
        marks = bins.grid.marks_of(j)
        assert len(marks) <= max_bins + 1
        expected = np.where(np.isnan(x), 0, 1 + np.searchsorted(marks[1:], x.astype(float)))
        np.testing.assert_array_equal(bins.by_column[j], expected)
    np.testing.assert_array_equal(bins.by_row[: len(X)], bins.by_column.T)
    assert len(np.unique(bins.by_column[4])) == min(max_bins, 900)


def test_weights_bin_as_copies_do_and_a_heavy_value_wastes_no_bins():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(3000, 2)) + np.array([1e9, 0])
    X[:2400, 1] = 0
    weight = rng.integers(0, 4, 3000)
    weighted = bin_sample(sample_of(X, weight.astype(float)), 64).grid
    copied = bin_sample(sample_of(X.repeat(weight, axis=0)), 64).grid
    np.testing.assert_array_equal(weighted.marks, copied.marks)
    assert np.diff(weighted.starts).min() >= 62


@pytest.mark.parametrize("max_bins", [255, 1024])
@pytest.mark.parametrize("width", [1, 4, 7, 32, 33, 70])
@pytest.mark.parametrize("count", [0, 5, 1024, 2100])
def test_a_histogram_counts_each_row_once_in_every_column(max_bins, width, count):
    rng = np.random.default_rng(0)
    bins = bin_sample(sample_of(rng.normal(size=(2500, width))), max_bins)
    residual, weight = rng.integers(1, 100, (2, 2500)).astype(float)
    rows = np.append(np.sort(rng.choice(2499, count, replace=False)), 2499)[1:]
    expected = np.zeros(len(bins.grid.marks), complex)
    for start, column in zip(bins.grid.starts[:-1], bins.by_column, strict=True):
        np.add.at(expected[start:], column[rows], (residual + 1j * weight)[rows])
    np.testing.assert_array_equal(histogram(bins, rows, residual, weight), expected)


def gain_of(passed, residual, weight, damping):
    worth = [residual[s].sum() ** 2 / (weight[s].sum() + damping) for s in (passed, ~passed)]
    return sum(worth) - residual.sum() ** 2 / (weight.sum() + damping)


@pytest.mark.parametrize("seed", range(25))
def test_the_best_split_is_the_best_of_all_tests(seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(60, 3)).round(1)
    X[rng.random(X.shape) < 0.2 * (seed % 2)] = np.nan
    weight = rng.choice([0, 0.3, 1, 2.5], 60)
    residual = weight * rng.uniform(-1, 1, 60) * 10.0 ** -(seed % 7)
    min_mass, damping = rng.choice([0.1, 12]), rng.choice([0, 4])
    bins, rows = bin_sample(sample_of(X, weight), 256), np.arange(60)
    split = best_split(bins, histogram(bins, rows, residual, weight), min_mass, damping)
    sides = [
        (x <= threshold) | (np.isnan(x) & missing)
        for x in X.T
        for threshold, missing in itertools.product(x, [False, True])
    ]
    allowed = [s for s in sides if min(weight[s].sum(), weight[~s].sum()) >= min_mass - 1e-9]
    best = max(gain_of(side, residual, weight, damping) for side in allowed)
    passed = split.test.holds(X)
    assert split.gain == pytest.approx(best, rel=1e-9)
    assert gain_of(passed, residual, weight, damping) == pytest.approx(best, rel=1e-9)
    assert split.passed == pytest.approx(residual[passed].sum() + 1j * weight[passed].sum())
    for found, expected in zip(partition(bins, split.test, rows), (passed, ~passed), strict=True):
        np.testing.assert_array_equal(found, rows[expected])


@pytest.mark.parametrize("seed", range(5))
def test_levels_of_equal_weight_are_split_as_well_as_by_any_subset(seed):
    x = np.repeat([0, 1, 2, 3, 4, 5, np.nan], 10)
    residual, weight = np.random.default_rng(seed).uniform(-1, 1, 70), np.ones(70)
    bins = bin_sample(sample_of(x[:, None], levels={0: 6}), 256)
    split = best_split(bins, histogram(bins, np.arange(70), residual, weight))
    subsets = list(itertools.product([False, True], repeat=7))[1:-1]
    best = max(gain_of(np.repeat(subset, 10), residual, weight, 0) for subset in subsets)
    assert gain_of(split.test.passes(x), residual, weight, 0) == pytest.approx(best)
    assert split.passed.imag < split.failed.imag


def test_rare_levels_are_pooled_and_never_named():
    x = np.concatenate([np.repeat(np.arange(1000, 1254), 3), np.arange(1000)]).astype(float)
    bins, rows = bin_sample(sample_of(x[:, None], levels={0: 1254}), 256), np.arange(len(x))
    split = best_split(bins, histogram(bins, rows, np.where(x < 1000, 1.0, -1.0), np.ones(len(x))))
    assert split.test.levels == tuple(range(1000, 1254))
    np.testing.assert_array_equal(partition(bins, split.test, rows)[1], rows[x < 1000])


@pytest.mark.parametrize("cut", [2, 8])
def test_a_value_first_missing_later_takes_the_heavier_side(cut):
    x = np.arange(10.0)
    bins = bin_sample(sample_of(x[:, None]), 256)
    split = best_split(bins, histogram(bins, np.arange(10), (x < cut) - 0.5, np.ones(10)))
    assert split.test == Test(0, cut - 0.5, missing=cut > 5)


@pytest.mark.parametrize(
    "test",
    [Test(2), Test(-1), Test(0, np.nan), Test(0, levels=(0,)), Test(1, levels=(3,)), Test(1, 0.5)],
)
def test_a_test_must_suit_its_column(test):
    with pytest.raises(ValueError, match="A test"):
        test.check(sample_of(np.zeros((1, 2)), levels={1: 3}).schema)


@pytest.mark.parametrize("scale", [1e-9, 1, 1e15])
@pytest.mark.parametrize("size", [1, 1e-200])
def test_packed_cells_do_not_overflow(scale, size):
    """The worst case: every residual as large as its weight, all of one sign, and in one bin."""
    m = 2**17 - 1  # the total falls just short of a power of two
    weight, X = np.full(m, scale, float), np.zeros((m, 1))
    grower = Grower(bin_sample(sample_of(X), 255), weight, 2, 0, 0, 1, 0, 1)
    for sign in (1, -1):
        grower.tree(sign * size * weight, False)
        total = int(grower.leaves[1][0].sum())
        assert total == sum(grower.work.cells.tolist())
        assert 2**28 < sign * (total >> 32) < 2**31
        assert 2**28 < total % 2**32 < 2**31


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("m", [63, 640, 60_001])
def test_each_leaf_is_grown_from_the_histogram_of_its_own_rows(seed, m):
    """Gaps, infinities, 200 levels and rows without weight, on one stripe and on several."""
    rng = np.random.default_rng(seed)
    X = np.column_stack([rng.normal(size=(m, 2)), rng.integers([4, 200], size=(m, 2))])
    X[X[:, 1] > 1, 1], X[rng.random(X.shape) < 0.1] = np.inf, np.nan
    weight = rng.choice([0.0, 1.0, 3.0], m)
    residual = weight * (np.sin(np.nan_to_num(X, nan=2, posinf=3)).sum(axis=1) + rng.normal(size=m))
    bins = bin_sample(sample_of(X, weight, {2: 4, 3: 200}), 255)
    grower = Grower(bins, weight, 12, 2, 4.0, 4, seed, threads=1 + seed % 3)
    splits, leaf_of = grower.tree(residual, at_random=False)
    (tests, which), where = read_tests(bins.grid, splits), np.zeros(m, int)
    assert len(splits) > 5
    for k, split in enumerate(splits):
        own, passed = where == split["leaf"], tests[which[k]].holds(X)
        gain = gain_of(passed[own], residual[own], weight[own], 4.0)
        assert split["gain"] == pytest.approx(gain, rel=2e-3)
        where[own & ~passed] = k + 1
    np.testing.assert_array_equal(leaf_of, where)


def test_the_compiled_log_loss_is_accurate_to_the_last_digits():
    H = np.concatenate([np.geomspace(1e-12, 700, 150), np.linspace(0, 3, 150)])
    H = np.concatenate([H, -H])
    with mpmath.workdps(40):
        odds = [mpmath.exp(-mpmath.mpf(h)) for h in H]
        exact = [[e / (1 + e), e / (1 + e) ** 2, mpmath.log1p(e)] for e in odds]
    exact = np.array(exact, float).T
    np.testing.assert_allclose(LOSSES["log"]._terms(np.ones(600), H), exact, rtol=2e-15)
    far = LOSSES["log"]._terms(np.array([1.0, 0.0]), np.array([1e6, 1e6]))
    assert np.array(far).tolist() == [[0, -1], [0, 0], [0, 1e6]]


@pytest.mark.parametrize("loss", ["log", "asymmetric"])
@pytest.mark.parametrize("some_rows", [False, True])
@pytest.mark.parametrize("with_h", [False, True])
@pytest.mark.parametrize("n_parts", [1, 3])
def test_scores_agree_with_their_definitions(loss, some_rows, with_h, n_parts):
    rng, m = np.random.default_rng(0), BLOCK + 5000
    weight, y = rng.choice([0, 0.5, 2], m), rng.integers(2, size=m).astype(float)
    rows = rng.permutation(m)[: BLOCK + 9] if some_rows else np.arange(m)
    h = rng.normal(size=len(rows)) if with_h else np.ones(len(rows))
    part, leverage = rng.integers(n_parts, size=len(rows)), rng.normal(size=n_parts)
    given = rows if some_rows else None, h if with_h else None, part if n_parts > 1 else None
    round_, H, loss = Round(*given, n_parts), np.zeros(m), LOSSES[loss]
    H[rows] = leverage[part] * h
    residual, curvature = weight * (y - loss.inverse_link(H)), weight * loss._curvature(H)
    terms = residual[rows] * h, curvature[rows] * h**2, weight[rows], np.abs(residual[rows])
    sums = [np.bincount(part, term) for term in terms]
    results = []
    for threads in (1, 3):
        scores = Scores(sample_of(np.zeros((m, 1)), weight, loss=loss.name, threads=threads), y)
        np.testing.assert_allclose(scores.probe(round_, leverage), sums[:2], rtol=1e-10)
        scores.move(round_, leverage)
        np.testing.assert_allclose(scores.measure(round_)[:4], sums, rtol=1e-10)
        assert (scores.measure(round_).size == np.abs(h[weight[rows] > 0]).max()).all()
        np.testing.assert_allclose(scores.H, H)
        assert scores.risk == pytest.approx(np.average(loss.surrogate(y, H), 0, weight), 1e-13)
        assert scores.mean_weight == pytest.approx(np.abs(residual).sum() / weight.sum(), 1e-13)
        results.append((scores.risk, np.array(scores.measure(round_)).tolist()))
    assert results[0] == results[1]


@pytest.mark.parametrize(
    "round_",
    [Round(part=np.array([0, 1, 2]), n_parts=2), Round(part=-np.arange(3)), Round(h=np.ones(2))],
)
def test_a_malformed_round_is_refused(round_):
    scores = Scores(sample_of(np.zeros((3, 1))), np.ones(3))
    with pytest.raises(ValueError, match="A round's"):
        scores.measure(round_)
    with pytest.raises(ValueError, match="A round's"):
        scores.move(round_, np.zeros(round_.n_parts))


def test_blocks_cover_the_rows():
    for length in (0, 1, 8, 9, 100):
        assert [i for block in blocks(length, 8) for i in range(length)[block]] == [*range(length)]


def test_one_thread_means_the_callers_own():
    assert set(for_each(lambda _: threading.get_ident(), range(9), 1)) == {threading.get_ident()}


def test_nested_work_ends_and_errors_come_back():
    nested = for_each(lambda i: sum(for_each(lambda j: i * j, range(20), 8)), range(20), 8)
    assert nested == [190 * i for i in range(20)]
    with pytest.raises(ZeroDivisionError):
        for_each(lambda i: 1 / (i - 5), range(20), 2)


def meet_a_helper():
    barrier = threading.Barrier(2, timeout=20)
    assert sorted(for_each(lambda _: barrier.wait(), range(2), 2)) == [0, 1]


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks safely")
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_forked_process_gets_helpers_of_its_own():
    meet_a_helper()
    child = multiprocessing.get_context("fork").Process(target=meet_a_helper)
    child.start()
    child.join()
    assert child.exitcode == 0


def run_python(code, folder, stderr=None, **environment):
    inherited = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
    environment = inherited | {"PYTHONPATH": str(folder)} | environment
    command = [sys.executable, "-c", code]
    options = {"cwd": folder, "env": environment, "stderr": stderr, "text": True}
    return subprocess.check_output(command, **options).split()


@pytest.fixture
def install(tmp_path):
    """The kernels' decorator, installed with one kernel that calls another in a second file."""
    package = tmp_path / "modalit"
    package.mkdir()
    shutil.copy(Path(modalit.__file__).parent / "_base" / "compile.py", package)
    head = "from modalit.compile import kernel\n"
    (package / "__init__.py").touch()
    (package / "inner.py").write_text(f"{head}@kernel\ndef inner(): return 1")
    (package / "outer.py").write_text(
        f"{head}from modalit.inner import inner\n@kernel\ndef outer(): return inner()"
    )
    return package


CALL = "from modalit.outer import outer; print(outer(), len(outer.stats.cache_hits))"


@pytest.mark.slow
def test_the_cache_is_used_until_a_callee_changes(install):
    assert run_python(CALL, install.parent) == ["1", "0"]
    assert run_python(CALL, install.parent) == ["1", "1"]
    (install / "inner.py").write_text((install / "inner.py").read_text() + " + 1")
    assert run_python(CALL, install.parent) == ["2", "0"]


@pytest.mark.slow
def test_only_a_process_that_compiles_our_kernels_says_so_and_only_once(install):
    code = f"import modalit.outer, numba; numba.njit(lambda: 1)(); {CALL}"
    said = [run_python(code, install.parent, subprocess.STDOUT) for _ in range(2)]
    assert [words.count("compiling") for words in said] == [1, 0]


@pytest.mark.slow
def test_kernels_run_where_nothing_can_be_written(install):
    """Files stand where the caches' folders would go, which stops even an administrator."""
    blocked = install / "__pycache__"
    blocked.touch()
    homes = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "LOCALAPPDATA"], str(blocked))
    assert run_python(CALL, install.parent, **homes) == ["1", "0"]
    assert not list(install.parent.rglob("*.nb?"))


def test_many_tests_on_several_categories_replay_as_they_read():
    rng = np.random.default_rng(0)
    X = np.column_stack(
        [rng.integers(40, size=500), rng.normal(size=500), rng.integers(5, size=500)]
    )
    X[rng.random(X.shape) < 0.1] = np.nan
    tests = [Test(1, 0.3), Test(2, levels=(1, 4), missing=True), Test(2, levels=(0,))]
    tests += [Test(0, levels=tuple(sorted(rng.permutation(40)[:20].tolist()))) for _ in range(20)]
    test = np.concatenate([rng.permutation(23), rng.permutation(23)])
    leaf, values = rng.integers(np.tile(np.arange(1, 24), 2)), rng.normal(size=48)
    expected = np.zeros(500)
    for tree in range(2):
        where = np.zeros(500, int)
        for k in range(23):
            split = 23 * tree + k
            where[(where == leaf[split]) & ~tests[test[split]].holds(X)] = k + 1
        expected += values[24 * tree + where]
    grid = grid_of(tests, [True, False, True])
    program = make_program(grid, tests, np.array([0, 23, 46]), leaf, test, values)
    for rows in slice(None), *(slice(i, i + 1) for i in range(30)):
        score = np.zeros(len(X[rows]))
        add_trees(program, 0, 2, bin_rows(grid, X[rows]), np.empty(len(score), np.uint8), score)
        assert score.tolist() == expected[rows].tolist()
