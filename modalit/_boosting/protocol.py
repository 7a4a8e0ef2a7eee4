"""What passes between the booster and an architecture.

From the chapter book/boosting/modaboost.md (fingerprint f460550c).
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, Protocol, TypeVar

from sklearn.base import BaseEstimator

from modalit._base.types import Floats, Ints, Matrix
from modalit._boosting.model import Model
from modalit._losses.base import Loss
from modalit._tables.schema import Schema

__all__ = ["Architecture", "Oracle", "Round", "Sample", "StoppingRule", "declared"]


class Round(NamedTuple):
    """One step, or several on disjoint parts of the sample, each with its own leverage."""

    rows: Ints | None = None  #: the rows it touches, each once; None for all
    h: Floats | None = None  #: the weak hypothesis on those rows; None for the constant 1
    part: Ints | None = None  #: which step each of those rows belongs to; None for one step
    n_parts: int = 1
    one_region: bool = True  #: the steps share `rows` as their region; else each has its own
    l2: float = 0.0  #: a penalty of l2 · leverage² / 2, in units of weight
    newton: bool = False  #: try one Newton step before solving for the leverage
    shrink: bool = True  #: apply the learning rate


class Oracle(Protocol):
    """The architecture emulation oracle and the weak learner of one fit.

    Between two proposals, residuals change only on the rows of the accepted round, so an oracle
    may keep what it has worked out about the others. New labels always get a new oracle.
    """

    def propose(self, residual: Floats) -> Round | None:
        """The next round, given weight · (y − p) for each row; None if no edge is left."""

    def accept(self, leverage: Floats) -> None:
        """Add the round just proposed to the model, with one leverage for each part."""

    def model(self) -> Model:
        """The accepted rounds, in the architecture's own form."""


T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Sample:
    """The rows that an oracle may look at. It never sees their labels, only their residuals.

    Weights are frequencies. Rows of weight zero are held out: an oracle learns nothing from
    them, but counts them into its regions, so that they get the score of an unseen row.
    """

    X: Matrix  #: the table as numbers, NaN where a value is missing; never write to it
    weight: Floats  #: the sample weight of each row, on any scale
    schema: Schema  #: the name and kind of each column
    loss: Loss  #: the loss that is being boosted
    seed: int = 0  #: the only source of randomness that an oracle may use
    threads: int = 1  #: how many threads it may use; its results must not depend on this
    _whole: "Sample | None" = None
    _cache: dict[Hashable, Any] = field(default_factory=dict)

    @cached_property
    def least_gain(self) -> float:
        """No edge is left if (Σ residual · h)² / (max h² · Σ weight) on a region is ≤ this."""
        return 1e-16 * float(self.weight.sum())

    def shared(self, key: Hashable, prepare: Callable[["Sample"], T]) -> T:
        """Compute `prepare(the whole training sample)` once for all folds and classes."""
        if key not in self._cache:
            self._cache[key] = prepare(self._whole or self)
        return self._cache[key]

    def _fold(self, weight: Floats) -> "Sample":
        return replace(self, weight=weight, _whole=self._whole or self)


class StoppingRule(NamedTuple):
    """How early stopping judges an architecture's rounds on rows that were held out."""

    bounded: bool = False  #: by the square loss, which one confident mistake cannot swamp
    patience: int | None = None  #: rounds without a gain before it gives up; None for its own
    stretches: tuple[float, ...] = ()  #: factors by which scores may first be stretched


class Architecture(BaseEstimator, ABC):
    """The options of one kind of model. A subclass is a dataclass whose fields are the options."""

    default_learning_rate = 1.0  #: what the classifier uses when `learning_rate` is None
    accepts_sparse = False  #: whether `start` can take a `Sample` whose `X` is sparse rows
    accepts_monotone = False  #: whether it has, and obeys, an option `monotone` like `Forest`'s

    # A method (sample, objective, classes) → (oracle, scores), with a score for every class.
    _start_joint: ClassVar[Any] = None
    _joint_from: ClassVar[float] = math.inf  # classes, from which multiclass="auto" may use it

    def __init_subclass__(cls, **options: Any) -> None:
        """Unless the user asks for it, an inherited joint oracle never overrules a new `start`."""
        super().__init_subclass__(**options)
        owner: Any = next(base for base in cls.__mro__ if "_start_joint" in vars(base))
        if "_joint_from" not in vars(cls) and (owner is cls or cls.start is not owner.start):
            cls._joint_from = 3 if owner is cls else math.inf

    @abstractmethod
    def start(self, sample: Sample) -> Oracle:
        """Check the options, and return the oracle of a new fit."""

    def default_rounds(self, sample: Sample, validated: bool) -> int:
        """How many rounds to run, or with validation how many at most."""
        return 1000 if validated else 100

    def stopping_rule(self, sample: Sample) -> StoppingRule:
        """How to judge its rounds on held-out rows. By default, by the loss that is boosted."""
        return StoppingRule()


class Undeclared(Architecture):
    def start(self, sample: Sample) -> Oracle:
        raise NotImplementedError


def declared(architecture: Any) -> Architecture:
    """What an architecture says that it can do. One that is no subclass gets the defaults."""
    return architecture if isinstance(architecture, Architecture) else Undeclared()
