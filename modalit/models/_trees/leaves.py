"""The oracles that split only leaves.

From the chapter book/models/tree.md (fingerprint 1a8048f2).
"""

from collections.abc import Collection
from typing import Any

import numpy as np

from modalit._base.types import Floats, Ints
from modalit._boosting.protocol import Sample
from modalit._kernels.trees.splits import Test
from modalit.models._trees.models import TreeModel
from modalit.models._trees.splitting import Offer, SplitOracle

__all__ = ["LeafOracle", "TreeOracle", "best_offer"]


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
        if self.taken.test is None:
            self.unseen = [self.taken.node]
        super().accept(leverage)

    def split_leaves(self, leaves: list[int], test: Test, passed: Ints, failed: Ints) -> int:
        for leaf in leaves:
            del self.leaves[leaf], self.offers[leaf]
        self.tests.append(test)
        self.unseen = [2 * len(self.tests) - 1, 2 * len(self.tests)]
        self.leaves.update(zip(self.unseen, (passed, failed), strict=True))
        return len(self.tests) - 1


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

    def grow(self, node: int, test: Test, passed: Ints, failed: Ints) -> int:
        k = self.split_leaves([node], test, passed, failed)
        self.parents.append(node)
        self.depths += [self.depths[node] + 1] * 2
        self.weights += [self.sample.weight[passed].sum(), self.sample.weight[failed].sum()]
        if len(self.leaves) == self.max_leaves:  # every offer of a split is void
            self.unseen = list(self.leaves)
        return k

    def model(self, **joint: Any) -> TreeModel:
        parents, weights = np.array(self.parents, int), np.array(self.weights)
        return self.fitted(TreeModel, parents=parents, weights=weights, **joint)
