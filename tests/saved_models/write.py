"""Write the files of the current format, once: `python -m tests.saved_models.write`."""

import json
import pickle
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import sympy as sp
from scipy.sparse import csr_array
from sklearn.model_selection import KFold

from modalit import ModaBoostClassifier, ProperLoss
from modalit._storage.upgrade import VERSION
from modalit.models import Blend, Bumps, Forest, Tree

FOLDER = Path(__file__).parent


def table(n_rows):
    """A column of each kind, by arithmetic alone, so that it is the same on every machine."""
    i = np.arange(n_rows)
    X = pd.DataFrame(
        {
            "size": np.where(i % 11 == 5, np.nan, i * 37 % 101 / 8),
            "colour": np.array(["red", "green", "bleu é", None], object)[i * i // 3 % 4],
            "member": i % 3 == 0,
            "joined": np.datetime64("2024-01-01", "s") + (i * 53 % 97).astype("m8[D]"),
        },
        index=pd.Index([f"row {n}" for n in i], object, name="customer"),
    )
    score = X["size"].fillna(9) + 4 * (X["colour"] == "red") + i * 53 % 97 / 24 + 3 * (i % 7 == 0)
    return X, score.to_numpy()


def words(n_rows):
    """A sparse table, in which the first two columns tell most about `table`'s score."""
    i, score = np.arange(n_rows), table(n_rows)[1]
    X = np.zeros((n_rows, 1200))
    X[:, 0], X[:, 1] = (score > 9) * (1 + i % 3), score > 12
    X[i, 2 + i * 7 % 13], X[i, 1199 - i * 5 % 11] = 1, 0.5
    return csr_array(X)


def new_rows(name):
    return (words(72) if name.startswith("sparse") else table(72)[0])[54:]


@cache
def cases():
    """Each architecture, loss and kind of label, by file name: options, y, and more for `fit`."""
    X, score = table(60)
    two, three = np.where(score > 9, "yes", "no"), np.digitize(score, [7, 12])
    votes = pd.DataFrame({"first": two, "second": np.where(score > 8, "yes", "no")}, X.index)
    votes.iloc[::3, 0] = None
    u = sp.Symbol("u")
    spherical = ProperLoss.from_bayes_risk(1 - sp.sqrt(u**2 + (1 - u) ** 2))
    source = np.array(["north", "south", "west"])[np.arange(60) % 3]
    verified = np.where(np.arange(60) % 4 == 0, votes["second"], None)
    soft = pd.DataFrame({"no": 1 - score / 25, "yes": score / 25}, X.index)
    candidates = pd.DataFrame({"a": score < 8, "b": abs(score - 9) < 3, "c": score > 11}, X.index)
    return {
        "linear": ({"model": "linear", "loss": "square"}, two),
        "tree": ({"model": Tree(max_leaves=4), "noise": (0.1, 0.2)}, two),
        "adt": ({"model": "adt", "loss": "matusita"}, two),
        "knn": ({"model": "knn"}, two),
        "lbp": ({"model": "lbp", "loss": "asymmetric"}, two),
        "forest": ({"model": Forest(min_samples_leaf=5)}, two),
        "blend": ({"model": Blend(members=["linear", Tree()])}, two),
        "auto": ({"noise": "estimate"}, two),
        "custom-loss": ({"model": "tree", "loss": spherical}, two),
        "three-classes": ({"model": "adt"}, three),
        "three-classes-auto": ({"noise": 0.85 * np.eye(3) + 0.05}, three),
        **{
            f"joint-{model}": ({"model": model, "multiclass": "joint"}, three)
            for model in ("linear", "tree", "knn", "forest")
        },
        "joint-bumps": ({"model": Bumps(), "multiclass": "joint", "loss": "square"}, three),
        "votes": ({"labels": "votes", "cv": KFold(3), "class_weight": {"yes": 2.0}}, votes),
        "bumps": ({"model": Bumps()}, two),
        "default": ({}, two),
        "three-classes-default": ({}, three),
        "three-classes-blend": ({"model": Blend(["knn", Bumps()]), "multiclass": "ovr"}, three),
        "three-classes-forest": ({"model": Forest(min_samples_leaf=5)}, three),
        "known-noise": ({"noise": (0.2, 0.2)}, two),
        "known-noise-linear": ({"model": "linear", "noise": (0.2, 0.2)}, two),
        "half-known-noise": ({"model": "linear", "noise": (0.2, "estimate")}, two),
        "estimated-noise": ({"model": "tree", "noise": "estimate"}, three),
        "class-weight": ({"model": "linear", "class_weight": "balanced"}, three),
        "source": ({"model": "linear"}, two, {"source": source, "verified": verified}),
        "verified": ({}, two, {"verified": verified, "sample_weight": np.arange(60) % 7}),
        "reviewed": (
            {"model": "linear", "labels": "votes"},
            votes,
            {"verified": votes["second"][:1]},
        ),
        "monotone": ({"monotone": {"size": 1}}, two),
        "soft": ({"labels": "soft"}, soft),
        "candidates": ({"model": "linear", "labels": "candidates"}, candidates),
        "sparse-linear": ({"model": "linear"}, two),
        "sparse-default": ({}, two),
        "sparse-three-classes": ({"noise": "estimate"}, three),
    }


@cache
def fitted_classifier(name):
    options, y, *more = cases()[name]
    X = words(60) if name.startswith("sparse") else table(60)[0]
    clf = ModaBoostClassifier(n_rounds=5, random_state=0, n_jobs=1, **options).fit(
        X, y, **dict(*more)
    )
    if name == "reviewed":  # a random sheet, after a row that was picked by hand
        sheet = clf.label_report().review(20, random_state=0).assign(answer=y["second"])
        clf.fit(X, y, verified=pd.concat([more[0]["verified"].to_frame("answer"), sheet]))
    return clf


def answers(clf, rows):
    """What a classifier says of new rows and of its training labels, as JSON holds it."""
    found = {"predict": clf.predict(rows), "predict_proba": clf.predict_proba(rows)}
    found |= {"raw_score": clf.raw_score(rows), "noise_matrix_": clf.noise_matrix_}
    if hasattr(clf, "label_quality_"):
        found |= {name: getattr(clf, name) for name in ("label_quality_", "label_posterior_")}
        suspects = clf.suspect_labels(top=5)
        found |= {"suspects": suspects.index, "suggested": suspects["suggested"]}
        found |= {"sources": clf.sources_.index, "source_matrices_": clf.source_matrices_}
        found |= {f"source {name}": clf.sources_[name] for name in ("labels", "accuracy")}
        found |= {"n_wrong": clf.label_report().n_wrong, "interval": clf.label_report().interval}
    return {name: np.asarray(value).tolist() for name, value in found.items()}


def write(folder):
    if folder.exists():
        raise SystemExit(f"{folder} exists. The files of a released format never change.")
    classifiers = {name: fitted_classifier(name) for name in cases()}
    folder.mkdir()
    expected = {name: answers(clf, new_rows(name)) for name, clf in classifiers.items()}
    for name, clf in classifiers.items():
        clf.save(folder / f"{name}.json", audit=True)
        (folder / f"{name}.pickle").write_bytes(pickle.dumps(clf))
    (folder / "expected.json").write_text(json.dumps(expected) + "\n")


if __name__ == "__main__":
    write(FOLDER / f"format-{VERSION}")
