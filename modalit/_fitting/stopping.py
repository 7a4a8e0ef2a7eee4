"""Choose the number of rounds by the proper loss on rows that were held out.

From the chapter book/practice/classifier.md (fingerprint 349bbc3a).
"""

from itertools import islice
from typing import NamedTuple

import numpy as np

from modalit._base.parallel import spread
from modalit._base.types import Bools, Floats
from modalit._boosting.loop import boost
from modalit._boosting.scores import Scores
from modalit._fitting.task import Member, Task

__all__ = ["Validated", "cross_validate"]


class Trace(NamedTuple):
    """One fold's held-out loss and scores at each checkpoint that it reached."""

    risks: list[float]
    scores: list[Floats]


class Validated(NamedTuple):
    """For one member: the rounds chosen for each class, and the out-of-fold scores at them."""

    rounds: list[int]
    scores: Floats  # rows × boosted classes; zero for a row that no fold held out


def checkpoints(n_rounds: int) -> list[int]:
    """1, 2, 3, ... in steps of about an eighth, up to `n_rounds`."""
    points = [1]
    while points[-1] < n_rounds:
        points.append(min(n_rounds, points[-1] + 1 + points[-1] // 8))
    return points


def run_fold(task: Task, member: Member, label: int, held: Bools, points: list[int]) -> Trace:
    """Boost without the held rows, until their loss has stopped falling."""
    whole, y = task.sample, task.target(label)
    sample = whole._fold(np.where(held, 0.0, whole.weight))
    held_y = y[held]
    held_weight = whole.weight[held] if whole.weight[held].any() else np.ones(len(held_y))
    scores = Scores(sample, y)
    rounds = boost(member.architecture.start(sample), scores, member.rate)
    # A pure leaf is certain, so one held-out mistake would swamp any unbounded loss.
    square = getattr(member.architecture, "_validate_by_square_loss", False)
    trace, done = Trace([], []), 0
    task.progress.expect(points[-1])
    for point in points:
        for _ in islice(rounds, point - done):
            done += 1
            task.progress.tick()
        H = scores.H[held]
        residual, _, surrogate = whole.loss._terms(held_y, H)
        trace.risks.append(float((held_weight * (residual**2 if square else surrogate)).sum()))
        trace.scores.append(H.astype(np.float32))
        best = points[int(np.argmin(trace.risks))]
        if done < point or point > best + min(15 + best // 2, 100):
            break
    task.progress.expect(done - points[-1])
    return trace


def best_checkpoint(traces: list[Trace]) -> int:
    """The least total loss. A fold that stopped early stays at its last value."""
    length = max(len(trace.risks) for trace in traces)
    total = sum(np.pad(trace.risks, (0, length - len(trace.risks)), "edge") for trace in traces)
    return int(np.argmin(total))


def cross_validate(
    task: Task, members: list[Member], held_out: list[Bools], fixed: list[list[int]] | None = None
) -> list[Validated]:
    """Run every member, class and fold. With `fixed` rounds, only collect the scores."""
    classes = task.boosted_classes
    boosters = [
        (member, label, [fixed[i][j]] if fixed else checkpoints(member.rounds(task.sample, True)))
        for i, member in enumerate(members)
        for j, label in enumerate(classes)
    ]
    jobs = [(task, m, label, held, points) for m, label, points in boosters for held in held_out]
    traces = iter(spread(run_fold, jobs, task.workers))
    rounds, scores = [], np.zeros((len(boosters), len(task.labels)))
    for (_, _, points), column in zip(boosters, scores, strict=True):
        folds = list(islice(traces, len(held_out)))
        best = best_checkpoint(folds)
        rounds.append(points[best])
        for held, trace in zip(held_out, folds, strict=True):
            column[held] = trace.scores[min(best, len(trace.scores) - 1)]
    starts = range(0, len(boosters), len(classes))
    return [Validated(rounds[i : i + len(classes)], scores[i : i + len(classes)].T) for i in starts]
