"""Decide all that a fit will do, from the options and the data, before any of it is done."""

from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from scipy.sparse import issparse

from modalit._base.parallel import Progress, count_threads
from modalit._boosting.protocol import Sample, declared
from modalit._fitting.data import Data
from modalit._fitting.defaults import FEW_CLASSES, joint_members, scalar_members
from modalit._fitting.folds import Fold, one_tenth
from modalit._fitting.joint import JointBooster, obstacle
from modalit._fitting.learners import Members
from modalit._fitting.members import (
    given_members,
    is_blend,
    monotone_members,
    resolve_model,
    sparse_members,
)
from modalit._fitting.observed import Observed
from modalit._fitting.sizes import LARGE, STOP_BY_TENTH
from modalit._fitting.stopping import Booster
from modalit._fitting.task import Task, distinct_rows
from modalit._losses.base import Loss
from modalit._losses.registry import resolve_loss
from modalit.models import Forest
from modalit.models._forests.directions import directions_of

BUSY_ROWS = 20_000  # from which one booster keeps every thread busy; it changes no result

# What becomes of wrong labels:
#   "ignored"   the labels are learnt as they are, and not judged
#   "judged"    they are judged too, and predictions are of labels like them
#   "undone"    the flips are then undone, so that predictions are of the true class
#   "through"   the members are cross-fitted again through the flips, and learn the true class
Noise = Literal["ignored", "judged", "undone", "through"]


@dataclass(frozen=True, eq=False)
class Plan:
    loss: Loss
    members: Members
    blends: bool  # the members are weighed by a stack; else there is only one
    noise: Noise
    stop_early: bool
    folds: list[Fold]
    threads: int  # for each booster
    workers: int  # boosters at a time

    @property
    def corrects(self) -> bool:
        """Whether predictions are of the true class."""
        return self.noise in ("undone", "through")


def plan(options: Any, data: Data) -> Plan:
    """`options` is the classifier. Nothing is fitted, drawn afresh or changed."""
    loss, model, m = resolve_loss(options.loss), resolve_model(options.model), len(data.X)
    blends, observed = is_blend(model), data.observed
    noise = noise_plan(options, observed, blends)
    stop_early = options.early_stopping
    if stop_early == "auto":  # it takes validation rows, or else rows to spare for folds
        stop_early = data.validation is not None or (not is_tiny(data) if blends else m >= 100)
    multiclass = options.multiclass
    is_large = blends and model.members is None and m >= LARGE  # the default, on a large table
    prefers_ovr = not blends or (is_large and len(observed.classes) <= FEW_CLASSES)
    if multiclass == "auto" and prefers_ovr and noise != "through" and options.labels != "soft":
        multiclass = "ovr"
    chosen = members_for(model, data, loss, multiclass, stop_early)
    if directions_of(options.monotone, data.schema).any():
        chosen = monotone_members(chosen, options.monotone, blends and model.members is None)
    members = {n: boosters_for(own, options, data, loss, multiclass) for n, own in chosen.items()}
    # A large table gives the threads to each booster in turn; a small one, a booster to each.
    # On a very small one, threads would mostly wait for the interpreter lock.
    cores = count_threads(1 if options.n_jobs is None and m < 1000 else options.n_jobs)
    threads, workers = (cores, 1) if m >= BUSY_ROWS else (1, cores)
    hurried = any(boosters[0].hurried for boosters in members.values())
    folds = observed.folds(hurried) if noise != "ignored" else folds_to_stop_by(data, stop_early)
    return Plan(loss, members, blends, noise, bool(stop_early), folds, threads, workers)


def task_for(todo: Plan, data: Data, progress: Progress) -> Task:
    observed = data.observed
    sample = Sample(data.X, observed.weight, data.schema, todo.loss, observed.seed, todo.threads)
    held_out = todo.folds, todo.stop_early, data.validation
    return Task(sample, observed.labels, observed.classes, *held_out, todo.workers, progress)


def noise_plan(options: Any, observed: Observed, blends: bool) -> Noise:
    """One matrix of flips can be undone afterwards. Anything richer is boosted through."""
    if observed.soft is not None:
        return "through" if observed.answers else "undone"
    unknown = np.isnan(observed.given)
    if observed.annotations is not None or (unknown.any() and not unknown.all()):
        return "through"
    if options.noise is not None:
        return "undone"
    return "judged" if blends else "ignored"


def is_tiny(data: Data) -> bool:
    """Under 20 different rows, and under 100 with their copies: too few to compare members on."""
    if len(data.X) >= 100:
        return False
    found = distinct_rows(data.X, data.observed.labels)
    return len(data.X if found is None else found[0]) < 20


def folds_to_stop_by(data: Data, stop_early: bool) -> list[Fold]:
    """Where no row has to be judged, a tenth of a large table is enough to choose the rounds."""
    observed = data.observed
    if not stop_early or data.validation is not None:
        return []
    if observed.given_folds is None and len(data.X) >= STOP_BY_TENTH:
        return [one_tenth(observed.labels.codes, observed.repeats)]
    return observed.folds()


def members_for(
    model: Any, data: Data, loss: Loss, multiclass: str, stop_early: bool
) -> dict[str, Booster]:
    """Each member's architecture, with its own budget."""
    if issparse(data.X):
        return sparse_members(model)
    if not is_blend(model):
        return {"": Booster(model)}
    if model.members is not None:
        return given_members(model.members)
    if is_tiny(data):
        return {"forest": Booster(Forest(min_samples_leaf=1))}
    m, n_classes = len(data.X), len(data.observed.classes)
    together = n_classes > 2 and is_joint(Forest(), data, loss, multiclass)
    choose = joint_members if together else scalar_members
    members = choose(m, data.schema, n_classes, stop_early)
    by_folds = m >= LARGE and stop_early and data.validation is None
    return {
        name: replace(own, hurried=own.hurried and by_folds, on_trial=by_folds and not together)
        for name, own in members.items()
    }


def is_joint(architecture: Any, data: Data, loss: Loss, multiclass: str) -> bool:
    """More than two classes get one booster, unless that is unwanted or impossible."""
    only = obstacle(architecture, loss)
    if multiclass == "joint" and only:
        raise ValueError(
            f"multiclass='joint' works with {only}. Choose one of those, or multiclass='ovr'."
        )
    if multiclass != "auto":
        return multiclass == "joint"
    has_classes = len(data.observed.classes) >= declared(architecture)._joint_from
    return has_classes and not (only or issparse(data.X))


def boosters_for(
    own: Booster, options: Any, data: Data, loss: Loss, multiclass: str
) -> list[Booster]:
    """The boosters of one member. The user's budget, where there is one, replaces its own."""
    classes = data.observed.classes
    budget = options.n_rounds or own.n_rounds, options.learning_rate or own.learning_rate
    pace = own.hurried and not (options.n_rounds or options.learning_rate), own.on_trial
    if len(classes) == 2:
        return [Booster(own.architecture, *budget, *pace)]
    able: Any = declared(own.architecture)
    if able.accepts_monotone and directions_of(able.monotone, data.schema).any():
        raise ValueError(
            f"monotone needs two classes, and y has {len(classes)}. "
            "Fit one class against the rest, or drop monotone."
        )
    if is_joint(own.architecture, data, loss, multiclass):
        return [JointBooster(own.architecture, *budget, *pace, classes=tuple(classes))]
    return [Booster(own.architecture, *budget, *pace, label=k) for k in range(len(classes))]
