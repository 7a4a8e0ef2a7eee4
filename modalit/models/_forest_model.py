"""A fitted forest: a sum of small trees.

From the chapter book/practice/forest.md (fingerprint d5e702d4).
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from modalit._base.threads import blocks, for_each
from modalit._base.types import Floats, Ints, Matrix
from modalit._boosting.model import Model
from modalit._display.forks import Forks
from modalit._display.graphs import Graph, Node, draw_graph, to_dot
from modalit._kernels.trees.bins import Grid
from modalit._kernels.trees.replay import Program, add_trees, bin_rows, grid_of, make_program
from modalit._kernels.trees.splits import Test

__all__ = ["MAX_LEAVES", "ForestModel"]


MAX_LEAVES = 256  # a leaf's number fits in a byte, as a bin's does


@dataclass(frozen=True, eq=False, repr=False)
class ForestModel(Model):
    """One tree for each round, as the list of its splits. A row scores one leaf of each.

    Every row starts in leaf 0. Split k of a tree moves the rows of `leaf[k]` that fail
    `tests[test[k]]` to a new leaf, k + 1. The arrays hold all trees, end to end.
    """

    tests: tuple[Test, ...]
    n_leaves: Ints  # of each tree
    leaf: Ints  # of each split
    test: Ints
    gain: Floats
    values: Floats  # of each leaf

    def __post_init__(self) -> None:
        check_forest(self)

    @cached_property
    def _starts(self) -> Ints:
        return np.concatenate([[0], np.cumsum(self.n_leaves - 1, dtype=np.int64)])

    @cached_property
    def _grid(self) -> Grid:
        return grid_of(self.tests, [column.kind == "category" for column in self.schema.columns])

    @cached_property
    def _program(self) -> Program:
        return make_program(self._grid, self.tests, self._starts, self.leaf, self.test, self.values)

    def walk(self, X: Matrix, threads: int = 1) -> Floats:
        grid, program, score = self._grid, self._program, np.zeros(len(X))

        def fill(block: slice) -> None:
            where = np.empty(block.stop - block.start, np.uint8)
            add_trees(program, 0, len(self.n_leaves), bin_rows(grid, X[block]), where, score[block])

        for_each(fill, blocks(len(X), 4096), threads)
        return score

    def stages(self, X: Matrix) -> Iterator[Floats]:
        return (score.copy() for score, _ in self._replay(X))

    def _replay(self, X: Matrix) -> Iterator[tuple[Floats, Ints]]:
        """After each tree, the scores so far and the leaves that the rows reached in it."""
        bins, where, score = bin_rows(self._grid, X), np.empty(len(X), np.uint8), np.zeros(len(X))
        for tree in range(len(self.n_leaves)):
            add_trees(self._program, tree, tree + 1, bins, where, score)
            yield score, where

    def terms(self, x: Matrix) -> list[tuple[str, float]]:
        terms = []
        for tree, (_, where) in enumerate(self._replay(x[None])):
            shape = shape_of(self, tree)
            leaf = shape.leaves[where[0]]
            why = "; ".join(map(shape.forks.condition, shape.paths[leaf]))
            terms.append((f"tree {tree + 1}: {why or 'always'}", shape.values[leaf]))
        return terms

    def importances(self) -> Floats:
        """The gain of each column's splits."""
        columns = np.array([test.column for test in self.tests], int)[self.test]
        return np.bincount(columns, self.gain, len(self.schema.columns)).astype(float)

    def text(self, tree: int) -> str:
        """One tree as indented rules. Trees count from 1, as rounds do."""
        return tree_text(self, tree_index(self, tree))

    def draw(self, ax: Any = None, tree: int | None = None) -> Any:
        """Draw one tree, by default the first that splits."""
        if not len(self.n_leaves):
            return super().draw(ax)
        index = tree_index(self, tree)
        ax = draw_graph(tree_graph(self, index), ax)
        ax.set_title(f"tree {index + 1} of {len(self.n_leaves)}")
        return ax

    def to_dot(self, tree: int | None = None) -> str:
        """One tree in Graphviz's language, by default the first that splits."""
        return to_dot(tree_graph(self, tree_index(self, tree)))

    def __repr__(self) -> str:
        count = len(self.n_leaves)
        lines = [f"Forest of {count} trees with {len(self.values)} leaves"]
        lines += [tree_text(self, tree) for tree in range(min(count, 2))]
        if count > 2:
            lines.append(f"... and {count - 2} more, which .text(3) to .text({count}) show")
        return "\n".join(lines)


def check_forest(model: ForestModel) -> None:
    """Refuse anything that would send a kernel outside its arrays."""
    for name, kind in zip(["n_leaves", "leaf", "test", "gain", "values"], "iiiff", strict=True):
        array = getattr(model, name)
        if np.ndim(array) != 1 or array.dtype.kind != kind or not np.isfinite(array).all():
            raise ValueError(f"A forest's {name} must be a list of finite numbers of its type.")
    if np.any((model.n_leaves < 1) | (model.n_leaves > MAX_LEAVES)):
        raise ValueError(f"A forest's trees must have from 1 to {MAX_LEAVES} leaves.")
    count = len(model.values) - len(model.n_leaves)
    if {model._starts[-1], len(model.leaf), len(model.test), len(model.gain)} != {count}:
        raise ValueError("Each tree of a forest must have one split fewer than it has leaves.")
    k = np.arange(count) - np.repeat(model._starts[:-1], model.n_leaves - 1)
    if np.any((model.leaf < 0) | (model.leaf > k) | (model.gain < 0)):
        raise ValueError("A split must divide a leaf that exists by then, and gain by it.")
    if np.any((model.test < 0) | (model.test >= len(model.tests))):
        raise ValueError("A split must use one of the forest's tests.")
    for test in model.tests:
        test.check(model.schema)
    if np.diff(model._grid.starts).max(initial=0) > 256:
        raise ValueError("A forest may use at most 254 thresholds or levels of one column.")


class Shape(NamedTuple):
    """One tree in the numbering of a decision tree: split k makes the nodes 2k + 1 and 2k + 2."""

    forks: Forks
    paths: list[list[int]]  # for each node, the nodes from below the root down to it
    leaves: list[int]  # the node of each leaf
    values: dict[int, float]  # of those nodes


def shape_of(model: ForestModel, tree: int) -> Shape:
    start, stop = model._starts[tree : tree + 2]
    after: list[list[int]] = [[] for _ in range(2 * (stop - start) + 1)]
    paths: list[list[int]] = [[]]
    leaves = [0]
    for k, leaf in enumerate(model.leaf[start:stop]):
        after[leaves[leaf]].append(k)
        paths += [[*paths[leaves[leaf]], 2 * k + side] for side in (1, 2)]
        leaves[leaf] = 2 * k + 1
        leaves.append(2 * k + 2)

    def condition(node: int) -> str:
        test = model.tests[model.test[start + (node - 1) // 2]]
        return test.describe(model.schema, node % 2 == 1)

    values = model.values[start + tree : stop + tree + 1].tolist()
    return Shape(Forks(after, condition), paths, leaves, dict(zip(leaves, values, strict=True)))


def tree_text(model: ForestModel, tree: int) -> str:
    forks, _, leaves, values = shape_of(model, tree)
    if leaves == [0]:
        return f"tree {tree + 1}: {values[0]:+.6g}"
    lines = forks.tree_lines(lambda leaf: f": {values[leaf]:+.6g}", "  ")
    return "\n  ".join([f"tree {tree + 1}", *lines])


def tree_graph(model: ForestModel, tree: int) -> Graph:
    forks, *_, values = shape_of(model, tree)
    largest = max(map(abs, values.values())) or 1
    return forks.tree_graph(lambda leaf: Node(f"{values[leaf]:+.3g}", values[leaf] / largest))


def tree_index(model: ForestModel, tree: int | None) -> int:
    count = len(model.n_leaves)
    if tree is None and count:
        return int(np.argmax(model.n_leaves > 1))
    if tree is None or tree not in range(1, count + 1):
        raise ValueError(f"tree must be a number from 1 to {count}, not {tree!r}.")
    return int(tree) - 1
