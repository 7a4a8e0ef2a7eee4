"""The record that lets a fit vouch for Theorem 1.

From the chapter book/boosting/certificate.md (fingerprint 8eb1900c).
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, fields
from itertools import islice
from textwrap import indent
from typing import Any, Literal, NoReturn

import numpy as np

from modalit._base.types import Bools, Floats
from modalit._boosting.loop import boost
from modalit._boosting.model import Model
from modalit._boosting.promise import compliance_needed
from modalit._boosting.protocol import Architecture, Oracle, Sample
from modalit._boosting.records import check_record, plot_parts, plot_rounds, summary
from modalit._boosting.scores import Scores
from modalit._losses.base import Loss

__all__ = ["Certificate", "Certificates", "certified_fit", "certify"]


@dataclass(frozen=True, eq=False, repr=False)
class Certificate:
    """What one booster measured on its training sample, round by round.

    Attributes
    ----------
    risk : array
        The mean surrogate loss before round 1, then after each round.
    promised : array
        The fall in risk that Theorem 1 guarantees for each round.
    edge, compliance, mean_weight : arrays
        The measurements, taken before each round, from which its promise follows.
    stopped : {"rounds spent", "validation", "no edge left"}
        Why there was no further round.

    Examples
    --------
    >>> from modalit import ModaBoostClassifier, datasets
    >>> X, y, weight = datasets.long_servedio()
    >>> certificate = ModaBoostClassifier("tree").fit(X, y, weight).certificate_
    >>> certificate.holds, certificate.stopped
    (True, 'no edge left')
    """

    loss: Loss
    risk: Floats
    promised: Floats
    edge: Floats
    compliance: Floats
    mean_weight: Floats
    stopped: Literal["rounds spent", "validation", "no edge left"]
    _has_margins: bool = True  # the labels were certain

    def __post_init__(self) -> None:
        check_record(self)

    @property
    def holds(self) -> bool:
        """Whether there were rounds, and each lowered the risk by its promise, up to rounding."""
        return len(self.promised) > 0 and bool(kept(self).all())

    def rounds_bound(self, theta: float, epsilon: float) -> float:
        """The rounds within which Theorem 1 brings the share of margins ≤ θ below ε.

        It takes the least edge of the run for the weak learner's, and assumes that later rounds
        would be no worse than the worst so far. It is inf where the theorem says nothing.
        """
        return bound_from_run(self, theta, epsilon)

    def plot(self, ax: Any = None) -> Any:
        """Draw each round's fall in risk and its promise on Matplotlib axes, and return them."""
        return plot_rounds(self, ax)

    def __repr__(self) -> str:
        return summary(self, headline(self))


def kept(certificate: Certificate) -> Bools:
    """Which rounds kept their promise."""
    rounding = 1e-12 * (abs(certificate.risk[0]) + abs(certificate.loss.floor))
    return -np.diff(certificate.risk) >= certificate.promised - rounding


def headline(certificate: Certificate) -> str:
    rounds, broken = len(certificate.promised), np.flatnonzero(~kept(certificate))
    if rounds == 0:
        return "no round to vouch for"
    verdict = f"FAILS, first in round {broken[0] + 1} of" if len(broken) else "holds over"
    return f"{verdict} {rounds} round{'s' * (rounds != 1)}"


def certify(
    oracle: Oracle,
    scores: Scores,
    n_rounds: int,
    learning_rate: float = 1.0,
    after_round: Callable[[], object] = lambda: None,
) -> tuple[Model, Certificate]:
    """Boost for at most `n_rounds` rounds, and record each."""
    risk, promises = [scores.risk], []
    for promise in islice(boost(oracle, scores, learning_rate), n_rounds):
        risk.append(scores.risk)
        promises.append(promise)
        after_round()
    promised, edge, compliance, mean_weight = np.reshape(promises, (-1, 4)).T.copy()
    record = np.array(risk), promised, edge, compliance, mean_weight
    stopped: Any = "rounds spent" if len(promises) == n_rounds else "no edge left"
    return oracle.model(), Certificate(scores.loss, *record, stopped, scores.objective.has_margins)


def certified_fit(
    architecture: Architecture, sample: Sample, y: Any, n_rounds: int, learning_rate: float = 1.0
) -> tuple[Model, Certificate]:
    """The same, from the start of a fit."""
    return certify(architecture.start(sample), Scores(sample, y), n_rounds, learning_rate)


def bound_from_run(run: Certificate, theta: float, epsilon: float) -> float:
    """U⁻¹ of the compliance needed. Beyond the run, U grows by its smallest term."""
    if not (theta >= 0 and 0 < epsilon <= 1):
        raise ValueError(f"Give theta ≥ 0 and 0 < epsilon ≤ 1, not {theta!r} and {epsilon!r}.")
    if len(run.edge) == 0 or not run._has_margins:
        return math.inf
    needed = compliance_needed(run.loss, float(run.risk[0]), float(run.edge.min()), theta, epsilon)
    # Each round's compliance, less what the learning rate and the L2 penalty took from it.
    terms = run.promised / (run.loss.kappa / 2 * (run.edge * run.mean_weight) ** 2)
    U, least = np.cumsum(terms), float(terms.min())
    if needed <= U[-1]:
        return int(np.searchsorted(U, needed)) + 1
    more = (needed - float(U[-1])) / least if least > 0 else math.inf
    return len(U) + math.ceil(more) if math.isfinite(more) else math.inf


@dataclass(frozen=True, eq=False, repr=False)
class Certificates:
    """The certificates of a model with several boosters inside, by class or by member.

    `certificates[name]` is one part, a loop visits every part, and `parts` maps names to parts.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from modalit import ModaBoostClassifier
    >>> model = ModaBoostClassifier("tree", random_state=0).fit(*load_iris(return_X_y=True))
    >>> len(model.certificate_), model.certificate_[2].holds
    (3, True)
    """

    parts: dict[str, "Certificate | Certificates"]

    def __post_init__(self) -> None:
        if not (isinstance(self.parts, dict) and self.parts):
            raise ValueError("Certificates needs a dict of at least one part.")
        for name, part in self.parts.items():
            if not (isinstance(name, str) and isinstance(part, Certificate | Certificates)):
                raise ValueError(f"The part {name!r} must be a certificate under a text name.")

    @property
    def holds(self) -> bool:
        """Whether some booster ran a round, and all that did hold."""
        ran = [part for part in boosters(self) if len(part.promised)]
        return len(ran) > 0 and all(part.holds for part in ran)

    def rounds_bound(self, theta: float, epsilon: float) -> float:
        """The largest bound of any part. Each speaks of its own booster's margins."""
        return max(part.rounds_bound(theta, epsilon) for part in self)

    def plot(self, ax: Any = None) -> Any:
        """Draw the fall against the promise, for every round of every part. Return the axes."""
        return plot_parts(boosters(self), ax)

    def __getitem__(self, name: object) -> "Certificate | Certificates":
        if name not in self:
            raise KeyError(f"There is no part {name!r}. Choose one of {list(self.parts)}.")
        return self.parts[str(name)]

    def __contains__(self, name: object) -> bool:
        return str(name) in self.parts

    def __iter__(self) -> Iterator["Certificate | Certificates"]:
        return iter(self.parts.values())

    def __len__(self) -> int:
        return len(self.parts)

    def __getattr__(self, name: str) -> NoReturn:
        hint = ""
        if name in [field.name for field in fields(Certificate)]:
            hint = f" Each booster has its own: index by one of {list(self.parts)} first."
        raise AttributeError(f"Certificates has no attribute {name!r}.{hint}")

    def __repr__(self) -> str:
        verdict = "all hold" if self.holds else "NOT all hold"
        return f"Certificates of {len(boosters(self))} boosters: {verdict}\n{outline(self)}"


def boosters(part: Certificate | Certificates) -> list[Certificate]:
    if isinstance(part, Certificate):
        return [part]
    return [booster for inner in part for booster in boosters(inner)]


def outline(certificates: Certificates) -> str:
    lines = [
        f"{name}: {headline(part)}, risk {part.risk[-1]:.4g}; stopped: {part.stopped}"
        if isinstance(part, Certificate)
        else f"{name}:\n{outline(part)}"
        for name, part in certificates.parts.items()
    ]
    return indent("\n".join(lines), "  ")
