"""What every model with one score for each class has in common.

From the chapter book/classes/trees.md (fingerprint b4e11ca7).
"""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np

from modalit._base.types import Floats, Matrix
from modalit._boosting.joint_scores import JointScores, size_of_vectors
from modalit._boosting.model import Model
from modalit._boosting.protocol import Round
from modalit._losses.simplex import joint_loss
from modalit.models._design import is_finite_array

__all__ = ["JointModel", "along", "constant_round", "first_fields", "to_frequencies"]


def along(round_: Round, vectors: Floats) -> Round:
    """The round with a step along each part's vector. Its size is left to the leverage."""
    return round_._replace(h=vectors / (size_of_vectors(vectors)[:, None] + 1e-300))


def to_frequencies(scores: JointScores, round_: Round, p: Floats) -> Round:
    """Aim each part, whose rows share the estimate p, at the frequencies of its classes."""
    sums, link = scores.by_part(round_), scores.objective.loss.link
    vectors = link(p + sums.residual / (sums.mass[:, None] + 1e-300)) - link(p)
    return along(round_, vectors - vectors.mean(axis=1, keepdims=True))


def constant_round(scores: JointScores) -> Round | None:
    """A first round that finds how common each class is, unless they are equally common."""
    m, K = scores.H.shape
    everyone = Round(part=np.zeros(m, np.uint32), shrink=False)
    round_ = to_frequencies(scores, everyone, np.full((1, K), 1 / K))
    gain = scores.measure(round_).correlation[0] ** 2 / scores.total
    return round_ if gain > 2 * scores.sample.least_gain else None


@dataclass(frozen=True, eq=False, repr=False)
class JointModel(Model):
    """Scores have a column for each class. `loss` turns a row of them into probabilities."""

    class_names: tuple[str, ...]

    @abstractmethod
    def _of_class(self, k: int) -> Model:
        """The score of class k alone, as the model of two classes that has our structure."""

    def terms(self, x: Matrix) -> list[tuple[str, Any]]:
        """Named vectors that add up to the scores of the one row `x`."""
        each = [self._of_class(k).terms(x) for k in range(len(self.class_names))]
        values = np.array([[value for _, value in terms] for terms in each])
        return [(name, vector) for (name, _), vector in zip(each[0], values.T, strict=True)]

    def explain(self, X: Any, row: int = 0) -> Any:
        """The terms of one row's scores, as a pandas Series indexed by class and term."""
        import pandas as pd

        terms = self.terms(self.schema.encode(X)[row])
        levels = [self.class_names, [name for name, _ in terms]]
        index = pd.MultiIndex.from_product(levels, names=["class", "term"])
        return pd.Series(np.array([vector for _, vector in terms]).T.ravel(), index, float)

    def _leaders(self, vector: Floats, style: str = "+.3g", most: int = 3) -> list[str]:
        """The classes that a vector favours most, with their entries."""
        order = np.argsort(-vector, kind="stable")[:most]
        return [f"{self.class_names[k]} {vector[k]:{style}}" for k in order]

    def _check(self, vectors: Floats, ndim: int) -> None:
        """Take the joint form of the loss, and refuse what a damaged file might hold."""
        object.__setattr__(self, "loss", joint_loss(self.loss))
        if self.loss is None:
            raise ValueError("A joint model needs the log loss or the square loss.")
        sound = is_finite_array(vectors, ndim) and np.abs(vectors).max(initial=0) < 1e100
        if not (sound and vectors.shape[-1] == len(self.class_names) > 1):
            raise ValueError("A joint model needs a finite value for each class.")
        self._of_class(0)  # which checks the structure

    @property
    def _binary(self) -> Any:
        """Our loss in its form for two classes."""
        return self.loss.binary  # type: ignore[attr-defined]


def first_fields(scores: JointScores) -> tuple[Any, Any, tuple[str, ...]]:
    return scores.sample.schema, scores.loss, scores.class_names
