"""A fitted forest: a sum of small trees."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from modalit._base.threads import blocks, for_each
from modalit._base.types import Floats, Ints, Matrix
from modalit._boosting.model import Model
from modalit._boosting.protocol import Sample
from modalit._display.forks import Forks
from modalit._display.graphs import Graph, Node, draw_graph, to_dot
from modalit._kernels.machine.lanes import padded
from modalit._kernels.trees.bins import Grid
from modalit._kernels.trees.growth import read_tests
from modalit._kernels.trees.histograms import Cells
from modalit._kernels.trees.moves import SPLIT_RECORD
from modalit._kernels.trees.replay import (
    Program,
    add_trees,
    add_vector_trees,
    bin_rows,
    grid_of,
    make_program,
)
from modalit._kernels.trees.splits import Test
from modalit._tables.sparse import sparse_rows
from modalit.models._fitted import BoostedModel
from modalit.models._forms import Trees, path_to

MAX_LEAVES = 256  # a leaf's number fits in a byte, as a bin's does


@dataclass(frozen=True, eq=False, repr=False)
class ForestModel(BoostedModel):
    """One tree for each round, as the list of its splits. A row scores one leaf of each.

    Every row starts in leaf 0. Split k of a tree moves the rows of `leaf[k]` that fail
    `tests[test[k]]` to a new leaf, k + 1. The arrays hold all trees, end to end.
    """

    tests: tuple[Test, ...]
    n_leaves: Ints  # of each tree
    leaf: Ints  # of each split
    test: Ints
    gain: Floats
    leverage: Floats  # of each leaf
    directions: Ints | None = None  # in a joint forest, each leaf's quantised vector

    @cached_property
    def values(self) -> Floats:
        """What each leaf adds to the score."""
        vectors = self.directions
        return self.leverage if vectors is None else self.leverage[:, None] * vectors

    @cached_property
    def _padded(self) -> Floats:
        return padded(self.values) if self.class_names else self.values

    @cached_property
    def _starts(self) -> Ints:
        return np.concatenate([[0], np.cumsum(self.n_leaves - 1, dtype=np.int64)])

    @cached_property
    def _grid(self) -> Grid:
        return grid_of(self.tests, [column.kind == "category" for column in self.schema.columns])

    @cached_property
    def _program(self) -> Program:
        splits = self._starts, self.leaf, self.test
        return make_program(self._grid, self.tests, *splits, self.leverage)

    def _add(self, trees: range, bins: Ints, score: Floats) -> None:
        if self.class_names:
            add_vector_trees(self._program, self._padded, trees, bins, wide := padded(score))
            score[:] = wide[:, : score.shape[1]]
        else:
            where = np.empty(len(score), np.uint8)
            add_trees(self._program, trees.start, trees.stop, bins, where, score)

    def walk(self, X: Matrix, threads: int = 1) -> Floats:
        score, trees = np.zeros((len(X), *self.score_shape)), range(len(self.n_leaves))

        def fill(block: slice) -> None:
            self._add(trees, bin_rows(self._grid, X[block]), score[block])

        size = max(512, 2**15 // max(8, self._padded[:1].size))  # scores that stay in the cache
        for_each(fill, blocks(len(X), size), threads)
        return score

    def stages(self, X: Matrix) -> Iterator[Floats]:
        bins, score = bin_rows(self._grid, X), np.zeros((len(X), *self.score_shape))
        for tree in range(len(self.n_leaves)):
            self._add(range(tree, tree + 1), bins, score)
            yield score.copy()

    def _nodes(self, tree: int) -> tuple[list[int], dict[int, Any]]:
        """The node that each split divides, and each leaf's node and value, as in a `TreeModel`."""
        (start, stop), parents, leaves = self._starts[tree : tree + 2], [], [0]
        for k, leaf in enumerate(self.leaf[start:stop].tolist()):
            parents.append(leaves[leaf])
            leaves[leaf] = 2 * k + 1
            leaves.append(2 * k + 2)
        return parents, dict(zip(leaves, self.values[start + tree :], strict=False))

    def _forks(self, tree: int, parents: list[int]) -> Forks:
        tests = [self.tests[t] for t in self.test[self._starts[tree] :][: len(parents)]]
        return Forks.of(self.schema, tests, zip(parents, range(len(tests)), strict=True))

    def as_trees(self) -> Trees:
        all_parents, values = [], np.zeros((2 * len(self.test) + 1, *self.score_shape))
        for tree, start in enumerate(self._starts[:-1].tolist()):
            parents, leaves = self._nodes(tree)
            all_parents += [node and node + 2 * start for node in parents]
            values[[node and node + 2 * start for node in leaves]] += list(leaves.values())
        return Trees.of(self.tests, self.test, all_parents, values)

    def terms(self, x: Matrix) -> list[tuple[str, Any]]:
        terms, bins, where = [], bin_rows(self._grid, x[None]), np.empty(1, np.uint8)
        for tree in range(len(self.n_leaves)):
            add_trees(self._program, tree, tree + 1, bins, where, np.zeros(1))
            parents, leaves = self._nodes(tree)
            leaf = list(leaves)[where[0]]
            why = self._forks(tree, parents).conditions(path_to(leaf, parents))
            terms.append((f"tree {tree + 1}: {why or 'always'}", leaves[leaf]))
        return terms

    def importances(self) -> Floats:
        """The gain of each column's splits."""
        columns = np.array([test.column for test in self.tests], int)[self.test]
        return np.bincount(columns, self.gain, len(self.schema.columns)).astype(float)

    def _index(self, tree: int | None) -> int:
        count = len(self.n_leaves)
        if tree is None and count:
            return int(np.argmax(self.n_leaves > 1))
        if tree is None or tree not in range(1, count + 1):
            raise ValueError(f"tree must be a number from 1 to {count}, not {tree!r}.")
        return int(tree) - 1

    def text(self, tree: int) -> str:
        """One tree as indented rules. Trees count from 1, as rounds do."""
        parents, leaves = self._nodes(index := self._index(tree))
        endings = {leaf: f": {self._show(value, '+.6g')}" for leaf, value in leaves.items()}
        lines = self._forks(index, parents).tree_lines(endings.__getitem__, "  ")
        title = f"tree {index + 1}"
        return "\n  ".join([title, *lines]) if parents else title + endings[0]

    def _graph(self, tree: int) -> Graph:
        parents, leaves = self._nodes(tree)
        largest = np.abs(list(leaves.values())).max() or 1

        def box(leaf: int) -> Node:
            lean = 0.0 if self.class_names else leaves[leaf] / largest
            return Node(self._show(leaves[leaf], "+.3g"), lean)

        return self._forks(tree, parents).tree_graph(box)

    def draw(self, ax: Any = None, tree: int | None = None) -> Any:
        """Draw one tree, by default the first that splits."""
        if not len(self.n_leaves):
            return super().draw(ax)
        ax = draw_graph(self._graph(index := self._index(tree)), ax)
        ax.set_title(f"tree {index + 1} of {len(self.n_leaves)}")
        return ax

    def to_dot(self, tree: int | None = None) -> str:
        """One tree in Graphviz's language, by default the first that splits."""
        return to_dot(self._graph(self._index(tree)))

    def __repr__(self) -> str:
        count = len(self.n_leaves)
        lines = [self._title(f"Forest of {count} trees with {len(self.values)} leaves")]
        lines += [self.text(tree + 1) for tree in range(min(count, 2))]
        if count > 2:
            lines.append(f"... and {count - 2} more, which .text(3) to .text({count}) show")
        return "\n".join(lines)

    def __post_init__(self) -> None:
        """Refuse anything that would send a kernel outside its arrays."""
        super().__post_init__()
        self._check("n_leaves", np.size(self.n_leaves), kind="i", low=1, high=MAX_LEAVES)
        self._check("leverage", int(self.n_leaves.sum()))
        if self.class_names or self.directions is not None:
            self._check("directions", len(self.leverage), len(self.class_names), kind="i")
        count = self._starts[-1]
        earlier = np.arange(count) - np.repeat(self._starts[:-1], self.n_leaves - 1)
        self._check("leaf", count, kind="i", low=0, high=earlier)
        self._check("test", count, kind="i", low=0, high=len(self.tests) - 1)
        self._check("gain", count, low=0, high=np.finfo(float).max)
        for test in self.tests:
            test.check(self.schema)
        if np.diff(self._grid.starts).max(initial=0) > 256:
            raise ValueError("A forest may use at most 254 thresholds or levels of one column.")


def forest_of(
    sample: Sample, grid: Grid, trees: list[Cells], leverages: list[Floats], **joint: Any
) -> ForestModel:
    """The model of the trees that a grower recorded, and of their leaves' leverages."""
    splits = np.frombuffer(b"".join(tree.tobytes() for tree in trees), SPLIT_RECORD)
    tests, test = read_tests(grid, splits)
    n_leaves = np.array([len(tree) + 1 for tree in trees], np.int64)
    shape = tests, n_leaves, splits["leaf"].astype(np.int64), test, splits["gain"].copy()
    leverage = np.concatenate([[], *leverages])
    return ForestModel(sample.schema, sample.loss, *shape, leverage, **joint)


@dataclass(frozen=True, eq=False, repr=False)
class FullestModel(Model):
    """The forest `inner` scores some `columns` of a sparse table, written out in full."""

    columns: Ints
    inner: ForestModel

    def _narrow(self, X: Matrix) -> Matrix:
        return sparse_rows(X)[:, self.columns].toarray()

    def stages(self, X: Matrix) -> Iterator[Floats]:
        return self.inner.stages(self._narrow(X))

    def walk(self, X: Matrix, threads: int = 1) -> Floats:
        return self.inner.walk(self._narrow(X), threads)

    def terms(self, x: Matrix) -> list[tuple[str, float]]:
        return self.inner.terms(x[self.columns])

    def as_trees(self) -> Trees:
        tests = (replace(test, column=int(self.columns[test.column])) for test in self.inner.tests)
        return self.inner.as_trees()._replace(tests=tuple(tests))

    def importances(self) -> Floats:
        width = len(self.schema.columns)
        return np.bincount(self.columns, self.inner.importances(), width).astype(float)

    def draw(self, ax: Any = None) -> Any:
        return self.inner.draw(ax)

    def __repr__(self) -> str:
        return f"On the {len(self.columns)} fullest columns: {self.inner}"

    def __post_init__(self) -> None:
        inside = (self.columns >= 0) & (self.columns < len(self.schema.columns))
        if self.columns.shape != (len(self.inner.schema.columns),) or not inside.all():
            raise ValueError("A model on some columns needs one of the table's for each.")
