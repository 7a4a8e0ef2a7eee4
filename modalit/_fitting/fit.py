"""The whole of a fit."""

from contextlib import closing
from itertools import product
from typing import Any

import numpy as np

from modalit._base.parallel import Progress
from modalit._fitting.background import background
from modalit._fitting.data import Data, read_class_weight, read_data
from modalit._fitting.fitted import Fitted
from modalit._fitting.helper import at_face_value
from modalit._fitting.judging import Judged, judge
from modalit._fitting.learners import CrossFit, cross_fit, refit
from modalit._fitting.observed import Observed
from modalit._fitting.plan import Plan, plan, task_for
from modalit._fitting.stack import Weighed, weigh
from modalit._fitting.task import Task
from modalit._fitting.through import (
    balancing_weights,
    evidence_of,
    flips_to_undo,
    through,
    warn_of_rates,
    without_source,
)


def fit(options: Any, *arguments: Any, **more: Any) -> Fitted:
    """`options` is the classifier, and the rest is what its `fit` was given."""
    data = read_data(options, *arguments, **more)
    todo, observed = plan(options, data), data.observed
    class_weight = read_class_weight(options.class_weight, observed.classes)
    if todo.noise != "ignored":
        observed, class_weight = observed.without_class_weights(class_weight)
        data = data._replace(observed=observed)
    with closing(Progress(bool(options.verbose))) as progress:
        task = task_for(todo, data, progress)
        first, judged = examine(options, todo, data, task)
        choices = [first]
        if judged and todo.noise == "through":
            choices = [cross_fit(through(task, observed, judged), todo.members)]
            # A stack can undo the flips too, so the first cross-fit may still give the best blend.
            choices += [first] * (task.stop_early and first.task is task and judged.target is None)
        if judged and todo.blends:
            model, certificate = refit(*best_blend(todo, observed, judged, choices))
        else:
            model, certificate = refit(choices[0])
    corrected, flips = judged if todo.corrects else None, np.eye(len(observed.classes))
    if corrected:
        warn_of_rates(observed, corrected)
        flips = corrected.verdict.flips if todo.noise == "through" else flips_to_undo(corrected)
    if options.class_weight == "balanced":
        class_weight = balancing_weights(observed, corrected)
    audit = judged.audit if judged else None
    typical = background(data.X, observed.weight, data.schema)
    is_clean = todo.noise == "through"
    return Fitted(task.classes, model, certificate, flips, audit, is_clean, class_weight, typical)


def examine(options: Any, todo: Plan, data: Data, task: Task) -> tuple[CrossFit, Judged | None]:
    """Cross-fit the labels at face value, and judge them if the plan says so."""
    observed = data.observed
    task = without_source(task, observed.seen) if todo.noise == "through" else task
    first = cross_fit(task, todo.members)
    if todo.noise == "ignored":
        return first, None
    proba = observed.only_held_out(at_face_value(observed, first)[1])
    return first, judge(data, proba, options)


def best_blend(
    todo: Plan, observed: Observed, judged: Judged, choices: list[CrossFit]
) -> tuple[CrossFit, Weighed]:
    """The cross-fit whose stack makes the held-out labels likeliest, and that stack."""
    labels, channels, none = observed.labels, [flips_to_undo(judged)], np.eye(len(observed.classes))
    if todo.noise == "through":  # the likelihood holds the flips, and the blend has none left
        labels, channels = evidence_of(labels, judged), [none]
    elif todo.noise == "judged":  # nothing will undo the flips, so they stay only if they help
        channels.append(none)
    weight = observed.evidence_weight() * observed.is_held_out()
    blends = [
        (cross, weigh(cross.log_probabilities, labels, weight, flips, todo.stop_early))
        for cross, flips in product(choices, channels)
    ]
    return min(blends, key=lambda pair: pair[1].losses[-1])
