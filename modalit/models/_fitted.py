"""What our fitted models share. Each has one score, or from a joint booster one for each class."""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from modalit._base.options import check_array
from modalit._base.types import Floats, Matrix
from modalit._boosting.model import Model
from modalit._losses.simplex import joint_loss
from modalit.models._design import Design, row_blocks


def counted(count: int, one: str, many: str) -> str:
    return f"{count:,} {one if count == 1 else many}"


@dataclass(frozen=True, eq=False, repr=False)
class BoostedModel(Model):
    """The model of one booster. Every value in it has the shape `score_shape`."""

    class_names: tuple[str, ...] = field(default=(), kw_only=True)  # empty for one score

    @property
    def score_shape(self) -> tuple[int, ...]:
        return (len(self.class_names),) if self.class_names else ()

    @property
    def _keeps_rounds(self) -> bool:
        """Whether there is a stage for each round, and not only one for their sum."""
        return True

    def explain(self, X: Any, row: int = 0) -> Any:
        """The terms of one row's score, as a pandas Series: by class and term, if it is joint."""
        if not self.class_names:
            return super().explain(X, row)
        terms = self.terms(self.schema.encode(X)[row])
        levels = [self.class_names, [name for name, _ in terms]]
        index = pd.MultiIndex.from_product(levels, names=["class", "term"])
        return pd.Series(np.ravel([vector for _, vector in terms], "F"), index, float)

    def _show(self, value: Any, style: str, most: int = 3) -> str:
        """A number, or the classes that a vector favours most with their entries."""
        if not self.class_names:
            return format(value, style)
        order = np.argsort(-value, kind="stable")[:most]
        return ", ".join(f"{self.class_names[k]} {value[k]:{style}}" for k in order)

    def _title(self, text: str) -> str:
        return text + f", for {len(self.class_names)} classes" * bool(self.class_names)

    def _check(
        self, name: str, *shape: int, kind: str = "f", low: Any = -1e100, high: Any = 1e100
    ) -> None:
        """Refuse a field that a damaged file has left with another shape, type or range."""
        check_array(name, getattr(self, name), shape, kind, low, high)

    def __post_init__(self) -> None:
        if self.class_names:
            object.__setattr__(self, "loss", joint_loss(self.loss))
        if self.loss is None or len(self.class_names) == 1:
            raise ValueError("A joint model needs several classes, and the log or the square loss.")


@dataclass(frozen=True, eq=False, repr=False)
class FeatureModel(BoostedModel):
    """A weighted sum of features that are fixed before the first round."""

    design: Design
    steps: Floats  # what each round added to each weight

    @abstractmethod
    def _features(self, X: Matrix, threads: int = 1) -> Any: ...

    def _weigh(self, features: Any, weights: Floats) -> Floats:
        return np.einsum("ij,...j->i...", features, weights.T.copy())  # BLAS sums rows unalike

    def _blocks(self, n_rows: int) -> list[slice]:
        return row_blocks(n_rows, self.steps.shape[1])

    @cached_property
    def _total(self) -> Floats:
        return self.steps.sum(axis=0)

    @property
    def _by_score(self) -> Floats:
        return self._total.reshape(len(self._total), -1)

    def _scores(self, X: Matrix, totals: Any, threads: int = 1) -> Floats:
        """The scores under each of several sets of weights, from one pass over the features."""
        scores = np.empty((len(totals), len(X), *self.score_shape))
        for rows in self._blocks(len(X)):
            features = self._features(X[rows], threads)
            for out, total in zip(scores, totals, strict=True):
                out[rows] = self._weigh(features, total)
        return scores

    def walk(self, X: Matrix, threads: int = 1) -> Floats:
        return self._scores(X, [self._total], threads)[0]

    def stages(self, X: Matrix) -> Iterator[Floats]:
        totals = self.steps.cumsum(axis=0)
        for rounds in row_blocks(len(totals), len(X) * self._total[0].size, budget=2**22):
            yield from self._scores(X, totals[rounds])

    def _check_steps(self, n_weights: int) -> None:
        self._check("steps", len(self.steps), n_weights, *self.score_shape)
        if np.any(self.design.source >= len(self.schema.columns)):
            raise ValueError("The field design reads a column that the table lacks.")
