"""Fit the noise model by expectation and maximisation.

From the chapter book/labels/noise.md (fingerprint 5e5a909d).
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from modalit._base.types import Floats
from modalit._labels.seen import FLOOR

__all__ = ["Evidence", "Flips", "State", "converge", "em_step", "expect", "prior_of"]


class Evidence(NamedTuple):
    """What a model that had not seen the rows made of them, and what was seen of them."""

    score: Floats  # classes × rows
    tally: Any  # rows × pairs of a source and a label
    log_known: Floats  # classes × rows: what no flip can spoil
    weight: Floats

    def log_likelihood(self, flips: Floats) -> Floats:
        """Of all that was seen, as classes × rows. `flips` is pairs × classes."""
        return (self.tally @ np.log(flips + FLOOR)).T + self.log_known


class State(NamedTuple):
    theta: Floats  # the slope, and then each class's bias
    counts: Floats  # pairs × classes: the votes that are taken to have fallen on each class


# From the counts to the likeliest flips under some prior, and the log of that prior.
Flips = Callable[[Floats], tuple[Floats, float]]


def normalised(logs: Floats) -> tuple[Floats, Floats]:
    """The softmax of each column, and the log of the sum that it divides by."""
    top = logs.max(axis=0)
    powers = np.exp(logs - top)
    total = powers.sum(axis=0)
    return powers / total, top + np.log(total)


def prior_of(theta: Floats, score: Floats) -> Floats:
    """The log odds of the true classes before any label is seen, as classes × rows."""
    return theta[0] * score + theta[1:, None]


def expect(evidence: Evidence, theta: Floats, flips: Floats) -> tuple[Floats, float]:
    """Each row's posterior, as classes × rows, and the log likelihood of all rows."""
    odds = prior_of(theta, evidence.score)
    q, joint = normalised(odds + evidence.log_likelihood(flips))
    return q, float(evidence.weight @ (joint - normalised(odds)[1]))


RIDGE = 0.01  # a standard deviation of 10: it only keeps the slope and the biases finite


def recalibrate(evidence: Evidence, theta: Floats, q: Floats) -> Floats:
    """One Newton step of the slope and the biases towards `q`, halved until it is no worse."""
    score, weight = evidence.score, evidence.weight

    def merit(theta: Floats) -> tuple[Floats, float]:
        p, total = normalised(odds := prior_of(theta, score))
        return p, weight @ ((q * odds).sum(axis=0) - total) - RIDGE * theta @ theta / 2

    p, before = merit(theta)
    centred, mass = score - (p * score).sum(axis=0), weight * p
    gradient = np.append((q * centred).sum(axis=0) @ weight, (q - p) @ weight) - RIDGE * theta
    hessian = np.diag(np.append((mass * centred**2).sum(), mass.sum(axis=1)) + RIDGE)
    hessian[1:, 1:] -= mass @ p.T
    hessian[0, 1:] = hessian[1:, 0] = (mass * centred).sum(axis=1)
    step = np.linalg.solve(hessian, gradient)
    if theta[0] + step[0] < 0:  # a model is never read upside down
        at_zero = gradient[1:] + theta[0] * hessian[1:, 0]
        step = np.append(-theta[0], np.linalg.solve(hessian[1:, 1:], at_zero))
    tries = (theta + step / 2**k for k in range(20))
    return next((new for new in tries if merit(new)[1] >= before), theta)


def em_step(evidence: Evidence, likeliest: Flips, state: State) -> tuple[float, State]:
    """The objective at this state, and a state at which it is no lower."""
    flips, log_prior = likeliest(state.counts)
    q, log_likelihood = expect(evidence, state.theta, flips)
    objective = log_likelihood + log_prior - RIDGE * state.theta @ state.theta / 2
    counts = evidence.tally.T @ (evidence.weight * q).T
    return float(objective), State(recalibrate(evidence, state.theta, q), counts)


def leap(first: State, second: State, third: State, most: float) -> tuple[State, float]:
    """Carry on along the path of three states, by as many as `most` of their steps."""
    x, y, z = (np.append(s.theta, np.log(s.counts + 1e-9)) for s in (first, second, third))
    step, bend = y - x, z - 2 * y + x
    length = np.clip(np.linalg.norm(step) / (np.linalg.norm(bend) + 1e-12), 1, most)
    theta, logs = np.split(x + 2 * length * step + length**2 * bend, [len(first.theta)])
    theta[0] = max(theta[0], 0)
    return State(theta, np.exp(logs.clip(-40, 40)).reshape(first.counts.shape)), float(length)


TOLERANCE = 1e-3  # nats gained by a whole cycle, over all rows together


def converge(evidence: Evidence, likeliest: Flips, state: State) -> tuple[State, list[float]]:
    """Two steps and a leap, which is kept only if it gains, until nothing does."""
    objectives, most = [-np.inf], 4.0
    while True:
        objective, second = em_step(evidence, likeliest, state)
        objectives.append(objective)
        if not objective - objectives[-2] > TOLERANCE:
            return second, objectives[1:]
        reached, third = em_step(evidence, likeliest, second)
        far, length = leap(state, second, third, most)
        there, fourth = em_step(evidence, likeliest, far)
        state, most = (fourth, max(most, 2 * length)) if there >= reached else (third, 1 + most / 4)
