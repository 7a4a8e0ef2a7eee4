"""The record that lets a fit vouch for Theorem 1."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import islice
from typing import Literal

import numpy as np

from modalit._boosting.loop import boost
from modalit._boosting.model import Model
from modalit._boosting.protocol import Architecture, Sample
from modalit._boosting.scores import Scores
from modalit._losses.base import Loss
from modalit._types import Floats

__all__ = ["Certificate", "Certificates", "certified_fit"]


@dataclass(frozen=True, eq=False, repr=False)
class Certificate:
    """What one booster measured. `risk` starts before round 1; the rest has one entry a round."""

    loss: Loss
    risk: Floats
    promised: Floats
    edge: Floats
    compliance: Floats
    mean_weight: Floats
    stopped: Literal["rounds spent", "validation", "no edge left"]

    @property
    def holds(self) -> bool:
        """Whether every round lowered the risk by its promise, up to rounding."""
        return bool(np.all(-np.diff(self.risk) >= self.promised - 1e-12 * abs(self.risk[0])))


@dataclass(frozen=True, eq=False, repr=False)
class Certificates:
    """The certificates of a model with several boosters inside, by class or by member."""

    parts: dict[str, "Certificate | Certificates"]

    @property
    def holds(self) -> bool:
        """Whether every part holds."""
        return all(part.holds for part in self.parts.values())


def certified_fit(
    architecture: Architecture,
    sample: Sample,
    y: Floats,
    n_rounds: int,
    learning_rate: float = 1.0,
    after_round: Callable[[], object] = lambda: None,
) -> tuple[Model, Certificate]:
    """Boost for at most `n_rounds` rounds, and record each."""
    oracle, scores = architecture.start(sample), Scores(sample, y)
    risk, promises = [scores.risk], []
    for promise in islice(boost(oracle, scores, learning_rate), n_rounds):
        risk.append(scores.risk)
        promises.append(promise)
        after_round()
    promised, edge, compliance, mean_weight = np.reshape(promises, (-1, 4)).T.copy()
    return oracle.model(), Certificate(
        sample.loss,
        np.array(risk),
        promised,
        edge,
        compliance,
        mean_weight,
        "rounds spent" if len(promises) == n_rounds else "no edge left",
    )
