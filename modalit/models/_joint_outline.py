"""A tree whose leaves hold vectors, as text and as a graph.

From the chapter book/classes/trees.md (fingerprint 4c0e2f5f).
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from modalit._display.graphs import Edge, Graph, Node
from modalit._kernels.trees.splits import Test
from modalit._tables.schema import Schema

__all__ = ["Outline"]


class Outline(NamedTuple):
    """Test k splits the node `parents[k]` into the nodes 2k + 1 and 2k + 2."""

    schema: Schema
    tests: Sequence[Test]
    parents: Sequence[int]
    describe: Callable[[int], list[str]]  # the leaf at a node

    def text(self, root: str) -> list[str]:
        split_of = {node: k for k, node in enumerate(self.parents)}
        lines, stack = [], [(0, 0, root)]
        while stack:
            node, depth, name = stack.pop()
            if (k := split_of.get(node)) is None:
                name += ": " + ", ".join(self.describe(node))
            else:
                for child, outcome in [(2 * k + 2, False), (2 * k + 1, True)]:
                    stack.append((child, depth + 1, self.tests[k].describe(self.schema, outcome)))
            lines.append("  " * depth + name)
        return lines

    def graph(self) -> Graph:
        split_of = {node: k for k, node in enumerate(self.parents)}
        nodes, edges = [], []
        for node in range(2 * len(self.tests) + 1):
            if (k := split_of.get(node)) is None:
                nodes.append(Node("\n".join(self.describe(node)), 0.0))
            else:
                nodes.append(Node(self.tests[k].describe(self.schema)))
                edges += [Edge(node, 2 * k + 1, "yes"), Edge(node, 2 * k + 2, "no")]
        return Graph(nodes, edges)
