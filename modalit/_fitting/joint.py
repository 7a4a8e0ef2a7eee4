"""The learner that fits all classes with one booster."""

from dataclasses import dataclass
from typing import Any

from modalit._base.types import Floats
from modalit._boosting.joint_objective import JointObjective
from modalit._boosting.joint_scores import JointScores
from modalit._boosting.leaf_scores import LeafScores
from modalit._boosting.protocol import Oracle, Sample
from modalit._fitting.learners import Single
from modalit._fitting.per_class import class_probabilities
from modalit._fitting.stopping import Booster, Run
from modalit._fitting.task import Task
from modalit._labels.labels import Labels
from modalit._losses.base import Loss
from modalit._losses.simplex import joint_loss
from modalit.models import Forest, Linear, Neighbors, Tree
from modalit.models._bumps import Bumps
from modalit.models._joint_forest import JointForestOracle
from modalit.models._joint_neighbors import JointNeighborsOracle
from modalit.models._joint_smooth import JointBumpsOracle, JointLinearOracle
from modalit.models._joint_tree import JointTreeOracle

__all__ = ["Joint", "obstacle"]


JOINT_ORACLES: dict[type, Any] = {
    Forest: JointForestOracle,
    Tree: JointTreeOracle,
    Linear: JointLinearOracle,
    Bumps: JointBumpsOracle,
    Neighbors: JointNeighborsOracle,
}


@dataclass(frozen=True)
class JointBooster(Booster):
    classes: tuple[Any, ...] = ()

    def start(self, sample: Sample, labels: Labels) -> tuple[Oracle, JointScores]:
        loss: Any = joint_loss(sample.loss)
        objective, is_forest = JointObjective(loss, labels), type(self.architecture) is Forest
        short_cut = is_forest and loss.name == "log" and objective.has_margins
        scores = (LeafScores if short_cut else JointScores)(sample, objective, self.classes)
        return JOINT_ORACLES[type(self.architecture)](self.architecture, scores), scores


class Joint(Single):
    """One booster, with a score for each class."""

    def boosters(self, task: Task) -> list[Booster]:
        return [JointBooster(**vars(self.booster), classes=tuple(task.classes))]

    def probabilities(self, task: Task, runs: list[Run]) -> list[Floats]:
        loss: Any = joint_loss(task.sample.loss)
        return [class_probabilities(loss, runs[0].scores)]


def obstacle(architecture: Any, loss: Loss) -> str | None:
    """Why this architecture and loss cannot be boosted jointly, if they cannot."""
    if type(architecture) not in JOINT_ORACLES:
        name = type(architecture).__name__
        return f"the models 'forest', 'tree', 'linear', 'knn' and blends of them, not {name}"
    if joint_loss(loss) is None:
        return f"the losses 'log' and 'square', not {loss!r}"
    return None
