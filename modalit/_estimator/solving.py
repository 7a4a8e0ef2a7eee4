"""Choose the plan that the classifier's options call for, run it, and voice its doubts."""

from contextlib import closing
from dataclasses import replace
from typing import Any

from scipy.sparse import issparse

from modalit._base.parallel import Progress
from modalit._estimator.gathering import find_gatherings
from modalit._estimator.reading import read_class_weight
from modalit._explain.background import percentiles
from modalit._fitting.members import is_blend, learner_for, stops_early
from modalit._fitting.sparse_members import sparse_learner
from modalit._noise.doubts import doubts_about_folds, doubts_about_weights
from modalit._noise.fitted import Fitted
from modalit._noise.plans import Job, balancing_weights, fit_as_seen, fit_through_likelihood
from modalit._tables.limits import warn

__all__ = ["solve"]


def run(options: Any, model: Any, job: Job, corrects: bool) -> tuple[Fitted, list[str]]:
    """The fit, and the doubts that could be raised before it began."""
    is_plain = not (is_blend(model) or job.through_likelihood or options.labels == "soft")
    multiclass = "ovr" if is_plain and options.multiclass == "auto" else options.multiclass
    with closing(Progress(bool(options.verbose))) as progress:
        stop_early = stops_early(job.task, model, options.early_stopping)
        job = replace(
            job, task=(task := replace(job.task, stop_early=stop_early, progress=progress))
        )
        choose = sparse_learner if issparse(task.sample.X) else learner_for
        learner = choose(task, model, options.n_rounds, options.learning_rate, multiclass)
        uses_folds = corrects or learner.needs_folds or (stop_early and task.validation is None)
        doubts = doubts_about_folds(task) if uses_folds and job.groups is None else []
        doubts += doubts_about_weights(task) if corrects else []
        for doubt in doubts:
            warn(doubt)
        if job.through_likelihood:
            return fit_through_likelihood(job, learner), doubts
        return fit_as_seen(job, learner, corrects), doubts


def solve(options: Any, model: Any, job: Job) -> Fitted:
    """`options` is the classifier."""
    corrects = job.through_likelihood or options.noise is not None or options.labels == "soft"
    class_weight = read_class_weight(options.class_weight, job.task.classes)
    fitted, doubts = run(options, model, job, corrects)
    if (audit := fitted.audit) is not None:
        for doubt in audit.doubts if corrects else ():
            warn(doubt)
        audit = replace(audit, doubts=(*doubts, *audit.doubts))
        audit = replace(audit, gatherings=find_gatherings(job, audit))
    if options.class_weight == "balanced":
        class_weight = balancing_weights(job, audit if corrects else None)
    background = percentiles(job.task.sample.X, job.task.sample.weight)
    return replace(fitted, audit=audit, class_weight=class_weight, background=background)
