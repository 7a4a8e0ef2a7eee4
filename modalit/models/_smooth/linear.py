"""The linear separator.

From the chapter book/models/linear.md (fingerprint b81aa9de).
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import issparse
from scipy.sparse.linalg import LinearOperator, cg

from modalit._base.options import check_flag
from modalit._base.types import Floats
from modalit._base.weights import tempered
from modalit._boosting.joint_scores import JointScores
from modalit._boosting.protocol import Architecture, Round, Sample, StoppingRule
from modalit.models._design import Design, row_blocks
from modalit.models._smooth.joint import JointLinearOracle
from modalit.models._smooth.models import LinearModel, with_constant
from modalit.models._smooth.sparse import SPARSE_RULE, SparseOracle

__all__ = ["Linear"]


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

    def __init__(self, sample: Sample, intercept: bool) -> None:
        def features(whole: Sample) -> tuple[Design, Floats]:
            return (design := Design.fit(whole, intercept)), with_constant(design, whole.X)

        self.sample, (self.design, Z) = sample, sample.shared(("linear", intercept), features)
        self.Z, self.H, self.steps = Z, np.zeros(len(Z)), [np.empty((0, Z.shape[1]))]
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
        return (SparseOracle if issparse(sample.X) else DampedOracle)(sample, bool(self.intercept))

    def _start_joint(self, sample: Sample, objective: Any, classes: Any) -> tuple[Any, Any]:
        scores = JointScores(sample, objective, classes)
        return JointLinearOracle(scores, Linear.start(self, sample)), scores

    def default_rounds(self, sample: Sample, validated: bool) -> int:
        if issparse(sample.X):
            return 100 if validated else 5
        return 300  # at full steps the edge is gone after a few dozen

    def stopping_rule(self, sample: Sample) -> StoppingRule:
        return SPARSE_RULE if issparse(sample.X) else StoppingRule()
