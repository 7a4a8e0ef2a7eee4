"""From a task to everything that a fitted classifier holds."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from modalit._boosting.certificate import Certificate, Certificates
from modalit._boosting.model import Model
from modalit._practice.audit import Audit, audit_labels
from modalit._practice.blend_model import BlendModel
from modalit._practice.channel import Channel, Evidence, fit_channel, log_loss, votes_of
from modalit._practice.flips import read_flips
from modalit._practice.members import is_tiny, members_of
from modalit._practice.per_class import class_probabilities
from modalit._practice.rates import estimate_flips
from modalit._practice.stopping import Validated
from modalit._practice.task import Member, Task
from modalit._practice.training import can_spare_rows, choose_rounds, fit_members
from modalit._types import Floats

__all__ = ["Fitted", "solve"]


@dataclass(frozen=True, eq=False)
class Fitted:
    """The state of a fitted classifier. The schema and the loss are the model's."""

    classes: NDArray[Any]
    model: Model
    certificate: Certificate | Certificates
    noise_matrix: Floats
    audit: Audit | None


def gather_evidence(task: Task, runs: list[Validated]) -> tuple[Floats, Evidence]:
    """The out-of-fold votes on every row, and at most 50,000 of them to fit a channel to."""
    votes = votes_of([class_probabilities(task.sample.loss, run.scores) for run in runs])
    rows = np.argsort(task.labels, kind="stable")[:: -(-len(task.labels) // 50_000)]
    return votes, Evidence(votes.take(rows, axis=2), task.labels[rows], task.sample.weight[rows])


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


def solve(task: Task, chosen: Member, early_stopping: Any, noise: Any) -> Fitted:
    """Choose the rounds, learn from the out-of-fold scores if anything needs them, and refit."""
    flips, is_blend = (
        read_flips(noise, len(task.classes)),
        not hasattr(chosen.architecture, "start"),
    )
    stop_early, members = can_spare_rows(task, early_stopping), {"": chosen}
    if is_blend:
        stop_early = stop_early or (early_stopping == "auto" and not is_tiny(task))
        members = {
            name: Member(
                member.architecture,
                chosen.n_rounds or member.n_rounds,
                chosen.learning_rate or member.learning_rate,
            )
            for name, member in members_of(chosen.architecture, task, stop_early).items()
        }
    out_of_fold = is_blend or noise is not None
    runs = choose_rounds(task, list(members.values()), stop_early, out_of_fold)
    audit = None
    if out_of_fold:
        votes, evidence = gather_evidence(task, runs)
        flips = estimate_flips(evidence) if flips is None else flips
        channel = fit_channel(evidence, flips)
        audit = audit_labels(channel.clean(votes), flips, task.labels)
    certificate: Certificate | Certificates
    if is_blend:
        model, certificate = fit_blend(task, members, runs, evidence, channel, stop_early)
    else:
        [(model, certificate)] = fit_members(task, [chosen], runs, stop_early)
    used = np.eye(len(task.classes)) if noise is None or flips is None else flips
    return Fitted(task.classes, model, certificate, used, audit)
