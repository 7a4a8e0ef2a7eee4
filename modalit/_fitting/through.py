"""What a fit does with the verdict on its labels."""

from dataclasses import replace
from typing import Any

import numpy as np

from modalit._base.types import Floats
from modalit._fitting.judging import Judged
from modalit._fitting.observed import Observed
from modalit._fitting.task import Task
from modalit._labels.labels import Labels, posterior
from modalit._labels.seen import Seen
from modalit._tables.limits import warn
from modalit._tables.sparse import without_marks


def without_source(task: Task, seen: Seen) -> Task:
    """Blank the columns that name the source. A model would take its noise for overlap."""
    X = task.sample.X
    if not (seen.source.any() and seen.has_one_vote_each):
        return task
    source = seen.source[np.argsort(seen.row)]
    _, first, inverse = np.unique(source, return_index=True, return_inverse=True)
    peer = first[inverse]  # the first row of the same source
    if not isinstance(X, np.ndarray):
        return replace(task, sample=replace(task.sample, X=without_marks(X, peer), _cache={}))
    names_it = np.array([np.array_equal(x, x[peer], equal_nan=True) for x in X.T])
    names_it &= np.not_equal(X, X[0]).any(axis=0)
    if names_it.all() or not names_it.any():
        return task
    return replace(task, sample=replace(task.sample, X=np.where(names_it, X[0], X), _cache={}))


def evidence_of(labels: Labels, judged: Judged) -> Labels:
    """What is known of each row's true class: a target, or else a likelihood."""
    if judged.target is not None:
        return replace(labels, soft=judged.target)
    L = judged.verdict.likelihood
    L = L / L.max(axis=1, keepdims=True)
    return replace(labels, soft=None, likelihood=L, prior=judged.verdict.prior + 1e-100)


def through(task: Task, observed: Observed, judged: Judged) -> Task:
    """The task of learning the true class. A loss other than log takes the posterior."""
    labels, sample = evidence_of(task.labels, judged), task.sample
    if labels.likelihood is not None and sample.loss.name != "log":
        q = posterior(labels.prior, labels.likelihood)
        labels = replace(labels, soft=q, likelihood=None, prior=None)
    if (is_new := (sample.weight == 0) & (observed.truth >= 0)).any():  # it had no label before
        weight = np.where(is_new, sample.weight[sample.weight > 0].mean(), sample.weight)
        sample = replace(sample, weight=weight, _cache={})
    flips = judged.verdict.flips if observed.seen.has_one_vote_each else None
    return replace(task, sample=sample, labels=labels, validation_flips=flips)


def flips_to_undo(judged: Judged) -> Floats:
    """No flips, if two mixes of classes would get nearly the same labels."""
    flips = judged.verdict.flips
    is_given = judged.audit._basis == "rates"
    return flips if is_given or np.linalg.svd(flips)[1][-1] > 0.02 else np.eye(len(flips))


def warn_of_rates(observed: Observed, judged: Judged) -> None:
    """A fit that corrects for a high estimated rate leans hard on the noise model."""
    is_open = np.isnan(observed.given).any(axis=1)
    worst = np.where(is_open, 1 - np.diag(judged.verdict.flips), 0).max()
    if worst > 0.28 and judged.audit._basis == "one label":
        warn(
            f"An estimated flip rate of {worst:.0%} rests on one label a row. Right labels on "
            "classes that overlap can look just the same. To settle it, have "
            "label_report().review(200) answered, and pass it as verified=."
        )


def balancing_weights(observed: Observed, judged: Judged | None) -> Floats:
    """One over each class's share: of the labels, or given a verdict, of the true classes."""
    labels, weight = observed.labels, observed.weight
    shares: Any = np.bincount(labels.codes, weight, labels.n_classes)
    if judged is not None:
        shares = weight @ (judged.verdict.posterior if judged.target is None else judged.target)
    return weight.sum() / np.maximum(shares, weight[weight > 0].min()) / labels.n_classes
