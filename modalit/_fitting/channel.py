"""Fit out-of-fold predictions to the labels seen, through a matrix of flip rates.

From the chapter book/labels/rates.md (fingerprint 4150e99d).
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import softmax

from modalit._base.types import Floats, Ints
from modalit._base.weights import tempered
from modalit._labels.labels import posterior

__all__ = ["Channel", "Evidence", "fit_channel", "votes_of"]


def votes_of(probabilities: list[Floats]) -> Floats:
    """Log probabilities, as members × classes × rows. The floor limits any one member's veto."""
    return np.log(np.maximum(np.stack([p.T for p in probabilities]), 1e-5))


class Evidence(NamedTuple):
    """What the members said of rows that they had not seen, and how those rows were labelled."""

    votes: Floats
    labels: Ints
    weight: Floats

    def thinned(self) -> "Evidence":
        """At most 50,000 rows. However heavy a row is, it was held out once, and counts so."""
        rows = np.argsort(self.labels, kind="stable")[:: -(-len(self.labels) // 50_000)]
        weight = tempered(self.weight[rows])
        weight = weight * (weight.sum() / (weight**2).sum())
        return Evidence(self.votes.take(rows, axis=2), self.labels[rows], weight)


@dataclass(frozen=True, eq=False)
class Channel:
    """Weighted votes give the clean posterior, and `flips` turns it into that of the label seen."""

    weights: Floats  # one for each member
    bias: Floats  # one for each class
    flips: Floats

    def clean(self, votes: Floats) -> Floats:
        """P[true class], as classes × rows."""
        return softmax(np.einsum("m,mkn->kn", self.weights, votes) + self.bias[:, None], axis=0)

    def seen(self, votes: Floats) -> Floats:
        """P[label seen], as classes × rows."""
        return np.einsum("ij,in->jn", self.flips, self.clean(votes))


def log_loss(channel: Channel, evidence: Evidence) -> tuple[float, Channel]:
    """The total log loss on the labels seen, and its gradient."""
    votes, labels, weight = evidence
    clean = channel.clean(votes)
    likelihood = channel.flips[:, labels]
    seen = (clean * likelihood).sum(axis=0) + 1e-12
    excess = weight * (clean - posterior(clean, likelihood, axis=0))
    by_label = [np.bincount(labels, row, len(clean)) for row in clean * (weight / seen)]
    gradient = Channel(
        np.einsum("mkn,kn->m", votes, excess), excess.sum(axis=1), -np.array(by_label, float)
    )
    return float(-(weight * np.log(seen)).sum()), gradient


def flips_from_odds(odds: Floats, n_classes: int) -> Floats:
    """Each wrong label is `odds` times as likely as the right one."""
    flips = np.eye(n_classes)
    flips[flips == 0] = odds
    return flips / flips.sum(axis=1, keepdims=True)


def flip_penalty(flips: Floats) -> tuple[float, Floats]:
    """A pull towards no noise, and for many classes towards even noise; with its gradient."""
    wrong = 1 - np.eye(len(flips))
    uneven = wrong * (flips - np.average(flips, weights=wrong))
    stiffness = 50.0 * (len(flips) - 1) ** 2 if len(flips) > 2 else 0.0
    penalty = (wrong * flips).sum() + stiffness * (uneven**2).sum() / 2
    return float(penalty), wrong + stiffness * uneven


def fit_channel(evidence: Evidence, flips: Floats | None = None) -> Channel:
    """Minimise the log loss over non-negative weights, the bias and, unless given, the flips."""
    n_members, n_classes, _ = evidence.votes.shape
    n_odds = n_classes * (n_classes - 1) if flips is None else 0
    total, wrong = evidence.weight.sum(), ~np.eye(n_classes, dtype=bool)

    def unpack(x: Floats) -> Channel:
        weights, bias, odds = np.split(x, [n_members, n_members + n_classes])
        return Channel(weights, bias, flips_from_odds(odds, n_classes) if flips is None else flips)

    def objective(x: Floats) -> tuple[float, Floats]:
        channel = unpack(x)
        loss, gradient = log_loss(channel, evidence)
        # A light ridge, stronger on differences between members, steadies a small sample.
        w, b, T = channel.weights, channel.bias, channel.flips
        ridge = np.append(0.05 * w + (w - w.mean()), 0.05 * b)
        loss += ridge @ np.append(w, b) / 2
        slopes = np.append(gradient.weights, gradient.bias) + ridge
        if n_odds:
            penalty, pull = flip_penalty(T)
            G = gradient.flips + pull
            by_odds = np.diag(T)[:, None] * (G - (G * T).sum(axis=1, keepdims=True))
            loss, slopes = loss + penalty, np.append(slopes, by_odds[wrong])
        return loss / total, slopes / total

    counts = [n_members, n_classes, n_odds]
    start = np.repeat([1 / n_members, 0, 0.1 / (n_classes - 1)], counts)
    bounds = np.repeat([[0, np.inf], [-np.inf, np.inf], [0, 0.9]], counts, axis=0)
    options = {"ftol": 1e-7, "maxiter": 100}
    return unpack(minimize(objective, start, jac=True, bounds=bounds, options=options).x)
