"""The whole of a fit."""

from contextlib import closing
from typing import Any

import numpy as np

from modalit._base.parallel import Progress
from modalit._boosting.protocol import Sample
from modalit._fitting.background import background
from modalit._fitting.data import Data, read_class_weight, read_data
from modalit._fitting.fitted import Fitted
from modalit._fitting.judging import (
    Verdict,
    balancing_weights,
    judge,
    through,
    warn_of_rows,
    without_source,
)
from modalit._fitting.learners import CrossFit, cross_fit, refit
from modalit._fitting.observed import Observed
from modalit._fitting.plan import Plan, plan
from modalit._fitting.stack import Weighed, weigh
from modalit._fitting.task import Task

__all__ = ["fit", "task_for"]


def fit(options: Any, *arguments: Any, **more: Any) -> Fitted:
    """`options` is the classifier, and the rest is what its `fit` was given."""
    data = read_data(options, *arguments, **more)
    todo, observed = plan(options, data), data.observed
    class_weight = read_class_weight(options.class_weight, observed.classes)
    doubts, is_clean = warn_of_rows(todo, data), todo.noise == "through"
    with closing(Progress(bool(options.verbose))) as progress:
        task = task_for(todo, data, progress)
        first = cross_fit(without_source(task, observed.seen) if is_clean else task, todo.members)
        verdict, choices = None, [first]
        if todo.noise != "ignored":
            verdict = judge(todo, observed, [first])
        if verdict and is_clean:
            second = cross_fit(through(task, verdict), todo.members)
            verdict = judge(todo, observed, [first, second])
            # A stack can undo the flips too, so the first cross-fit may still give the best blend.
            choices = [second, first] if task.stop_early and first.task is task else [second]
        if verdict and todo.blends:
            model, certificate = refit(*best_blend(todo, observed, verdict, choices))
        else:
            model, certificate = refit(choices[0])
    audit = verdict.audit(todo, data, doubts) if verdict else None
    flips = verdict.flips if verdict and todo.corrects else np.eye(len(observed.classes))
    if options.class_weight == "balanced":
        class_weight = balancing_weights(observed, audit if todo.corrects else None)
    typical = background(data.X, observed.weight, data.schema)
    return Fitted(task.classes, model, certificate, flips, audit, is_clean, class_weight, typical)


def task_for(todo: Plan, data: Data, progress: Progress) -> Task:
    observed = data.observed
    sample = Sample(data.X, observed.weight, data.schema, todo.loss, observed.seed, todo.threads)
    held_out = todo.folds, todo.stop_early, data.validation
    return Task(sample, observed.labels, observed.classes, *held_out, todo.workers, progress)


def best_blend(
    todo: Plan, observed: Observed, verdict: Verdict, choices: list[CrossFit]
) -> tuple[CrossFit, Weighed]:
    """The cross-fit whose stack makes the held-out labels likeliest, and that stack."""
    labels, flips, weight = observed.labels, verdict.flips, verdict.evidence.weight
    if todo.noise == "through":  # the likelihood holds the flips, and the blend has none left
        labels, flips = verdict.likelihood(labels.codes), np.eye(len(flips))
    stacks = [weigh(c.log_probabilities, labels, weight, flips, todo.stop_early) for c in choices]
    return min(zip(choices, stacks, strict=True), key=lambda pair: pair[1].losses[-1])
