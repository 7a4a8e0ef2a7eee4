"""What fitted trees, alternating trees and branching programs have in common.

From the chapter book/models/tree.md (fingerprint 28562397).
"""

from abc import abstractmethod
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from modalit._base.fields import check_array
from modalit._base.threads import blocks, for_each
from modalit._base.types import Floats, Ints, Matrix
from modalit._boosting.model import Model
from modalit._display.forks import Forks
from modalit._display.graphs import Graph, draw_graph, to_dot
from modalit._kernels.trees.splits import Test

__all__ = ["SplitModel", "check_array", "counted"]


def visits(
    tests: tuple[Test, ...], after: list[list[int]], X: Matrix
) -> Iterator[tuple[int, Ints]]:
    """Each node in turn, with the rows that reach it. `after[node]` lists the tests below it."""
    waiting: dict[int, list[Ints]] = defaultdict(list)
    nobody = np.arange(0)
    sides: tuple[Ints, Ints] = np.arange(len(X)), nobody
    for node, below in enumerate(after):
        if node % 2:  # the first of a test's two nodes
            rows = np.concatenate(waiting.pop(node // 2, [nobody]))
            passes = tests[node // 2].holds(X, rows) if len(rows) else nobody > 0
            sides = rows[~passes], rows[passes]
        for k in below:
            waiting[k].append(sides[node % 2])
        yield node, sides[node % 2]


def counted(count: int, one: str, many: str) -> str:
    return f"{count:,} {one if count == 1 else many}"


@dataclass(frozen=True, eq=False, repr=False)
class SplitModel(Model):
    """Nodes that carry values, and tests between them. A row adds up the values that it reaches.

    Every row reaches node 0. One that meets test k goes on to node 2k + 1 if it passes, and to
    node 2k + 2 if it fails. A subclass says which tests follow which nodes.
    """

    root: float  # the value of node 0; zero if no round was spent on it
    tests: tuple[Test, ...]
    leverage: Floats  # of the two sides, in each round that made a split
    gain: Floats  # of each such round
    # The rounds that made no split: how many came before that did, the node, and the leverage.
    constants: tuple[tuple[int, int, float], ...] = field(default=(), kw_only=True)

    @abstractmethod
    def _links(self) -> Iterable[tuple[int, int]]:
        """The pairs (node, test that follows it). The test is always the later of the two."""

    @cached_property
    def _after(self) -> list[list[int]]:
        """For each node, the tests that follow it."""
        after: list[list[int]] = [[] for _ in range(2 * len(self.tests) + 1)]
        for node, k in self._links():
            after[node].append(k)
        return after

    @property
    def _test_of_round(self) -> Ints:
        return np.arange(len(self.tests))

    @cached_property
    def values(self) -> Floats:
        """What each node adds to the score."""
        sides = np.zeros((len(self.tests), 2))
        np.add.at(sides, self._test_of_round, self.leverage)
        values = np.append(self.root, sides)
        for _, node, leverage in self.constants:
            values[node] += leverage
        return values

    def _visits(self, X: Matrix) -> Iterator[tuple[int, Ints]]:
        return visits(self.tests, self._after, X)

    def walk(self, X: Matrix, threads: int = 1) -> Floats:
        score = np.zeros(len(X))

        def fill(block: slice) -> None:
            for node, rows in self._visits(X[block]):
                score[block][rows] += self.values[node]

        for_each(fill, blocks(len(X), 32_768), threads)
        return score

    def _sides(self, X: Matrix) -> Iterator[tuple[Ints, Ints]]:
        """For each round that made a split, the rows that pass and the rows that fail."""
        rows = (rows for node, rows in self._visits(X) if node)
        return zip(rows, rows, strict=True)

    def stages(self, X: Matrix) -> Iterator[Floats]:
        score, due = np.full(len(X), self.root), defaultdict(list)
        for done, node, leverage in self.constants:
            due[done].append((node, leverage))
        everyone: Ints = np.arange(len(X))  # until the round that makes the node
        rows_of = {node: everyone for _, node, _ in self.constants}
        splits = zip(self._test_of_round, self._sides(X), self.leverage, strict=True)
        if self.root:
            yield score.copy()
        for done in range(len(self.leverage) + 1):
            if done:
                k, sides, leverages = next(splits)
                for node, rows, step in zip((2 * k + 1, 2 * k + 2), sides, leverages, strict=True):
                    score[rows] += step
                    if node in rows_of:
                        rows_of[node] = rows
                yield score.copy()
            for node, leverage in due[done]:
                score[rows_of[node]] += leverage
                yield score.copy()

    def _condition(self, node: int) -> str:
        if node == 0:
            return "every row"
        return self.tests[(node - 1) // 2].describe(self.schema, node % 2 == 1)

    def terms(self, x: Matrix) -> list[tuple[str, float]]:
        reached = (node for node, rows in self._visits(x[None]) if len(rows))
        return [(self._term(node), float(self.values[node])) for node in reached]

    def _term(self, node: int) -> str:
        return self._condition(node)

    def importances(self) -> Floats:
        columns = np.array([test.column for test in self.tests], int)[self._test_of_round]
        return np.bincount(columns, self.gain, len(self.schema.columns)).astype(float)

    def _graph(self) -> Graph:
        return Forks(self._after, self._condition).valued_graph(self.values)

    def draw(self, ax: Any = None) -> Any:
        """Draw the model, or as much as fits a page, on Matplotlib axes, and return them."""
        return draw_graph(self._graph(), ax)

    def to_dot(self) -> str:
        """The whole model in Graphviz's DOT language."""
        return to_dot(self._graph())

    def __post_init__(self) -> None:
        if not (isinstance(self.tests, tuple) and all(isinstance(t, Test) for t in self.tests)):
            raise ValueError("The field tests must be a tuple of tests.")
        for test in self.tests:
            test.check(self.schema)
        rounds = np.size(self._test_of_round)
        check_array("root", np.array(self.root), (), "f", -1e100, 1e100)
        check_array("leverage", self.leverage, (rounds, 2), "f", -1e100, 1e100)
        check_array("gain", self.gain, (rounds,), "f", 0, np.finfo(float).max)
        last_node = 2 * np.maximum.accumulate(np.append(0, self._test_of_round + 1))
        for done, node, leverage in self.constants:
            if not (0 <= done <= rounds and 0 <= node <= last_node[done] and abs(leverage) < 1e100):
                raise ValueError("The field constants must move nodes that exist by then.")
