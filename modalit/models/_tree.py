"""The decision tree.

From the chapter book/models/tree.md (fingerprint b27e9374).
"""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from modalit._base.fields import check_array
from modalit._base.options import check_number
from modalit._base.types import Floats, Ints
from modalit._boosting.joint_scores import JointScores
from modalit._boosting.protocol import Architecture, Sample, StoppingRule
from modalit._display.forks import Forks
from modalit._display.graphs import Graph, Node
from modalit._kernels.trees.splits import Test
from modalit.models._split_model import SplitModel, counted
from modalit.models._splitting import Offer, SplitOracle, leaf_minimum

__all__ = ["LeafOracle", "Tree", "TreeModel"]


def best_offer(offers: Collection[Offer], least_J: float) -> Offer | None:
    """The best split of a compliant leaf, or else of any; or a constant that gains more."""
    splits = [offer for offer in offers if offer.test is not None]
    rivals = [offer for offer in splits if least_J <= offer.J] or splits
    rivals += [offer for offer in offers if offer.test is None and offer.gain]
    return max(rivals, key=lambda offer: offer.gain, default=None)


class LeafOracle(SplitOracle):
    """Keeps the rows of each leaf, and its offer, which no step on another leaf can change."""

    def __init__(self, sample: Sample, min_mass: float, l2: float = 0.0) -> None:
        super().__init__(sample, min_mass, l2)
        self.leaves: dict[int, Ints] = {0: np.arange(len(sample.X))}
        self.offers: dict[int, Offer] = {}
        self.unseen = [0]

    def best_leaf(self, residual: Floats, least_J: float) -> Offer | None:
        while self.unseen:
            leaf = self.unseen.pop(0)
            self.offers[leaf] = self.offer(leaf, self.leaves[leaf], residual)
        return best_offer(self.offers.values(), least_J)

    def accept(self, leverage: Floats) -> None:
        if not self.at_root and self.taken.test is None:
            self.unseen = [self.taken.node]
        super().accept(leverage)

    def split_leaves(self, leaves: list[int], test: Test, passed: Ints, failed: Ints) -> None:
        for leaf in leaves:
            del self.leaves[leaf], self.offers[leaf]
        self.tests.append(test)
        self.unseen = [2 * len(self.tests) - 1, 2 * len(self.tests)]
        self.leaves.update(zip(self.unseen, (passed, failed), strict=True))


class TreeOracle(LeafOracle):
    """Split the best of the leaves whose compliance is at least 1/leaves."""

    def __init__(
        self, sample: Sample, min_mass: float, max_leaves: float, max_depth: float
    ) -> None:
        super().__init__(sample, min_mass)
        self.max_leaves, self.max_depth = max_leaves, max_depth
        self.parents: list[int] = []
        self.depths, self.weights = [0], [self.total]

    def may_split(self, node: int) -> bool:
        return len(self.leaves) < self.max_leaves and self.depths[node] < self.max_depth

    def choose(self, residual: Floats) -> tuple[Offer, Ints] | None:
        offer = self.best_leaf(residual, self.least_J(residual, 1 / len(self.leaves)))
        return offer and (offer, self.leaves[offer.node])

    def grow(self, node: int, test: Test, passed: Ints, failed: Ints) -> None:
        self.split_leaves([node], test, passed, failed)
        self.parents.append(node)
        self.depths += [self.depths[node] + 1] * 2
        self.weights += [self.sample.weight[passed].sum(), self.sample.weight[failed].sum()]
        if len(self.leaves) == self.max_leaves:  # every offer of a split is void
            self.unseen = list(self.leaves)

    def model(self) -> "TreeModel":
        parents, weights = np.array(self.parents, int), np.array(self.weights)
        return TreeModel(*self.fields(), parents, weights, constants=tuple(self.constants))


@dataclass(frozen=True, eq=False, repr=False)
class TreeModel(SplitModel):
    """A fitted decision tree. Test k splits the node `parents[k]` into nodes 2k + 1 and 2k + 2."""

    parents: Ints
    weights: Floats  # of the training rows in each node

    def _links(self) -> Iterable[tuple[int, int]]:
        return zip(self.parents.tolist(), range(len(self.tests)), strict=True)

    @cached_property
    def scores(self) -> Floats:
        """The score at each node: the sum of the values on the way down to it."""
        scores = self.values.copy()
        for node, k in self._links():
            scores[2 * k + 1 : 2 * k + 3] += scores[node]
        return scores

    def _graph(self) -> Graph:
        p, weight = self.loss.inverse_link(self.scores), self.weights
        return Forks(self._after, self._condition).tree_graph(
            lambda leaf: Node(f"p = {p[leaf]:.2f}\nweight {weight[leaf]:.6g}", 2 * p[leaf] - 1)
        )

    def __repr__(self) -> str:
        H, p, weight = self.scores, self.loss.inverse_link(self.scores), self.weights
        lines = Forks(self._after, self._condition).tree_lines(
            lambda leaf: f": p = {p[leaf]:.4f}, H = {H[leaf]:+.6g}, weight {weight[leaf]:.6g}",
            "|   ",
        )
        return "\n".join([f"Tree with {counted(len(self.tests) + 1, 'leaf', 'leaves')}", *lines])

    def __post_init__(self) -> None:
        super().__post_init__()
        n = len(self.tests)
        check_array("parents", self.parents, (n,), "i", 0, 2 * np.arange(n))
        check_array("weights", self.weights, (2 * n + 1,), "f", 0, np.finfo(float).max)
        if len(np.unique(self.parents)) < n:
            raise ValueError("The field parents splits one node of a tree twice.")


@dataclass(repr=False)
class Tree(Architecture):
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

    def stopping_rule(self, sample: Sample) -> StoppingRule:
        return StoppingRule(bounded=True)  # one wrong label in a pure leaf swamps the log loss

    def start(self, sample: Sample) -> TreeOracle:
        check_number("max_leaves", self.max_leaves, 2, whole=True, optional=True)
        check_number("max_depth", self.max_depth, 1, whole=True, optional=True)
        min_mass = leaf_minimum(self.min_samples_leaf, sample)
        return TreeOracle(sample, min_mass, self.max_leaves or np.inf, self.max_depth or np.inf)

    def _start_joint(self, sample: Sample, objective: Any, classes: Any) -> tuple[Any, Any]:
        from modalit.models._joint_tree import JointTreeOracle

        scores = JointScores(sample, objective, classes)
        return JointTreeOracle(self, scores), scores

    def default_rounds(self, sample: Sample, validated: bool) -> int:
        check_number("max_leaves", self.max_leaves, 2, whole=True, optional=True)
        return 4096 + (self.max_leaves or 0)  # with room for the constants after shrunken steps
