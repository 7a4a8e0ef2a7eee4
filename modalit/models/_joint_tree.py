"""The decision tree's oracle for many classes.

From the chapter book/classes/trees.md (fingerprint 37c08f1a).
"""

import numpy as np

from modalit._base.types import Floats, Ints
from modalit._boosting.joint_scores import JointScores
from modalit._boosting.protocol import Round
from modalit._kernels.machine.lanes import aligned
from modalit._kernels.trees.splits import Test, partition, read_test
from modalit._kernels.trees.wide_scan import WIDTH, best_column, make_wide
from modalit.models._joint_model import constant_round, first_fields, to_frequencies
from modalit.models._joint_tree_model import JointTreeModel
from modalit.models._splitting import Offer
from modalit.models._tree import Tree, best_offer

__all__ = ["JointTreeOracle"]


class SplitFinder:
    """The best test of a leaf: every fifteen classes nominate one, and all classes judge it."""

    def __init__(self, tree: Tree, scores: JointScores) -> None:
        binary, K = tree.start(scores.sample), scores.H.shape[1]
        self.bins, self.scores, self.weight = binary.bins, scores, scores.sample.weight
        self.wide = make_wide(self.bins, self.weight, min(binary.min_mass, scores.total / 2 / K))
        self.cells = aligned((len(self.weight), WIDTH + 1), np.float32)

    def gain(self, rows: Ints, residual: Floats) -> Floats:
        """G² / 2S for each class."""
        return residual[rows].sum(axis=0) ** 2 / 2 / self.weight[rows].sum()

    def nominate(self, rows: Ints, classes: Ints) -> Test | None:
        onto, passes = np.zeros((self.scores.H.shape[1], WIDTH)), self.wide.trial.copy()
        onto[classes, range(len(classes))] = 1
        cells, rows = aligned((len(rows), WIDTH + 1), np.float32), rows.astype(np.uint32)
        self.scores.sketch(rows, onto, self.wide.unit, cells)
        self.cells[rows] = cells
        column, _ = best_column(self.bins, self.wide, self.cells, rows, False, passes)
        return None if column < 0 else read_test(self.bins.grid, column, passes)

    def find(self, rows: Ints, residual: Floats) -> tuple[Test | None, float]:
        """The test, if any gains, and what it adds to the gain of a constant."""
        own, found = self.gain(rows, residual), list[tuple[Test | None, float]]()
        most = (0.5 / (self.weight[rows] + 1e-300)) @ residual[rows] ** 2 - own  # row by row
        classes = np.argsort(-most, kind="stable")[: np.sum(most > 1e-12 * most.max())]
        for first in range(0, len(classes), WIDTH):
            if test := self.nominate(rows, classes[first : first + WIDTH]):
                sides = [self.gain(side, residual) for side in partition(self.bins, test, rows)]
                found.append((test, float(np.sum(sides) - own.sum())))
        return max(found, key=lambda pair: pair[1], default=(None, 0.0))


class JointTreeOracle:
    """Split the best of the compliant leaves, and aim both sides at their frequencies."""

    def __init__(self, tree: Tree, scores: JointScores) -> None:
        self.tree, self.scores, self.finder = tree, scores, SplitFinder(tree, scores)
        self.leaves: dict[int, Ints] = {0: np.arange(len(scores.H))}
        self.offers: dict[int, Offer] = {}
        self.splits: list[Offer] = []
        self.moves: list[tuple[int, int, Floats]] = []  # the round, the node and its step
        self.depths, self.weights, self.unseen = [0], [scores.total], [0]

    def offer(self, node: int, residual: Floats) -> Offer:
        """The best step on a leaf: a split, or else a constant."""
        rows, tree, least = self.leaves[node], self.tree, 1e4 * self.scores.sample.least_gain
        inside, mass = residual[rows], self.weights[node]
        J = float(self.scores._terms[rows, 1].sum()) ** 2 / mass
        own = float((inside.sum(axis=0) ** 2).sum()) / 2 / mass
        has_room = len(self.leaves) < (tree.max_leaves or np.inf)
        if has_room and self.depths[node] < (tree.max_depth or np.inf) and least < J:
            test, gain = self.finder.find(rows, residual)
            if gain > max(least, 1e-10 * J):
                return Offer(node, mass, J, test, own + gain)
        return Offer(node, mass, J, None, own if own > least else 0.0)

    def propose(self, residual: Floats) -> Round | None:
        scores = self.scores
        if not self.moves and (constant := constant_round(scores)):
            self.taken, self.round = Offer(0, scores.total, 0.0), constant
            return constant
        self.offers |= {node: self.offer(node, residual) for node in self.unseen}
        least_J = scores.total * scores.mean_weight**2 / len(self.leaves) * (1 - 1e-12)
        if (taken := best_offer(self.offers.values(), least_J)) is None:
            return None
        self.taken, rows = taken, self.leaves[taken.node]
        self.sides = partition(self.finder.bins, taken.test, rows) if taken.test else (rows,)
        part = np.repeat(range(len(self.sides)), [len(side) for side in self.sides])
        round_ = Round(np.concatenate(self.sides), None, part, len(self.sides))
        self.round = to_frequencies(scores, round_, scores.p[rows[:1]])
        return self.round

    def accept(self, leverage: Floats) -> None:
        node = self.taken.node
        moved = self.unseen = [node] if self.taken.test is None else self.split(node)
        number = self.moves[-1][0] + 1 if self.moves else 0
        steps = leverage[:, None] * np.asarray(self.round.h)
        self.moves += [(number, *move) for move in zip(moved, steps, strict=True)]
        if self.taken.test and len(self.leaves) == self.tree.max_leaves:  # no split may follow
            self.unseen = list(self.leaves)

    def split(self, node: int) -> list[int]:
        del self.leaves[node], self.offers[node]
        self.splits.append(self.taken)
        children = [len(self.depths), len(self.depths) + 1]
        self.leaves.update(zip(children, self.sides, strict=True))
        self.depths += [self.depths[node] + 1] * 2
        self.weights += [float(self.scores.sample.weight[side].sum()) for side in self.sides]
        return children

    def model(self) -> JointTreeModel:
        return JointTreeModel(
            *first_fields(self.scores),
            tests=tuple(split.test for split in self.splits if split.test),
            parents=np.array([split.node for split in self.splits], np.int64),
            gain=np.array([split.gain for split in self.splits], float),
            weights=np.array(self.weights),
            rounds=np.array([move[0] for move in self.moves], np.int64),
            nodes=np.array([move[1] for move in self.moves], np.int64),
            steps=np.reshape([move[2] for move in self.moves], (-1, self.scores.H.shape[1])),
        )
