"""A smooth architecture: a sum of Gaussian bumps, centred among the training rows.

From the chapter book/models/sixth.md (fingerprint 1228d350).
"""

from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import eigh
from scipy.spatial.distance import cdist

from modalit._base.options import check_number
from modalit._base.types import Floats
from modalit._base.weights import tempered
from modalit._boosting.joint_scores import JointScores
from modalit._boosting.protocol import Architecture, Round, Sample
from modalit.models._design import Design
from modalit.models._smooth.joint import JointBumpsOracle
from modalit.models._smooth.models import BumpsModel, bumps

__all__ = ["Bumps"]


def place_centres(Z: Floats, rng: np.random.Generator) -> Floats:
    """Up to 400 means of four distinct rows that lie close together. None is a row."""
    projection = np.einsum("ij,j->i", Z.round(2), rng.normal(size=Z.shape[1]))
    distinct = Z[rng.permutation(np.unique(projection, return_index=True)[1])[:2000]]
    groups = cdist(distinct[:400], distinct, "sqeuclidean").argsort(axis=1, kind="stable")[:, :4]
    shares = rng.uniform(1, 2, groups.shape)
    means = np.einsum("cg,cgj->cj", shares, distinct[groups]) / shares.sum(axis=1, keepdims=True)
    centres = means.astype(np.float32).astype(float)  # half the digits to save
    return centres[cdist(centres, Z, "sqeuclidean").min(axis=1) > 1e-10]


class Basis(NamedTuple):
    """Mixtures of the bumps that are orthogonal on the sample, and of equal roughness."""

    design: Design
    centres: Floats
    sharpness: float
    mixtures: Floats  # bumps × mixtures
    values: Floats  # rows × mixtures
    energy: Floats  # each mixture's weighted mean square: the larger, the smoother


def make_basis(sample: Sample, sharpness: float) -> Basis:
    design = Design.fit(sample)
    Z, s = design.transform(sample.X), sample.weight / tempered(sample.weight).sum()
    centres = place_centres(Z[s > 0], np.random.default_rng(sample.seed))
    sharpness /= max(1, len(set(design.source[design.factor > 0])))
    values = bumps(Z, centres, sharpness)
    roughness = 1e-4 * np.eye(1 + len(centres))
    roughness[1:, 1:] += bumps(centres, centres, sharpness)[:, 1:]
    roughness[0, 0] = 1
    root = values * np.sqrt(s[:, None])
    energy, mixtures = eigh(root.T @ root, roughness)
    keep = energy > 1e-7 * energy[-1] / s.sum()
    mixtures = mixtures[:, keep]
    return Basis(design, centres, sharpness, mixtures, values @ mixtures, energy[keep])


class BumpsOracle:
    """The region is everything. The weak hypothesis is the residual, smoothed less each round."""

    def __init__(self, sample: Sample, basis: Basis) -> None:
        self.sample, self.basis, self.damping = sample, basis, 32 / sample.loss.kappa
        self.steps = [np.empty((0, len(basis.energy)))]

    def propose(self, residual: Floats) -> Round:
        curvature = 2 * np.abs(residual).sum() / self.sample.loss.kappa  # exact at p = ½
        self.direction = residual @ self.basis.values
        self.direction /= curvature * self.basis.energy + self.damping
        l2 = self.damping * float(self.direction @ self.direction)
        return Round(h=self.basis.values @ self.direction, l2=l2, newton=True)

    def accept(self, leverage: Floats) -> None:
        self.steps.append(leverage * self.direction)
        self.damping = max(0.6 * self.damping, 1e-4)

    def model(self) -> BumpsModel:
        design, centres, sharpness, mixtures, *_ = self.basis
        steps = np.vstack(self.steps) @ mixtures.T
        return BumpsModel(self.sample.schema, self.sample.loss, design, steps, centres, sharpness)


@dataclass(repr=False)
class Bumps(Architecture):
    """A weighted sum of up to 400 Gaussian bumps, which draws smooth, curved boundaries.

    Each bump is centred on a mean of several distinct training rows, and never on a row. Early
    rounds fit the broad shape and later ones the detail, so early stopping chooses the smoothness.

    Parameters
    ----------
    sharpness : float, default 1.0
        A larger one makes the bumps narrower. At 1, a bump falls to 1/e at a distance of one
        standard deviation in every column.

    Examples
    --------
    >>> from sklearn.datasets import make_circles
    >>> from modalit import ModaBoostClassifier
    >>> from modalit.models import Bumps
    >>> X, y = make_circles(200, noise=0.05, factor=0.4, random_state=0)
    >>> ModaBoostClassifier(Bumps(), random_state=0).fit(X, y).predict([[0, 0], [0, 1]]).tolist()
    [1, 0]
    """

    sharpness: float = 1.0

    _joint_from = 13  # classes; with fewer, a blend gives each class its own bumps

    def start(self, sample: Sample) -> BumpsOracle:
        check_number("sharpness", self.sharpness, 1e-9)
        prepare = partial(make_basis, sharpness=self.sharpness)
        return BumpsOracle(sample, sample.shared(("bumps", self.sharpness), prepare))

    def _start_joint(self, sample: Sample, objective: Any, classes: Any) -> tuple[Any, Any]:
        scores = JointScores(sample, objective, classes)
        return JointBumpsOracle(scores, Bumps.start(self, sample)), scores

    def default_rounds(self, sample: Sample, validated: bool) -> int:
        return 24 if validated else 6
