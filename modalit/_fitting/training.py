"""Fit architectures to a task: choose the rounds, then boost on every row.

From the chapter book/practice/classifier.md (fingerprint 31d9a057).
"""

from dataclasses import replace
from typing import Literal

import numpy as np

from modalit._base.parallel import spread
from modalit._boosting.certificate import Certificate, Certificates, certified_fit
from modalit._boosting.model import Model
from modalit._fitting.per_class import PerClass
from modalit._fitting.stopping import Validated, cross_validate
from modalit._fitting.task import Member, Task

__all__ = ["can_spare_rows", "choose_rounds", "fit_members"]


def can_spare_rows(task: Task, early_stopping: bool | Literal["auto"]) -> bool:
    """Whether to stop early. "auto" needs validation rows, or 100 rows to take folds from."""
    if early_stopping == "auto":
        return task.validation is not None or len(task.labels) >= 100
    return bool(early_stopping)


def choose_rounds(
    task: Task, members: list[Member], stop_early: bool, out_of_fold: bool
) -> list[Validated]:
    """Each member's rounds for each class, and on request every row's out-of-fold scores."""
    if stop_early and task.validation is None:
        return cross_validate(task, members, task.held_out(every_row=out_of_fold))
    if stop_early:
        joined = task.with_validation_rows()
        runs = cross_validate(joined, members, [joined.sample.weight == 0])
        rounds = [run.rounds for run in runs]
    else:
        rounds = [[m.rounds(task.sample, False)] * len(task.boosted_classes) for m in members]
    if out_of_fold:
        return cross_validate(task, members, task.held_out(every_row=True), fixed=rounds)
    return [Validated(counts, np.empty((0, 0))) for counts in rounds]


def fit_booster(
    task: Task, member: Member, label: int, n_rounds: int, stop_early: bool
) -> tuple[Model, Certificate]:
    task.progress.expect(n_rounds)
    model, certificate = certified_fit(
        member.architecture,
        task.sample,
        task.target(label),
        n_rounds,
        member.rate,
        task.progress.tick,
    )
    was_cut = stop_early and n_rounds < member.rounds(task.sample, True)
    if was_cut and certificate.stopped == "rounds spent":
        certificate = replace(certificate, stopped="validation")
    return model, certificate


def fit_members(
    task: Task, members: list[Member], runs: list[Validated], stop_early: bool
) -> list[tuple[Model, Certificate | Certificates]]:
    """The final model of each member. Its certificate covers the whole training sample."""
    task = task if stop_early else task.merged()
    classes, names = task.boosted_classes, tuple(map(str, task.classes))
    jobs = [
        (task, member, label, n_rounds, stop_early)
        for member, run in zip(members, runs, strict=True)
        for label, n_rounds in zip(classes, run.rounds, strict=True)
    ]
    fits = spread(fit_booster, jobs, task.workers)
    if len(classes) == 1:
        return list(fits)
    groups = [fits[i : i + len(classes)] for i in range(0, len(fits), len(classes))]
    return [
        (
            PerClass(task.sample.schema, task.sample.loss, names, tuple(m for m, _ in group)),
            Certificates({name: part for name, (_, part) in zip(names, group, strict=True)}),
        )
        for group in groups
    ]
