"""What the oracles of trees, alternating trees and branching programs have in common.

From the chapter book/models/tree.md (fingerprint 58dcd57b).
"""

from abc import ABC, abstractmethod
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np

from modalit._base.types import Floats, Ints
from modalit._boosting.protocol import Round, Sample
from modalit._kernels.bins import Bins, make_bins
from modalit._kernels.histograms import histogram
from modalit._kernels.splits import Test, best_split, partition
from modalit._losses.base import Loss
from modalit._tables.schema import Schema

__all__ = ["Offer", "SplitOracle", "bin_sample", "check_count", "leaf_minimum", "penalty"]


def bin_sample(sample: Sample, max_bins: int) -> Bins:
    """The sample in bins, made once for all folds and classes."""
    is_category = [column.kind == "category" for column in sample.schema.columns]
    return sample.shared(
        ("bins", max_bins),
        lambda whole: make_bins(whole.X, whole.weight, is_category, max_bins, whole.threads),
    )


class Offer(NamedTuple):
    """A node's weight and J, and its best test with the gain, if any test has an edge."""

    node: int
    mass: float
    J: float
    test: Test | None = None
    gain: float = 0.0


class SplitOracle(ABC):
    """A constant at the root, then one split a round. A subclass says where to split.

    The root is node 0. Split k makes node 2k + 1 of the rows that pass, and 2k + 2 of the rest.
    """

    def __init__(self, sample: Sample, min_mass: float, l2: float = 0.0) -> None:
        self.sample, self.min_mass, self.l2 = sample, min_mass, l2
        self.bins, self.total = bin_sample(sample, 1024), float(sample.weight.sum())
        self.least_gain, self.root, self.at_root = sample.least_gain, 0.0, True
        self.tests: list[Test] = []
        self.leverage: list[Floats] = []
        self.gain: list[float] = []

    @abstractmethod
    def choose(self, residual: Floats) -> tuple[Offer, Ints] | None:
        """The offer to take next, and the rows of its region."""

    @abstractmethod
    def grow(self, node: int, test: Test, passed: Ints, failed: Ints) -> None:
        """Add the chosen split to the structure."""

    def propose(self, residual: Floats) -> Round | None:
        if self.at_root and self.has_edge(residual.sum() ** 2, self.total):
            return Round(shrink=False)
        self.at_root = False
        choice = self.choose(residual)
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

    def least_J(self, residual: Floats, compliance: float) -> float:
        """The J that a region needs for this compliance, less a margin for rounding."""
        return compliance * float(np.abs(residual).sum()) ** 2 / self.total * (1 - 1e-12)

    def has_edge(self, squared_correlation: float, mass: float) -> bool:
        return squared_correlation > 2 * self.least_gain * mass  # twice the booster's own limit

    def offer(self, node: int, rows: Ints, residual: Floats) -> Offer:
        """Measure a region, and look for its best test."""
        mass = float(self.sample.weight[rows].sum())
        J = float(np.abs(residual[rows]).sum()) ** 2 / mass
        if not self.has_edge(J * mass, mass):
            return Offer(node, mass, J)
        sums = histogram(self.bins, rows, residual, self.sample.weight)
        damping = self.sample.loss.kappa * self.l2
        split = best_split(self.bins, sums, self.min_mass, damping, self.least_gain)
        if split is None or not self.has_edge(split.passed.real**2 + split.failed.real**2, mass):
            return Offer(node, mass, J)
        gain = sum(side.real**2 / (side.imag + damping) for side in (split.passed, split.failed))
        return Offer(node, mass, J, split.test, gain)

    def fields(self) -> tuple[Schema, Loss, float, tuple[Test, ...], Floats, Floats]:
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
    """The least weight of a side. 1 sets no minimum, so that a light row can stand alone."""
    check_count("min_samples_leaf", min_samples_leaf)
    if min_samples_leaf is None:
        min_samples_leaf = round(whole_weight(sample) ** 0.25 / 2)
    return float(min_samples_leaf) if min_samples_leaf > 1 else 0.0


def penalty(l2: float | None, sample: Sample) -> float:
    """The λ given, or by default one that grows with √weight and is zero up to a weight of 81."""
    if l2 is None:
        return max(0.0, whole_weight(sample) ** 0.5 - 9) / 2
    if not (isinstance(l2, Real) and 0 <= l2 < np.inf):
        raise ValueError(f"l2 must be None or a finite number from 0 up, not {l2!r}.")
    return float(l2)
