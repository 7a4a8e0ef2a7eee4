"""One booster with a score for each class."""

from dataclasses import dataclass
from typing import Any

from modalit._boosting.joint_objective import JointObjective
from modalit._boosting.joint_scores import JointScores
from modalit._boosting.protocol import Oracle, Sample, declared
from modalit._fitting.stopping import Booster
from modalit._fitting.task import Task
from modalit._labels.labels import Labels
from modalit._losses.base import Loss
from modalit._losses.simplex import joint_loss


@dataclass(frozen=True)
class JointBooster(Booster):
    classes: tuple[Any, ...] = ()

    def start(self, sample: Sample, labels: Labels) -> tuple[Oracle, JointScores]:
        loss: Any = joint_loss(sample.loss)
        return self.architecture._start_joint(sample, JointObjective(loss, labels), self.classes)

    def loss(self, task: Task) -> Any:
        return joint_loss(task.sample.loss)


def obstacle(architecture: Any, loss: Loss) -> str | None:
    """Why this architecture and loss cannot be boosted jointly, if they cannot."""
    if declared(architecture)._start_joint is None:
        name = type(architecture).__name__
        return f"the models 'forest', 'tree', 'linear', 'knn', Bumps and blends of them, not {name}"
    if joint_loss(loss) is None:
        return f"the losses 'log' and 'square', not {loss!r}"
    return None
