"""The oracles of the linear model and of bumps for many classes: damped Newton steps.

From the chapter book/classes/steps.md (fingerprint 53c60f2a).
"""

from typing import Any

import numpy as np

from modalit._base.types import Floats
from modalit._boosting.joint_scores import JointScores
from modalit._boosting.protocol import Round, Sample
from modalit._kernels.scores.vectors import bend_rows
from modalit.models._smooth.models import BumpsModel, LinearModel

__all__ = ["JointBumpsOracle", "JointLinearOracle"]


def newton_step(
    scores: JointScores, Z: Floats, energy: Floats, damping: Floats, n_steps: int
) -> tuple[Floats, Floats]:
    """A matrix D towards (Hessian + 2 · damping) D = Zᵀ residual, and the hypothesis Z D."""
    c, weight, ridge = scores.objective.loss.bend(scores.p), scores._weight, 2 * damping[:, None]
    guess = np.outer(energy, weight @ (c * (1 - c / c.sum(axis=1, keepdims=True)))) + ridge
    left = Z.T @ scores.residual
    D, h, way = np.zeros_like(left), np.zeros_like(c), left / guess
    size = first = np.vdot(left, way)
    for step in range(1, n_steps + 1):
        bent = (moved := Z @ way).copy()
        bend_rows(weight, c, bent)
        length = size / (abs(np.vdot(moved, bent)) + np.vdot(way, ridge * way) + 1e-300)
        D += length * way
        h += length * moved
        if step == n_steps or size == 0:
            break
        left -= length * (Z.T @ bent + ridge * way)
        size, before = np.vdot(left, left / guess), size
        if size < 0.01 * first:
            break
        way = left / guess + size / before * way
    return D, h


class MatrixOracle:
    """The region is everything, and the hypothesis is the features Z times a matrix."""

    def __init__(self, scores: JointScores, Z: Floats, energy: Floats) -> None:
        self.scores, self.Z, self.energy = scores, Z, energy
        self.steps = [np.empty((0, Z.shape[1], scores.H.shape[1]))]

    def damped(self, damping: Floats, n_steps: int) -> Round:
        self.direction, h = newton_step(self.scores, self.Z, self.energy, damping, n_steps)
        return Round(h=h, l2=2 * float(damping @ (self.direction**2).sum(axis=1)), newton=True)

    def accept(self, leverage: Floats) -> None:
        self.steps.append(leverage * self.direction[None])


def principal_axes(Z: Floats, weight: Floats) -> tuple[Floats | None, Floats, Floats]:
    """A rotation that makes the features uncorrelated, its result, and their mean squares."""
    s = weight / weight.sum()
    if Z.shape[1] > 1000:  # too wide to turn
        return None, Z, np.einsum("i,ij,ij->j", s, Z, Z)
    rotation = np.eye(Z.shape[1])
    rotation[1:, 1:] = np.linalg.eigh((Z[:, 1:].T * s) @ Z[:, 1:])[1]
    Z = Z @ rotation
    return rotation, Z, np.einsum("i,ij,ij->j", s, Z, Z)


class JointLinearOracle(MatrixOracle):
    """The damping falls to a third in each full step, as it does for two classes."""

    def __init__(self, scores: JointScores, binary: Any) -> None:
        def prepare(whole: Sample) -> tuple[Floats | None, Floats, Floats]:
            return principal_axes(binary.Z, whole.weight)

        self.design, self.least, K = binary.design, binary.least, scores.H.shape[1]
        self.rotation, Z, energy = scores.sample.shared(("axes", self.design.centred), prepare)
        super().__init__(scores, Z, energy)
        self.damping = binary.damping * 2 / K

    def propose(self, residual: Floats) -> Round | None:
        spent = self.damping < self.least
        if spent and np.abs(self.Z.T @ residual).max() < 1e-7 * self.scores.total:
            return None
        damping = np.full(len(self.energy), self.damping + self.least)
        damping[0] = self.least  # the intercept is free
        return self.damped(damping, 20 if self.damping < 1e-4 else 4)._replace(newton=not spent)

    def accept(self, leverage: Floats) -> None:
        super().accept(leverage)
        self.damping /= 3 ** np.clip(leverage[0], 0.5, 1)

    def model(self) -> LinearModel:
        steps = np.concatenate(self.steps)
        steps = steps if self.rotation is None else self.rotation @ steps
        steps -= steps.mean(axis=2, keepdims=True)  # what all classes share changes no estimate
        sample, names = self.scores.sample, self.scores.class_names
        return LinearModel(sample.schema, sample.loss, self.design, steps, class_names=names)


class JointBumpsOracle(MatrixOracle):
    """The mixtures of bumps are uncorrelated already, and equally rough."""

    def __init__(self, scores: JointScores, binary: Any) -> None:
        super().__init__(scores, binary.basis.values, binary.basis.energy)
        self.basis, self.damping = binary.basis, binary.damping

    def propose(self, residual: Floats) -> Round:
        return self.damped(np.full(len(self.energy), self.damping), 1)

    def accept(self, leverage: Floats) -> None:
        super().accept(leverage)
        self.damping = max(0.6 * self.damping, 1e-4)

    def model(self) -> BumpsModel:
        (design, centres, sharpness, mixtures, *_), sample = self.basis, self.scores.sample
        fields = design, mixtures @ np.concatenate(self.steps), centres, sharpness
        return BumpsModel(sample.schema, sample.loss, *fields, class_names=self.scores.class_names)
