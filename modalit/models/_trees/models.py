"""Fitted decision trees, alternating trees and branching programs."""

from abc import abstractmethod
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from modalit._base.threads import blocks, for_each
from modalit._base.types import Floats, Ints, Matrix
from modalit._display.forks import Forks
from modalit._display.graphs import Graph, Node, draw_graph, to_dot
from modalit._kernels.trees.splits import Test
from modalit.models._fitted import BoostedModel, counted
from modalit.models._forms import Branches, Trees, path_to


@dataclass(frozen=True, eq=False, repr=False)
class SplitModel(BoostedModel):
    """Nodes that carry values, and tests between them. A row adds up the values that it reaches.

    Every row reaches node 0. One that meets test k goes on to node 2k + 1 if it passes, and to
    node 2k + 2 if it fails. A subclass says which tests follow which nodes.
    """

    tests: tuple[Test, ...]
    gain: Floats  # of each test
    rounds: Ints  # step j was taken in the round rounds[j], and added steps[j] to the node nodes[j]
    nodes: Ints
    steps: Floats

    @abstractmethod
    def _links(self) -> Iterable[tuple[int, int]]:
        """The pairs (node, test that follows it). The test is always the later of the two."""

    @cached_property
    def _forks(self) -> Forks:
        return Forks.of(self.schema, self.tests, self._links())

    @cached_property
    def values(self) -> Floats:
        """What each node adds to the score."""
        values = np.zeros((2 * len(self.tests) + 1, *self.score_shape))
        np.add.at(values, self.nodes, self.steps)
        return values

    def _visits(self, X: Matrix) -> Iterator[tuple[int, Ints]]:
        """Each node in turn, with the rows that reach it."""
        waiting: dict[int, list[Ints]] = defaultdict(list)
        nobody = np.arange(0)
        sides: tuple[Ints, Ints] = np.arange(len(X)), nobody
        for node, below in enumerate(self._forks.after):
            if node % 2:  # the first of a test's two nodes
                rows = np.concatenate(waiting.pop(node // 2, [nobody]))
                passes = self.tests[node // 2].holds(X, rows) if len(rows) else nobody > 0
                sides = rows[~passes], rows[passes]
            for k in below:
                waiting[k].append(sides[node % 2])
            yield node, sides[node % 2]

    def walk(self, X: Matrix, threads: int = 1) -> Floats:
        score = np.zeros((len(X), *self.score_shape))

        def fill(block: slice) -> None:
            for node, rows in self._visits(X[block]):
                score[block][rows] += self.values[node]

        for_each(fill, blocks(len(X), 32_768), threads)
        return score

    def stages(self, X: Matrix) -> Iterator[Floats]:
        score, visits = np.zeros((len(X), *self.score_shape)), self._visits(X)
        last_step, rows = {node: j for j, node in enumerate(self.nodes)}, dict[int, Ints]()
        ends_round = np.diff(self.rounds, append=-1) != 0
        for j, node in enumerate(self.nodes):
            while node not in rows:
                rows.update([next(visits)])
            score[rows.pop(node) if j == last_step[node] else rows[node]] += self.steps[j]
            if ends_round[j]:
                yield score.copy()

    def terms(self, x: Matrix) -> list[tuple[str, Any]]:
        reached = (node for node, rows in self._visits(x[None]) if len(rows))
        return [(self._term(node), self.values[node]) for node in reached]

    def _term(self, node: int) -> str:
        return f"({(node + 1) // 2}) " * (node > 0) + self._forks.condition(node)

    def importances(self) -> Floats:
        columns = np.array([test.column for test in self.tests], int)
        return np.bincount(columns, self.gain, len(self.schema.columns)).astype(float)

    def _graph(self) -> Graph:
        return self._forks.valued_graph(self.values)

    def draw(self, ax: Any = None) -> Any:
        """Draw the model, or as much as fits a page, on Matplotlib axes, and return them."""
        return draw_graph(self._graph(), ax)

    def to_dot(self) -> str:
        """The whole model in Graphviz's DOT language."""
        return to_dot(self._graph())

    def __post_init__(self) -> None:
        super().__post_init__()
        for test in self.tests:
            if not isinstance(test, Test):
                raise ValueError("The field tests must hold only tests.")
            test.check(self.schema)
        n_steps = len(self.steps)
        self._check("gain", len(self.tests), low=0, high=np.finfo(float).max)
        self._check("steps", n_steps, *self.score_shape)
        self._check("nodes", n_steps, kind="i", low=0, high=2 * len(self.tests))
        self._check("rounds", n_steps, kind="i", low=0, high=np.arange(n_steps))
        if not np.isin(np.diff(self.rounds), [0, 1]).all():
            raise ValueError("The field rounds must count up from 0.")


@dataclass(frozen=True, eq=False, repr=False)
class AlternatingModel(SplitModel):
    """A fitted alternating tree. Splitter k hangs from the prediction node `parents[k]`.

    It leads to the prediction nodes 2k + 1 and 2k + 2, and `values` holds what each node adds.
    """

    parents: Ints

    def _links(self) -> Iterable[tuple[int, int]]:
        return zip(self.parents.tolist(), range(len(self.tests)), strict=True)

    def as_trees(self) -> Trees:
        return Trees.of(self.tests, range(len(self.tests)), self.parents, self.values)

    def _term(self, node: int) -> str:
        return self._forks.conditions(path_to(node, self.parents)) or super()._term(0)

    def __repr__(self) -> str:
        size = counted(len(self.tests), "splitter", "splitters")
        lines = [f"Alternating tree with {size}: add up every value that a row reaches"]
        for node, depth in self._forks.depth_first():
            lines.append(f"{'|   ' * depth}{super()._term(node)}: {self.values[node]:+.6g}")
        return "\n".join(lines)

    def __post_init__(self) -> None:
        super().__post_init__()
        n = len(self.tests)
        self._check("parents", n, kind="i", low=0, high=2 * np.arange(n))


@dataclass(frozen=True, eq=False, repr=False)
class TreeModel(AlternatingModel):
    """A fitted decision tree. Test k splits the node `parents[k]` into nodes 2k + 1 and 2k + 2."""

    weights: Floats  # of the training rows in each node

    @cached_property
    def scores(self) -> Floats:
        """The score at each node: the sum of the values on the way down to it."""
        scores = self.values.copy()
        for node, k in self._links():
            scores[2 * k + 1 : 2 * k + 3] += scores[node]
        return scores

    def walk(self, X: Matrix, threads: int = 1) -> Floats:
        def leaves(block: slice) -> Ints:
            leaf = np.zeros(block.stop - block.start, np.intp)
            for node, rows in self._visits(X[block]):
                leaf[rows] = node
            return leaf

        return self.scores[np.concatenate(for_each(leaves, blocks(len(X), 32_768), threads))]

    def _term(self, node: int) -> str:
        return self._forks.condition(node)

    def _graph(self) -> Graph:
        p = self.loss.inverse_link(self.scores)
        lean = np.zeros(len(p)) if self.class_names else 2 * p - 1
        return self._forks.tree_graph(
            lambda i: Node(f"{self._estimate(p[i], '.2f')}\nweight {self.weights[i]:.6g}", lean[i])
        )

    def _estimate(self, p: Any, style: str) -> str:
        likely = int(np.clip(np.sum(p > 0.005), 1, 3))
        return "p = " * (not self.class_names) + self._show(p, style, likely)

    def __repr__(self) -> str:
        p = self.loss.inverse_link(self.scores)

        def ending(leaf: int) -> str:
            score = "" if self.class_names else f", H = {self.scores[leaf]:+.6g}"
            return f": {self._estimate(p[leaf], '.4f')}{score}, weight {self.weights[leaf]:.6g}"

        title = self._title(f"Tree with {counted(len(self.tests) + 1, 'leaf', 'leaves')}")
        return "\n".join([title, *self._forks.tree_lines(ending, "|   ")])

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check("weights", 2 * len(self.tests) + 1, low=0, high=np.finfo(float).max)
        if len(np.unique(self.parents)) < len(self.tests):
            raise ValueError("The field parents splits one node of a tree twice.")


@dataclass(frozen=True, eq=False, repr=False)
class BranchingModel(SplitModel):
    """A fitted branching program. After node i comes the test `successors[i]`, or −1 for none.

    Test k leads to the nodes 2k + 1 and 2k + 2, and `values` holds what each node adds.
    """

    successors: Ints

    def _links(self) -> Iterable[tuple[int, int]]:
        return ((node, k) for node, k in enumerate(self.successors.tolist()) if k >= 0)

    def as_trees(self) -> Branches:
        return Branches(self.tests, self.successors, self.values)

    def __repr__(self) -> str:
        tests = counted(len(self.tests), "test", "tests")
        leaves = counted(int(np.sum(self.successors < 0)), "leaf", "leaves")
        lines = [f"Branching program with {tests} and {leaves}: add up the values on a row's path"]
        for node, (value, k) in enumerate(zip(self.values, self.successors, strict=True)):
            onward = "stop" if k < 0 else f"go to ({k + 1})"
            lines.append(f"{self._term(node)}: {value:+.6g}, {onward}")
        return "\n".join(lines)

    def __post_init__(self) -> None:
        super().__post_init__()
        n = len(self.tests)
        self._check("successors", 2 * n + 1, kind="i", low=-1, high=n - 1)
        links = list(self._links())
        if any(node > 2 * k for node, k in links) or len({k for _, k in links}) < n:
            raise ValueError("The field successors must lead to every test, and only forwards.")
