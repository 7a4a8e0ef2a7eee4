"""Learners: which boosters a task needs, and how their models become one."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from modalit._base.parallel import spread
from modalit._base.types import Floats
from modalit._boosting.certificate import Certificate, Certificates, certify
from modalit._boosting.model import Model
from modalit._fitting.channel import Channel, Evidence, opinions_of
from modalit._fitting.per_class import PerClass, class_probabilities
from modalit._fitting.stopping import Booster, Run, choose_rounds
from modalit._fitting.task import Task, merged
from modalit._labels.seen import Seen

__all__ = ["Fit", "Learner", "OneVsRest", "Rehearsal", "Single", "refit"]


class Fit(NamedTuple):
    model: Model
    certificate: Certificate | Certificates


def fit_booster(task: Task, booster: Booster, n_rounds: int) -> Fit:
    task.progress.expect(n_rounds)
    oracle, scores = booster.start(task.sample, task.labels)
    model, certificate = certify(oracle, scores, n_rounds, booster.rate, task.progress.tick)
    was_cut = task.stop_early and n_rounds < booster.most_rounds(task)
    if was_cut and certificate.stopped == "rounds spent":
        certificate = replace(certificate, stopped="validation")
    return Fit(model, certificate)


def refit(task: Task, boosters: list[Booster], runs: list[Run]) -> list[Fit]:
    """Boost on every row for the chosen rounds, so that each certificate covers them all."""
    task = task if task.stop_early else merged(task)
    jobs = [(task, booster, run.rounds) for booster, run in zip(boosters, runs, strict=True)]
    return spread(fit_booster, jobs, task.workers)


class Rehearsal(NamedTuple):
    """What the folds found: each booster's run, and each member's opinion of every row."""

    runs: list[Run]
    evidence: Evidence


class Learner(ABC):
    """A way to fit a task. It can rehearse on folds first, and then reuse what they found."""

    needs_folds = False

    @abstractmethod
    def boosters(self, task: Task) -> list[Booster]: ...

    @abstractmethod
    def probabilities(self, task: Task, runs: list[Run]) -> list[Floats]:
        """What each of its members made of the rows that it had not seen: rows × classes."""

    @abstractmethod
    def fit(self, task: Task, found: tuple[Rehearsal, Channel] | None = None) -> Fit:
        """Fit on all rows, by what a rehearsal found and the weights fitted to it."""

    def out_of_fold(self, task: Task) -> Rehearsal:
        runs = choose_rounds(task, self.boosters(task), every_row=True)
        opinions = opinions_of(self.probabilities(task, runs))
        seen = Seen.single(task.labels.codes, len(task.classes))
        return Rehearsal(runs, Evidence(opinions, seen, task.sample.weight))


@dataclass(frozen=True)
class Single(Learner):
    """One booster."""

    booster: Booster

    def boosters(self, task: Task) -> list[Booster]:
        return [self.booster]

    def assemble(self, task: Task, fits: list[Fit]) -> Fit:
        return fits[0]

    def probabilities(self, task: Task, runs: list[Run]) -> list[Floats]:
        return [class_probabilities(task.sample.loss, np.column_stack([r.scores for r in runs]))]

    def fit(self, task: Task, found: tuple[Rehearsal, Channel] | None = None) -> Fit:
        boosters = self.boosters(task)
        runs = found[0].runs if found else choose_rounds(task, boosters, every_row=False)
        return self.assemble(task, refit(task, boosters, runs))


class OneVsRest(Single):
    """One booster for each class, against the rest. Each stops by itself."""

    def boosters(self, task: Task) -> list[Booster]:
        return [replace(self.booster, label=k) for k in range(len(task.classes))]

    def assemble(self, task: Task, fits: list[Fit]) -> Fit:
        names, (models, certificates) = tuple(map(str, task.classes)), zip(*fits, strict=True)
        model = PerClass(task.sample.schema, task.sample.loss, names, models)
        return Fit(model, Certificates(dict(zip(names, certificates, strict=True))))
