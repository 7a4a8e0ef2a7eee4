"""The fitted form of a blend."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from modalit._base.types import Floats, Matrix
from modalit._boosting.model import Model
from modalit._display.figures import COLORS, new_axes
from modalit._fitting.per_class import class_probabilities, class_scores, stages_in_step
from modalit._fitting.stack import Stack, log_probabilities


@dataclass(frozen=True, eq=False, repr=False)
class BlendModel(Model):
    """The members' weighted log probabilities, as the score of the label seen.

    `members` holds the fitted model of each of `names` whose weight is above zero.
    """

    names: tuple[str, ...]
    members: dict[str, Model]
    stack: Stack
    out_of_fold_loss: Floats  # the mean log loss of each member, and last of the blend

    def _combine(self, scores: list[Floats]) -> Floats:
        pairs = zip(self.members.values(), scores, strict=True)
        logs = log_probabilities([class_probabilities(model.loss, H) for model, H in pairs])
        weights, bias, flips = self.stack.weights, self.stack.bias, self.stack.flips
        seen = Stack(weights[weights > 0], bias, flips).seen(logs)
        return class_scores(self.loss, seen.T)

    def walk(self, X: Matrix, threads: int = 1) -> Floats:
        return self._combine([model.walk(X, threads) for model in self.members.values()])

    def stages(self, X: Matrix) -> Iterator[Floats]:
        return map(self._combine, stages_in_step(list(self.members.values()), X))

    def importances(self) -> Floats:
        """Each member's shares, by that member's weight."""
        weights = self.stack.weights[self.stack.weights > 0]
        parts = [model.importances() for model in self.members.values()]
        return weights @ np.array([part / (part.sum() or 1.0) for part in parts])

    def explain(self, X: Any, row: int = 0) -> Any:
        """Each member's weighted score for one row, and what calibration adds to their sum."""
        x = self.schema.encode(X)[row][None]
        weights = dict(zip(self.names, self.stack.weights, strict=True))
        terms = {name: weights[name] * model.walk(x)[0] for name, model in self.members.items()}
        terms["calibration"] = self.walk(x)[0] - sum(terms.values())
        if len(self.stack.bias) == 2:
            return pd.Series(terms)
        names = next(iter(self.members.values())).class_names  # type: ignore[attr-defined]
        return pd.DataFrame(terms, index=names).stack().rename_axis(["class", "term"])

    def summary(self) -> Any:
        """Each member's weight and out-of-fold log loss, as a pandas DataFrame."""
        columns = {"weight": self.stack.weights, "out-of-fold loss": self.out_of_fold_loss[:-1]}
        return pd.DataFrame(columns, index=pd.Index(self.names, name="member"))

    def draw(self, ax: Any = None) -> Any:
        ax = new_axes(ax, (6, 1 + 0.3 * len(self.names)))
        bars = ax.barh(range(len(self.names)), self.stack.weights, color=COLORS["auto"])
        ax.bar_label(bars, [f"loss {loss:.3f}" for loss in self.out_of_fold_loss[:-1]], padding=4)
        ax.set_yticks(range(len(self.names)), [name[:40] for name in self.names], parse_math=False)
        ax.set(xlabel="weight", title=f"Blend, out-of-fold loss {self.out_of_fold_loss[-1]:.3f}")
        ax.margins(x=0.25)
        ax.invert_yaxis()
        return ax

    def __repr__(self) -> str:
        title = f"Blend with an out-of-fold log loss of {self.out_of_fold_loss[-1]:.3f}"
        return f"{title}\n{self.summary().round(3).to_string(index_names=False)}"

    def __post_init__(self) -> None:
        weights, bias, flips = self.stack.weights, self.stack.bias, self.stack.flips
        widths = {len(getattr(model, "class_names", "") or "01") for model in self.members.values()}
        if not (
            weights.shape == (len(self.names),)
            and self.out_of_fold_loss.shape == (len(self.names) + 1,)
            and [n for n, w in zip(self.names, weights, strict=True) if w > 0] == [*self.members]
            and [bias.shape] == [(width,) for width in widths]
            and flips.shape == 2 * bias.shape
            and np.all(np.abs(np.append(weights, bias)) < 1e100)
            and np.all((flips >= 0) & (flips <= 1))
        ):
            raise ValueError("A blend needs a model for each member with weight, on equal classes.")
