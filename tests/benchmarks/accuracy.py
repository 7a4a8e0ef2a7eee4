"""Accuracy under label noise: every method on the same rows and the same flips."""

import warnings

import numpy as np
from joblib import Parallel, delayed
from sklearn.metrics import average_precision_score
from threadpoolctl import threadpool_limits

from tests.benchmarks.keel import TUNING, make_task, settings_of


def score(task, answer):
    """Compare with the clean labels. The Brier score is halved, to be (p - y)² for two classes."""
    proba = answer["proba"]
    truth = np.eye(len(task.flips))[task.y_test]
    scores = {
        "error": np.mean(proba.argmax(axis=1) != task.y_test),
        "brier": ((proba - truth) ** 2).sum(axis=1).mean() / 2,
    }
    flipped = task.y_seen != task.y_clean
    if "quality" in answer and flipped.any():
        scores["precision"] = average_precision_score(flipped, -answer["quality"])
    if "flips" in answer:
        scores["rate_error"] = np.abs(np.diag(answer["flips"]) - np.diag(task.flips)).mean()
    return {name: round(float(value), 5) for name, value in scores.items()}


def run_task(methods, table, setting, seed):
    """Run each method on one thread. One that returns several answers gets a row for each."""
    task = make_task(table, setting, seed)
    where = {
        "table": table,
        "group": "tuning" if table in TUNING else "reporting",
        "setting": setting,
        "seed": seed,
    }
    runs = []
    for name, method in methods.items():
        with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
            answer = method(task, 1)
        answers = {name: answer} if "proba" in answer else answer
        runs += [where | {"method": key} | score(task, one) for key, one in answers.items()]
    return runs


def run(methods, tables, seeds):
    """Spread the tasks over the cores."""
    tasks = [
        (table, setting, seed)
        for seed in seeds
        for table in tables
        for setting in settings_of(table)
    ]
    results = Parallel(n_jobs=-1, verbose=5)(delayed(run_task)(methods, *task) for task in tasks)
    return [row for rows in results for row in rows]
