"""Estimate the flip rates, cautiously where the labels cannot tell noise from overlap.

From the chapter book/labels/rates.md (fingerprint 90f21890).
"""

import numpy as np
from scipy.special import expit, xlogy

from modalit._base.types import Floats
from modalit._fitting.channel import Channel, Evidence, fit_channel, log_loss
from modalit._labels.flips import MOST_CLASSES

__all__ = ["estimate_flips"]


RATES = np.linspace(0, 0.45, 19)
SLOPES = np.geomspace(0.5, 40, 16)  # of the clean log odds, per standard deviation of the score


def reliability(channel: Channel, evidence: Evidence) -> tuple[Floats, Floats, Floats]:
    """Group rows by score, finely at the ends: each group's score, weight and positive weight."""
    votes, labels, weight = evidence
    score = channel.weights @ (votes[:, 1] - votes[:, 0])
    score -= np.average(score, weights=weight)
    score /= np.sqrt(np.average(score**2, weights=weight)) + 1e-12
    edges = np.quantile(score, np.sin(np.linspace(0, np.pi / 2, 49)[1:-1]) ** 2)
    group = np.unique(np.searchsorted(edges, score), return_inverse=True)[1]
    mass, total, positive = np.array([np.bincount(group, weight * v) for v in (1, score, labels)])
    return total / mass, mass, positive


def likelihood_of_rates(score: Floats, mass: Floats, positive: Floats) -> Floats:
    """P[labels | ρ₀, ρ₁] up to a factor, with the clean posterior a logistic curve of the score."""
    low, high, slope = RATES[:, None, None, None], RATES[:, None, None], SLOPES[:, None]
    span = 1 - low - high
    # Centre each curve where the base rate puts it, then improve on that by Fisher scoring.
    share = (positive.sum() / mass.sum() - low) / span + 0 * slope
    centre = np.interp(1 - share, (mass.cumsum() - mass / 2) / mass.sum(), score)
    best = np.full(centre.shape[:3], -np.inf)
    for _ in range(4):
        clean = expit(slope * (score - centre))
        seen = np.clip(low + span * clean, 1e-9, 1 - 1e-9)
        best = np.maximum(best, np.log(seen) @ positive + np.log(1 - seen) @ (mass - positive))
        rise = span * slope * clean * (1 - clean)
        pull = rise / (seen * (1 - seen))
        step = ((mass * seen - positive) * pull).sum(axis=-1) / ((rise * pull) @ mass + 1e-9)
        centre += np.clip(step[..., None], -2 / slope, 2 / slope)
    return np.exp(best - best.max()) @ np.exp(-(np.log(SLOPES / 4) ** 2) / 2)


def posterior_flips(likelihood: Floats) -> Floats:
    """The mean rates, under a prior of ¼ for no noise, ¼ for equal rates and ½ for any two."""
    prior = np.eye(len(RATES)) / len(RATES) + 2 / len(RATES) ** 2
    prior[0, 0] += 1
    posterior = prior * likelihood / (prior * likelihood).sum()
    rho_0, rho_1 = posterior.sum(axis=1) @ RATES, posterior.sum(axis=0) @ RATES
    return np.array([[1 - rho_0, rho_0], [rho_1, 1 - rho_1]])


def estimate_flips(evidence: Evidence) -> Floats:
    """P[seen j | true i]. Where the members predict no better than the base rate, no flips."""
    n_classes = evidence.votes.shape[1]
    if n_classes > MOST_CLASSES:
        return np.eye(n_classes)
    channel = fit_channel(evidence)
    counts = np.bincount(evidence.labels, evidence.weight)
    skill = -xlogy(counts, counts / counts.sum()).sum() - log_loss(channel, evidence)[0]
    if skill < 6 + 2 * n_classes:  # nats; chance alone gains about half a nat per parameter
        return np.eye(n_classes)
    if n_classes == 2:
        return posterior_flips(likelihood_of_rates(*reliability(channel, evidence)))
    is_regular = np.linalg.svd(channel.flips, compute_uv=False)[-1] > 0.02
    return channel.flips if is_regular else np.eye(n_classes)
