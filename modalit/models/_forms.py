"""The few forms in which fitted models describe themselves, to be exported and explained.

A model gives one from `as_trees()` or `as_features()`. Values have a column for each score.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from modalit._base.types import Floats, Ints
from modalit._kernels.trees.splits import Test
from modalit.models._design import Design


class Trees(NamedTuple):
    """An alternating tree. A forest is one whose trees all hang from the root, node 0.

    Splitter k hangs from an earlier node, and leads to node 2k + 1 if a row passes its test and to
    2k + 2 if it fails. A row scores the values of all nodes that it reaches.
    """

    tests: tuple[Test, ...]
    test: Ints  # of each splitter
    parents: Ints
    values: Floats  # of each node, and zero at every node from which a splitter hangs

    @classmethod
    def of(cls, tests: tuple[Test, ...], test: Any, parents: Any, values: Floats) -> "Trees":
        """Hand each inner node's values down: all its rows reach a side of its first splitter."""
        values, parents = values.reshape(len(values), -1).copy(), np.array(parents, np.int64)
        carries = (np.count_nonzero(values, axis=1) > 0).tolist()
        for k, node in enumerate(parents.tolist()):
            if carries[node]:
                values[2 * k + 1 : 2 * k + 3] += values[node]
                values[node], carries[node] = 0, False
                carries[2 * k + 1 : 2 * k + 3] = True, True
        return cls(tests, np.array(test, np.int64), parents, values)


def path_to(node: int, parents: Sequence[int] | Ints) -> list[tuple[int, int]]:
    """The splitters from the root down to a node, each with 0 to pass or 1 to fail."""
    path = []
    while node:
        path.append(divmod(int(node) - 1, 2))
        node = parents[path[-1][0]]
    return path[::-1]


class Branches(NamedTuple):
    """Trees whose nodes may share a test: after node i comes `successors[i]`, or −1 for none."""

    tests: tuple[Test, ...]
    successors: Ints
    values: Floats


class Line(NamedTuple):
    """A weight for the constant 1, and then one for each feature."""

    design: Design
    weights: Floats


class Radial(NamedTuple):
    """A weight for the constant 1, and then one for each exp(−sharpness · |features − centre|²)."""

    design: Design
    weights: Floats
    centres: Floats
    sharpness: float


class Nearest(NamedTuple):
    """The sum of the weights of the k points that lie nearest to a row's features."""

    design: Design
    weights: Floats
    points: Floats
    k: int


def form_of(model: Any) -> Any:
    """The model's form, or None if it gives none."""
    describe = getattr(model, "as_trees", None) or getattr(model, "as_features", None)
    return describe and describe()
