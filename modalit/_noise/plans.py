"""From a task and what was seen of its rows to a fitted classifier.

From the chapter book/labels/plans.md (fingerprint 263453cf).
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from modalit._base.types import Floats, Ints
from modalit._base.weights import tempered
from modalit._fitting.channel import Channel, Evidence, fit_channel, log_loss
from modalit._fitting.learners import Learner, Rehearsal
from modalit._fitting.task import Task
from modalit._labels.labels import posterior
from modalit._labels.seen import Seen
from modalit._noise.audit import Audit, audit_labels, true_class_table
from modalit._noise.doubts import basis_of, doubts_about_rates, doubts_about_review
from modalit._noise.fitted import Fitted
from modalit._noise.sources import Explanation, describe_sources, explain_labels
from modalit._tables.sparse import without_marks

__all__ = ["Job", "balancing_weights", "fit_as_seen", "fit_through_likelihood"]


@dataclass(frozen=True, eq=False)
class Job:
    """A task, with all that the user knows of its labels."""

    task: Task  # its labels are those seen, at face value
    seen: Seen
    given: Floats  # the flip rates, NaN where they are unknown
    sources: NDArray[Any]  # their names
    groups: Ints | None = None
    through_likelihood: bool = False

    def is_held_out(self) -> Any:
        """A user's splitter may leave some rows in training for good."""
        folds = self.task.given_folds
        return folds is None or np.any([fold.held for fold in folds], axis=0)

    def evidence_weight(self) -> Floats:
        """How much each row's held-out label tells us."""
        weight, codes = tempered(self.task.sample.weight), self.task.labels.codes
        weight = weight * self.is_held_out()
        if self.groups is not None:
            first = np.unique(self.groups, return_index=True)[1]
            by_chance = 1 - ((np.bincount(codes) / len(codes)) ** 2).sum()
            if np.mean(codes != codes[first][self.groups]) < by_chance / 20:  # one label a group
                share = 1 / np.bincount(self.groups)[self.groups]
                return share * weight * (share @ weight) / (share @ weight**2)
        return weight * (weight.sum() / (weight**2).sum())  # a heavy row was held out only once


def rehearse(job: Job, task: Task, learner: Learner) -> Rehearsal:
    rehearsal = learner.out_of_fold(task)
    evidence = Evidence(rehearsal.evidence.opinions, job.seen, job.evidence_weight())
    return rehearsal._replace(evidence=evidence)


def judge(job: Job, found: Explanation, evidence: Evidence) -> Audit:
    impossible = (job.given == 0) & (np.trace(job.given) != len(job.given))
    clean = found.channel.clean(evidence.opinions)
    audit = audit_labels(clean, job.seen, found.matrices, impossible)
    return replace(
        audit,
        quality=np.where(job.is_held_out(), audit.quality, np.nan),
        rates=found.rates,
        sources=describe_sources(job.sources, found, evidence),
        basis=basis_of(job.seen, job.given),
        doubts=(
            *doubts_about_rates(found.rates, job.seen, job.given),
            *doubts_about_review(found.rates, evidence, job.given),
        ),
    )


def fit_as_seen(job: Job, learner: Learner, corrects: bool) -> Fitted:
    """Learn the labels seen, and if asked, undo the flips afterwards."""
    task, no_flips = job.task, np.eye(job.seen.n_classes)
    if not corrects and not learner.needs_folds:
        return Fitted(task.classes, *learner.fit(task), no_flips, None)
    rehearsal = rehearse(job, task, learner)
    found = explain_labels(rehearsal.evidence.thinned(), job.given)
    fit = learner.fit(task, (rehearsal, replace(found.channel, flips=found.rates.flips)))
    audit = judge(job, found, rehearsal.evidence)
    return Fitted(task.classes, *fit, found.rates.flips if corrects else no_flips, audit)


def without_source(task: Task, seen: Seen) -> Task:
    """Blank the columns that name the source. A model would take its noise for overlap."""
    X = task.sample.X
    if seen.n_sources == 1 or not seen.has_one_vote_each:
        return task
    source = np.unique(seen.tally.indices // seen.n_classes, return_index=True, return_inverse=True)
    peer = source[1][source[2]]  # the first row of the same source
    if not isinstance(X, np.ndarray):
        return replace(task, sample=replace(task.sample, X=without_marks(X, peer), _cache={}))
    names_it = np.array([np.array_equal(x, x[peer], equal_nan=True) for x in X.T])
    names_it &= np.not_equal(X, X[0]).any(axis=0)
    if names_it.all() or not names_it.any():
        return task
    return replace(task, sample=replace(task.sample, X=np.where(names_it, X[0], X), _cache={}))


def through(job: Job, found: Explanation, evidence: Evidence) -> Task:
    """The task with a likelihood for each row; or its posterior, where the loss is not log."""
    task, L = job.task, job.seen.likelihood(found.matrices)[0].T
    if task.sample.loss.name == "log":
        labels = replace(task.labels, soft=None, likelihood=L / L.max(axis=1, keepdims=True))
    else:
        q = posterior(found.channel.clean(evidence.opinions).T + 1e-100, L)
        labels = replace(task.labels, soft=q, likelihood=None)
    flips = found.rates.flips if job.seen.has_one_vote_each else None
    return replace(task, labels=labels, validation_flips=flips)


def fit_through_likelihood(job: Job, learner: Learner) -> Fitted:
    """Rehearse at face value to learn the flips, then boost through them."""
    plain = without_source(job.task, job.seen)
    first = rehearse(job, plain, learner)
    found = explain_labels(first.evidence, job.given)
    task = through(job, found, first.evidence)
    second = rehearse(job, task, learner)
    opinions = np.concatenate([first.evidence.opinions, second.evidence.opinions])
    evidence = first.evidence._replace(opinions=opinions)
    found = explain_labels(evidence, job.given)

    choices = [(task, second)]
    if learner.needs_folds and task.stop_early and plain is job.task:
        choices.append((plain, first))  # a blend can undo the flips in its weights instead
    stacks = [stack(rehearsal, found.matrices) for _, rehearsal in choices]
    best = int(np.argmin([log_loss(channel, r.evidence.thinned())[0] for r, channel in stacks]))
    fit = learner.fit(choices[best][0], stacks[best])
    return Fitted(task.classes, *fit, found.rates.flips, judge(job, found, evidence), is_clean=True)


def stack(rehearsal: Rehearsal, matrices: Floats) -> tuple[Rehearsal, Channel]:
    """Weigh the members with the likelihood fixed, so that their blend has no flips left."""
    seen, no_flips = rehearsal.evidence.seen, np.eye(matrices.shape[1])
    fixed = Seen.without_votes(seen.likelihood(matrices)[0].T)
    evidence = rehearsal.evidence._replace(seen=fixed)
    return rehearsal._replace(evidence=evidence), fit_channel(evidence.thinned(), no_flips)


def balancing_weights(job: Job, audit: Audit | None = None) -> Floats:
    """One over each class's share: of the labels, or given an audit, of the true classes."""
    labels, weight = job.task.labels, job.task.sample.weight
    shares: Any = np.bincount(labels.codes, weight, labels.n_classes)
    if job.seen.soft is not None:
        shares = weight @ job.seen.soft
    elif audit is not None:
        shares = weight @ np.asarray(true_class_table(audit, labels.n_classes))
    return weight.sum() / np.maximum(shares, weight[weight > 0].min()) / labels.n_classes
