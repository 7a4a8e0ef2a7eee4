"""Many classes: the joint forest's speed, and the default on `letter` and the KEEL tables.

`python -m tests.benchmarks.classes PART...` records some parts, and keeps the record of the others.
"""

import json
import sys
import time
import warnings
from functools import partial

import numpy as np
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.model_selection import train_test_split

from modalit import ModaBoostClassifier
from modalit.models import Forest
from tests.benchmarks import accuracy, keel, peers
from tests.benchmarks.record import RESULTS, record
from tests.benchmarks.speed import build, seconds

THREADS = 2
MOST_ROUNDS = 500


def make_table(rows, n_classes, seed):
    """The features behind the two-class table of `speed`, mixed at random for each class."""
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((rows, 28), np.float32)
    curved = [
        X[:, 0] * X[:, 1],
        np.sin(2 * X[:, 2]),
        np.abs(X[:, 3]) - 0.8,
        (X[:, 4] > 0) * X[:, 5],
    ]
    features = np.column_stack([*curved, X[:, 6:20] * np.linspace(0.6, 0.1, 14)])
    scores = 1.5 * features @ np.random.default_rng(0).normal(size=(18, n_classes))
    return X, (scores + rng.gumbel(size=scores.shape)).argmax(axis=1)


def log_loss(proba, y):
    return float(-np.log(np.maximum(proba[np.arange(len(y)), y], 1e-15)).mean())


class Clock:
    """Notes when each round of a fit ends, and tells the library to stop after a limit."""

    def __init__(self, limit):
        self.start, self.limit, self.ends = time.perf_counter(), limit, []

    def is_up(self):
        self.ends.append(time.perf_counter() - self.start)
        return self.ends[-1] > self.limit


def fit_lightgbm(name, X, y, clock, rounds=MOST_ROUNDS):
    import lightgbm

    def callback(state):
        if clock.is_up():
            raise lightgbm.callback.EarlyStopException(state.iteration, [])

    model = build(name, rounds).set_params(reg_lambda=1.0).fit(X, y, callbacks=[callback])

    def stages(X):
        H = 0
        for t in range(len(clock.ends)):
            H = H + model.predict(X, raw_score=True, start_iteration=t, num_iteration=1)
            yield H

    return stages, lambda X, rounds: model.predict_proba(X, num_iteration=rounds)


def fit_xgboost(name, X, y, clock):
    import xgboost

    class Callback(xgboost.callback.TrainingCallback):
        def after_iteration(self, *_):
            return clock.is_up()

    strategy = "multi_output_tree" if "vector" in name else "one_output_per_tree"
    options = {"multi_strategy": strategy, "min_child_weight": 1, "callbacks": [Callback()]}
    model = build("XGBoost", MOST_ROUNDS).set_params(**options).fit(X, y)

    def stages(X):
        H = None
        for t in range(len(clock.ends)):
            H = model.predict(X, output_margin=True, base_margin=H, iteration_range=(t, t + 1))
            yield H

    return stages, lambda X, rounds: model.predict_proba(X, iteration_range=(0, rounds))


def fit_catboost(name, X, y, clock):
    from catboost import CatBoostClassifier

    class Callback:
        def after_iteration(self, _):
            return not clock.is_up()

    options = {"thread_count": THREADS, "verbose": False, "allow_writing_files": False}
    model = CatBoostClassifier(MOST_ROUNDS, 0.1, depth=5, random_seed=0, **options)
    model.fit(X, y, callbacks=[Callback()])
    return (
        lambda X: model.staged_predict(X, "RawFormulaVal", thread_count=THREADS),
        lambda X, rounds: model.predict_proba(X, ntree_end=rounds, thread_count=THREADS),
    )


FITS = {
    "LightGBM": fit_lightgbm,
    "LightGBM quantised": fit_lightgbm,
    "XGBoost": fit_xgboost,
    "XGBoost, vector leaves": fit_xgboost,
    "CatBoost": fit_catboost,
}


def losses_of(stages, y):
    for H in stages:
        odds = np.exp(H - H.max(axis=1, keepdims=True))
        yield log_loss(odds / odds.sum(axis=1, keepdims=True), y)


def first_at(losses, goal):
    """The first round whose loss is the goal or less, or else the last round; and its loss."""
    for found in enumerate(losses, 1):
        if found[1] <= goal:
            break
    return found


def joint_forest(rounds):
    options = {"early_stopping": False, "random_state": 0, "n_jobs": THREADS}
    return ModaBoostClassifier(Forest(), n_rounds=rounds, multiclass="joint", **options)


def race(n_classes, rows, goal_rounds, limit, goal=None):
    """The time that each library needs to reach the best test log loss of LightGBM."""
    (X, y), (X_test, y_test) = make_table(rows, n_classes, 0), make_table(rows // 5, n_classes, 1)
    for name in ["LightGBM", "modalit", *list(FITS)[1:]]:
        if name == "modalit":
            joint_forest(3).fit(X[:5000], y[:5000]).predict_proba(X_test)
            stages = joint_forest(5 * goal_rounds).fit(X, y).staged_raw_score(X_test)
            rounds, loss = first_at(losses_of(stages, y_test), goal)
            fit, model = seconds(joint_forest(rounds).fit, X, y)
            model.predict_proba(X_test[:1])
            predicting = seconds(model.predict_proba, X_test)[0]
        else:
            FITS[name](name, X[:5000], y[:5000], Clock(0))
            clock = Clock(limit if goal else np.inf)
            stages, predict = FITS[name](name, X, y, clock, *([] if goal else [goal_rounds]))
            losses = losses_of(stages(X_test), y_test)
            goal = goal or min(losses := list(losses))
            rounds, loss = first_at(losses, goal)
            predict(X_test[:1], rounds)
            fit, predicting = clock.ends[rounds - 1], seconds(predict, X_test, rounds)[0]
        run = {"measure": "race", "classes": n_classes, "method": name, "rounds": rounds}
        run |= {"goal": goal, "goal_rounds": goal_rounds, "limit": limit}
        yield run | {"fit": fit, "predict": predicting, "log_loss": loss, "reached": loss <= goal}


def default(multiclass):
    def method(task, threads):
        clf = ModaBoostClassifier(multiclass=multiclass, random_state=task.seed, n_jobs=threads)
        return {"proba": clf.fit(task.X_train, task.y_seen).predict_proba(task.X_test)}

    return method


def extra_trees(task, threads, **options):
    trees = ExtraTreesClassifier(random_state=task.seed, n_jobs=threads, **options)
    return {"proba": trees.fit(task.X_train, task.y_seen).predict_proba(task.X_test)}


def xgboost_vector_leaves(task, threads):
    from xgboost import XGBClassifier

    model = XGBClassifier(
        multi_strategy="multi_output_tree", random_state=task.seed, n_jobs=threads
    )
    return {"proba": model.fit(task.X_train, task.y_seen).predict_proba(task.X_test)}


def at_defaults():
    default("auto")(keel.make_task("vehicle", "uniform", 0), THREADS)  # so that all is compiled
    methods = {"modalit": default("auto"), "extra trees": extra_trees}
    methods |= {name: peers.PEERS[name] for name in ("random forest", "LightGBM", "XGBoost")}
    return methods | {"XGBoost, vector leaves": xgboost_vector_leaves, "CatBoost": peers.catboost}


# Fully grown trees learn every flipped label, so extra trees also run with larger leaves.
PRUNED = {
    f"extra trees, leaves of {size}": partial(extra_trees, min_samples_leaf=size, max_features=0.5)
    for size in (2, 3, 5)
}


def letter(methods, rows=16_000):
    """Time and error on 26 classes with a fifth of the training labels flipped."""
    X, y = keel.read_table("letter")
    split = train_test_split(X, y, train_size=rows, test_size=rows // 4, stratify=y, random_state=0)
    (X_train, X_test, y_clean, y_test), rng = split, np.random.default_rng(0)
    y_seen = (y_clean + (rng.random(rows) < 0.2) * rng.integers(1, 26, rows)) % 26
    task = keel.Task(X_train, y_seen, y_clean, X_test, y_test, keel.flip_matrix("uniform", 26), 0)
    for name, method in methods.items():
        fit, answer = seconds(method, task, THREADS)
        yield {"measure": "letter", "method": name, "fit": fit} | accuracy.score(task, answer)


def tables(names, seeds):
    """The default's joint members beside one against the rest, on the same rows and flips."""
    methods = {"joint": default("auto"), "ovr": default("ovr")}
    return [{"measure": "tables"} | run for run in accuracy.run(methods, names, seeds)]


def with_many_classes():
    return [name for name in keel.TUNING + keel.REPORTING if keel.read_table(name)[1].max() > 1]


PARTS = {
    "ten": lambda: race(10, 100_000, goal_rounds=100, limit=12),
    "hundred": lambda: race(100, 100_000, goal_rounds=40, limit=26),
    "letter": lambda: letter(at_defaults()),
    "pruned": lambda: letter(PRUNED),
    "tables": lambda: tables(with_many_classes(), [0]),
}
SMALL = {"ten": lambda: race(10, 1000, 3, 0.01), "tables": lambda: tables(["vehicle"], [0])}


def runs_of(parts):
    for part, method in parts.items():
        with warnings.catch_warnings(action="ignore"):
            for run in method():
                rounded = {k: round(v, 5) if type(v) is float else v for k, v in run.items()}
                yield {"part": part} | rounded


def run(small):
    return list(runs_of(SMALL if small else PARTS))


if __name__ == "__main__":
    chosen, path = {part: PARTS[part] for part in sys.argv[1:]}, RESULTS / "classes.json"
    runs = json.loads(path.read_text())["runs"] if path.exists() else []
    runs = [run for run in runs if run["part"] not in chosen]
    for found in runs_of(chosen):
        record(path, runs := [*runs, found])
