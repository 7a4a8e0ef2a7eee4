"""The other libraries. Each takes a task and a thread count, and returns its test probabilities.

Those that understand categories get them as categories, and the rest get them one-hot.
"""

import itertools

import numpy as np
import pandas as pd
from sklearn.ensemble import (
    AdaBoostClassifier,
    HistGradientBoostingClassifier,
    RandomForestClassifier,
)


def _answer(model, task, encode=lambda X: X):
    model.fit(encode(task.X_train), task.y_seen)
    return {"proba": model.predict_proba(encode(task.X_test))}


def _one_hot(X):
    return pd.get_dummies(X).to_numpy(float)


def lightgbm(task, threads):
    from lightgbm import LGBMClassifier

    return _answer(LGBMClassifier(random_state=task.seed, n_jobs=threads, verbose=-1), task)


def lightgbm_tuned(task, threads):
    """Choose tree size, leaf size and rounds by five-fold log loss on the noisy labels."""
    import lightgbm as lgb

    n_classes = len(task.flips)
    objective = (
        {"objective": "binary"}
        if n_classes == 2
        else {"objective": "multiclass", "num_class": n_classes}
    )
    trials = []
    for leaves, leaf_size in itertools.product([4, 12, 31], [10, 40]):
        shape = {
            "num_leaves": leaves,
            "min_child_samples": leaf_size,
            "n_jobs": threads,
            "verbose": -1,
        }
        curves = lgb.cv(
            objective | shape,
            lgb.Dataset(task.X_train, task.y_seen),
            num_boost_round=1000,
            seed=task.seed,
            callbacks=[lgb.early_stopping(20, verbose=False)],
        )
        curve = next(values for key, values in curves.items() if key.endswith("mean"))
        trials.append((curve[-1], len(curve), shape))
    _, rounds, shape = min(trials, key=lambda trial: trial[0])
    return _answer(lgb.LGBMClassifier(n_estimators=rounds, random_state=task.seed, **shape), task)


def xgboost(task, threads):
    from xgboost import XGBClassifier

    return _answer(
        XGBClassifier(enable_categorical=True, random_state=task.seed, n_jobs=threads), task
    )


def catboost(task, threads):
    from catboost import CatBoostClassifier

    model = CatBoostClassifier(
        cat_features=list(task.X_train.select_dtypes("category")),
        random_seed=task.seed,
        thread_count=threads,
        verbose=False,
        allow_writing_files=False,
    )
    return _answer(model, task)


def random_forest(task, threads):
    return _answer(RandomForestClassifier(random_state=task.seed, n_jobs=threads), task, _one_hot)


def adaboost(task, threads):
    return _answer(AdaBoostClassifier(random_state=task.seed), task, _one_hot)


def histogram_boosting(task, threads):
    return _answer(
        HistGradientBoostingClassifier(early_stopping=True, random_state=task.seed), task
    )


def cleanlab(task, threads):
    from cleanlab.classification import CleanLearning

    model = CleanLearning(
        RandomForestClassifier(random_state=task.seed, n_jobs=threads),
        seed=task.seed,
        find_label_issues_kwargs={"n_jobs": 1},
    )
    answer = _answer(model, task, _one_hot)
    quality = np.asarray(model.get_label_issues()["label_quality"])
    return answer | {"quality": quality, "flips": model.noise_matrix.T}


PEERS = {
    "LightGBM": lightgbm,
    "XGBoost": xgboost,
    "CatBoost": catboost,
    "random forest": random_forest,
    "AdaBoost": adaboost,
    "histogram boosting": histogram_boosting,
    "cleanlab": cleanlab,
}
TUNED = {"LightGBM, tuned": lightgbm_tuned}
