"""What the oracles of trees, alternating trees and branching programs have in common."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np

from modalit._boosting.protocol import Round, Sample
from modalit._kernels.bins import bin_sample
from modalit._kernels.histograms import histogram
from modalit._kernels.splits import Test, best_split, partition
from modalit._types import Floats, Ints

__all__ = ["Offer", "SplitOracle", "best_offer", "check_count", "leaf_minimum", "penalty"]


class Offer(NamedTuple):
    """A region's J, its best test if any has an edge, and Σ G²/(S + κλ) over that test's sides."""

    node: int
    J: float
    test: Test | None = None
    gain: float = 0.0


def best_offer(offers: Iterable[Offer], least_J: float) -> Offer | None:
    """The greatest gain among the compliant offers, or if there is none, among all."""
    with_edge = (offer for offer in offers if offer.test is not None)
    return max(with_edge, key=lambda offer: (least_J <= offer.J, offer.gain), default=None)


class SplitOracle(ABC):
    """A constant at the root, then one split a round. A subclass says where to split.

    The root is node 0. Split k makes node 2k + 1 of the rows that pass, and 2k + 2 of the rest.
    """

    def __init__(self, sample: Sample, min_mass: float, l2: float = 0.0) -> None:
        self.sample, self.min_mass, self.l2 = sample, min_mass, l2
        self.bins, self.total = bin_sample(sample, 1024), float(sample.weight.sum())
        self.root, self.at_root = 0.0, True
        self.tests: list[Test] = []
        self.leverage: list[Floats] = []
        self.gain: list[float] = []

    @abstractmethod
    def choose(self, residual: Floats, whole_J: float) -> tuple[Offer, Ints] | None:
        """The offer to take next and the rows of its region, given the J of the whole sample."""

    @abstractmethod
    def grow(self, node: int, test: Test, passed: Ints, failed: Ints) -> None:
        """Add the chosen split to the structure."""

    def propose(self, residual: Floats) -> Round | None:
        if self.at_root and self.has_edge(residual.sum() ** 2, self.total):
            return Round(shrink=False)
        self.at_root = False
        # The last factor keeps rounding error from disqualifying a region that is on the floor.
        choice = self.choose(residual, np.abs(residual).sum() ** 2 / self.total * (1 - 1e-12))
        if choice is None or choice[0].test is None:
            return None
        sides = partition(self.bins, choice[0].test, choice[1])
        self.proposed = choice[0], choice[0].test, sides
        part = np.repeat([0, 1], [len(side) for side in sides])
        return Round(np.concatenate(sides), part=part, n_parts=2, l2=self.l2)

    def accept(self, leverage: Floats) -> None:
        if self.at_root:
            self.root, self.at_root = float(leverage[0]), False
        else:
            offer, test, sides = self.proposed
            self.grow(offer.node, test, *sides)
            self.leverage.append(leverage)
            self.gain.append(offer.gain)

    def has_edge(self, squared_correlation: float, mass: float) -> bool:
        return squared_correlation > 2e-16 * self.total * mass  # twice the booster's own limit

    def offer(self, node: int, rows: Ints, residual: Floats, least_J: float = 0.0) -> Offer:
        """Measure a region, and unless its J is below `least_J`, look for its best test."""
        mass = float(self.sample.weight[rows].sum())
        J = float(np.abs(residual[rows]).sum()) ** 2 / mass
        if least_J > J or not self.has_edge(J * mass, mass):
            return Offer(node, J)
        sums = histogram(self.bins, rows, residual, self.sample.weight)
        damping = self.sample.loss.kappa * self.l2
        split = best_split(self.bins, sums, self.min_mass, damping, self.sample.least_gain)
        if split is None or not self.has_edge(split.passed.real**2 + split.failed.real**2, mass):
            return Offer(node, J)
        gain = sum(side.real**2 / (side.imag + damping) for side in (split.passed, split.failed))
        return Offer(node, J, split.test, gain)

    def fields(self) -> tuple[Any, ...]:
        """The first fields of the fitted model: those of `SplitModel`."""
        leverage, gain = np.reshape(self.leverage, (-1, 2)), np.array(self.gain, float)
        return self.sample.schema, self.sample.loss, self.root, tuple(self.tests), leverage, gain


def check_count(name: str, value: Any, least: int = 1) -> None:
    """Require an option to be None or a whole number."""
    whole = isinstance(value, Integral) and not isinstance(value, bool)
    if value is not None and not (whole and value >= least):
        raise ValueError(f"{name} must be None or an integer from {least} up, not {value!r}.")


def whole_weight(sample: Sample) -> float:
    """The weight of all training rows, so that a fold gets the defaults of the final fit."""
    return sample.shared("whole weight", lambda whole: float(whole.weight.sum()))


def leaf_minimum(min_samples_leaf: int | None, sample: Sample) -> float:
    """The least weight on either side of a test. 1 sets none, so that a light row can stand alone."""
    check_count("min_samples_leaf", min_samples_leaf)
    if min_samples_leaf is None:
        min_samples_leaf = round(whole_weight(sample) ** 0.25 / 2)
    return float(min_samples_leaf) if min_samples_leaf > 1 else 0.0


def penalty(l2: float | None, sample: Sample, scale: float) -> float:
    """The λ given, or by default `scale` times (√weight − 9), and none below a weight of 81."""
    if l2 is None:
        return scale * max(0.0, whole_weight(sample) ** 0.5 - 9)
    if not (isinstance(l2, Real) and 0 <= l2 < np.inf):
        raise ValueError(f"l2 must be None or a finite number from 0 up, not {l2!r}.")
    return float(l2)
