"""Weigh a blend's members by their out-of-fold log probabilities."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import softmax

from modalit._base.types import Bools, Floats
from modalit._fitting.folds import by_appearance
from modalit._labels.labels import Labels, posterior
from modalit._labels.seen import FLOOR

MOST_ROWS = 50_000  # are enough to fit a weight for each member and a bias for each class
LEAST_USE = 0.01


def log_probabilities(probabilities: list[Floats]) -> Floats:
    """As members × classes × rows. The least probability limits any one member's veto."""
    return np.log(np.maximum(np.stack([p.T for p in probabilities]), 1e-5))


@dataclass(frozen=True, eq=False)
class Stack:
    """A softmax of weighted log probabilities. The flips after it are given, and never fitted."""

    weights: Floats  # one for each member
    bias: Floats  # one for each class
    flips: Floats

    def clean(self, logs: Floats) -> Floats:
        """P[true class], as classes × rows."""
        return softmax(np.einsum("m,mkn->kn", self.weights, logs) + self.bias[:, None], axis=0)

    def seen(self, logs: Floats) -> Floats:
        """P[label seen], as classes × rows."""
        return np.einsum("ij,in->jn", self.flips, self.clean(logs))


def log_loss(stack: Stack, logs: Floats, labels: Labels, weight: Floats) -> tuple[float, Floats]:
    """The total log loss of the labels, and its gradient by the weights and then the bias."""
    clean = stack.clean(logs)
    if labels.soft is not None:
        q, loss = labels.soft.T, -(labels.soft.T * np.log(clean + 1e-300)).sum(axis=0)
    else:
        L = (stack.flips + FLOOR).take(labels.codes, axis=1)
        L = L if labels.likelihood is None else labels.likelihood.T
        q, loss = posterior(clean, L, axis=0), -np.log((clean * L).sum(axis=0) + 1e-300)
    excess = weight * (clean - q)  # prior less posterior, for each true class
    gradient = np.append(np.einsum("mkn,kn->m", logs, excess), excess.sum(axis=1))
    return float((weight * loss).sum()), gradient


def fit_stack(logs: Floats, labels: Labels, weight: Floats, flips: Floats) -> Stack:
    """Minimise the log loss over non-negative weights and the bias."""
    (n_members, n_classes, _), total = logs.shape, weight.sum()

    def objective(x: Floats) -> tuple[float, Floats]:
        w, b = np.split(x, [n_members])
        loss, gradient = log_loss(Stack(w, b, flips), logs, labels, weight)
        # A light ridge, stronger on differences between members, steadies a small sample.
        ridge = np.append(0.05 * w + 4 * (w - w.mean()), 0.05 * b)
        return (loss + ridge @ x / 2) / total, (gradient + ridge) / total

    start = np.repeat([1 / n_members, 0], [n_members, n_classes])
    bounds = np.repeat([[0, np.inf], [-np.inf, np.inf]], [n_members, n_classes], axis=0)
    options = {"ftol": 1e-7, "maxiter": 100}
    x = minimize(objective, start, jac=True, bounds=bounds, options=options).x
    return Stack(x[:n_members], x[n_members:], flips)


class Weighed(NamedTuple):
    stack: Stack
    losses: Floats  # the mean log loss of each member, and last of the blend


def weigh(logs: Floats, labels: Labels, weight: Floats, flips: Floats, tuned: bool) -> Weighed:
    """The stack that fits the held-out labels, or unless `tuned` one of equal weights.

    Certain labels are read through `flips`. A likelihood or a soft label is used as it is.
    """
    if len(weight) > MOST_ROWS:  # taken evenly from each label
        order = np.argsort(by_appearance(labels.codes), kind="stable")
        rows = order[:: -(-len(weight) // MOST_ROWS)]
        logs, labels, weight = logs.take(rows, axis=2), labels.take(rows), weight[rows]
    n_members, n_classes, _ = logs.shape
    equal = Stack(np.full(n_members, 1 / n_members), np.zeros(n_classes), np.eye(n_classes))
    alone = [replace(equal, weights=weights) for weights in np.eye(n_members)]
    stack = fit_stack(logs, labels, weight, flips) if tuned else equal
    losses = np.array([log_loss(one, logs, labels, weight)[0] for one in [*alone, stack]])
    if not stack.weights.any():  # no member beats the base rate; keep one to vouch for that
        stack = replace(stack, weights=1e-9 * alone[losses[:-1].argmin()].weights)
    return Weighed(stack, losses / weight.sum())


def of_use(logs: Floats, labels: Labels, weight: Floats) -> Bools:
    """Leave out, worst first, each member that the others can do without.

    The loss may rise by `LEAST_USE` of itself, or of what the blend saves over the base rate if
    that is less: flips shrink the saving as they shrink a member's part in it. A rise of g nats
    has a standard error of about √(2g), and the member gets the benefit of that doubt.
    """
    kept, m = np.ones(len(logs), bool), np.count_nonzero(weight)
    if m < 1000:  # too few to tell, as in a first fold of the user's own
        return kept

    def nats(logs: Floats) -> Floats:
        return m * weigh(logs, labels, weight, np.eye(labels.n_classes), tuned=True).losses

    *alone, whole = nats(logs)
    tolerable = LEAST_USE * min(whole, nats(0 * logs[:1])[-1] - whole)
    for member in np.argsort(alone)[:0:-1]:
        kept[member] = False
        rise = max(nats(logs[kept])[-1] - whole, 0)
        kept[member] = rise + np.sqrt(2 * rise) > tolerable
    return kept
