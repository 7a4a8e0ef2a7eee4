"""The decision tree.

From the chapter book/models/tree.md (fingerprint b79ae02f).
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from modalit._base.options import check_number
from modalit._boosting.joint_scores import JointScores
from modalit._boosting.protocol import Sample
from modalit.models._trees.joint import JointTreeOracle
from modalit.models._trees.leaves import TreeOracle
from modalit.models._trees.splitting import Splits, leaf_minimum

__all__ = ["Tree"]


@dataclass(repr=False)
class Tree(Splits):
    """A decision tree, grown by one split a round.

    At the default learning rate of 1, each leaf predicts the weighted frequency of the labels in
    it, whatever the loss. Early stopping chooses the size of the tree.

    Parameters
    ----------
    max_leaves : int or None, default=None
        The most leaves. None leaves that to `n_rounds`, which is 4,096 by default.
    max_depth : int or None, default=None
        The most tests on the way to a leaf. None sets no limit.
    min_samples_leaf : int or None, default=None
        The least weight of a leaf; 1 sets no minimum. None means half the fourth root of the
        sample's weight, rounded: 1 up to 80 rows, 3 for 1,000 and 9 for 100,000.

    Examples
    --------
    >>> from modalit import ModaBoostClassifier, datasets
    >>> from modalit.models import Tree
    >>> X, y, weight = datasets.long_servedio(mirrored=True)
    >>> ModaBoostClassifier(Tree(max_depth=3)).fit(X, y, sample_weight=weight).model_
    Tree with 2 leaves
    x0 ≤ 0.0 or missing: p = 0.2500, H = -1.09861, weight 8
    x0 > 0.0: p = 0.7500, H = +1.09861, weight 8
    """

    max_leaves: int | None = None
    max_depth: int | None = None
    min_samples_leaf: int | None = None

    def _limits(self, sample: Sample) -> tuple[float, float, float]:
        check_number("max_leaves", self.max_leaves, 2, whole=True, optional=True)
        check_number("max_depth", self.max_depth, 1, whole=True, optional=True)
        min_mass = leaf_minimum(self.min_samples_leaf, sample)
        return min_mass, self.max_leaves or np.inf, self.max_depth or np.inf

    def start(self, sample: Sample) -> TreeOracle:
        return TreeOracle(sample, *self._limits(sample))

    def _start_joint(self, sample: Sample, objective: Any, classes: Any) -> tuple[Any, Any]:
        scores = JointScores(sample, objective, classes)
        return JointTreeOracle(scores, *self._limits(sample)), scores

    def default_rounds(self, sample: Sample, validated: bool) -> int:
        check_number("max_leaves", self.max_leaves, 2, whole=True, optional=True)
        return 4096 + (self.max_leaves or 0)  # with room for the constants after shrunken steps
