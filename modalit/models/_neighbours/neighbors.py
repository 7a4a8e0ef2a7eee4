"""Nearest neighbours, with coefficients found by boosting.

From the chapter book/models/neighbors.md (fingerprint ab7643ca).
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from modalit._base.options import check_number
from modalit._base.types import Floats
from modalit._boosting.joint_scores import JointScores
from modalit._boosting.protocol import Architecture, Round, Sample
from modalit.models._neighbours.joint import JointNeighborsOracle
from modalit.models._neighbours.search import Regions, Search, distinct_rows

__all__ = ["Neighbors"]


class OneAtATime(Regions):
    """A round is a constant step on the region that promises most."""

    def propose(self, residual: Floats) -> Round | None:
        gain = (self.members @ residual) ** 2 / self.mass
        best = int(gain.argmax())
        if gain[best] <= self.sample.least_gain:
            return None
        self.direction = 1.0 * (np.arange(len(self.rows)) == best)
        return Round(rows=np.flatnonzero((self.found == best).any(axis=1)))


class AllAtOnce(Regions):
    """A round moves every coefficient, in proportion to the mean residual of its region."""

    damping = 4.0  # holds the leverage below κ / damping

    def propose(self, residual: Floats) -> Round:
        weight = self.sample.weight
        if len(self.steps) == 1 and residual.sum() ** 2 / weight.sum() > 2 * self.sample.least_gain:
            self.direction = np.full(len(self.rows), 1 / self.k)  # first the base rate: h = 1
            return Round(shrink=False)
        self.direction = self.members @ residual / self.mass / self.k
        h = self.direction @ self.members
        l2 = self.damping * float(residual @ h) / self.sample.loss.kappa
        self.damping /= 2
        return Round(h=h, l2=l2, newton=True)


class Disjoint(Regions):
    """With one neighbour the regions do not overlap, so one round can step them all exactly."""

    def propose(self, residual: Floats) -> Round:
        return Round(part=self.found[:, 0], n_parts=len(self.rows), one_region=False)


FEW = 16  # distinct rows that are too few to average over


@dataclass(repr=False)
class Neighbors(Architecture):
    """Leveraged k-NN: a score is the sum of the coefficients of the k nearest prototypes.

    The prototypes are the distinct training rows, or a fixed random choice of 10,000 of them;
    every row counts in fitting their coefficients. Distance is Euclidean after each column is
    standardised, with categories one-hot and a missing value at its column's mean. Early rounds
    average over wide neighbourhoods and later ones sharpen them, so early stopping chooses the
    smoothness. With at most 16 distinct rows, a round moves one prototype's coefficient.

    This model is its training rows by nature. Whoever is given it, as a saved file, a pickle or
    an ONNX graph, can read those rows. `Bumps` is a smooth model that keeps none.

    Parameters
    ----------
    n_neighbors : int, optional
        The k of k-NN, lowered to the number of prototypes if there are fewer. The default is 1
        for at most 16 distinct rows, and then grows with their square root up to 15.

    Examples
    --------
    >>> from modalit import ModaBoostClassifier, datasets
    >>> from modalit.models import Neighbors
    >>> X, y, weight = datasets.long_servedio()
    >>> clf = ModaBoostClassifier(Neighbors()).fit(X, y, sample_weight=weight)
    >>> clf.predict_proba(X[:4])[:, 1].round(6).tolist()
    [0.75, 0.75, 0.75, 0.75]
    """

    n_neighbors: int | None = None

    def _search(self, sample: Sample) -> Search:
        k, distinct = self._sizes(sample)[1], sample.shared("distinct rows", distinct_rows)
        return sample.shared(("neighbours", k), lambda whole: Search(distinct, k, whole.threads))

    def start(self, sample: Sample) -> OneAtATime | Disjoint | AllAtOnce:
        (m, k), search = self._sizes(sample), self._search(sample)
        return (OneAtATime if m <= FEW else Disjoint if k == 1 else AllAtOnce)(sample, search)

    def _start_joint(self, sample: Sample, objective: Any, classes: Any) -> tuple[Any, Any]:
        scores = JointScores(sample, objective, classes)
        return JointNeighborsOracle(scores, self._search(sample)), scores

    def default_rounds(self, sample: Sample, validated: bool) -> int:
        m, k = self._sizes(sample)
        return 200 if m <= FEW else 60 if validated or k == 1 else 5

    def _sizes(self, sample: Sample) -> tuple[int, int]:
        """The numbers of prototypes and of neighbours, which are the same in every fold."""
        k = self.n_neighbors
        check_number("n_neighbors", k, 1, whole=True, optional=True)
        m = len(sample.shared("distinct rows", distinct_rows).rows)
        k = min(m, int(k or (1 if m <= FEW else min(15, 0.75 * m**0.5))))
        if k > 50 and k * len(sample.X) > 10**8:
            raise ValueError(
                f"n_neighbors={k} on {len(sample.X):,} rows needs too much memory. "
                f"Use at most {max(50, 10**8 // len(sample.X))}."
            )
        return m, k
