"""Write the files of the current format, once: `python -m tests.saved_models.write`."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import sympy as sp
from sklearn.model_selection import KFold

from modalit import ModaBoostClassifier, ProperLoss
from modalit._storage.upgrade import VERSION
from modalit.models import Blend, Forest, Tree
from modalit.models._bumps import Bumps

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
        index=pd.Index([f"row {n}" for n in i], name="customer"),
    )
    score = X["size"].fillna(9) + 4 * (X["colour"] == "red") + i * 53 % 97 / 24 + 3 * (i % 7 == 0)
    return X, score.to_numpy()


def fitted_classifiers():
    """Each architecture, each built-in loss, a custom loss and three classes, by file name."""
    X, score = table(60)
    two, three = np.where(score > 9, "yes", "no"), np.digitize(score, [7, 12])
    votes = pd.DataFrame({"first": two, "second": np.where(score > 8, "yes", "no")}, X.index)
    votes.iloc[::3, 0] = None
    u = sp.Symbol("u")
    spherical = ProperLoss.from_bayes_risk(1 - sp.sqrt(u**2 + (1 - u) ** 2))
    cases = {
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
    }
    return {
        name: ModaBoostClassifier(n_rounds=5, random_state=0, n_jobs=1, **options).fit(X, y)
        for name, (options, y) in cases.items()
    }


def write(folder):
    if folder.exists():
        raise SystemExit(f"{folder} exists. The files of a released format never change.")
    classifiers, rows = fitted_classifiers(), table(72)[0][54:]
    folder.mkdir()
    expected = {}
    for name, clf in classifiers.items():
        clf.save(folder / f"{name}.json")
        expected[name] = {
            "predict": clf.predict(rows).tolist(),
            "predict_proba": clf.predict_proba(rows).tolist(),
        }
    (folder / "expected.json").write_text(json.dumps(expected) + "\n")


if __name__ == "__main__":
    write(FOLDER / f"format-{VERSION}")
