"""Fit out-of-fold predictions to what was seen, through a matrix of flip rates.

From the chapter book/labels/rates.md (fingerprint 1ce6a8a6).
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import softmax

from modalit._base.types import Floats
from modalit._labels.flips import fill
from modalit._labels.labels import posterior
from modalit._labels.seen import FLOOR, Seen

__all__ = ["MOST_ODDS", "Channel", "Evidence", "fit_channel", "log_loss", "opinions_of"]


def opinions_of(probabilities: list[Floats]) -> Floats:
    """Log probabilities, as members × classes × rows. The floor limits any one member's veto."""
    return np.log(np.maximum(np.stack([p.T for p in probabilities]), 1e-5))


class Evidence(NamedTuple):
    """What the members said of rows that they had not seen, and what was seen of those rows."""

    opinions: Floats
    seen: Seen
    weight: Floats

    def thinned(self, most: int = 50_000) -> "Evidence":
        """At most so many rows, taken evenly from each label."""
        if len(self.weight) <= most:
            return self
        order = np.argsort(self.seen.at_face_value().argmax(axis=1), kind="stable")
        rows = order[:: -(-len(order) // most)]
        return Evidence(self.opinions.take(rows, axis=2), self.seen.take(rows), self.weight[rows])


@dataclass(frozen=True, eq=False)
class Channel:
    """Weighted opinions give the clean posterior, and `flips` that of the label seen."""

    weights: Floats  # one for each member
    bias: Floats  # one for each class
    flips: Floats

    def clean(self, opinions: Floats) -> Floats:
        """P[true class], as classes × rows."""
        return softmax(np.einsum("m,mkn->kn", self.weights, opinions) + self.bias[:, None], axis=0)

    def seen(self, opinions: Floats) -> Floats:
        """P[label seen], as classes × rows."""
        return np.einsum("ij,in->jn", self.flips, self.clean(opinions))

    def judged(self, evidence: Evidence) -> Floats:
        """P[true class | what was seen], as classes × rows."""
        return posterior(self.clean(evidence.opinions), evidence.seen.likelihood(self.flips)[0], 0)


def log_loss(channel: Channel, evidence: Evidence) -> tuple[float, Channel]:
    """The total log loss of what was seen, and its gradient."""
    opinions, seen, weight = evidence
    clean = channel.clean(opinions)
    if seen.soft is None:
        L, scale = seen.likelihood(channel.flips)
        q, loss = posterior(clean, L, axis=0), -np.log((clean * L).sum(axis=0) + 1e-300) - scale
    else:
        q, loss = seen.soft.T, -(seen.soft.T * np.log(clean + 1e-300)).sum(axis=0)
    excess = weight * (clean - q)  # prior less posterior, for each true class
    by_flips = -seen.counts(weight * q).reshape(channel.flips.shape) / (channel.flips + FLOOR)
    gradient = Channel(np.einsum("mkn,kn->m", opinions, excess), excess.sum(axis=1), by_flips)
    return float((weight * loss).sum()), gradient


MOST_ODDS = 0.9  # of a wrong label against the right one, where no rate is known


def flip_penalty(flips: Floats) -> tuple[float, Floats]:
    """A pull towards no noise, and for many classes towards even noise; with its gradient."""
    wrong = 1 - np.eye(len(flips))
    uneven = wrong * (flips - np.average(flips, weights=wrong))
    stiffness = 50.0 * (len(flips) - 1) ** 2 if len(flips) > 2 else 0.0
    penalty = (wrong * flips).sum() + stiffness * (uneven**2).sum() / 2
    return float(penalty), wrong + stiffness * uneven


def fit_channel(evidence: Evidence, given: Floats | None = None) -> Channel:
    """Minimise the log loss over non-negative weights, the bias, and the flips that are NaN."""
    n_members, n_classes, _ = evidence.opinions.shape
    given = np.full((n_classes, n_classes), np.nan) if given is None else given
    is_open, total = np.isnan(given), evidence.weight.sum()
    wrong = is_open & ~np.eye(n_classes, dtype=bool)

    def unpack(x: Floats) -> tuple[Channel, Floats]:
        weights, bias, odds = np.split(x, [n_members, n_members + n_classes])
        if not odds.size:
            return Channel(weights, bias, given), odds
        shares = np.eye(n_classes) * is_open
        shares[wrong] = odds + 1e-12
        return Channel(weights, bias, fill(given, shares)), shares

    def objective(x: Floats) -> tuple[float, Floats]:
        channel, shares = unpack(x)
        loss, gradient = log_loss(channel, evidence)
        # A light ridge, stronger on differences between members, steadies a small sample.
        w, b, F = channel.weights, channel.bias, channel.flips * is_open
        ridge = np.append(0.05 * w + 4 * (w - w.mean()), 0.05 * b)
        loss += ridge @ np.append(w, b) / 2
        slopes = np.append(gradient.weights, gradient.bias) + ridge
        if shares.size:
            penalty, pull = (
                flip_penalty(channel.flips) if is_open.all() else (F[wrong].sum(), wrong)
            )
            G, left = gradient.flips + pull, F.sum(axis=1, keepdims=True)
            by_odds = left * G - (G * F).sum(axis=1, keepdims=True)
            by_odds /= shares.sum(axis=1, keepdims=True) + 1e-30
            loss, slopes = loss + penalty, np.append(slopes, by_odds[wrong])
        return loss / total, slopes / total

    counts, most = [n_members, n_classes, wrong.sum()], MOST_ODDS if is_open.all() else 19
    start = np.repeat([1 / n_members, 0, 0.1 / (n_classes - 1)], counts)
    bounds = np.repeat([[0, np.inf], [-np.inf, np.inf], [0, most]], counts, axis=0)
    options = {"ftol": 1e-7, "maxiter": 100}
    return unpack(minimize(objective, start, jac=True, bounds=bounds, options=options).x)[0]
