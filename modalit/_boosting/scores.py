"""The scores of the training rows, and the sums that the booster takes over them."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from modalit._base.threads import blocks, for_each
from modalit._base.types import Floats, Ints
from modalit._boosting.objective import Objective, SoftTarget
from modalit._boosting.protocol import Round, Sample
from modalit._kernels.scores.sums import NO_H, NO_PART, add_up, shift, weigh


class Sums(NamedTuple):
    """One number for each part of a round, in units of sample weight s."""

    correlation: Floats  # Σ s (y − p) h
    curvature: Floats  # Σ s φ″ h²
    mass: Floats  # Σ s
    weight: Floats  # Σ s w
    size: Floats  # max |h| over the rows with s > 0


BLOCK = 32_768  # rows. Sums are added block by block, in order, whatever the number of threads


class Scores:
    """H on every row, starting from zero, and the risk and residuals that follow from it."""

    def __init__(self, sample: Sample, y: Floats | Objective) -> None:
        self.objective: Any = y
        if not hasattr(y, "terms"):
            target = np.require(self.objective, float, ["C", "W"])
            kind = Objective if np.isin(target, [0, 1]).all() else SoftTarget
            self.objective = kind(sample.loss, target)
        self.sample, self.loss, self.y = sample, sample.loss, self.objective.y
        self._weight = np.require(sample.weight, float, ["C", "W"])
        self.total = float(self._weight.sum())
        # Apart, each fits a gap that reading the labels has left in the process's memory.
        self.H, self.residual, self._curvature = (np.zeros(len(self.y)) for _ in range(3))
        self.move(Round(), np.zeros(1))

    def move(self, round_: Round, leverage: Floats) -> None:
        """H ← H + leverage · h on the round's rows."""

        def move_block(rows: Any, h: Floats, part: Ints) -> tuple[float, float]:
            H, weight = self.H[rows], self._weight[rows]
            out = self.residual[rows], self._curvature[rows]
            if round_.rows is None:  # these are views, which the kernels write through
                shift(H, h, part, leverage)
                return weigh(weight, self.objective.terms(rows, H), *out)
            before = weigh(weight, self.objective.terms(rows, H), *out)
            shift(H, h, part, leverage)
            after = weigh(weight, self.objective.terms(rows, H), *out)
            self.H[rows], self.residual[rows], self._curvature[rows] = H, *out
            return after[0] - before[0], after[1] - before[1]

        risks, weights = zip(*self._by_blocks(round_, move_block), strict=True)
        risk, mean_weight = sum(risks) / self.total, sum(weights) / self.total
        if round_.rows is None:
            self.risk, self.mean_weight, self._recount_at = risk, mean_weight, mean_weight / 16
        else:  # the cost follows the round's rows, not the sample's
            self.risk, self.mean_weight = self.risk + risk, self.mean_weight + mean_weight
            if self.mean_weight < self._recount_at:  # before rounding error can matter
                self.move(Round(), np.zeros(1))

    def measure(self, round_: Round) -> Sums:
        """The sums over each part, before the step."""
        return self._sums(round_, lambda rows, *_: (self.residual[rows], self._curvature[rows]))

    def probe(self, round_: Round, leverage: Floats) -> tuple[Floats, Floats]:
        """The correlation and curvature that each part would have after the step."""

        def after_step(rows: Any, h: Floats, part: Ints) -> tuple[Floats, Floats]:
            H = self.H[rows].copy()
            out = np.empty(len(H)), np.empty(len(H))
            shift(H, h, part, leverage)
            weigh(self._weight[rows], self.objective.terms_ahead(rows, self.H[rows], H), *out)
            return out

        return self._sums(round_, after_step)[:2]

    def _sums(self, round_: Round, terms: Callable[..., tuple[Floats, Floats]]) -> Sums:
        def sum_block(rows: Any, h: Floats, part: Ints) -> Floats:
            sums = np.zeros((round_.n_parts, 5))
            sums[:, 4] = add_up(self._weight[rows], *terms(rows, h, part), h, part, sums)
            return sums

        total, *others = self._by_blocks(round_, sum_block)
        for sums in others:
            total[:, :4] += sums[:, :4]
            total[:, 4] = max(total[0, 4], sums[0, 4])
        return Sums(*total.T.copy())

    def _by_blocks(self, round_: Round, function: Callable[..., Any]) -> list[Any]:
        """Call `function(rows, h, part)` on each block of the round's rows."""
        rows, count = round_.rows, len(self.y if round_.rows is None else round_.rows)
        h, part = kernel_arrays(round_, count)

        def on_block(block: slice) -> Any:
            parts = np.ascontiguousarray(part[block], np.uint32)  # a forest's come as bytes
            return function(block if rows is None else rows[block], h[block], parts)

        return for_each(on_block, blocks(count, BLOCK), self.sample.threads)


def kernel_arrays(round_: Round, count: int) -> tuple[Floats, Ints]:
    """A round's h and parts as the kernels take them. They check no lengths."""
    h, part = round_.h, round_.part
    if (h is not None and h.shape != (count,)) or (part is not None and part.shape != (count,)):
        raise ValueError(f"A round's h and part need one entry for each of its {count} rows.")
    if round_.n_parts < 1:
        raise ValueError("A round needs at least one part.")
    return NO_H if h is None else np.ascontiguousarray(h, float), NO_PART if part is None else part
