"""Time the forest beside LightGBM, XGBoost and scikit-learn, on the same tables and options.

Every library gets 100 trees of 31 leaves grown best-first, 255 bins, at least 20 rows a leaf,
a learning rate of 0.1, all columns, no early stopping and 2 threads. A library is imported only
when it is built, so that a fresh process holds one library alone.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np

from tests.benchmarks.bandwidth import count_visits, measure_bandwidth

LIBRARIES = ["modalit", "LightGBM", "LightGBM quantised", "XGBoost", "scikit-learn"]
# rows, columns, whether it has gaps and a category, repeats
CASES = {
    "100,000 rows": (100_000, 28, False, 3),
    "1,000,000 rows": (1_000_000, 28, False, 2),
    "200 columns": (100_000, 200, False, 2),
    "missing values and a category": (100_000, 28, True, 2),
}
LARGEST = "1,000,000 rows"
THREADS = 2
ROOT = Path(__file__).parents[2]


def make_table(rows, columns, mixed, seed):
    """Dense float32 with interactions. Mixed: a tenth is missing, and one column is a category."""
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((rows, columns), np.float32)
    score = X[:, 0] * X[:, 1] + np.sin(2 * X[:, 2]) + np.abs(X[:, 3]) - 0.8
    score += (X[:, 4] > 0) * X[:, 5] + X[:, 6:20] @ np.linspace(0.6, 0.1, 14, dtype=np.float32)
    if mixed:
        import pandas as pd

        level = rng.integers(100, size=rows)
        score += np.sin(7.0 * level)
        X[rng.random(X.shape, np.float32) < 0.1] = np.nan
        X = pd.DataFrame(X[:, :-1]).add_prefix("x")
        X["level"] = pd.Categorical.from_codes(level, [f"level {k}" for k in range(100)])
    return X, (1.5 * score > rng.logistic(size=rows)).astype(np.int8)


def build(library, trees=100):
    if library == "modalit":
        from modalit import ModaBoostClassifier
        from modalit.models import Forest

        return ModaBoostClassifier(
            Forest(max_leaves=31, max_bins=255, min_samples_leaf=20),
            n_rounds=trees + 1,  # the first is the constant, from which the others start too
            learning_rate=0.1,
            early_stopping=False,
            random_state=0,
            n_jobs=THREADS,
        )
    if library.startswith("LightGBM"):
        from lightgbm import LGBMClassifier

        return LGBMClassifier(
            n_estimators=trees,
            num_leaves=31,
            max_bin=255,
            min_child_samples=20,
            learning_rate=0.1,
            use_quantized_grad=library.endswith("quantised"),
            random_state=0,
            n_jobs=THREADS,
            verbose=-1,
        )
    if library == "XGBoost":
        from xgboost import XGBClassifier

        return XGBClassifier(
            n_estimators=trees,
            tree_method="hist",
            grow_policy="lossguide",
            max_leaves=31,
            max_depth=0,
            max_bin=255,
            min_child_weight=5,  # it counts curvature, of which 20 rows have at most 5
            learning_rate=0.1,
            enable_categorical=True,
            random_state=0,
            n_jobs=THREADS,
        )
    from sklearn.ensemble import HistGradientBoostingClassifier

    return HistGradientBoostingClassifier(
        max_iter=trees,
        max_leaf_nodes=31,
        max_bins=255,
        min_samples_leaf=20,
        learning_rate=0.1,
        early_stopping=False,
        random_state=0,
    )


def seconds(function, *args):
    start = time.perf_counter()
    result = function(*args)
    return time.perf_counter() - start, result


def time_case(case, rows, columns, mixed, repeats, new_rows, trees):
    """Warm each library up, then let them take turns."""
    from sklearn.metrics import log_loss

    X, y = make_table(rows, columns, mixed, seed=0)
    X_new, y_new = make_table(new_rows, columns, mixed, seed=1)
    for library in LIBRARIES:
        build(library, 3).fit(X[:30_000], y[:30_000]).predict_proba(X_new[:10_000])
    for repeat in range(repeats):
        for library in LIBRARIES:
            fit, model = seconds(build(library, trees).fit, X, y)
            predict, proba = seconds(model.predict_proba, X_new)
            singles = [seconds(model.predict_proba, X_new[i : i + 1])[0] for i in range(31)]
            yield {
                "measure": "time",
                "case": case,
                "rows": rows,
                "columns": columns,
                "library": library,
                "repeat": repeat,
                "fit": fit,
                "predict": predict,
                "one_row": statistics.median(singles),
                "log_loss": float(log_loss(y_new, proba)),
            }
            if (case, library, repeat) == (LARGEST, "modalit", 0):
                about = {"measure": "traffic", "case": case, "rows": rows, "columns": columns}
                yield about | {"library": library} | count_visits(model.model_, X[:20_000])
                yield from measure_bandwidth(megabytes=max(1, rows // 2000))


def time_one_row(rows, trees, calls):
    """Our `predict_proba` and LightGBM's raw booster, which skips scikit-learn's checks."""
    X, y = make_table(rows, 28, False, seed=0)
    ours, theirs = (build(library, trees).fit(X, y) for library in ("modalit", "LightGBM"))
    methods = {
        "modalit": ours.set_params(n_jobs=None).predict_proba,
        "Booster.predict": theirs.booster_.predict,
        "Booster.predict, one thread": lambda x: theirs.booster_.predict(x, num_threads=1),
    }
    for repeat in range(5):
        for library, method in methods.items():
            each = statistics.median(seconds(method, X[i : i + 1])[0] for i in range(calls))
            about = {"measure": "one row", "case": "a NumPy row", "repeat": repeat}
            yield about | {"library": library, "seconds": each}


def peak_megabytes():
    status = Path("/proc/self/status")
    if status.exists():  # Linux's getrusage would count the parent's peak as well
        return int(status.read_text().split("VmHWM:")[1].split()[0]) / 1024
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20


def weigh_fit(library, folder, trees):
    X, y = np.load(Path(folder, "X.npy")), np.load(Path(folder, "y.npy"))
    build(library, 2).fit(X[:500], y[:500])
    before = peak_megabytes()
    build(library, trees).fit(X, y)
    print(json.dumps({"before": before, "peak": peak_megabytes()}))


def in_fresh_process(code, **environment):
    environment = os.environ | {"OMP_NUM_THREADS": str(THREADS)} | environment
    command = [sys.executable, "-c", code]
    return subprocess.check_output(command, cwd=ROOT, env=environment, text=True)


def weigh_case(case, rows, columns, trees, libraries):
    with tempfile.TemporaryDirectory() as folder:
        for name, array in zip("Xy", make_table(rows, columns, False, seed=0), strict=True):
            np.save(Path(folder, name), array)
        for library in libraries:
            call = f"weigh_fit({library!r}, {folder!r}, {trees})"
            output = in_fresh_process(f"from tests.benchmarks.speed import weigh_fit; {call}")
            about = {"measure": "memory", "case": case, "rows": rows, "columns": columns}
            yield about | {"library": library} | json.loads(output.splitlines()[-1])


EXAMPLE = """
import numpy as np
from sklearn.datasets import {loader}
from modalit import ModaBoostClassifier

X, y = {loader}(return_X_y=True, as_frame=True)
noisy = (y + (np.random.default_rng(0).random(len(y)) < 0.2)) % y.nunique()
clf = ModaBoostClassifier(noise="estimate", random_state=0).fit(X[::2], noisy[::2])
clf.score(X[1::2], y[1::2]), clf.suspect_labels()
"""


def time_start(classes, empty_cache):
    """The whole life of a process that fits the default to a few hundred rows, and predicts."""
    example = EXAMPLE.format(loader={2: "load_breast_cancer", 3: "load_wine"}[classes])
    about = {"measure": "start", "classes": classes, "library": "modalit"}
    with tempfile.TemporaryDirectory() as folder:
        cache = dict.fromkeys(["NUMBA_CACHE_DIR", "PYTHONPYCACHEPREFIX"], folder)
        cache = cache | {"PYTHONDONTWRITEBYTECODE": ""} if empty_cache else {}
        if empty_cache:  # pip writes Python's bytecode as it installs
            in_fresh_process("import modalit, sklearn.datasets, numba.np.arraymath", **cache)
        for case in ["compiling", *["compiled"] * 3] if empty_cache else ["compiled"]:
            elapsed, _ = seconds(partial(in_fresh_process, example, **cache))
            yield about | {"case": case, "seconds": elapsed}


def fit_sparse(library, folder, repeats):
    from scipy.sparse import load_npz

    if library == "LogisticRegression":
        from sklearn.linear_model import LogisticRegression

        model = LogisticRegression()
    else:
        from modalit import ModaBoostClassifier

        model = ModaBoostClassifier(library, random_state=0, n_jobs=THREADS)
    X, X_new = (load_npz(Path(folder, name)) for name in ("X.npz", "X_new.npz"))
    y, y_new = (np.load(Path(folder, name)) for name in ("y.npy", "y_new.npy"))
    model.fit(X[:1000], y[:1000])
    rng, K = np.random.default_rng(0), y.max() + 1
    flipped = (y + (rng.random(len(y)) < 0.2) * rng.integers(1, K, len(y))) % K
    for case, seen in {f"{K} classes, clean": y, f"{K} classes, 20% flipped": flipped}.items():
        for repeat in range(repeats):
            fit, _ = seconds(model.fit, X, seen)
            run = {"case": case, "repeat": repeat, "fit": fit}
            run |= {"error": 1 - model.score(X_new, y_new), "peak": peak_megabytes()}
            print(json.dumps(run))


def time_sparse(rows, classes, repeats, libraries=("LogisticRegression", "linear", "auto")):
    from scipy.sparse import save_npz

    from tests.benchmarks.text import make_text

    X, y = make_text(rows * 3 // 2, 50_000, 52, classes)
    about = {"measure": "sparse", "rows": rows, "columns": 50_000, "entries": X.nnz / len(y)}
    with tempfile.TemporaryDirectory() as folder:
        for suffix, part in {"": slice(rows), "_new": slice(rows, None)}.items():
            save_npz(Path(folder, f"X{suffix}.npz"), X[part], compressed=False)
            np.save(Path(folder, f"y{suffix}.npy"), y[part])
        for library in libraries:
            call = f"fit_sparse({library!r}, {folder!r}, {repeats})"
            output = in_fresh_process(f"from tests.benchmarks.speed import fit_sparse; {call}")
            yield from (about | {"library": library} | json.loads(s) for s in output.splitlines())


def time_cases(cases, small):
    from threadpoolctl import threadpool_limits

    shrink, trees = (100, 5) if small else (1, 100)
    for library in LIBRARIES:
        build(library)  # a limit on threads reaches only the libraries that are loaded
    with threadpool_limits(THREADS):
        for case in cases:
            rows, columns, mixed, repeats = CASES[case]
            sizes = rows // shrink, columns, mixed, 1 if small else repeats, 200_000 // shrink
            yield from time_case(case, *sizes, trees)


def other_shapes(small):
    shrink = 100 if small else 1
    rows, columns, *_ = CASES[LARGEST]
    yield from weigh_case(LARGEST, rows // shrink, columns, 10, LIBRARIES[: 1 if small else None])
    yield from time_one_row(100_000 // shrink, 5 if small else 100, 1000 // shrink)
    for sizes in [(1000, 2, 1, ["auto"])] if small else [(100_000, 2, 3), (100_000, 10, 1)]:
        yield from time_sparse(*sizes)
    for classes in [2] if small else [2, 3]:
        yield from time_start(classes, empty_cache=not small)


def run(small: bool) -> list[dict]:
    """Every single run, as a row with "measure", "case" and "library", and by its measure:

    "time": "rows", "columns", "repeat"; the seconds to "fit" from the raw table, to "predict"
        the probabilities of 200,000 new rows, and of "one_row" (the median of 31); and the
        "log_loss" on the new rows. The case is a key of `CASES`.
    "traffic": the "trees" of the largest fit, and how often they have "counted" a row.
    "bandwidth": the "bytes_per_second" at which two threads "read" or "copy" a large array.
    "memory": "rows", "columns"; the "peak" resident MiB of a fresh process that loads the table
        and fits 10 trees, and its peak "before" that fit, with the table and the library loaded
        and a fit of 500 rows done.
    "one row": the median "seconds" of 1,000 calls.
    "sparse": "rows", "columns", "entries" a row; the seconds to "fit", the "error" on clean new
        rows, and the "peak" MiB so far of a process that holds one library.
    "start": the "seconds" of a process that fits a small table of so many "classes". The case is
        "compiling" for the first after installing, and "compiled" after that.

    `small` only shows that all this still runs: a hundredth of the rows, few trees, no repeats,
    and no first run.
    """
    return [*time_cases(CASES, small), *other_shapes(small)]
