"""More than two classes: one booster for each, against the rest."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from textwrap import indent
from typing import Any

import numpy as np
import pandas as pd

from modalit._base.types import Floats, Matrix
from modalit._boosting.model import Model
from modalit._losses.base import Loss


def class_probabilities(loss: Loss, H: Floats) -> Floats:
    """One column for each class, from the one score of two classes or the scores of more."""
    p = loss.inverse_link(H if H.ndim == 2 else H[:, None])
    if p.shape[1] == 1:
        return np.hstack([1 - p, p])
    if hasattr(loss, "binary"):  # a joint loss, whose link gives a distribution
        return p
    p = p + 1e-300  # a bounded link can give every class zero
    return p / p.sum(axis=1, keepdims=True)


def class_scores(loss: Loss, p: Floats) -> Floats:
    """The way back: scores of which `class_probabilities` makes `p`."""
    H = loss.link(np.clip(p, 1e-15, 1 - 1e-15))
    return H[:, 1] if p.shape[1] == 2 else H


def stages_in_step(models: Sequence[Model], X: Matrix) -> Iterator[list[Floats]]:
    """The scores of several models round by round. One that has ended keeps its last."""
    latest: list[Floats] = []
    for stages in zip_longest(*(model.stages(X) for model in models)):
        latest = [
            stage if stage is not None else latest[i] if latest else models[i].walk(X)
            for i, stage in enumerate(stages)
        ]
        yield latest


@dataclass(frozen=True, eq=False, repr=False)
class PerClass(Model):
    """One model for each class, in the order of `classes_`. Scores have one column for each."""

    class_names: tuple[str, ...]
    models: tuple[Model, ...]

    def __post_init__(self) -> None:
        if len(self.models) != len(self.class_names) or len(self.models) < 3:
            raise ValueError("There must be one model for each of three or more classes.")

    def stages(self, X: Matrix) -> Iterator[Floats]:
        return map(np.column_stack, stages_in_step(self.models, X))

    def walk(self, X: Matrix, threads: int = 1) -> Floats:
        if together := getattr(self.models[0], "_walk_together", None):
            return together(self.models, X, threads)  # the classes share most of the work
        return np.column_stack([model.walk(X, threads) for model in self.models])

    def importances(self) -> Floats:
        return np.sum([model.importances() for model in self.models], axis=0)

    def explain(self, X: Any, row: int = 0) -> Any:
        """The terms of one row's scores, as a pandas Series indexed by class and term."""
        parts = [model.explain(X, row) for model in self.models]
        return pd.concat(parts, keys=self.class_names, names=["class", "term"])

    def draw(self, ax: Any = None) -> Any:
        """Draw the model of the first class. `models` holds the others."""
        ax = self.models[0].draw(ax)
        title = f"class {self.class_names[0]}, the first of {len(self.models)}"
        ax.set_title(title, parse_math=False)
        return ax

    def __repr__(self) -> str:
        pairs = zip(self.class_names, self.models, strict=True)
        return "\n".join(f"class {name}:\n{indent(str(model), '  ')}" for name, model in pairs)
