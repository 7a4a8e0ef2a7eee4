"""The alternating decision tree."""

import heapq
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from numbers import Real

import numpy as np

from modalit._boosting.protocol import Architecture, Sample
from modalit._kernels.splits import Test, partition
from modalit._types import Floats, Ints, Matrix
from modalit.models._split_model import SplitModel, check_array, counted
from modalit.models._splitting import (
    Offer,
    SplitOracle,
    best_offer,
    check_count,
    leaf_minimum,
    penalty,
)

__all__ = ["AlternatingModel", "AlternatingTree"]


def path_to(node: int, parents: Sequence[int] | Ints) -> list[tuple[int, int]]:
    """The splitters from the root down to a prediction node, each with 0 to pass or 1 to fail."""
    path = []
    while node:
        path.append(divmod(node - 1, 2))
        node = int(parents[path[-1][0]])
    return path[::-1]


class AlternatingOracle(SplitOracle):
    """Split any prediction node that is compliant enough. The root always is."""

    def __init__(
        self, sample: Sample, min_mass: float, l2: float, max_depth: float, min_compliance: float
    ) -> None:
        super().__init__(sample, min_mass, l2)
        self.max_depth, self.min_compliance = max_depth, min_compliance
        self.known: dict[tuple[int, Test], int] = {}  # each splitter, by its parent and its test
        self.parents: list[int] = []
        self.splitters: list[int] = []
        self.offers = {0: Offer(0, np.inf)}  # the last of each node, the oldest first

    def rows_of(self, node: int) -> Ints:
        rows: Ints = np.arange(len(self.sample.X))
        for k, side in path_to(node, self.parents):
            rows = partition(self.bins, self.tests[k], rows)[side]
        return rows

    def renew(self, nodes: Iterable[int], residual: Floats, least_J: float) -> list[Offer]:
        offers = [self.offer(node, self.rows_of(node), residual, least_J) for node in nodes]
        for offer in offers:
            del self.offers[offer.node]
            self.offers[offer.node] = offer
        return offers

    def choose(self, residual: Floats, whole_J: float) -> tuple[Offer, Ints] | None:
        least_J = self.min_compliance * whole_J
        likeliest = heapq.nlargest(4, self.offers.values(), key=lambda old: (old.gain, old.J))
        shortlist = {0, next(iter(self.offers)), *(old.node for old in likeliest)}
        offer = best_offer(self.renew(sorted(shortlist), residual, least_J), least_J)
        offer = offer or best_offer(self.renew(sorted(self.offers), residual, 0.0), least_J)
        return offer and (offer, self.rows_of(offer.node))

    def grow(self, node: int, test: Test, passed: Ints, failed: Ints) -> None:
        k = self.known.setdefault((node, test), len(self.tests))
        self.splitters.append(k)
        if k == len(self.tests):
            self.tests.append(test)
            self.parents.append(node)
            if len(path_to(2 * k + 1, self.parents)) < self.max_depth:
                self.offers |= {new: Offer(new, 0.0, gain=np.inf) for new in (2 * k + 1, 2 * k + 2)}

    def model(self) -> "AlternatingModel":
        parents, splitters = np.array(self.parents, int), np.array(self.splitters, int)
        return AlternatingModel(*self.fields(), parents, splitters)


@dataclass(frozen=True, eq=False, repr=False)
class AlternatingModel(SplitModel):
    """A fitted alternating tree. Splitter k hangs from the prediction node `parents[k]`.

    It leads to the prediction nodes 2k + 1 and 2k + 2, and `values` holds what each node adds.
    """

    parents: Ints
    splitters: Ints  # the one that each round made or added to

    def _links(self) -> Iterable[tuple[int, int]]:
        return zip(self.parents.tolist(), range(len(self.tests)), strict=True)

    @property
    def _test_of_round(self) -> Ints:
        return self.splitters

    def stages(self, X: Matrix) -> Iterator[Floats]:
        score = np.full(len(X), self.root)
        if self.root:
            yield score.copy()
        for k, leverage in zip(self.splitters, self.leverage, strict=True):
            rows = np.arange(len(X))
            for above, side in path_to(self.parents[k], self.parents):
                rows = rows[self.tests[above].holds(X, rows) != side]
            score[rows] += np.where(self.tests[k].holds(X, rows), *leverage)
            yield score.copy()

    def _term(self, node: int) -> str:
        conditions = [self._condition(2 * k + 1 + side) for k, side in path_to(node, self.parents)]
        return "; ".join(conditions) or self._condition(0)

    def __repr__(self) -> str:
        size = counted(len(self.tests), "splitter", "splitters")
        lines = [f"Alternating tree with {size}: add up every value that a row reaches"]
        for node, depth in self._outline():
            number = f"({(node + 1) // 2}) " if node else ""
            lines.append(
                f"{'|   ' * depth}{number}{self._condition(node)}: {self.values[node]:+.6g}"
            )
        return "\n".join(lines)

    def __post_init__(self) -> None:
        n = np.size(self.parents)
        check_array("splitters", self.splitters, (np.size(self.splitters),), "i", 0, n - 1)
        super().__post_init__()
        check_array("parents", self.parents, (len(self.tests),), "i", 0, 2 * np.arange(n))
        if list(dict.fromkeys(self.splitters.tolist())) != list(range(n)):
            raise ValueError("The field splitters must name every splitter, first in their order.")


@dataclass(repr=False)
class AlternatingTree(Architecture):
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
        root of the sample's weight, and is 0 up to 81 rows.
    min_compliance : float, default=1.0
        The compliance, from 0 to 1, that a node needs to compete with the root. At 1 the tree
        stays shallow, the more so on noisy labels. Set 0 when the columns interact.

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
    min_compliance: float = 1.0

    def start(self, sample: Sample) -> AlternatingOracle:
        check_count("max_depth", self.max_depth)
        if not (isinstance(self.min_compliance, Real) and 0 <= self.min_compliance <= 1):
            raise ValueError(f"min_compliance must lie in [0, 1], not {self.min_compliance!r}.")
        min_mass, l2 = leaf_minimum(self.min_samples_leaf, sample), penalty(self.l2, sample, 0.5)
        return AlternatingOracle(
            sample, min_mass, l2, self.max_depth or np.inf, self.min_compliance
        )

    def default_rounds(self, sample: Sample, validated: bool) -> int:
        return 500 if validated else 100
