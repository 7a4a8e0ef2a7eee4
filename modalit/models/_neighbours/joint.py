"""The oracle of nearest neighbours for many classes.

From the chapter book/classes/steps.md (fingerprint 642cb950).
"""

import numpy as np

from modalit._base.types import Floats
from modalit._boosting.joint_scores import JointScores
from modalit._boosting.protocol import Round
from modalit.models._neighbours.model import NeighborsModel
from modalit.models._neighbours.search import Regions, Search
from modalit.models._vectors import constant_round, to_frequencies

__all__ = ["JointNeighborsOracle"]


class JointNeighborsOracle:
    """A round moves every prototype's vector, in proportion to the mean residual of its region."""

    def __init__(self, scores: JointScores, search: Search) -> None:
        self.scores, self.regions = scores, Regions(scores.sample, search)
        self.coef = np.zeros((len(self.regions.rows), scores.H.shape[1]))
        self.damping, self.is_first = 8 / scores.H.shape[1], True

    def propose(self, residual: Floats) -> Round:
        scores, regions = self.scores, self.regions
        if regions.k == 1:  # the regions do not overlap, and are like the leaves of a tree
            cells = Round(part=regions.found[:, 0], n_parts=len(self.coef), one_region=False)
            round_ = to_frequencies(scores, cells, scores.objective.loss.inverse_link(self.coef))
            self.direction = np.asarray(round_.h)
            return round_
        if self.is_first and (constant := constant_round(scores)):
            self.direction = np.asarray(constant.h) / regions.k
            return constant
        self.direction = regions.members @ residual / (regions.k * regions.mass[:, None])
        h = regions.members.T @ self.direction
        l2 = 4 * self.damping * float(np.vdot(residual, h)) / scores.loss.kappa
        self.damping /= 2
        return Round(h=h, l2=l2, newton=True)

    def accept(self, leverage: Floats) -> None:
        self.coef += leverage[:, None] * self.direction
        self.is_first = False

    def model(self) -> NeighborsModel:
        self.regions.steps = [self.coef[None][: not self.is_first]]  # one stage, or none
        return self.regions.model(class_names=self.scores.class_names)
