"""Fitted models whose scores are fixed features times a matrix: the linear model and bumps.

From the chapter book/classes/steps.md (fingerprint 24524b4e).
"""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from modalit._base.types import Floats, Matrix
from modalit.models._bumps import BumpsModel, bumps
from modalit.models._design import Design, row_blocks
from modalit.models._joint_model import JointModel
from modalit.models._linear import LinearModel, with_constant

__all__ = ["JointBumpsModel", "JointLinearModel"]


@dataclass(frozen=True, eq=False, repr=False)
class MatrixModel(JointModel):
    design: Design
    steps: Floats  # rounds × (the constant, then the features) × classes

    def __post_init__(self) -> None:
        self._check(self.steps, 3)

    @abstractmethod
    def _features(self, X: Matrix) -> Floats: ...

    def _scores(self, X: Matrix, matrix: Floats) -> Floats:
        H = np.empty((len(X), len(self.class_names)))
        for rows in row_blocks(len(X), len(matrix)):  # unlike BLAS, einsum sums every row alike
            H[rows] = np.einsum("ij,kj->ik", self._features(X[rows]), matrix.T.copy())
        return H

    def walk(self, X: Matrix, threads: int = 1) -> Floats:
        return self._scores(X, self.steps.sum(axis=0))

    def stages(self, X: Matrix) -> Iterator[Floats]:
        return (self._scores(X, total) for total in self.steps.cumsum(axis=0))


@dataclass(frozen=True, eq=False, repr=False)
class JointLinearModel(MatrixModel):
    """H(x) = intercept + coef @ x, where `coef` is classes × `names`."""

    def _features(self, X: Matrix) -> Floats:
        return with_constant(self.design, X)

    def _of_class(self, k: int) -> LinearModel:
        return LinearModel(self.schema, self._binary, self.design, self.steps[..., k])

    @property
    def names(self) -> tuple[str, ...]:
        return self.design.names

    @property
    def coef(self) -> Floats:
        return self.steps.sum(axis=0)[1:].T * self.design.factor

    @property
    def intercept(self) -> Floats:
        return self.steps.sum(axis=0)[0] - self.coef @ self.design.centre

    def importances(self) -> Floats:
        each = [self._of_class(k).importances() for k in range(len(self.class_names))]
        return np.linalg.norm(each, axis=0)

    def draw(self, ax: Any = None) -> Any:
        """The standardised coefficients of the 20 weightiest features, for the first 30 classes."""
        return draw_matrix(self.names, self.class_names, self.steps.sum(axis=0)[1:], ax)

    def __repr__(self) -> str:
        lines = [f"Joint linear model after {len(self.steps)} rounds"]
        for k, name in enumerate(self.class_names):
            formula = repr(self._of_class(k)).partition("\nH = ")[2]
            lines.append(f"H[{name}] = {formula}")
        return "\n".join(lines)


def draw_matrix(names: tuple[str, ...], classes: tuple[str, ...], matrix: Floats, ax: Any) -> Any:
    from modalit._display.figures import new_axes

    largest = np.argsort(-np.linalg.norm(matrix, axis=1), kind="stable")[:20]
    shown = matrix[largest, :30] if len(largest) else np.zeros((1, min(30, len(classes))))
    ax, limit = new_axes(ax, (6, 1.5 + 0.22 * len(shown))), np.abs(shown).max() or 1.0
    image = ax.imshow(shown, "RdBu", vmin=-limit, vmax=limit, aspect="auto")
    ax.set_yticks(range(len(largest)), [names[f][:40] for f in largest], parse_math=False)
    labels = [name[:20] for name in classes[:30]]
    upright = sum(map(len, labels)) > 40
    ax.set_xticks(range(len(labels)), labels, parse_math=False, rotation=90 * upright)
    ax.set_xlabel("class" if len(classes) <= 30 else f"the first 30 of {len(classes)} classes")
    ax.figure.colorbar(image, ax=ax, label="standardised\ncoefficient")
    return ax


@dataclass(frozen=True, eq=False, repr=False)
class JointBumpsModel(MatrixModel):
    """The fields of `BumpsModel`, with a weight for each class on every bump."""

    centres: Floats
    sharpness: float
    reliance: Floats

    def _features(self, X: Matrix) -> Floats:
        return bumps(self.design.transform(X), self.centres, self.sharpness)

    def _of_class(self, k: int) -> BumpsModel:
        fields: Any = self.design, self.centres, self.sharpness, self.steps[..., k], self.reliance
        return BumpsModel(self.schema, self._binary, *fields)

    def importances(self) -> Floats:
        return self.reliance

    def __repr__(self) -> str:
        return f"{self._of_class(0)!r}, for {len(self.class_names)} classes"
