"""The alternating decision tree.

From the chapter book/models/alternating.md (fingerprint e11ea4ae).
"""

import heapq
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from modalit._base.options import check_number
from modalit._base.types import Floats, Ints
from modalit._boosting.protocol import Round, Sample
from modalit._kernels.trees.splits import Test, partition
from modalit.models._forms import path_to
from modalit.models._trees.models import AlternatingModel
from modalit.models._trees.splitting import Offer, SplitOracle, Splits, leaf_minimum, penalty

__all__ = ["AlternatingTree"]


def merit(offer: Offer) -> float:
    """A node's gain, discounted by its weight: a small node must make a stronger case."""
    return offer.gain * offer.mass


class AlternatingOracle(SplitOracle):
    """Split any prediction node, in a region that is at least as compliant as the root."""

    def __init__(
        self, sample: Sample, min_mass: float, l2: float, pure_l2: float, max_depth: float
    ) -> None:
        super().__init__(sample, min_mass, l2)
        self.pure_l2, self.max_depth = pure_l2, max_depth
        self.known: dict[tuple[int, Test], int] = {}  # each splitter, by its parent and its test
        self.parents: list[int] = []
        self.merits = {0: np.inf}  # of each node's last offer, the oldest first

    def rows_of(self, node: int) -> Ints:
        rows: Ints = np.arange(len(self.sample.X))
        for k, side in path_to(node, self.parents):
            rows = partition(self.bins, self.tests[k], rows)[side]
        return rows

    def best_node(self, nodes: Iterable[int], residual: Floats) -> Offer:
        offers = [self.offer(node, self.rows_of(node), residual) for node in sorted(nodes)]
        for offer in offers:
            del self.merits[offer.node]
            self.merits[offer.node] = merit(offer)
        return max(offers, key=merit)

    def choose(self, residual: Floats) -> tuple[Offer, Ints]:
        likeliest = heapq.nlargest(4, self.merits, key=self.merits.__getitem__)
        offer = self.best_node({0, next(iter(self.merits)), *likeliest}, residual)
        if not offer.gain:
            offer = self.best_node(self.merits, residual)
        return offer, self.rows_of(offer.node)

    def propose(self, residual: Floats) -> Round | None:
        round_ = super().propose(residual)
        if round_ is None or round_.rows is None:
            return round_
        if any(residual[side].min() >= 0 or residual[side].max() <= 0 for side in self.sides):
            round_ = round_._replace(l2=self.pure_l2)
        if self.least_J(residual, 1.0) <= self.taken.J:
            return round_
        h, part = np.zeros(len(residual)), np.zeros(len(residual), int)
        h[round_.rows], part[round_.rows] = 1.0, round_.part
        return round_._replace(rows=None, h=h, part=part)  # the same steps, counted at the root

    def has_edge(self, squared_correlation: float, mass: float) -> bool:
        return super().has_edge(squared_correlation, self.total)

    def grow(self, node: int, test: Test, passed: Ints, failed: Ints) -> int:
        k = self.known.setdefault((node, test), len(self.tests))
        if k == len(self.tests):
            self.tests.append(test)
            self.parents.append(node)
            if len(path_to(2 * k + 1, self.parents)) < self.max_depth:
                self.merits |= {2 * k + 1: np.inf, 2 * k + 2: np.inf}
        return k

    def model(self) -> AlternatingModel:
        return self.fitted(AlternatingModel, parents=np.array(self.parents, int))


@dataclass(repr=False)
class AlternatingTree(Splits):
    """An alternating decision tree: a tree whose nodes may each be split many times.

    A row follows every splitter that it meets, and its score is the sum of all the prediction
    nodes that it reaches.

    Parameters
    ----------
    max_depth : int or None, default=None
        The most splitters on the way to a node; 1 gives boosted stumps. None sets no limit.
    min_samples_leaf : int or None, default=None
        The least weight of a prediction node, with the same default as for `Tree`.
    l2 : float or None, default=None
        The penalty λ on each step, in units of weight. None means a λ that grows as the square
        root of the sample's weight. Up to 81 rows it is 0, unless a side holds one label only.

    Examples
    --------
    >>> from modalit import ModaBoostClassifier, datasets
    >>> from modalit.models import AlternatingTree
    >>> X, y, weight = datasets.long_servedio(mirrored=True)
    >>> ModaBoostClassifier(AlternatingTree()).fit(X, y, sample_weight=weight).model_
    Alternating tree with 1 splitter: add up every value that a row reaches
    every row: +0
    |   (1) x0 ≤ 0.0 or missing: -1.09861
    |   (1) x0 > 0.0: +1.09861
    """

    max_depth: int | None = None
    min_samples_leaf: int | None = None
    l2: float | None = None

    def start(self, sample: Sample) -> AlternatingOracle:
        check_number("max_depth", self.max_depth, 1, whole=True, optional=True)
        min_mass, l2 = leaf_minimum(self.min_samples_leaf, sample), penalty(self.l2, sample)
        pure_l2 = max(l2, 0.5) if self.l2 is None else l2
        return AlternatingOracle(sample, min_mass, l2, pure_l2, self.max_depth or np.inf)

    def default_rounds(self, sample: Sample, validated: bool) -> int:
        return 500 if validated else 100
