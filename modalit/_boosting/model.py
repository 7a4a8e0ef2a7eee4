"""What every fitted model can do, whatever its architecture."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from modalit._base.types import Floats, Matrix
from modalit._display.figures import draw_text, model_html
from modalit._losses.base import Loss
from modalit._tables.schema import Schema


@dataclass(frozen=True, eq=False, repr=False)
class Model(ABC):
    """A fitted model. A subclass must give `stages`, and may improve on the other methods.

    `raw_score` and `explain` take the user's table. The rest take it encoded as numbers.
    :doc:`/book/models/sixth` writes one.
    """

    schema: Schema  #: the columns seen in training
    loss: Loss  #: the loss whose link turns a score into a probability

    @abstractmethod
    def stages(self, X: Matrix) -> Iterator[Floats]:
        """The boosted sum after each round, each time as a new array."""

    def walk(self, X: Matrix, threads: int = 1) -> Floats:
        """The final score, read off the model's own form."""
        score = np.zeros(len(X))
        for stage in self.stages(X):
            score = stage
        return score

    def terms(self, x: Matrix) -> list[tuple[str, float]]:
        """Named terms that add up to the score of the one row `x`."""
        steps = np.diff([0.0, *(stage[0] for stage in self.stages(x[None]))])
        return [(f"round {t}", float(step)) for t, step in enumerate(steps, 1) if step]

    def importances(self) -> Floats:
        """How much the model leans on each column, on any non-negative scale."""
        return np.zeros(len(self.schema.columns))

    def draw(self, ax: Any = None) -> Any:
        """Draw the model on Matplotlib axes, and return them."""
        return draw_text(str(self), ax)

    def raw_score(self, X: Any) -> Floats:
        """The score H of each row of a table."""
        return self.walk(self.schema.encode(X))

    def explain(self, X: Any, row: int = 0) -> Any:
        """The terms that add up to the score of one row of a table, as a pandas Series."""
        terms = self.terms(self.schema.encode(X)[row])
        return pd.Series([value for _, value in terms], [name for name, _ in terms], float)

    def __repr__(self) -> str:
        return f"{type(self).__name__} on {len(self.schema.columns)} columns"

    def _repr_html_(self) -> str:
        return model_html(self)
