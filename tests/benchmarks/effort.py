"""What the default classifier costs: beside CatBoost on the tables, and beside one large forest."""

import time
import warnings

from sklearn.datasets import make_classification

from modalit import ModaBoostClassifier
from tests.benchmarks import larger, peers
from tests.benchmarks.keel import make_task


def timed(function, *arguments):
    start = time.perf_counter()
    with warnings.catch_warnings(action="ignore"):
        function(*arguments)
    return round(time.perf_counter() - start, 3)


def on_tables(tables):
    """Fit and predict on two threads, one method after the other, with 20% of labels flipped."""
    methods = {"modalit": larger.default, "CatBoost": peers.catboost}
    for method in methods.values():
        timed(method, make_task("pima", "uniform", 0), 2)  # warm up
    return [
        {
            "table": table,
            "method": name,
            "seconds": timed(method, make_task(table, "uniform", 0), 2),
        }
        for table in tables
        for name, method in methods.items()
    ]


def on_many_rows(n_rows):
    """The default, and the forest with its own defaults and with 100 rounds, on 28 columns."""
    X, y = make_classification(
        n_rows + n_rows // 10, 28, n_informative=12, flip_y=0.2, random_state=0
    )
    X = X.astype("float32")
    runs = []
    for name, options in {
        "modalit": {},
        "forest": {"model": "forest"},
        "forest, 100 rounds": {"model": "forest", "n_rounds": 100, "early_stopping": False},
    }.items():
        clf = ModaBoostClassifier(random_state=0, n_jobs=2, **options)
        seconds = timed(clf.fit, X[:n_rows], y[:n_rows])
        error = round(1 - clf.score(X[n_rows:], y[n_rows:]), 5)
        runs.append({"rows": n_rows, "method": name, "seconds": seconds, "error": error})
    return runs
