"""The learner that weighs several others by their out-of-fold scores."""

from dataclasses import dataclass, replace
from itertools import islice
from typing import TypeVar

import numpy as np

from modalit._base.types import Floats
from modalit._boosting.certificate import Certificates
from modalit._fitting.blend_model import BlendModel
from modalit._fitting.channel import Channel, Evidence, fit_channel, log_loss
from modalit._fitting.learners import Fit, Learner, Rehearsal, Single, refit
from modalit._fitting.stopping import Booster, Run
from modalit._fitting.task import Task

__all__ = ["Blended"]


def settle(channel: Channel, evidence: Evidence, tuned: bool) -> tuple[Channel, Floats]:
    """The weights to use, equal unless `tuned`; and the loss of each member and of the blend."""
    n_members, n_classes, _ = evidence.opinions.shape
    plain = Channel(np.zeros(n_members), np.zeros(n_classes), np.eye(n_classes))
    alone = [replace(plain, weights=weights) for weights in np.eye(n_members)]
    if not tuned:
        channel = replace(plain, weights=np.full(n_members, 1 / n_members))
    losses = np.array([log_loss(one, evidence)[0] for one in [*alone, channel]])
    if not channel.weights.any():  # no member beats the base rate; keep one to vouch for that
        channel = replace(channel, weights=1e-9 * alone[losses[:-1].argmin()].weights)
    return channel, losses / evidence.weight.sum()


T = TypeVar("T")


@dataclass(frozen=True)
class Blended(Learner):
    """The members' boosters side by side. Only those that get weight are refitted."""

    members: dict[str, Single]
    needs_folds = True

    def boosters(self, task: Task) -> list[Booster]:
        return [booster for member in self.members.values() for booster in member.boosters(task)]

    def by_member(self, task: Task, items: list[T]) -> dict[str, list[T]]:
        """Share out a list that has an item for each booster."""
        left = iter(items)
        return {name: [*islice(left, len(m.boosters(task)))] for name, m in self.members.items()}

    def probabilities(self, task: Task, runs: list[Run]) -> list[Floats]:
        parts = self.by_member(task, runs)
        return [self.members[name].probabilities(task, parts[name])[0] for name in parts]

    def fit(self, task: Task, found: tuple[Rehearsal, Channel] | None = None) -> Fit:
        rehearsal = found[0] if found else self.out_of_fold(task)
        channel = found[1] if found else fit_channel(rehearsal.evidence.thinned())
        channel, losses = settle(channel, rehearsal.evidence.thinned(), task.stop_early)
        weights, runs = zip(self.members, channel.weights, strict=True), rehearsal.runs
        used = Blended({name: self.members[name] for name, weight in weights if weight > 0})
        runs = [run for name in used.members for run in self.by_member(task, runs)[name]]
        parts = used.by_member(task, refit(task, used.boosters(task), runs))
        fits = {name: self.members[name].assemble(task, parts[name]) for name in parts}
        models = {name: fit.model for name, fit in fits.items()}
        schema, loss = task.sample.schema, task.sample.loss
        return Fit(
            BlendModel(schema, loss, tuple(self.members), models, channel, losses),
            Certificates({name: fit.certificate for name, fit in fits.items()}),
        )
