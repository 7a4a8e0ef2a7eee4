"""modalit on a benchmark task: the default classifier, and the same with parts taken out."""

from dataclasses import replace
from unittest.mock import patch

import numpy as np

from modalit import ModaBoostClassifier
from modalit._base.parallel import Progress
from modalit._fitting.data import read_data
from modalit._fitting.fit import examine
from modalit._fitting.learners import cross_fit, refit_members
from modalit._fitting.per_class import class_probabilities
from modalit._fitting.plan import plan, task_for
from modalit._fitting.stack import log_probabilities, weigh


def default(task, threads):
    """The default without `noise` and with it. They start alike, so that part is done only once."""
    plain, corrected = (
        ModaBoostClassifier(noise=noise, random_state=task.seed, n_jobs=threads)
        for noise in (None, "estimate")
    )
    found = []

    def examine_once(options, todo, data, fit_task):
        cross, judged = found[:] = found or examine(options, todo, data, fit_task)
        return replace(cross, task=fit_task), judged

    with patch("modalit._fitting.fit.examine", examine_once):
        plain.fit(task.X_train, task.y_seen)
        corrected.fit(task.X_train, task.y_seen)
    return {
        "modalit": {"proba": plain.predict_proba(task.X_test)},
        "modalit, estimate": {
            "proba": corrected.predict_proba(task.X_test),
            "quality": corrected.label_quality_,
            "flips": corrected.noise_matrix_,
        },
    }


def stack_with_linear_oracle(logs, labels, test_logs):
    """ModaBoost again, on a table whose columns are the members' log probabilities."""
    table, test_table = (v.reshape(-1, v.shape[2]).T for v in (logs, test_logs))
    stack = ModaBoostClassifier("linear", random_state=0, n_jobs=1).fit(table, labels)
    return stack.predict_proba(test_table)


def ablation(task, threads):
    """Fit the default's members once, and combine them in other ways."""
    clf = ModaBoostClassifier(
        "forest", early_stopping=False, random_state=task.seed, n_jobs=threads
    )
    whole = ModaBoostClassifier(noise="estimate", random_state=task.seed, n_jobs=threads)
    data = read_data(whole, task.X_train, task.y_seen)
    todo, observed, X_test = plan(whole, data), data.observed, data.schema.encode(task.X_test)
    cross, members = cross_fit(task_for(todo, data, Progress()), todo.members), list(todo.members)
    models = [fit.model for fit in refit_members(cross, members).values()]
    alone = [class_probabilities(model.loss, model.walk(X_test)) for model in models]
    logs, test_logs = cross.log_probabilities, log_probabilities(alone)
    estimated = whole.fit(task.X_train, task.y_seen).noise_matrix_

    def blend(keep, flips=estimated):
        stack, _ = weigh(logs[keep], observed.labels, observed.weight, flips, tuned=True)
        return stack.clean(test_logs[keep]).T, stack.seen(test_logs[keep]).T

    everyone = np.arange(len(members))
    corrected, uncorrected = blend(everyone)
    answers = {
        "forest, 100 rounds": clf.fit(task.X_train, task.y_seen).predict_proba(task.X_test),
        "forest, stopped early": clf.set_params(early_stopping=True)
        .fit(task.X_train, task.y_seen)
        .predict_proba(task.X_test),
        **{f"{name} alone": proba for name, proba in zip(members, alone, strict=True)},
        "probabilities averaged": np.mean(alone, axis=0),
        "scores stacked": stack_with_linear_oracle(logs, task.y_seen, test_logs),
        "blend": uncorrected,
        "blend, estimated rates": corrected,
        "blend, true rates": blend(everyone, task.flips)[0],
        **{f"without {name}": blend(everyone != i)[0] for i, name in enumerate(members)},
    }
    return {name: {"proba": proba} for name, proba in answers.items()}
