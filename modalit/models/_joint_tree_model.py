"""A fitted decision tree whose nodes hold a score for each class.

From the chapter book/classes/trees.md (fingerprint eb6754ab).
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from modalit._base.types import Floats, Ints, Matrix
from modalit._display.graphs import draw_graph, to_dot
from modalit._kernels.trees.splits import Test
from modalit.models._joint_model import JointModel
from modalit.models._joint_outline import Outline
from modalit.models._split_model import check_array, counted
from modalit.models._tree import TreeModel

__all__ = ["JointTreeModel"]


@dataclass(frozen=True, eq=False, repr=False)
class JointTreeModel(JointModel):
    """Test k splits the node `parents[k]` into nodes 2k + 1, which passes, and 2k + 2.

    Step j was taken in the round `rounds[j]`, and added `steps[j]` to the node `nodes[j]`.
    """

    tests: tuple[Test, ...]
    parents: Ints
    gain: Floats  # of each split
    weights: Floats  # of the training rows in each node
    rounds: Ints
    nodes: Ints
    steps: Floats

    def __post_init__(self) -> None:
        check_array("nodes", self.nodes, np.shape(self.steps)[:1], "i", 0, 2 * len(self.tests))
        check_array("rounds", self.rounds, self.nodes.shape, "i", 0, np.arange(len(self.nodes)))
        if not np.isin(np.diff(self.rounds), [0, 1]).all():
            raise ValueError("The field rounds must count up from 0.")
        self._check(self.steps, 2)

    @cached_property
    def values(self) -> Floats:
        """What each node adds to the scores."""
        values = np.zeros((2 * len(self.tests) + 1, len(self.class_names)))
        np.add.at(values, self.nodes, self.steps)
        return values

    @cached_property
    def scores(self) -> Floats:
        """The scores at each node: the sum of the values on the way down to it."""
        scores = self.values.copy()
        for k, node in enumerate(self.parents):
            scores[2 * k + 1 : 2 * k + 3] += scores[node]
        return scores

    def _with(self, values: Floats) -> TreeModel:
        splits: Any = self.tests, values[1:].reshape(-1, 2), self.gain, self.parents, self.weights
        return TreeModel(self.schema, self._binary, float(values[0]), *splits)

    def _of_class(self, k: int) -> TreeModel:
        return self._with(self.values[:, k].copy())

    @cached_property
    def _shape(self) -> TreeModel:
        """The same tree, with each node's number for its value."""
        return self._with(np.arange(len(self.values), dtype=float))

    def walk(self, X: Matrix, threads: int = 1) -> Floats:
        leaf = np.zeros(len(X), np.intp)
        for node, rows in self._shape._visits(X):
            leaf[rows] = node
        return self.scores[leaf]

    def stages(self, X: Matrix) -> Iterator[Floats]:
        rows, H = dict(self._shape._visits(X)), np.zeros((len(X), len(self.class_names)))
        ends_round = np.diff(self.rounds, append=-1) != 0
        for node, step, ends in zip(self.nodes, self.steps, ends_round, strict=True):
            H[rows[node]] += step
            if ends:
                yield H.copy()

    def terms(self, x: Matrix) -> list[tuple[str, Any]]:
        return [(name, self.values[int(node)]) for name, node in self._shape.terms(x)]

    def importances(self) -> Floats:
        return self._shape.importances()

    def _outline(self) -> Outline:
        p = self.loss.inverse_link(self.scores)

        def describe(node: int) -> list[str]:
            likeliest = self._leaders(p[node], ".2f", int(np.clip(np.sum(p[node] > 0.005), 1, 3)))
            return [*likeliest, f"weight {self.weights[node]:.6g}"]

        return Outline(self.schema, self.tests, self.parents.tolist(), describe)

    def draw(self, ax: Any = None) -> Any:
        """Draw the tree, or as much as fits a page, on Matplotlib axes, and return them."""
        return draw_graph(self._outline().graph(), ax)

    def to_dot(self) -> str:
        """The whole tree in Graphviz's DOT language."""
        return to_dot(self._outline().graph())

    def __repr__(self) -> str:
        leaves = counted(len(self.tests) + 1, "leaf", "leaves")
        title = f"Joint tree with {leaves}, for {len(self.class_names)} classes"
        return "\n".join([title, *self._outline().text("every row")])
