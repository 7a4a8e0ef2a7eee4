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
from pathlib import Path

import numpy as np

LIBRARIES = ["modalit", "LightGBM", "LightGBM quantised", "XGBoost", "scikit-learn"]
# rows, columns, whether it has gaps and a category, repeats
CASES = {
    "100,000 rows": (100_000, 28, False, 5),
    "1,000,000 rows": (1_000_000, 28, False, 5),
    "200 columns": (100_000, 200, False, 3),
    "missing values and a category": (100_000, 28, True, 3),
}
WEIGHED = ["100,000 rows", "1,000,000 rows"]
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


def weigh_case(case, rows, columns, trees):
    with tempfile.TemporaryDirectory() as folder:
        for name, array in zip("Xy", make_table(rows, columns, False, seed=0), strict=True):
            np.save(Path(folder, name), array)
        for library in LIBRARIES:
            call = f"weigh_fit({library!r}, {folder!r}, {trees})"
            output = in_fresh_process(f"from tests.benchmarks.speed import weigh_fit; {call}")
            about = {"measure": "memory", "case": case, "rows": rows, "columns": columns}
            yield about | {"library": library} | json.loads(output.splitlines()[-1])


SMALL_FIT = """
import numpy as np
from modalit import ModaBoostClassifier
X = np.random.default_rng(0).normal(size=(300, 5))
ModaBoostClassifier().fit(X, X[:, 0] * X[:, 1] > 0).predict_proba(X)
"""


def time_start(empty_cache):
    """The whole life of a process that imports the package and fits the default to 300 rows."""
    with tempfile.TemporaryDirectory() as folder:
        # The first process fills numba's cache and Python's, whatever the installer has left.
        cache = dict.fromkeys(["NUMBA_CACHE_DIR", "PYTHONPYCACHEPREFIX"], folder)
        cache = cache | {"PYTHONDONTWRITEBYTECODE": ""} if empty_cache else {}
        for case in ["first fit", *["later fit"] * 3] if empty_cache else ["later fit"]:
            elapsed, _ = seconds(lambda: in_fresh_process(SMALL_FIT, **cache))
            yield {"measure": "start", "case": case, "library": "modalit", "seconds": elapsed}


def run(small: bool) -> list[dict]:
    """Every single run, as a row with "measure", "case" and "library", and by its measure:

    "time": "rows", "columns", "repeat"; the seconds to "fit" from the raw table, to "predict"
        the probabilities of 200,000 new rows, and of "one_row" (the median of 31); and the
        "log_loss" on the new rows. The case is a key of `CASES`.
    "memory": "rows", "columns"; the "peak" resident MiB of a fresh process that loads the table
        and fits, and its peak "before" that fit, with the table and the library loaded and a
        fit of 500 rows done. The case is one of `WEIGHED`.
    "start": the "seconds" that a process takes to import modalit, fit the default classifier to
        300 rows and predict. The case is "first fit", with nothing compiled, or "later fit".

    `small` only shows that all this still runs: a hundredth of the rows, 5 trees, no repeats,
    one case weighed, and no first fit.
    """
    from threadpoolctl import threadpool_limits

    shrink, trees, runs = (100, 5, []) if small else (1, 100, [])
    for library in LIBRARIES:
        build(library)  # a limit on threads reaches only the libraries that are loaded
    with threadpool_limits(THREADS):
        for case, (rows, columns, mixed, repeats) in CASES.items():
            sizes = rows // shrink, columns, mixed, 1 if small else repeats, 200_000 // shrink
            runs += time_case(case, *sizes, trees)
    for case in WEIGHED[:1] if small else WEIGHED:
        runs += weigh_case(case, CASES[case][0] // shrink, CASES[case][1], trees)
    return [*runs, *time_start(empty_cache=not small)]
