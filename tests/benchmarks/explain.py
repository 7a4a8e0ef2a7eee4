"""Time `contributions` beside LightGBM's `pred_contrib`, on the tables of the speed benchmark.

The forest and LightGBM have 100 trees of 31 leaves. The default has whatever it chooses.
"""

import statistics

import numpy as np

from modalit import ModaBoostClassifier
from tests.benchmarks.speed import THREADS, build, make_table, seconds

# training rows, whether it has gaps and a category, classes
CASES = {
    "numbers": (3_000, False, 2),
    "numbers, larger": (9_000, False, 2),
    "gaps and a category": (3_000, True, 2),
    "the same, larger": (9_000, True, 2),
    "four classes": (3_000, False, 4),
}


def time_case(case, rows, mixed, n_classes, new_rows, trees):
    X, y = make_table(rows, 28, mixed, seed=0)
    X_new = make_table(new_rows, 28, mixed, seed=1)[0]
    if n_classes == 4:
        y = y + 2 * (X[:, 20] + X[:, 21] * X[:, 22] > 0)
    peer = build("LightGBM", trees).fit(X, y).booster_
    default = ModaBoostClassifier(n_rounds=None if trees == 100 else trees, random_state=0)
    default.set_params(n_jobs=THREADS).fit(X, y)
    methods = {
        "LightGBM": lambda X: peer.predict(X, pred_contrib=True, num_threads=THREADS),
        "forest": build("modalit", trees).fit(X, y).contributions,
        "default": default.contributions,
    }
    for name, explain in methods.items():
        assert np.isfinite(explain(X_new[:2])).all()  # the first call also compiles
        batch = statistics.median(seconds(explain, X_new)[0] for _ in range(3))
        alone = statistics.median(seconds(explain, X_new[i : i + 1])[0] for i in range(11))
        yield {
            "case": case,
            "rows": rows,
            "method": name,
            "members": ", ".join(default.model_.members) if name == "default" else "",
            "batch": new_rows,
            "seconds": round(batch, 5),
            "one row": round(alone, 6),
        }


def run(small):
    return [
        result
        for case, (rows, mixed, n_classes) in list(CASES.items())[: 1 if small else None]
        for result in time_case(
            case, 200 if small else rows, mixed, n_classes, *((12, 3) if small else (500, 100))
        )
    ]
