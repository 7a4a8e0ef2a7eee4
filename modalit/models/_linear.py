"""The linear separator.

From the chapter book/models/linear.md (fingerprint cfa38f5a).
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from scipy.sparse import issparse
from scipy.sparse.linalg import LinearOperator, cg

from modalit._base.fields import is_finite_array
from modalit._base.options import check_flag
from modalit._base.types import Floats, Matrix
from modalit._base.weights import tempered
from modalit._boosting.joint_scores import JointScores
from modalit._boosting.model import Model
from modalit._boosting.protocol import Architecture, Round, Sample, StoppingRule
from modalit._display.coefficients import draw_bars
from modalit._tables.features import GAP, NUMBER
from modalit.models._design import Design, row_blocks
from modalit.models._sparse_linear import SPARSE_RULE, SparseOracle

__all__ = ["Linear", "LinearModel"]


def with_constant(design: Design, X: Matrix) -> Floats:
    """The features of each row, after a constant: 1 with an intercept and 0 without."""
    Z = np.full((len(X), 1 + len(design.names)), float(design.centred))
    for rows in row_blocks(*Z.shape):
        Z[rows, 1:] = design.transform(X[rows])
    return Z


def linear_features(sample: Sample, intercept: bool) -> tuple[Design, Floats]:
    design = Design.fit(sample, centred=intercept)
    return design, with_constant(design, sample.X)


@dataclass(frozen=True, eq=False, repr=False)
class LinearModel(Model):
    """H(x) = intercept + coef · x.

    Attributes
    ----------
    coef : array
        One coefficient for each of `names`, in the units of the user's table.
    intercept : float
        The score where every feature is 0.
    names : tuple of str
        The features: each numeric column, each common category, and "is missing" for each
        column that had gaps in training.
    """

    design: Design
    steps: Floats  # what each round added to the constant and to each standardised coefficient

    @property
    def names(self) -> tuple[str, ...]:
        return self.design.names

    @property
    def coef(self) -> Floats:
        return self._total[1:] * self.design.factor

    @property
    def intercept(self) -> float:
        return float(self._total[0] - self.coef @ self.design.centre)

    @property
    def _total(self) -> Floats:
        return self.steps.sum(axis=0)

    def stages(self, X: Matrix) -> Iterator[Floats]:
        Z, score = with_constant(self.design, X), np.zeros(len(X))
        for step in self.steps:
            score = score + np.einsum("ij,j->i", Z, step)
            yield score

    def walk(self, X: Matrix, threads: int = 1) -> Floats:
        score, total = np.empty(len(X)), self._total
        for rows in row_blocks(len(X), len(total)):  # unlike BLAS, einsum sums every row alike
            score[rows] = np.einsum("ij,j->i", with_constant(self.design, X[rows]), total)
        return score

    def terms(self, x: Matrix) -> list[tuple[str, float]]:
        return column_terms(self, x)

    def importances(self) -> Floats:
        return column_sizes(self)

    def draw(self, ax: Any = None) -> Any:
        return draw_bars(self.names, self._total[1:], ax)

    def __repr__(self) -> str:
        return linear_text(self)

    def __post_init__(self) -> None:
        check_linear(self)


def column_terms(model: LinearModel, x: Matrix) -> list[tuple[str, float]]:
    """The score of the average training row, and how far each column moves this one from it."""
    terms = with_constant(model.design, x[None])[0] * model._total
    moves = model.design.by_column(terms[1:], model.schema)
    return [("average row", float(terms[0]))] * model.design.centred + [
        (f"{column.name} = {column.show(value)}", float(move))
        for column, value, move in zip(model.schema.columns, x, moves, strict=True)
    ]


def column_sizes(model: LinearModel) -> Floats:
    """The root mean square of each column's term, with its features taken as uncorrelated."""
    design, squares = model.design, model._total[1:] ** 2
    marks = design.level != NUMBER
    share = np.clip(design.mean[marks], 0, 1)
    squares[marks] *= design.factor[marks] ** 2 * share * (1 - design.centred * share)
    return np.sqrt(design.by_column(squares, model.schema))


def check_linear(model: LinearModel) -> None:
    if not (
        is_finite_array(model.steps, 2)
        and model.steps.shape[1] == 1 + len(model.names)
        and model.design.reads(model.schema)
        and (model.design.centred or not model.steps[:, 0].any())
    ):
        raise ValueError("A linear model needs finite steps, one for each of its features.")


def linear_text(model: LinearModel) -> str:
    """The formula, with every digit: a shifted column cancels most of the intercept's."""
    design = model.design
    lines = [f"Linear separator after {len(model.steps)} rounds", f"H = {model.intercept!r}"]
    gaps = set(design.source[design.level == GAP])
    for f, coef in enumerate(model.coef.tolist()):
        name = design.names[f] if design.level[f] == NUMBER else f"[{design.names[f]}]"
        has_gaps = design.source[f] in gaps and design.level[f] != GAP
        note = f"  (if missing: {float(design.mean[f])!r})" if has_gaps else ""
        lines.append(f"  {'-' if coef < 0 else '+'} {abs(coef)!r} * {name}{note}")
    return "\n".join(lines)


def damped_newton(Z: Floats, curvature: Floats, damping: Floats, correlation: Floats) -> Floats:
    """Solve (Zᵀ diag(curvature) Z + diag(damping)) direction = correlation."""
    width = Z.shape[1]
    if width > 400:  # too wide to form the matrix: a rough solution still has an edge
        product = LinearOperator(
            (width, width), lambda v: (curvature * (Z @ v)) @ Z + damping * v, dtype=float
        )
        return cg(product, correlation, rtol=1e-3, maxiter=100)[0]
    matrix = np.diag(damping)
    for rows in row_blocks(*Z.shape):
        root = Z[rows] * np.sqrt(curvature[rows, None])
        matrix += root.T @ root
    return np.asarray(np.linalg.solve(matrix, correlation), float)


class DampedOracle:
    """The region is everything, and the hypothesis a Newton direction, less damped each time."""

    def __init__(self, sample: Sample, design: Design, Z: Floats) -> None:
        self.sample, self.design, self.Z = sample, design, Z
        self.H, self.steps = np.zeros(len(Z)), [np.empty((0, Z.shape[1]))]
        total, kappa = tempered(sample.weight).sum(), sample.loss.kappa
        self.damping, self.least = 8 * (total + Z.shape[1]) / kappa, 1e-12 * total / kappa

    def propose(self, residual: Floats) -> Round | None:
        weight, correlation = self.sample.weight, residual @ self.Z
        if self.damping < self.least and np.abs(correlation).max() < 1e-7 * weight.sum():
            return None  # what is left is the rounding error of columns that repeat each other
        curvature = weight * self.sample.loss._curvature(self.H)
        damping = np.full(len(correlation), self.damping + self.least)
        damping[0] = self.least  # the intercept is free
        self.direction = damped_newton(self.Z, curvature, damping, correlation)
        self.h = self.Z @ self.direction
        return Round(h=self.h, l2=float(damping @ self.direction**2), newton=self.damping > 0.1)

    def accept(self, leverage: Floats) -> None:
        self.H += leverage * self.h
        self.steps.append(leverage * self.direction)
        self.damping /= 3 ** np.clip(leverage[0], 0.1, 1)  # a short step lowers it less

    def model(self) -> LinearModel:
        return LinearModel(self.sample.schema, self.sample.loss, self.design, np.vstack(self.steps))


@dataclass(repr=False)
class Linear(Architecture):
    """A linear separator: one coefficient for each numeric column and each common category.

    The rounds lead from heavily shrunk coefficients to the unpenalised minimiser of the loss,
    much as a falling ridge penalty does, so early stopping is what regularises. Under 100 rows,
    ask for it with `early_stopping=True`.

    The scale and offset of a column do not matter. A missing value counts as the column's training
    mean, and gets a coefficient of its own if the column had gaps in training. An infinite value
    counts as just beyond the largest or smallest one seen. The table's 300 commonest categories
    get a coefficient each, unless only a row or two have them. The rest of a column share a score.

    Parameters
    ----------
    intercept : bool, default True
        Whether the score has a constant term. Without one, the boundary H = 0 passes through
        the origin.

    Examples
    --------
    >>> from modalit import ModaBoostClassifier, datasets
    >>> from modalit.models import Linear
    >>> X, y, weight = datasets.long_servedio()
    >>> clf = ModaBoostClassifier(Linear(intercept=False)).fit(X, y, sample_weight=weight)
    >>> clf.model_.coef.round(3).tolist()
    [1.17, 5.572]
    """

    intercept: bool = True

    accepts_sparse = True

    def start(self, sample: Sample) -> DampedOracle | SparseOracle:
        check_flag("intercept", self.intercept)
        if issparse(sample.X):
            return SparseOracle(sample, bool(self.intercept))
        prepare = partial(linear_features, intercept=bool(self.intercept))
        return DampedOracle(sample, *sample.shared(("linear", self.intercept), prepare))

    def _start_joint(self, sample: Sample, objective: Any, classes: Any) -> tuple[Any, Any]:
        from modalit.models._joint_smooth import JointLinearOracle

        scores = JointScores(sample, objective, classes)
        return JointLinearOracle(self, scores), scores

    def default_rounds(self, sample: Sample, validated: bool) -> int:
        if issparse(sample.X):
            return 100 if validated else 5
        return 300  # at full steps the edge is gone after a few dozen

    def stopping_rule(self, sample: Sample) -> StoppingRule:
        return SPARSE_RULE if issparse(sample.X) else StoppingRule()
