"""A flip matrix for each annotator or site, by expectation and maximisation.

From the chapter book/labels/sources.md (fingerprint 72e7f8aa).
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from modalit._base.types import Floats
from modalit._labels.flips import fill
from modalit._labels.labels import posterior
from modalit._labels.seen import Seen
from modalit._noise.channel import Channel, Evidence, fit_channel
from modalit._noise.rates import Rates, beta_interval, counted_rates, estimate_rates

__all__ = ["Explanation", "Sources", "describe_sources", "explain_labels"]


BORROWED = 5  # labels that each source takes from the pool, for each true class


def borrow(counts: Floats, given: Floats) -> Floats:
    """Each source's flips, from its own counts and from the pool's mistakes at its own rate."""
    identity = np.eye(len(given))
    pool = fill(given, counts.sum(axis=0) + identity + 1 / len(given) ** 2)
    made = (counts * (1 - identity)).sum(axis=(1, 2))
    expected = counts.sum(axis=2) @ (1 - np.diag(pool))
    wrong = pool * (1 - identity) * ((made + 2) / (expected + 2))[:, None, None]
    wrong /= np.maximum(wrong.sum(axis=2, keepdims=True) / 0.95, 1)
    guess = wrong + identity * (1 - wrong.sum(axis=2, keepdims=True))
    return fill(given, counts + BORROWED * guess)


def em_step(prior: Floats, matrices: Floats, seen: Seen, weight: Floats, given: Floats) -> Floats:
    """Guess the classes from the flips, then count the flips as if the guesses were right."""
    q = posterior(prior, seen.likelihood(matrices)[0], axis=0)
    return borrow(seen.counts(weight * q), given)


class Explanation(NamedTuple):
    """The flips, of all sources together and of each, and the weights of the members."""

    rates: Rates
    matrices: Floats
    channel: Channel


def explain_labels(evidence: Evidence, given: Floats) -> Explanation:
    """Start from one matrix for everybody, and let the sources move apart."""
    rates, (opinions, seen, weight) = estimate_rates(evidence, given), evidence
    matrices, some = np.repeat(rates.flips[None], seen.n_sources, axis=0), evidence.thinned()
    if seen.n_sources == 1 or rates.is_unknown or not np.isnan(given).any():
        return Explanation(rates, matrices, fit_channel(some, matrices))
    matrices = fill(given, 0.95 * matrices + 0.05 / seen.n_classes)  # EM never leaves a zero
    for _ in range(4):
        prior = fit_channel(some, matrices).clean(opinions)
        for _ in range(6):
            matrices = em_step(prior, matrices, seen, weight, given)
    channel = fit_channel(some, matrices)
    q = channel.judged(evidence)
    pooled = fill(given, seen.counts(weight * q).sum(axis=0) + 1e-3 * np.eye(seen.n_classes))
    return Explanation(counted_rates(pooled, q, evidence, given), matrices, channel)


@dataclass(frozen=True, eq=False)
class Sources:
    """Who gave the labels, and how well."""

    names: NDArray[Any]
    matrices: Floats  # sources × true classes × labels
    labels: Floats  # how many each gave
    accuracy: Floats  # the share that is right, then its 90% bounds: 3 × sources


def describe_sources(names: NDArray[Any], found: Explanation, evidence: Evidence) -> Sources:
    """Each source's accuracy on the classes that it was given to label."""
    (_, seen, weight), matrices, q = evidence, found.matrices, found.channel.judged(evidence)
    mix = seen.counts(weight * q).sum(axis=2) + 1e-9
    mix /= mix.sum(axis=1, keepdims=True)
    accuracy = np.clip(np.einsum("sk,skk->s", mix, matrices), 0, 1)
    low, high = beta_interval(accuracy, seen.counts(weight * q**2).sum(axis=(1, 2)))
    if seen.n_sources == 1 or found.rates.is_unknown:
        low, high = mix @ np.diag(found.rates.low), mix @ np.diag(found.rates.high)
    labels = seen.tally.sum(axis=0).reshape(seen.n_sources, -1).sum(axis=1)
    return Sources(names, matrices, labels, np.array([accuracy, low, high]))
