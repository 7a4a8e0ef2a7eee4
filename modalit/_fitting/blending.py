"""Turn the members' out-of-fold scores into a fitted blend.

From the chapter book/practice/blend.md (fingerprint 8110c599).
"""

from dataclasses import replace

import numpy as np

from modalit._base.types import Floats
from modalit._boosting.certificate import Certificates
from modalit._boosting.model import Model
from modalit._fitting.blend_model import BlendModel
from modalit._fitting.channel import Channel, Evidence, log_loss, votes_of
from modalit._fitting.per_class import class_probabilities
from modalit._fitting.stopping import Validated
from modalit._fitting.task import Member, Task
from modalit._fitting.training import fit_members

__all__ = ["fit_blend", "gather_evidence"]


def gather_evidence(task: Task, runs: list[Validated]) -> tuple[Floats, Evidence]:
    """The out-of-fold votes on every row, and at most 50,000 of them to fit a channel to."""
    votes = votes_of([class_probabilities(task.sample.loss, run.scores) for run in runs])
    rows = np.argsort(task.labels, kind="stable")[:: -(-len(task.labels) // 50_000)]
    # However heavy a row is, it was held out once. So the weights add up to the effective count.
    weight = task.sample.weight[rows]
    weight = weight * (weight.sum() / (weight**2).sum())
    return votes, Evidence(votes.take(rows, axis=2), task.labels[rows], weight)


def fit_blend(
    task: Task,
    members: dict[str, Member],
    runs: list[Validated],
    evidence: Evidence,
    channel: Channel,
    stop_early: bool,
) -> tuple[Model, Certificates]:
    """Refit the members that have weight. Without early stopping, all have the same."""
    n_members, n_classes, _ = evidence.votes.shape
    plain = Channel(np.zeros(n_members), np.zeros(n_classes), np.eye(n_classes))
    alone = [replace(plain, weights=weights) for weights in np.eye(n_members)]
    if not stop_early:
        channel = replace(plain, weights=np.full(n_members, 1 / n_members))
    losses = np.array([log_loss(one, evidence)[0] for one in [*alone, channel]])
    if not channel.weights.any():  # no member beats the base rate; keep one to vouch for that
        channel = replace(channel, weights=1e-9 * alone[losses[:-1].argmin()].weights)
    used = np.flatnonzero(channel.weights)
    names = [list(members)[i] for i in used]
    fits = fit_members(task, [members[name] for name in names], [runs[i] for i in used], stop_early)
    models, certificates = (dict(zip(names, part, strict=True)) for part in zip(*fits, strict=True))
    schema, loss, losses = task.sample.schema, task.sample.loss, losses / evidence.weight.sum()
    return BlendModel(schema, loss, tuple(members), models, channel, losses), Certificates(
        certificates
    )
