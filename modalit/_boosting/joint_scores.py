"""A score for every class on every training row, and the sums that the booster takes over them."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from modalit._base.threads import blocks, for_each
from modalit._base.types import Floats, Ints, Matrix
from modalit._boosting.joint_objective import JointObjective
from modalit._boosting.protocol import Round, Sample
from modalit._boosting.scores import Sums
from modalit._kernels.scores.sums import NO_PART
from modalit._kernels.scores.vectors import shift_rows, sum_along, sum_parts
from modalit._kernels.trees.wide_scan import make_basis, sketch_rows


def size_of_vectors(h: Floats) -> Floats:
    """‖h‖ = √(2 Σ h²), which is |v| for the two scores (−v/2, v/2)."""
    return np.sqrt(2 * np.einsum("...k,...k->...", h, h))


class PartSums(NamedTuple):
    """Sums over the rows of each part, with a column for each class in the first two."""

    residual: Floats  # Σ s (q − p)
    curvature: Floats  # of each class's score, as if the others moved against it
    mass: Floats  # Σ s
    weight: Floats  # Σ s w


CELLS = 2**16  # scores in a block, which stays in the cache from one pass to the next


class JointScores:
    """`Scores` with vectors. A round's `h` has a vector for each part, or else for each row."""

    def __init__(self, sample: Sample, objective: JointObjective, classes: Iterable[Any]) -> None:
        self.class_names = tuple(map(str, classes))
        self.sample, self.loss, self.objective = sample, sample.loss, objective
        self._weight = np.require(sample.weight, float, ["C", "W"])
        self.total, shape = float(self._weight.sum()), (len(self._weight), objective.n_classes)
        self.H, self._terms = np.zeros(shape), np.zeros((shape[0], 2))  # each row's s φ and s w
        self._start()

    def _start(self) -> None:
        self.p, self.residual = np.empty_like(self.H), np.empty_like(self.H)
        self.move(Round(h=self.H), np.zeros(1))

    def move(self, round_: Round, leverage: Floats) -> None:
        """H ← H + leverage · h on the round's rows."""
        state = self.H, self.p, self.residual, self._terms

        def move_block(rows: Any, h: Floats, part: Ints) -> None:
            H, *others = inside = [array[rows] for array in state]
            shift_rows(H, h, part, leverage)
            self.objective.fill(rows, self._weight[rows], H, *others)
            if round_.rows is not None:  # else they are views, which the kernels wrote through
                for array, moved in zip(state, inside, strict=True):
                    array[rows] = moved

        self._by_blocks(round_, move_block)
        self.risk, self.mean_weight = (float(terms.sum()) / self.total for terms in self._terms.T)
        self._summed: tuple[Any, PartSums] | None = None

    def measure(self, round_: Round) -> Sums:
        """The sums over each part, before the step."""
        if round_.part is None:
            return self._along(round_, lambda rows, *_: (self.residual[rows], self.p[rows]))
        G, curvature, mass, weight = self.by_part(round_)
        h: Any = round_.h
        along = (G * h).sum(axis=1), (curvature * h * h).sum(axis=1)
        return Sums(*along, mass, weight, size_of_vectors(h))

    def probe(self, round_: Round, leverage: Floats) -> tuple[Floats, Floats]:
        """The correlation and curvature after the step, with each row's target q held fixed."""
        return self._along(round_, partial(self._ahead, leverage=leverage))[:2]

    def by_part(self, round_: Round) -> PartSums:
        """The sums from which an oracle picks each part's vector. `measure` reuses them."""

        def sum_block(rows: Any, _: Floats, part: Ints) -> Floats:
            return self._sum_block(rows, part, round_.n_parts)

        if self._summed is None or self._summed[0] is not round_.part:
            K, size = self.H.shape[1], max(16_384, len(self.H) // 8 + 1)
            sums: Any = sum(self._by_blocks(round_, sum_block, size))
            found = PartSums(sums[:, :K], sums[:, K:-2] * (K / (K - 1)), *sums[:, -2:].T)
            self._summed = round_.part, found
        return self._summed[1]

    def sketch(self, rows: Ints, projection: Floats, unit: float, cells: Matrix) -> None:
        """Write the cells that a tree is grown on: residual @ projection, and then the weight."""
        sketch_rows(self.residual, self._weight, rows, make_basis(projection), unit, cells)

    def _sum_block(self, rows: Any, part: Ints, n_parts: int) -> Floats:
        sums = np.zeros((n_parts, 2 * self.H.shape[1] + 2))
        c = self.objective.loss.bend(self.p[rows])
        sum_parts(self._weight[rows], self._terms[rows], self.residual[rows], c, part, sums)
        return sums

    def _ahead(self, rows: Any, h: Floats, part: Ints, leverage: Floats) -> tuple[Floats, Floats]:
        """The residuals and estimates that these rows would have after the step."""
        H = self.H[rows].copy()
        shift_rows(H, h, part, leverage)
        self.objective.loss._fill(H, p := np.empty_like(H))
        return self.residual[rows] + self._weight[rows, None] * (self.p[rows] - p), p

    def _along(self, round_: Round, terms: Callable[..., tuple[Floats, Floats]]) -> Sums:
        def sum_block(rows: Any, h: Floats, part: Ints) -> Floats:
            sums, (residual, p) = np.zeros((round_.n_parts, 5)), terms(rows, h, part)
            c = self.objective.loss.bend(p)
            sum_along(self._weight[rows], self._terms[rows], residual, c, h, part, sums)
            return sums

        sums = np.array(self._by_blocks(round_, sum_block))
        correlation, curvature, mass, weight = sums[..., :4].sum(axis=0).T
        return Sums(correlation, curvature, mass, weight, np.sqrt(sums[..., 4].max(axis=0)))

    def _by_blocks(self, round_: Round, function: Callable[..., Any], size: int = 0) -> list[Any]:
        """Call `function(rows, h, part)` on each block of the round's rows."""
        rows, h, part = round_.rows, np.ascontiguousarray(round_.h, float), round_.part
        part = NO_PART if part is None else np.ascontiguousarray(part, np.uint32)

        def on_block(block: slice) -> Any:
            inside = block if rows is None else rows[block]
            return function(inside, h if len(part) else h[block], part[block])

        count, size = len(self.H if rows is None else rows), size or CELLS // self.H.shape[1]
        return for_each(on_block, blocks(count, size), self.sample.threads)
