"""The prior on the flips: one rate for everybody, and then a matrix for each source.

From the chapter book/labels/sources.md (fingerprint 969ebb9d).
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.sparse import csr_array
from scipy.special import xlogy

from modalit._base.types import Floats, Ints
from modalit._labels.flips import fill

__all__ = ["Pairs", "dirichlet", "even", "of_rules", "one_rate", "prior_for"]


def even(rate: float, n_classes: int) -> Floats:
    """The flips that spread so many mistakes equally over the other classes."""
    return np.where(np.eye(n_classes), 1 - rate, rate / (n_classes - 1))


@dataclass(frozen=True, eq=False)
class Pairs:
    """The source and the label of each column of a tally."""

    source: Ints
    label: Ints
    n_classes: int

    @cached_property
    def is_wrong(self) -> Floats:
        """Pairs × classes: 1 where the label is not that class."""
        return 1 - np.eye(self.n_classes)[self.label]

    @cached_property
    def by_source(self) -> Any:
        """The matrix that adds up the pairs of each source."""
        m = len(self.source)
        shape = self.source.max(initial=0) + 1, m
        return csr_array((np.ones(m), (self.source, np.arange(m))), shape=shape)

    def pooled(self, counts: Floats) -> Floats:
        """The counts of all sources together, as true classes × labels."""
        return counts.T @ (1 - self.is_wrong)


WRONG, RIGHT = 0.5, 10  # imaginary labels behind the one rate: a first guess of one in twenty


def one_rate(pairs: Pairs, counts: Floats) -> tuple[Floats, float]:
    """The likeliest flips if all sources share one rate, which is no worse than chance."""
    rate = ((counts * pairs.is_wrong).sum() + WRONG) / (counts.sum() + WRONG + RIGHT)
    rate = min(rate, 1 - 1 / pairs.n_classes)
    return even(rate, pairs.n_classes)[pairs.label], WRONG * np.log(rate) + RIGHT * np.log1p(-rate)


def dirichlet(
    pairs: Pairs, pool: Floats, rates: Floats, strength: Any, given: Floats, fixed: Floats
) -> Any:
    """The prior of so many imaginary labels of each class from each source.

    They are wrong at `rates` (sources × classes), and then in the way of the `pool`. The entries
    of `given` (classes × labels) and `fixed` (pairs × classes) that are not NaN stay as they are.
    """
    source, label, by_source = pairs.source, pairs.label, pairs.by_source
    ways = pool * (1 - np.eye(len(pool)))
    ways /= ways.sum(axis=1, keepdims=True) + 1e-300
    is_open, left = np.isnan(given), 1 - np.nansum(given, axis=1)
    is_free = is_open.T[label] & np.isnan(fixed)
    fixed = np.where(np.isnan(fixed), given.T[label], fixed)
    centre = np.where(pairs.is_wrong, rates[source] * ways.T[label], 1 - rates[source])
    imaginary = strength * centre * is_free
    total = strength * ((1 - rates) * np.diag(is_open) + rates * (ways * is_open).sum(axis=1))
    unused = np.maximum(total - by_source @ imaginary, 0)  # on labels that a source never gave

    def likeliest(counts: Floats) -> tuple[Floats, float]:
        whole = by_source @ (counts * is_free) + total + 1e-300
        shares = (counts * is_free + imaginary) / whole[source]
        log_prior = xlogy(imaginary, shares).sum() + xlogy(unused, unused / whole).sum()
        return np.where(is_free, left * shares, fixed), log_prior

    return likeliest


def own_rates(pairs: Pairs, counts: Floats, pool: Floats) -> Floats:
    """Sources × classes: the pool's rates, scaled by the mistakes made over those expected."""
    usual = 1 - np.diag(pool)
    made = pairs.by_source @ (counts * pairs.is_wrong).sum(axis=1)
    expected = pairs.by_source @ counts @ usual
    return np.minimum(np.outer((made + 2) / (expected + 2), usual), 0.95)


POOL, SOURCE = 10, 5  # imaginary labels of each class: for the pool, and for one source of several
NAMED = 2  # and where the user has said which rates are open, and so expects flips
SHARE = 0.005  # of each class, which a lone source gets on top when no rate is known


def prior_for(pairs: Pairs, counts: Floats, given: Floats, fixed: Floats) -> Any:
    """The prior that the `counts` of the fit with one rate suggest."""
    rate = 1 - one_rate(pairs, counts)[0].max(initial=1 / pairs.n_classes)
    pool, strength = even(rate, pairs.n_classes), POOL if np.isnan(given).all() else NAMED
    if not pairs.source.any():
        grown = strength + SHARE * counts.sum(axis=0) * np.isnan(given).all()
        return dirichlet(pairs, pool, 1 - np.diag(pool)[None], grown, given, fixed)
    pool = fill(given, pairs.pooled(counts) + strength * pool)
    return dirichlet(pairs, pool, own_rates(pairs, counts, pool), SOURCE, given, fixed)


PRECISION = 0.95  # of a rule, since its own votes cannot show it


def of_rules(pairs: Pairs, shares: Floats) -> Floats:
    """Pairs × classes: the likelihood under which a vote alone is right with that precision."""
    share = shares[pairs.label, None]
    odds = (1 - PRECISION) / PRECISION * share / np.maximum(1 - share, 1e-9)
    return np.where(pairs.is_wrong, np.minimum(odds, 1), 1)
