"""A fitted forest whose leaves hold a value for each class.

From the chapter book/classes/trees.md (fingerprint 6ca4a2b3).
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from modalit._base.threads import blocks, for_each
from modalit._base.types import Floats, Ints, Matrix
from modalit._display.graphs import draw_graph, to_dot
from modalit._kernels.machine.lanes import padded
from modalit._kernels.trees.replay import bin_rows
from modalit._kernels.trees.splits import Test
from modalit._kernels.trees.wide_replay import add_vector_trees
from modalit.models._forest_model import ForestModel, tree_index
from modalit.models._joint_model import JointModel
from modalit.models._joint_outline import Outline

__all__ = ["JointForestModel"]


@dataclass(frozen=True, eq=False, repr=False)
class JointForestModel(JointModel):
    """The fields of `ForestModel`, except that each leaf's values are `scale` times `notches`."""

    tests: tuple[Test, ...]
    n_leaves: Ints
    leaf: Ints
    test: Ints
    gain: Floats
    notches: Ints  # leaves × classes
    scale: Floats  # one for each leaf

    def __post_init__(self) -> None:
        if self.notches.ndim != 2 or self.scale.shape != self.notches.shape[:1]:
            raise ValueError("A joint forest needs a scale and a row of notches for each leaf.")
        self._check(self.values, 2)

    @cached_property
    def values(self) -> Floats:
        return self.scale[:, None] * self.notches

    def _with(self, values: Floats) -> ForestModel:
        shape: Any = self.tests, self.n_leaves, self.leaf, self.test, self.gain, values
        return ForestModel(self.schema, self._binary, *shape)

    def _of_class(self, k: int) -> ForestModel:
        return self._with(self.values[:, k].copy())

    @cached_property
    def _shape(self) -> ForestModel:
        """The same trees, with each leaf's row of `values` for its value."""
        return self._with(np.arange(len(self.values), dtype=float))

    @cached_property
    def _padded(self) -> Floats:
        return padded(self.values)

    def walk(self, X: Matrix, threads: int = 1) -> Floats:
        grid, program, values = self._shape._grid, self._shape._program, self._padded
        H, trees = np.zeros((len(X), len(self.class_names))), range(len(self.n_leaves))

        def fill(block: slice) -> None:
            score = padded(H[block])
            add_vector_trees(program, values, trees, bin_rows(grid, X[block]), score)
            H[block] = score[:, : H.shape[1]]

        for_each(fill, blocks(len(X), max(512, 2**15 // values.shape[1])), threads)
        return H

    def stages(self, X: Matrix) -> Iterator[Floats]:
        bins, K = bin_rows(self._shape._grid, X), len(self.class_names)
        score = padded(np.zeros((len(X), K)))
        for tree in range(len(self.n_leaves)):
            add_vector_trees(self._shape._program, self._padded, range(tree, tree + 1), bins, score)
            yield score[:, :K].copy()

    def terms(self, x: Matrix) -> list[tuple[str, Any]]:
        return [(name, self.values[int(leaf)]) for name, leaf in self._shape.terms(x)]

    def importances(self) -> Floats:
        return self._shape.importances()

    def _outline(self, index: int) -> Outline:
        start, stop = self._shape._starts[index : index + 2]
        nodes, parents = [0], []  # the node of each leaf, and the node that each test splits
        for k, leaf in enumerate(self.leaf[start:stop]):
            parents.append(nodes[leaf])
            nodes[leaf] = 2 * k + 1
            nodes.append(2 * k + 2)
        values = dict(zip(nodes, self.values[start + index :], strict=False))
        tests = [self.tests[test] for test in self.test[start:stop]]
        return Outline(self.schema, tests, parents, lambda node: self._leaders(values[node]))

    def text(self, tree: int) -> str:
        """One tree as indented rules, with each leaf's three largest values. Trees count from 1."""
        return "\n".join(self._outline(tree_index(self._shape, tree)).text(f"tree {tree}"))

    def draw(self, ax: Any = None, tree: int | None = None) -> Any:
        """Draw one tree, by default the first that splits."""
        if not len(self.n_leaves):
            return super().draw(ax)
        index = tree_index(self._shape, tree)
        ax = draw_graph(self._outline(index).graph(), ax)
        ax.set_title(f"tree {index + 1} of {len(self.n_leaves)}")
        return ax

    def to_dot(self, tree: int | None = None) -> str:
        """One tree in Graphviz's language, by default the first that splits."""
        return to_dot(self._outline(tree_index(self._shape, tree)).graph())

    def __repr__(self) -> str:
        count, (n_leaves, K) = len(self.n_leaves), self.values.shape
        lines = [f"Joint forest of {count} trees with {n_leaves} leaves, for {K} classes"]
        lines += [self.text(tree + 1) for tree in range(min(count, 2))]
        if count > 2:
            lines.append(f"... and {count - 2} more, which .text(3) to .text({count}) show")
        return "\n".join(lines)
