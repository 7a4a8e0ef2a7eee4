"""Nodes joined by yes-or-no questions, as indented text and as graphs.

Node 0 is the root, and question k leads to the nodes 2k + 1 for yes and 2k + 2 for no.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from modalit._base.types import Floats
from modalit._display.graphs import Edge, Graph, Node
from modalit._tables.schema import Schema


class Forks(NamedTuple):
    after: Sequence[Sequence[int]]  # for each node, the questions that follow it
    tests: Sequence[Any]
    schema: Schema

    @classmethod
    def of(cls, schema: Schema, tests: Sequence[Any], links: Iterable[tuple[int, int]]) -> "Forks":
        """From the pairs (node, question that follows it)."""
        after: list[list[int]] = [[] for _ in range(2 * len(tests) + 1)]
        for node, k in links:
            after[node].append(k)
        return cls(after, tests, schema)

    def condition(self, node: int) -> str:
        """The answer that leads to a node."""
        return self.conditions([divmod(node - 1, 2)]) if node else "every row"

    def conditions(self, path: Iterable[tuple[int, int]]) -> str:
        """The answers along a path of questions, each with 0 for yes or 1 for no."""
        return "; ".join(self.tests[k].describe(self.schema, not no) for k, no in path)

    def depth_first(self) -> Iterator[tuple[int, int]]:
        """Each node before those below it, and its depth. No two nodes may share a question."""
        stack = [(0, 0)]
        while stack:
            node, depth = stack.pop()
            yield node, depth
            stack += [(2 * k + side, depth + 1) for k in self.after[node][::-1] for side in (2, 1)]

    def tree_lines(self, ending: Callable[[int], str], indent: str) -> list[str]:
        """A line for each node below the root, or for the root alone. A leaf's has an ending."""
        return [
            indent * (depth - 1) + self.condition(node) + ("" if self.after[node] else ending(node))
            for node, depth in self.depth_first()
            if node or not self.after[node]
        ]

    def tree_graph(self, leaf: Callable[[int], Node]) -> Graph:
        """One box for each node: its question, or else the box of a leaf."""
        nodes, edges = [], []
        for node, questions in enumerate(self.after):
            nodes.append(Node(self.condition(2 * questions[0] + 1)) if questions else leaf(node))
            for k in questions:
                edges += [Edge(node, 2 * k + 1, "yes"), Edge(node, 2 * k + 2, "no")]
        return Graph(nodes, edges)

    def valued_graph(self, values: Floats) -> Graph:
        """A round box for each node, and before each pair of them a square one for the question."""
        nodes: list[Node] = []
        edges = []
        for node, value in enumerate(values):
            if node % 2:
                here = len(nodes)
                nodes.append(Node(self.condition(node)))
                edges += [Edge(here, here + 1, "yes"), Edge(here, here + 2, "no")]
            edges += [Edge(len(nodes), 3 * k + 1) for k in self.after[node]]
            nodes.append(Node(f"{value:+.3g}", float(np.tanh(value))))
        return Graph(nodes, edges)
