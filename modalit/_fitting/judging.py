"""What a fit asks of the judge of its labels, and what it does with the answer."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from modalit._base.types import Floats, Ints
from modalit._fitting.data import Data
from modalit._fitting.gathering import find_gatherings
from modalit._fitting.learners import CrossFit
from modalit._fitting.observed import Observed
from modalit._fitting.plan import Plan
from modalit._fitting.task import Task
from modalit._labels.labels import Labels, posterior
from modalit._labels.seen import Seen
from modalit._noise import doubts
from modalit._noise.audit import Audit, audit_labels, true_class_table, with_users_rows
from modalit._noise.channel import Evidence
from modalit._noise.sources import Explanation, describe_sources, explain_labels
from modalit._tables.limits import warn
from modalit._tables.sparse import without_marks

__all__ = ["Verdict", "balancing_weights", "judge", "through", "warn_of_rows", "without_source"]


def warn_of_rows(plan: Plan, data: Data) -> list[str]:
    """The doubts that can be raised before the fit begins."""
    observed, said = data.observed, []
    if plan.corrects:
        rows = observed.weight > 0  # a row of which nothing was seen has none, whatever was passed
        said += doubts.doubts_about_weights(observed.labels.codes[rows], observed.weight[rows])
    for doubt in said:
        warn(doubt)
    return said


class Verdict(NamedTuple):
    """The flips that explain the labels, beside the out-of-fold evidence for them."""

    evidence: Evidence
    found: Explanation

    @property
    def flips(self) -> Floats:
        """Of all sources together."""
        return self.found.rates.flips

    def likelihood(self, codes: Ints) -> Labels:
        """What was seen of each row, as a likelihood of its true class."""
        L = self.evidence.seen.likelihood(self.found.matrices)[0].T
        return Labels(codes, L.shape[1], likelihood=L)

    def audit(self, plan: Plan, data: Data, said: list[str]) -> Audit:
        """The verdict on each of the user's rows. A fit that relies on it voices its doubts."""
        (evidence, found), observed = self, data.observed
        seen, given, rates = observed.seen, observed.given, found.rates
        more = doubts.doubts_about_rates(rates, seen, given)
        more += doubts.doubts_about_review(rates, evidence, given)
        for doubt in more if plan.corrects else ():
            warn(doubt)
        impossible = (given == 0) & (np.trace(given) != len(given))
        audit = audit_labels(found.channel.clean(evidence[0]), seen, found.matrices, impossible)
        audit = replace(
            audit,
            quality=np.where(observed.is_held_out(), audit.quality, np.nan),
            rates=rates,
            sources=describe_sources(observed.sources, found, evidence),
            basis=doubts.basis_of(seen, given),
            doubts=(*said, *more),
        )
        where = find_gatherings(data.X, data.schema.columns, seen, evidence.weight, audit)
        return with_users_rows(replace(audit, gatherings=where), observed.kept, observed.index)


def judge(plan: Plan, observed: Observed, crosses: list[CrossFit]) -> Verdict:
    """Estimate the flips from the out-of-fold log probabilities of every cross-fit so far."""
    logs = np.concatenate([cross.log_probabilities for cross in crosses])
    evidence = Evidence(logs, observed.seen, observed.evidence_weight())
    some = evidence if plan.noise == "through" else evidence.thinned()
    return Verdict(evidence, explain_labels(some, observed.given))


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


def through(task: Task, verdict: Verdict) -> Task:
    """The task with a likelihood for each row; or its posterior, where the loss is not log."""
    (logs, seen, _), found = verdict
    L = seen.likelihood(found.matrices)[0].T
    if task.sample.loss.name == "log":
        labels = replace(task.labels, soft=None, likelihood=L / L.max(axis=1, keepdims=True))
    else:
        q = posterior(found.channel.clean(logs).T + 1e-100, L)
        labels = replace(task.labels, soft=q, likelihood=None)
    flips = verdict.flips if seen.has_one_vote_each else None
    return replace(task, labels=labels, validation_flips=flips)


def balancing_weights(observed: Observed, audit: Audit | None) -> Floats:
    """One over each class's share: of the labels, or given an audit, of the true classes."""
    labels, weight, seen = observed.labels, observed.weight, observed.annotations
    shares: Any = np.bincount(labels.codes, weight, labels.n_classes)
    if seen is not None and seen.soft is not None:
        shares = weight @ seen.soft
    elif audit is not None:
        shares = weight @ np.asarray(true_class_table(audit, labels.n_classes))[observed.kept]
    return weight.sum() / np.maximum(shares, weight[weight > 0].min()) / labels.n_classes
