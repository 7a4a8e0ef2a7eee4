"""The labelled branching program.

From the chapter book/models/alternating.md (fingerprint 1b4f9e18).
"""

from dataclasses import dataclass

import numpy as np

from modalit._base.options import check_number
from modalit._base.types import Floats, Ints
from modalit._boosting.protocol import Sample
from modalit._kernels.trees.splits import Test
from modalit.models._trees.leaves import LeafOracle, best_offer
from modalit.models._trees.models import BranchingModel
from modalit.models._trees.splitting import Offer, Splits, leaf_minimum, penalty

__all__ = ["BranchingProgram"]


def gather(sums: Floats, first: int, least_J: float, at_least: int, damping: float) -> list[int]:
    """Starting from one leaf, add those that do most for the gain of a test that they all share.

    `sums[:, leaf]` holds G and S of the side that passes, G and S of the other, and Σ s w.
    """

    def gain_and_J(sums: Floats) -> tuple[Floats, Floats]:
        G, S, weight = sums[0:4:2], sums[1:4:2], sums[4]
        return (G**2 / (S + damping + 1e-300)).sum(axis=0), weight**2 / S.sum(axis=0)

    group = [first]
    while len(group) < sums.shape[1]:
        union = sums[:, group].sum(axis=1, keepdims=True)
        (gain, J), (new_gain, new_J) = gain_and_J(union), gain_and_J(union + sums)
        surplus = new_gain - gain
        surplus[group] = -np.inf
        if len(group) >= at_least and least_J <= J:  # from here on, no leaf has to join
            surplus[new_J < least_J] = -np.inf
            if surplus.max() <= 0:
                break
        group.append(int(surplus.argmax()))
    return group


class BranchingOracle(LeafOracle):
    """Choose a leaf as a tree would, then merge into it the leaves that can share its test."""

    def __init__(self, sample: Sample, min_mass: float, l2: float, max_width: float) -> None:
        super().__init__(sample, min_mass, l2)
        self.max_width, self.successors = max_width, [-1]

    def sums_by_leaf(self, test: Test, residual: Floats) -> Floats:
        sizes = [len(rows) for rows in self.leaves.values()]
        rows, starts = np.concatenate(list(self.leaves.values())), np.cumsum([0, *sizes[:-1]])
        passes = test.holds(self.sample.X)[rows]
        G, S = residual[rows], self.sample.weight[rows]
        terms = G * passes, S * passes, G * ~passes, S * ~passes, np.abs(G)
        return np.array([np.add.reduceat(term, starts) for term in terms])

    def merge(self, offer: Offer, least_J: float, residual: Floats) -> tuple[Offer, Ints]:
        """A leaf's offer, widened to the leaves that can share its test."""
        leaves, self.merged = list(self.leaves), [offer.node]
        alone, is_full = (offer, self.leaves[offer.node]), len(leaves) >= self.max_width
        if offer.test is None:
            return alone
        group = gather(
            self.sums_by_leaf(offer.test, residual),
            first=leaves.index(offer.node),
            least_J=min(least_J, offer.J * (1 - 1e-9)),
            at_least=2 if is_full else 1,
            damping=self.sample.loss.kappa * self.l2,
        )
        rows = np.sort(np.concatenate([self.leaves[leaves[i]] for i in group]), kind="stable")
        shared = offer if len(group) == 1 else self.offer(offer.node, rows, residual)
        if shared.test is not None:
            self.merged = [leaves[i] for i in group]
            return shared, rows
        # The union has no test. At full width, all that this leaf can still take is a constant.
        return (self.constant(offer.node, alone[1], residual), alone[1]) if is_full else alone

    def choose(self, residual: Floats) -> tuple[Offer, Ints] | None:
        least_J = self.least_J(residual, 1 / len(self.leaves))
        offer, untried = self.best_leaf(residual, least_J), dict(self.offers)
        while offer is not None:
            choice = self.merge(untried.pop(offer.node), least_J, residual)
            if choice[0].gain:
                return choice
            offer = best_offer(untried.values(), least_J)
        return None

    def grow(self, node: int, test: Test, passed: Ints, failed: Ints) -> int:
        for leaf in self.merged:
            self.successors[leaf] = len(self.tests)
        self.successors += [-1, -1]
        return self.split_leaves(self.merged, test, passed, failed)

    def model(self) -> BranchingModel:
        return self.fitted(BranchingModel, successors=np.array(self.successors))


@dataclass(repr=False)
class BranchingProgram(Splits):
    """A labelled branching program: a tree whose leaves merge when they can share a test.

    A row follows one path, and its score is the sum of the values on that path.

    Parameters
    ----------
    max_width : int or None, default=None
        The most leaves at any time; at that width, leaves must merge. None sets no limit.
    min_samples_leaf : int or None, default=None
        The least weight of a node, with the same default as for `Tree`.
    l2 : float or None, default=None
        The penalty λ on each step, in units of weight. None means a λ that grows as the square
        root of the sample's weight, and is 0 up to 81 rows.

    Examples
    --------
    >>> from modalit import ModaBoostClassifier, datasets
    >>> from modalit.models import BranchingProgram
    >>> X, y, weight = datasets.long_servedio(mirrored=True)
    >>> ModaBoostClassifier(BranchingProgram()).fit(X, y, sample_weight=weight).model_
    Branching program with 1 test and 2 leaves: add up the values on a row's path
    every row: +0, go to (1)
    (1) x0 ≤ 0.0 or missing: -1.09861, stop
    (1) x0 > 0.0: +1.09861, stop
    """

    max_width: int | None = None
    min_samples_leaf: int | None = None
    l2: float | None = None

    def start(self, sample: Sample) -> BranchingOracle:
        check_number("max_width", self.max_width, 2, whole=True, optional=True)
        min_mass, l2 = leaf_minimum(self.min_samples_leaf, sample), penalty(self.l2, sample)
        return BranchingOracle(sample, min_mass, l2, self.max_width or np.inf)
