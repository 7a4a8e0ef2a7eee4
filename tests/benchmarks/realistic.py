"""Noise as it really comes: by site, by patient, one-sided, from annotators, and on hard rows.

Each case takes a clean two-class task and a generator, and returns its figures by name.
"""

import time
import warnings
from dataclasses import replace

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import average_precision_score
from sklearn.model_selection import GroupKFold, cross_val_predict
from threadpoolctl import threadpool_limits

from modalit import ModaBoostClassifier, audit
from tests.benchmarks import peers
from tests.benchmarks.keel import TUNING, make_task, read_table

MOST_ROWS = 2000


def fit(X, y, noise=None, labels="single", **more):
    clf = ModaBoostClassifier(noise=noise, labels=labels, random_state=0, n_jobs=1)
    return clf.fit(X, y, **more)


def flip(y, rates, rng):
    return y ^ (rng.random(len(y)) < rates)


def error(clf, task):
    return 1 - clf.score(task.X_test, task.y_test)


def found(clf, wrong):
    return (wrong & (clf.label_quality_ <= 0.5)).sum()


def bad_site(task, rng):
    site = rng.choice(list("abcde"), len(task.y_clean))
    y = flip(task.y_clean, np.where(site == "c", 0.4, 0.02), rng)
    told = fit(task.X_train.assign(site=site), y, source=site)
    wrong = y != task.y_clean
    return {
        "named": told.sources_.accuracy.idxmin() == "c",
        "rate": 1 - told.sources_.accuracy["c"],
        "wrong": wrong.sum(),
        "found": found(told, wrong),
        "found, column dropped": found(fit(task.X_train, y, "estimate"), wrong),
    }


def patients(task, rng):
    import lightgbm as lgb

    X, clean = task.X_train[:400], task.y_clean[:400]
    y, patient = flip(clean, 0.2, rng), np.repeat(np.arange(len(clean)), 8)
    visits, numeric = X.iloc[patient].reset_index(drop=True), X.select_dtypes("number")
    jitter = 0.05 * numeric.std().to_numpy() * rng.normal(size=(len(patient), numeric.shape[1]))
    visits[numeric.columns] = visits[numeric.columns] + jitter
    grouped = fit(visits, y[patient], "estimate", groups=patient)
    options = {"objective": "binary", "n_jobs": 1, "verbose": -1}
    curve = lgb.cv(
        options,
        lgb.Dataset(visits, y[patient]),
        1000,
        folds=list(GroupKFold(5).split(visits, groups=patient)),
        callbacks=[lgb.early_stopping(20, verbose=False)],
    )
    peer = lgb.LGBMClassifier(n_estimators=len(curve["valid binary_logloss-mean"]), **options)
    accused = grouped.label_quality_.reshape(-1, 8).mean(axis=1) <= 0.5
    return {
        "error": error(grouped, task),
        "error, LightGBM": error(peer.fit(visits, y[patient]), task),
        "found": (accused & (y != clean)).sum(),
        "found, one row each": found(fit(X, y, "estimate"), y != clean),
    }


def hidden_positives(task, rng):
    figures = {}
    for rate in (0.5, 0.7):
        y = flip(task.y_clean, rate * task.y_clean, rng)
        clf = fit(task.X_train, y, (0, "estimate"))
        figures |= {
            f"rate at {rate}": clf.noise_matrix_[1, 0],
            f"error at {rate}": error(clf, task),
        }
    return figures


def dawid_skene(votes):
    """Fifty passes of EM from the majority vote, with one imaginary vote in each cell."""
    said = np.stack([votes == 0, votes == 1], axis=2).astype(float)
    q = said.sum(axis=1) / said.sum(axis=(1, 2))[:, None]
    for _ in range(50):
        counts = np.einsum("nk,naj->akj", q, said) + 1
        logs = np.log(counts / counts.sum(axis=2, keepdims=True))
        q = q.mean(axis=0) * np.exp(np.einsum("naj,akj->nk", said, logs))
        q /= q.sum(axis=1, keepdims=True)
    return q.argmax(axis=1)


def annotators(task, rng):
    from cleanlab.multiannotator import get_label_quality_multiannotator

    m, clean = len(task.y_clean), task.y_clean
    answers = clean[:, None] ^ (rng.random((m, 10)) < np.append(np.linspace(0.05, 0.45, 9), 0.5))
    asked = rng.random((m, 10)).argsort(axis=1) < rng.integers(1, 4, (m, 1))
    votes = np.where(asked, answers, np.nan)
    majority = (np.nanmean(votes, axis=1) + rng.normal(0, 1e-6, m) > 0.5).astype(int)
    start, plain = time.process_time(), fit(task.X_train, majority)
    middle, clf = time.process_time(), fit(task.X_train, votes, labels="votes")
    slowdown = (time.process_time() - middle) / (middle - start)
    forest, X = RandomForestClassifier(random_state=0), pd.get_dummies(task.X_train)
    proba = cross_val_predict(forest, X, majority, method="predict_proba")
    crowdlab = get_label_quality_multiannotator(pd.DataFrame(votes), proba, verbose=False)
    guesses = {
        "majority": majority,
        "Dawid–Skene": dawid_skene(votes),
        "CROWDLAB": crowdlab["label_quality"]["consensus_label"].to_numpy(),
        "modalit": clf.label_posterior_.argmax(axis=1),
    }
    return {f"labels, {name}": np.mean(guess != clean) for name, guess in guesses.items()} | {
        "error": error(clf, task),
        "error, on the majority": error(plain, task),
        "time ÷ plain": slowdown,
    }


def top_suspects(task, rng):
    rates, clean = np.array([0.1, 0.3]), task.y_clean
    y, batch = flip(clean, rates[clean], rng), len(clean) // 50
    first = clf = fit(task.X_train, y, "estimate")
    verified, relisted = np.full(len(y), np.nan), 0
    for _ in range(5):
        rows = clf.suspect_labels(top=batch).index
        relisted += np.isfinite(verified[rows]).sum()
        verified[rows] = clean[rows]
        clf = fit(task.X_train, y, verified=verified)
    return {
        "rate error, first": np.abs(1 - np.diag(first.noise_matrix_) - rates).mean(),
        "rate error, last": np.abs(1 - np.diag(clf.noise_matrix_) - rates).mean(),
        "found": (y != clean)[np.isfinite(verified)].sum(),
        "found, first list": (y != clean)[first.suspect_labels(top=5 * batch).index].sum(),
        "listed again": relisted,
    }


def flip_hard_rows(task, rng):
    """The chance of a flip falls linearly from 40% to 0 with the rank of a forest's certainty."""
    judge = RandomForestClassifier(min_samples_leaf=3, oob_score=True, random_state=1)
    p = judge.fit(pd.get_dummies(task.X_train), task.y_clean).oob_decision_function_[:, 1]
    return flip(task.y_clean, 0.4 * pd.Series(-np.abs(p - 0.5)).rank(pct=True).to_numpy(), rng)


def hard_rows(task, rng):
    y = flip_hard_rows(task, rng)
    ours = fit(task.X_train, y).label_quality_
    theirs = peers.cleanlab(replace(task, y_seen=y), 1)["quality"]
    return {
        "precision": average_precision_score(y != task.y_clean, -ours),
        "precision, cleanlab": average_precision_score(y != task.y_clean, -theirs),
    }


def review(task, rng):
    """Hard rows are flipped, which the noise model does not allow for. The truth answers."""
    import lightgbm as lgb

    X, clean, y = task.X_train, task.y_clean, flip_hard_rows(task, rng)
    first, wrong, n = fit(X, y), (y != clean).sum(), min(200, len(y) // 3)
    found, bounds, forest = first.label_report(), [], RandomForestClassifier(random_state=0)
    proba = cross_val_predict(forest, pd.get_dummies(X), y, method="predict_proba")
    for seed in range(20):
        sheet = found.review(n, random_state=seed)
        sheet["answer"] = clean[sheet.index]
        bounds.append(audit(None, y, proba=proba, verified=sheet).interval)
    (low, high), corrected = np.transpose(bounds), np.where(X.index.isin(sheet.index), clean, y)
    at_random = 2 * 1.645 * len(y) * np.std(y != clean) * np.sqrt(1 / n - 1 / len(y))
    return {
        "wrong": wrong,
        "estimate, no review": found.n_wrong,
        "bounds hold": np.mean((low <= wrong) & (wrong <= high)),
        "width": np.mean(high - low) / at_random,
        "error, no review": error(first, task),
        "error": error(fit(X, y, verified=sheet), task),
        "error, LightGBM": error(lgb.LGBMClassifier(n_jobs=1, verbose=-1).fit(X, corrected), task),
    }


CASES = [bad_site, patients, hidden_positives, annotators, top_suspects, hard_rows, review]


def run_case(case, table, seed, most_rows):
    task = make_task(table, "clean", seed)
    X, y = task.X_train[:most_rows].reset_index(drop=True), task.y_clean[:most_rows]
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        figures = case(replace(task, X_train=X, y_clean=y, y_seen=y), np.random.default_rng(seed))
    where = {"case": case.__name__, "table": table, "seed": seed}
    return [where | {"figure": k, "value": round(float(v), 5)} for k, v in figures.items()]


def run(small):
    tables = ["wdbc"] if small else [name for name in TUNING if read_table(name)[1].max() == 1]
    jobs = [(case, table, 0, 120 if small else MOST_ROWS) for table in tables for case in CASES]
    results = Parallel(1 if small else -1, verbose=5)(delayed(run_case)(*job) for job in jobs)
    return [row for rows in results for row in rows]
