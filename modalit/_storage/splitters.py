"""Trees, forests and alternating trees in one form, for exporting and explaining."""

from typing import Any, NamedTuple

import numpy as np

from modalit._base.types import Floats, Ints
from modalit._kernels.trees.splits import Test
from modalit.models._forest_model import ForestModel
from modalit.models._joint_forest_model import JointForestModel

__all__ = ["Splitters", "splitters_of"]


class Splitters(NamedTuple):
    """An alternating tree. A forest is one whose trees all hang from the root, node 0.

    Splitter k hangs from an earlier node, and leads to node 2k + 1 if a row passes its test and to
    2k + 2 if it fails. A row scores the values of all nodes that it reaches.
    """

    tests: tuple[Test, ...]
    test: Ints  # of each splitter
    parents: Ints
    values: Floats  # nodes × scores, and zero at every node from which a splitter hangs


def splitters_of(model: Any) -> Splitters:
    """Of a tree, an alternating tree or a forest, with one score or with one for each class."""
    if isinstance(model, ForestModel | JointForestModel):
        test, (parents, values) = model.test, hang_trees(model)
    else:
        test, parents, values = np.arange(len(model.tests)), model.parents, model.values.copy()
    values = values.reshape(len(values), -1)
    carries = (np.count_nonzero(values, axis=1) > 0).tolist()
    for k, node in enumerate(parents.tolist()):
        if carries[node]:  # every row that reaches a node reaches one side of its first splitter
            values[2 * k + 1 : 2 * k + 3] += values[node]
            values[node], carries[node] = 0, False
            carries[2 * k + 1 : 2 * k + 3] = True, True
    return Splitters(model.tests, test.astype(np.int64), parents.astype(np.int64), values)


def hang_trees(forest: ForestModel | JointForestModel) -> tuple[Ints, Floats]:
    """The node that each split of a forest divides, and the value of each node."""
    parents: list[int] = []
    leaves: list[int] = []
    divided = forest.leaf.tolist()
    for n_leaves in forest.n_leaves.tolist():
        node_of_leaf = [0]
        for k in range(len(parents), len(parents) + n_leaves - 1):
            parents.append(node_of_leaf[divided[k]])
            node_of_leaf[divided[k]] = 2 * k + 1
            node_of_leaf.append(2 * k + 2)
        leaves += node_of_leaf
    values = np.zeros((2 * len(parents) + 1, *forest.values.shape[1:]))
    np.add.at(values, np.array(leaves, int), forest.values)
    return np.array(parents, int), values
