"""Cross-fit the members' boosters, and then fit them on every row."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress, islice
from typing import Any, NamedTuple

import numpy as np

from modalit._base.parallel import spread
from modalit._base.types import Floats
from modalit._base.weights import tempered
from modalit._boosting.certificate import Certificate, Certificates, certify
from modalit._boosting.model import Model
from modalit._boosting.protocol import Sample
from modalit._fitting.blend_model import BlendModel
from modalit._fitting.per_class import PerClass, class_probabilities
from modalit._fitting.stack import Weighed, log_probabilities, of_use
from modalit._fitting.stopping import Booster, Run, Traces, choose_rounds
from modalit._fitting.task import Task, merged
from modalit._labels.labels import Labels

Members = dict[str, list[Booster]]  # each has one booster, or one for each class against the rest


def side_by_side(work: Callable[[list[Any]], list[Any]], parts: dict[str, list[Any]]) -> Any:
    """Do the work on all members' items at once, so that they share the threads."""
    done = iter(work([item for part in parts.values() for item in part]))
    return {name: [*islice(done, len(part))] for name, part in parts.items()}


@dataclass(frozen=True, eq=False)
class CrossFit:
    """What the folds found: the rounds of each booster, and its scores of the rows held out."""

    task: Task
    members: Members
    runs: dict[str, list[Run]]

    @cached_property
    def log_probabilities(self) -> Floats:
        """Out of fold, as members × classes × rows."""
        scores = (np.column_stack([run.scores for run in runs]) for runs in self.runs.values())
        losses = (boosters[0].loss(self.task) for boosters in self.members.values())
        return log_probabilities([*map(class_probabilities, losses, scores)])


def cross_fit(task: Task, members: Members) -> CrossFit:
    """Run the members on the task's folds. Those on trial may get no further than the first."""
    traces: Traces = {}

    def run(task: Task, members: Members) -> CrossFit:
        runs = side_by_side(lambda boosters: choose_rounds(task, boosters, traces), members)
        return CrossFit(task, members, runs)

    if all(boosters[0].on_trial for boosters in members.values()) and len(task.folds) > 1:
        held = np.flatnonzero(task.folds[0].held)
        logs = run(replace(task, folds=task.folds[:1]), members).log_probabilities[:, :, held]
        kept = of_use(logs, task.labels.take(held), tempered(task.sample.weight)[held])
        members = dict(compress(members.items(), kept))
    return run(task, members)


class Fit(NamedTuple):
    model: Model
    certificate: Certificate | Certificates


def fit_booster(task: Task, sample: Sample, labels: Labels, booster: Booster, run: Run) -> Fit:
    rounds, rate = booster.final_budget(task, run.rounds)
    task.progress.expect(rounds)
    oracle, scores = booster.start(sample, labels)
    model, certificate = certify(oracle, scores, rounds, rate, task.progress.tick)
    was_cut = task.stop_early and rounds < booster.most_rounds(task)
    if was_cut and certificate.stopped == "rounds spent":
        certificate = replace(certificate, stopped="validation")
    return Fit(model, certificate)


def assemble(task: Task, fits: list[Fit]) -> Fit:
    """One member, from its boosters."""
    if len(fits) == 1:
        return fits[0]
    names, (models, certificates) = tuple(map(str, task.classes)), zip(*fits, strict=True)
    model = PerClass(task.sample.schema, task.sample.loss, names, models)
    return Fit(model, Certificates(dict(zip(names, certificates, strict=True))))


def refit_members(cross: CrossFit, names: list[str]) -> dict[str, Fit]:
    """Boost on every row for the chosen rounds, so that each certificate covers them all."""
    task = cross.task
    rows = (task.sample, task.labels) if task.stop_early else merged(task.sample, task.labels)
    pairs = {name: zip(cross.members[name], cross.runs[name], strict=True) for name in names}
    jobs = {name: [(task, *rows, *pair) for pair in pairs[name]] for name in names}
    fits = side_by_side(lambda each: spread(fit_booster, each, task.workers), jobs)
    return {name: assemble(task, fits[name]) for name in names}


def refit(cross: CrossFit, weighed: Weighed | None = None) -> Fit:
    """The final model: the only member, or the blend of those that have weight."""
    names, sample = list(cross.members), cross.task.sample
    if weighed is None:
        return refit_members(cross, names)[names[0]]
    fits = refit_members(cross, [names[i] for i in np.flatnonzero(weighed.stack.weights)])
    models = {name: fit.model for name, fit in fits.items()}
    return Fit(
        BlendModel(sample.schema, sample.loss, tuple(names), models, *weighed),
        Certificates({name: fit.certificate for name, fit in fits.items()}),
    )
