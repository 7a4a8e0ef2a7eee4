"""Measure, by brute force, what a weak learning assumption assumes of a fit."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import sympy as sp

from modalit._base.types import Floats, Ints


class Moment(NamedTuple):
    """One round on unweighted rows, as the model's own stages show it."""

    residual: Floats  # (y − p) / m, before the round
    mean_weight: float
    fall: float  # in the risk


def moments(clf: Any, X: Floats, y: Any) -> Iterator[Moment]:
    """Every round after the first, which is the constant."""
    loss, stages = clf.model_.loss, list(clf.staged_raw_score(X))
    risks = [loss.surrogate(1.0 * y, H).mean() for H in stages]
    for H, fall in zip(stages, -np.diff(risks), strict=False):
        residual = (y - loss.inverse_link(H)) / len(y)
        yield Moment(residual, np.abs(residual).sum(), fall)


def best_edge(X: Floats, residual: Floats) -> float:
    """The greatest edge of any threshold on these rows, none of which share a value."""
    passed = np.cumsum(residual[X.argsort(axis=0)], axis=0)[:-1]
    return np.hypot(passed, residual.sum() - passed).max(initial=0) / np.abs(residual).sum()


def leaves_before(model: Any, X: Floats, k: int) -> list[Ints]:
    """The rows of each leaf of a tree or a branching program, before its split k."""
    nodes = zip(model._visits(X), model._forks.after[: 2 * k + 1], strict=False)
    return [rows for (_, rows), tests in nodes if not tests or tests[0] >= k]


def is_enough(rounds: Any, worth: Any, **values: float) -> Any:
    """Whether a run bears out that `rounds`, a formula in B, are enough to collect B.

    `worth` is each round's fall in risk, or its promise, in units of (κ/2) γ² w̄². The first T
    rounds add up to some B. A formula that asked for fewer there would promise that B too early.
    """
    known = {symbol: values[symbol.name] for symbol in rounds.free_symbols if symbol.name != "B"}
    formula = rounds.subs(known)
    with np.errstate(over="ignore"):  # an exponential rate may ask for infinitely many
        asked = sp.lambdify([*formula.free_symbols], formula)(np.cumsum(worth))
    return asked >= np.arange(1, len(worth) + 1) * (1 - 1e-9)
