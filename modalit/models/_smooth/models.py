"""Fitted linear separators and sums of bumps, on a dense table."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.spatial.distance import cdist

from modalit._base.types import Floats, Matrix
from modalit._display.coefficients import draw_bars, draw_matrix, formula
from modalit._tables.features import GAP, NUMBER
from modalit.models._design import Design
from modalit.models._fitted import FeatureModel
from modalit.models._forms import Line, Radial


def with_constant(design: Design, X: Matrix) -> Floats:
    """The features of each row, after a constant: 1 with an intercept and 0 without."""
    Z = np.full((len(X), 1 + len(design.names)), float(design.centred))
    design.transform(X, out=Z[:, 1:])
    return Z


@dataclass(frozen=True, eq=False, repr=False)
class LinearModel(FeatureModel):
    """H(x) = intercept + coef · x.

    Attributes
    ----------
    coef : array
        One coefficient for each of `names`, in the units of the user's table. A joint model has
        a row of them for each class.
    intercept : float
        The score where every feature is 0. A joint model has one for each class.
    names : tuple of str
        The features: each numeric column, each common category, and "is missing" for each
        column that had gaps in training.
    """

    @property
    def names(self) -> tuple[str, ...]:
        return self.design.names

    @property
    def coef(self) -> Floats:
        return self._total[1:].T * self.design.factor

    @property
    def intercept(self) -> Any:
        intercept = self._total[0] - self.coef @ self.design.centre
        return intercept if self.class_names else float(intercept)

    def _features(self, X: Matrix, threads: int = 1) -> Floats:
        return with_constant(self.design, X)

    def as_features(self) -> Line:
        return Line(self.design, self._by_score)

    def terms(self, x: Matrix) -> list[tuple[str, Any]]:
        """The score of the average training row, and how far each column moves this one from it."""
        terms = (self._features(x[None])[0] * self._total.T).T
        moves = self.design.by_column(terms[1:], self.schema)
        return [("average row", terms[0])] * self.design.centred + [
            (f"{column.name} = {column.show(value)}", move)
            for column, value, move in zip(self.schema.columns, x, moves, strict=True)
        ]

    def importances(self) -> Floats:
        """The root mean square of each column's term, with its features taken as uncorrelated."""
        design, squares = self.design, (self._by_score[1:] ** 2).sum(axis=1)
        marks = design.level != NUMBER
        share = np.clip(design.mean[marks], 0, 1)
        squares[marks] *= design.factor[marks] ** 2 * share * (1 - design.centred * share)
        return np.sqrt(design.by_column(squares, self.schema))

    def draw(self, ax: Any = None) -> Any:
        if self.class_names:
            return draw_matrix(self.names, self.class_names, self._total[1:], ax)
        return draw_bars(self.names, self._total[1:], ax)

    def __repr__(self) -> str:
        """The formula, with every digit: a shifted column cancels most of the intercept's."""
        design, names = self.design, []
        gaps = set(design.source[design.level == GAP])
        for f, name in enumerate(design.names):
            has_gaps = design.source[f] in gaps and design.level[f] != GAP
            note = f"  (if missing: {float(design.mean[f])!r})" if has_gaps else ""
            names.append((name if design.level[f] == NUMBER else f"[{name}]") + note)
        scores = [f"H[{name}]" for name in self.class_names] or ["H"]
        parts = zip(scores, np.ravel(self.intercept), np.atleast_2d(self.coef), strict=True)
        title = self._title(f"Linear separator after {len(self.steps)} rounds")
        return "\n".join([title, *(formula(*part, names) for part in parts)])

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check_steps(1 + len(self.names))
        if self.steps[:, 0].any() and not self.design.centred:
            raise ValueError("The field steps has an intercept, and the design has none.")


def bumps(Z: Floats, centres: Floats, sharpness: float) -> Floats:
    """A constant, then exp(−sharpness · |z − centre|²) for each centre."""
    heights = np.exp(-np.minimum(sharpness * cdist(Z, centres, "sqeuclidean"), 300))
    return np.column_stack([np.ones(len(Z)), heights])


@dataclass(frozen=True, eq=False, repr=False)
class BumpsModel(FeatureModel):
    """H(x) = a constant plus a weighted bump for each centre, in standardised features."""

    centres: Floats
    sharpness: float

    def _features(self, X: Matrix, threads: int = 1) -> Floats:
        return bumps(self.design.transform(X), self.centres, self.sharpness)

    def as_features(self) -> Radial:
        return Radial(self.design, self._by_score, self.centres, self.sharpness)

    def terms(self, x: Matrix) -> list[tuple[str, Any]]:
        constant, score = self._total[0], self.walk(x[None])[0]
        return [("constant", constant), (f"{len(self.centres)} bumps", score - constant)]

    def importances(self) -> Floats:
        """For each column, the mean slope of the scores along it at the centres."""
        centres, slopes = self.centres, np.zeros(self.centres.shape)
        heights = bumps(centres, centres, self.sharpness)[:, 1:]
        for weights in self._by_score[1:].T:
            pulls = heights * weights
            slopes += np.abs(pulls @ centres - pulls.sum(axis=1)[:, None] * centres)
        return self.design.by_column(slopes.sum(axis=0) / max(1, len(centres)), self.schema)

    def __repr__(self) -> str:
        count, rounds = len(self.centres), len(self.steps)
        return self._title(f"Sum of {count} Gaussian bumps after {rounds} rounds")

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check("centres", len(self.centres), len(self.design.names))
        self._check_steps(1 + len(self.centres))
        if not 0 < self.sharpness < np.inf:
            raise ValueError("The field sharpness must be a positive number.")
