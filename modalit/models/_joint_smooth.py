"""The oracles of the linear model and of bumps for many classes: damped Newton steps.

From the chapter book/classes/steps.md (fingerprint d688ef25).
"""

from typing import Any

import numpy as np

from modalit._base.types import Floats
from modalit._boosting.joint_scores import JointScores
from modalit._boosting.protocol import Round, Sample
from modalit._kernels.scores.vectors import bend_rows
from modalit.models._bumps import Bumps, bumps
from modalit.models._joint_model import first_fields
from modalit.models._joint_smooth_models import JointBumpsModel, JointLinearModel
from modalit.models._linear import Linear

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

    def __init__(self, linear: Linear, scores: JointScores) -> None:
        binary, K = linear.start(scores.sample), scores.H.shape[1]

        def prepare(whole: Sample) -> tuple[Floats | None, Floats, Floats]:
            return principal_axes(binary.Z, whole.weight)

        self.rotation, Z, energy = scores.sample.shared(("axes", linear.intercept), prepare)
        super().__init__(scores, Z, energy)
        self.design, self.damping, self.least = binary.design, binary.damping * 2 / K, binary.least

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

    def model(self) -> JointLinearModel:
        steps = np.concatenate(self.steps)
        steps = steps if self.rotation is None else self.rotation @ steps
        steps -= steps.mean(axis=2, keepdims=True)  # what all classes share changes no estimate
        return JointLinearModel(*first_fields(self.scores), self.design, steps)


class JointBumpsOracle(MatrixOracle):
    """The mixtures of bumps are uncorrelated already, and equally rough."""

    def __init__(self, options: Bumps, scores: JointScores) -> None:
        binary = options.start(scores.sample)
        super().__init__(scores, binary.basis.values, binary.basis.energy)
        self.basis, self.damping = binary.basis, binary.damping

    def propose(self, residual: Floats) -> Round:
        return self.damped(np.full(len(self.energy), self.damping), 1)

    def accept(self, leverage: Floats) -> None:
        super().accept(leverage)
        self.damping = max(0.6 * self.damping, 1e-4)

    def model(self) -> JointBumpsModel:
        basis, sample = self.basis, self.scores.sample
        steps, centres = basis.mixtures @ np.concatenate(self.steps), basis.centres
        heights, slopes = bumps(centres, centres, basis.sharpness)[:, 1:], 0
        for weights in steps.sum(axis=0)[1:].T:
            pulls = heights * weights
            slopes += np.abs(pulls @ centres - pulls.sum(axis=1)[:, None] * centres).sum(axis=0)
        reliance = basis.design.by_column(np.asarray(slopes) / max(1, len(centres)), sample.schema)
        fields: Any = basis.design, steps, centres, basis.sharpness, reliance
        return JointBumpsModel(*first_fields(self.scores), *fields)
