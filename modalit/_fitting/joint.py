"""The learner that fits all classes with one booster."""

from dataclasses import dataclass
from typing import Any

from modalit._base.types import Floats
from modalit._boosting.joint_objective import JointObjective
from modalit._boosting.joint_scores import JointScores
from modalit._boosting.protocol import Oracle, Sample, declared
from modalit._fitting.learners import Single
from modalit._fitting.per_class import class_probabilities
from modalit._fitting.stopping import Booster, Run
from modalit._fitting.task import Task
from modalit._labels.labels import Labels
from modalit._losses.base import Loss
from modalit._losses.simplex import joint_loss

__all__ = ["Joint", "obstacle"]


@dataclass(frozen=True)
class JointBooster(Booster):
    classes: tuple[Any, ...] = ()

    def start(self, sample: Sample, labels: Labels) -> tuple[Oracle, JointScores]:
        loss: Any = joint_loss(sample.loss)
        return self.architecture._start_joint(sample, JointObjective(loss, labels), self.classes)


class Joint(Single):
    """One booster, with a score for each class."""

    def boosters(self, task: Task) -> list[Booster]:
        return [JointBooster(**vars(self.booster), classes=tuple(task.classes))]

    def probabilities(self, task: Task, runs: list[Run]) -> list[Floats]:
        loss: Any = joint_loss(task.sample.loss)
        return [class_probabilities(loss, runs[0].scores)]


def obstacle(architecture: Any, loss: Loss) -> str | None:
    """Why this architecture and loss cannot be boosted jointly, if they cannot."""
    if declared(architecture)._start_joint is None:
        name = type(architecture).__name__
        return f"the models 'forest', 'tree', 'linear', 'knn' and blends of them, not {name}"
    if joint_loss(loss) is None:
        return f"the losses 'log' and 'square', not {loss!r}"
    return None
