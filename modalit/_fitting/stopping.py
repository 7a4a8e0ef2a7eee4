"""Choose the number of rounds by the proper loss on rows that were held out."""

import math
from dataclasses import dataclass
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from modalit._base.parallel import spread
from modalit._base.types import Floats, Ints
from modalit._base.weights import tempered
from modalit._boosting.loop import boost
from modalit._boosting.objective import objective_of
from modalit._boosting.protocol import Architecture, Oracle, Sample, StoppingRule, declared
from modalit._boosting.scores import Scores
from modalit._fitting.folds import Fold
from modalit._fitting.task import Task, with_validation_rows
from modalit._labels.labels import Labels
from modalit._losses.base import Loss

HURRY = 2.5  # times its own rate, at which a hurried booster runs on the folds


@dataclass(frozen=True)
class Booster:
    """An architecture, its budget, and its class. None leaves a choice to the architecture."""

    architecture: Architecture
    n_rounds: int | None = None
    learning_rate: float | None = None
    hurried: bool = False  # it is cross-fitted at a fast rate, and refitted at a slow one
    on_trial: bool = False  # its member is dropped if the first fold shows no use for it
    label: int = 1

    def start(self, sample: Sample, labels: Labels) -> tuple[Oracle, Any]:
        scores = Scores(sample, objective_of(sample.loss, labels, self.label))
        return self.architecture.start(sample), scores

    def loss(self, task: Task) -> Loss:
        """The loss whose link reads its scores."""
        return task.sample.loss

    def most_rounds(self, task: Task) -> int:
        return self.n_rounds or self.architecture.default_rounds(task.sample, task.stop_early)

    @property
    def rate(self) -> float:
        own = self.learning_rate or self.architecture.default_learning_rate
        return own * HURRY if self.hurried else own

    def final_budget(self, task: Task, rounds: int) -> tuple[int, float]:
        """The rounds and the rate on all rows, if the folds chose so many rounds."""
        if not self.hurried:
            return rounds, self.rate
        # What carries over is rounds × rate, less the first round, which is never shrunk.
        # It grows with the rows, and by some 15% more as the steps get smaller.
        share, most = np.mean([fold.trains.mean() for fold in task.folds]), self.most_rounds(task)
        length, own = (rounds - 1) * self.rate * 1.15 / math.sqrt(share), self.rate / HURRY
        wanted = float(np.clip(length / 500, 0.6 * own, 1.5 * own))
        rate = min(max(wanted, length / most), self.rate)
        return min(1 + round(length / rate), most), rate


def checkpoints(n_rounds: int) -> list[int]:
    """1, 2, 3, ... in steps of about an eighth, up to `n_rounds`."""
    points = [1]
    while points[-1] < n_rounds:
        points.append(min(n_rounds, points[-1] + 1 + points[-1] // 8))
    return points


def good_enough(risks: Floats) -> int:
    """The first checkpoint that the best beats by under a ten-thousandth of the first loss."""
    return int(np.argmax(risks <= risks.min() + 1e-4 * abs(risks[0])))


def out_of_patience(risks: list[float], points: list[int], patience: int | None = None) -> bool:
    """Whether the last real gain lies too far back."""
    best = points[good_enough(np.array(risks))]
    return points[len(risks) - 1] > best + (patience or min(15 + best // 2, 100))


def held_out_loss(rule: StoppingRule, objective: Any, held: Ints, H: Floats, w: Floats) -> float:
    mean = np.average(H, 0, w) if rule.stretches else 0
    forms = [H, *(mean + stretch * (H - mean) for stretch in rule.stretches)]
    return min(float((w * objective.held_out_risk(held, H, rule.bounded)).sum()) for H in forms)


class Trace(NamedTuple):
    """One fold's held-out loss and scores at each checkpoint that it reached."""

    risks: list[float]
    scores: dict[int, Floats]


def run_fold(task: Task, booster: Booster, fold: Fold, points: list[int]) -> Trace:
    """Boost without the held rows, until their loss has stopped falling."""
    weight, held = task.sample.weight, np.flatnonzero(fold.held)
    oracle, scores = booster.start(task.sample._fold(weight * fold.trains), task.labels)
    rounds, trace, done = boost(oracle, scores, booster.rate), Trace([], {}), 0
    weight = tempered(weight)[held] if weight[held].any() else np.ones(len(held))
    rule = declared(booster.architecture).stopping_rule(task.sample)
    task.progress.expect(points[-1])
    for point in points:
        for _ in islice(rounds, point - done):
            done += 1
            task.progress.tick()
        H = scores.H[held]
        trace.risks.append(held_out_loss(rule, scores.objective, held, H, weight))
        trace.scores[len(trace.risks) - 1] = H.astype(np.float32)
        if len(trace.scores) > max(4, 2**22 // max(1, H.size)):
            del trace.scores[max(trace.scores, key=lambda at: (trace.risks[at], at))]
        if done < point or out_of_patience(trace.risks, points, rule.patience):
            break
    task.progress.expect(done - points[-1])
    return trace


class Run(NamedTuple):
    """The rounds chosen for one booster, and the out-of-fold scores at them."""

    rounds: int
    scores: Floats  # zero for a row that no fold held out


def agree(traces: list[Trace], folds: list[Fold], points: list[int]) -> Run:
    """Take the least total loss. A fold that stopped early stays at its last value."""
    length = max(len(trace.risks) for trace in traces)
    total = sum(np.pad(trace.risks, (0, length - len(trace.risks)), "edge") for trace in traces)
    best = good_enough(np.asarray(total))
    kept = [trace.scores[min(trace.scores, key=lambda at: abs(at - best))] for trace in traces]
    scores = np.zeros(folds[0].held.shape + kept[0].shape[1:])
    for fold, H in zip(folds, kept, strict=True):
        scores[fold.held] = H
    return Run(points[best], scores)


Traces = dict[tuple[int, int], Trace]  # by the identities of a booster and a fold


def cross_validate(
    task: Task, boosters: list[Booster], points: list[list[int]], traces: Traces
) -> list[Run]:
    """Run each booster on each fold that `traces` lacks, and read it at its own checkpoints."""
    folds, pairs = task.folds, list(zip(boosters, points, strict=True))
    jobs = {(id(b), id(fold)): (task, b, fold, at) for b, at in pairs for fold in folds}
    jobs = {key: job for key, job in jobs.items() if key not in traces}
    traces.update(zip(jobs, spread(run_fold, list(jobs.values()), task.workers), strict=True))
    return [agree([traces[id(b), id(fold)] for fold in folds], folds, at) for b, at in pairs]


def choose_rounds(task: Task, boosters: list[Booster], traces: Traces) -> list[Run]:
    """Each booster's rounds, and its scores of the rows that the task's folds hold out."""
    rounds = [booster.most_rounds(task) for booster in boosters]
    if task.stop_early and task.validation is None:
        return cross_validate(task, boosters, [*map(checkpoints, rounds)], traces)
    if task.stop_early:
        rounds = [run.rounds for run in choose_rounds(with_validation_rows(task), boosters, {})]
    if task.folds:
        return cross_validate(task, boosters, [[count] for count in rounds], traces)
    return [Run(count, np.empty(0)) for count in rounds]
