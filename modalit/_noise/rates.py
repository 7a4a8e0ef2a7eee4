"""Estimate the flip rates, cautiously where the labels cannot tell noise from overlap.

From the chapter book/labels/rates.md (fingerprint d7123f40).
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.special import betaincinv, expit, xlogy

from modalit._base.types import Floats
from modalit._labels.flips import MOST_CLASSES, fill
from modalit._noise.channel import MOST_ODDS, Channel, Evidence, fit_channel, log_loss

__all__ = ["Rates", "beta_interval", "counted_rates", "estimate_rates"]


@dataclass(frozen=True, eq=False)
class Rates:
    """P[seen j | true i], with 90% bounds on each entry."""

    flips: Floats
    low: Floats
    high: Floats
    at_limit: bool = False  # the data would have more noise than the estimate can give

    @property
    def is_unknown(self) -> bool:
        """Whether the labels said nothing of some rate."""
        return bool((self.high - self.low == 1).any())


class Curve(NamedTuple):
    """Rows grouped by their out-of-fold score."""

    score: Floats
    labelled: Floats  # labels × groups: the weight of the rows that nobody verified
    verified: Floats  # true classes × labels × groups: that of the others


def reliability(channel: Channel, evidence: Evidence) -> Curve:
    """Group the rows, finely at the ends, where the rates show."""
    opinions, seen, weight = evidence
    score = channel.weights @ (opinions[:, 1] - opinions[:, 0])
    score -= np.average(score, weights=weight)
    score /= np.sqrt(np.average(score**2, weights=weight)) + 1e-12
    edges = np.quantile(score, np.sin(np.linspace(0, np.pi / 2, 49)[1:-1]) ** 2)
    group = np.unique(np.searchsorted(edges, score), return_inverse=True)[1]
    true: Any = (
        2 if seen.known is None else np.where(seen.is_verified, seen.known.argmax(axis=1), 2)
    )
    table = np.zeros((3, 2, group.max() + 1))
    np.add.at(table, (true, seen.tally.indices, group), weight)
    return Curve(np.bincount(group, weight * score) / table.sum((0, 1)), table[2], table[:2])


RATES = np.linspace(0, 0.45, 19)
SLOPES = np.geomspace(0.5, 40, 16)  # of the clean log odds, per standard deviation of the score


def likelihood_of_rates(curve: Curve, rho_0: Floats = RATES, rho_1: Floats = RATES) -> Floats:
    """P[what was seen | ρ₀, ρ₁] up to a factor, if the clean posterior is a logistic curve."""
    score, (no, yes), (true_0, true_1) = curve.score, curve.labelled, curve.verified.sum(axis=1)
    low, high, slope = rho_0[:, None, None, None], rho_1[:, None, None], SLOPES[:, None]
    span, every = np.maximum(1 - low - high, 0.01), curve.labelled + curve.verified.sum(axis=0)
    # Centre each curve where the base rate puts it, then improve on that by Fisher scoring.
    share, mass = (every[1].sum() / every.sum() - low) / span + 0 * slope, every.sum(axis=0)
    centre = np.interp(1 - share, (mass.cumsum() - mass / 2) / mass.sum(), score)
    best = np.full(centre.shape[:3], -np.inf)
    kinds_of_row: list[Any] = [(low, span, no, yes), (0, 1, true_0, true_1)]
    for _ in range(4):
        clean = expit(slope * (score - centre))
        fit, step, information = 0.0, 0.0, 1e-9
        for floor, scale, zeros, ones in kinds_of_row:
            if zeros.any() or ones.any():
                p = np.clip(floor + scale * clean, 1e-9, 1 - 1e-9)
                rise = scale * slope * clean * (1 - clean)
                pull = rise / (p * (1 - p))
                fit = fit + np.log(p) @ ones + np.log(1 - p) @ zeros
                step = step + (((zeros + ones) * p - ones) * pull).sum(axis=-1)
                information = information + (rise * pull) @ (zeros + ones)
        best = np.maximum(best, fit)
        centre += np.clip(np.divide(step, information)[..., None], -2 / slope, 2 / slope)
    (kept_0, flipped_0), (flipped_1, kept_1) = curve.verified.sum(axis=2)
    for rate, kept, flipped in [
        (low[..., 0], kept_0, flipped_0),
        (high[..., 0], kept_1, flipped_1),
    ]:
        best = best + xlogy(kept, 1 - rate) + xlogy(flipped, np.maximum(rate, 0.003))
    return np.exp(best - best.max()) @ np.exp(-(np.log(SLOPES / 4) ** 2) / 2)


def summarise(grid: Floats, mass: Floats) -> list[float]:
    """A rate's mean and its 5% and 95% points. Each grid point stands for the cell round it."""
    edges = np.concatenate([grid[:1], (grid[1:] + grid[:-1]) / 2, grid[-1:]])
    low, high = np.interp([0.05, 0.95], np.append(0, mass.cumsum()), edges)
    return [mean := float(mass @ grid), min(low, mean), max(high, mean)]


def two_rates(curve: Curve, given: Floats) -> Rates:
    """Average over a grid of rates. The prior is ¼ for no noise, ¼ for equal rates, ½ for any."""
    known = np.array([given[0, 1], given[1, 0]])
    if np.isnan(known).all():
        grids, n, beyond = [RATES, RATES], len(RATES), np.append(RATES, [0.55, 0.7, 0.85])
        fits = likelihood_of_rates(curve, beyond, beyond) * (beyond + beyond[:, None] < 1) + 1e-300
        prior = np.eye(n) / n + 2 / n**2
        prior[0, 0] += 1
        mass, wants_more = prior * fits[:n, :n], fits.max() > 7 * fits[:n, :n].max()
    else:  # with one rate known, the other can be told from its mirror image however large it is
        wide = np.linspace(0, 0.95 * (1 - np.nansum(known)), 39)
        grids = [wide if np.isnan(rate) else np.array([rate]) for rate in known]
        mass, wants_more = likelihood_of_rates(curve, *grids), False
    masses = mass.sum(axis=1) / mass.sum(), mass.sum(axis=0) / mass.sum()
    (rho_0, low_0, high_0), (rho_1, low_1, high_1) = map(summarise, grids, masses)
    return Rates(
        np.array([[1 - rho_0, rho_0], [rho_1, 1 - rho_1]]),
        np.array([[1 - high_0, low_0], [low_1, 1 - high_1]]),
        np.array([[1 - low_0, high_0], [high_1, 1 - low_1]]),
        bool(wants_more) or any(len(part) > 1 and part[-1] > 0.3 for part in masses),
    )


def beta_interval(share: Floats, count: Floats) -> tuple[Floats, Floats]:
    """Jeffreys' 90% interval for a share among so many independent trials."""
    a, b = share * count + 0.5, (1 - share) * count + 0.5
    return np.minimum(betaincinv(a, b, 0.05), share), np.maximum(betaincinv(a, b, 0.95), share)


def counted_rates(flips: Floats, q: Floats, evidence: Evidence, given: Floats) -> Rates:
    """Bound the rates by the votes on each class. A row in doubt counts as q² of a row."""
    count = q**2 @ (evidence.weight * evidence.seen.n_votes)
    low, high = (
        np.where(np.isnan(given), end, given) for end in beta_interval(flips, count[:, None])
    )
    odds = (flips - np.diag(np.diag(flips))).max(axis=1) / (np.diag(flips) + 1e-12)
    return Rates(flips, low, high, bool(np.isnan(given).all() and odds.max() > 0.99 * MOST_ODDS))


def skill(channel: Channel, evidence: Evidence) -> float:
    """The nats by which the members beat the base rate. Chance gains half a nat a parameter."""
    counts = evidence.seen.tally.T @ evidence.weight
    return float(-xlogy(counts, counts / counts.sum()).sum() - log_loss(channel, evidence)[0])


def estimate_rates(evidence: Evidence, given: Floats | None = None) -> Rates:
    """The flips of all sources together, where `given` is NaN. Without evidence, no flips."""
    n_classes, evidence = evidence.seen.n_classes, evidence._replace(seen=evidence.seen.pooled())
    given = np.full((n_classes, n_classes), np.nan) if given is None else given
    seen, least = evidence.seen, fill(given, np.eye(n_classes))
    unknown = Rates(least, np.nan_to_num(given, nan=0.0), np.nan_to_num(given, nan=1.0))
    if n_classes > MOST_CLASSES or not np.isnan(given).any():
        return unknown
    channel = fit_channel(evidence, given)
    needed = 6 + 2 * n_classes if np.isnan(given).all() else 3  # the user expects flips
    if seen.n_votes.max() <= 1 and seen.known is None and skill(channel, evidence) < needed:
        return unknown
    if n_classes == 2 and seen.n_votes.max() <= 1:
        rows = np.flatnonzero(seen.n_votes * evidence.weight)
        voted = Evidence(evidence.opinions[:, :, rows], seen.take(rows), evidence.weight[rows])
        return two_rates(reliability(channel, voted), given)
    if np.linalg.svd(channel.flips, compute_uv=False)[-1] <= 0.02:
        return unknown
    return counted_rates(channel.flips, channel.judged(evidence), evidence, given)
