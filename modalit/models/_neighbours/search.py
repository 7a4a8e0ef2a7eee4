"""Choose the prototypes, and search them once for all folds and classes.

From the chapter book/models/neighbors.md (fingerprint fe248ded).
"""

from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from modalit._base.types import Bools, Floats, Ints, Matrix
from modalit._boosting.protocol import Sample
from modalit._kernels.nearest import nearest
from modalit.models._design import Design
from modalit.models._neighbours.model import NeighborsModel

__all__ = ["Regions", "Search", "distinct_rows"]


MAX_PROTOTYPES = 10_000


class Distinct(NamedTuple):
    """The sample's features, and its distinct rows of positive weight in a fixed shuffled order."""

    design: Design
    Z: Floats
    rows: Ints  # one row for each prototype
    prototype: Ints  # for each row the prototype that equals it, or len(rows) for none


def distinct_rows(sample: Sample) -> Distinct:
    """Merge equal rows, found by their projection on a random line, and keep a bounded number."""
    design, rng = Design.fit(sample), np.random.default_rng(0)
    Z, seen = design.transform(sample.X), np.flatnonzero(sample.weight > 0)
    projection = np.einsum("ij,j->i", Z, rng.normal(size=Z.shape[1]))
    _, first, group = np.unique(projection[seen], return_index=True, return_inverse=True)
    kept = rng.permutation(len(first))[:MAX_PROTOTYPES]
    number, prototype = np.full(len(first), len(kept)), np.full(len(Z), len(kept))
    number[kept] = np.arange(len(kept))
    prototype[seen] = number[group]
    return Distinct(design, Z, seen[first[kept]], prototype)


class Search:
    """One search for somewhat more than k neighbours, from which every fold takes its own k."""

    def __init__(self, distinct: Distinct, k: int, threads: int) -> None:
        self.distinct, self.k, self.threads = distinct, k, threads
        Z, rows = distinct.Z, distinct.rows
        self.candidates = nearest(Z, Z[rows], min(len(rows), 3 * k // 2 + 5), threads)
        self._found: dict[bytes, tuple[Ints, Ints]] = {}  # of each fold, for all its classes
        self._prototypes: dict[bytes, Floats] = {}

    def among(self, weight: Floats) -> tuple[Ints, Ints]:
        """The rows that are prototypes under these weights, and each row's nearest of them."""
        _, _, rows, prototype = self.distinct
        allowed = np.bincount(prototype, weight, len(rows) + 1)[:-1] > 0
        if (key := allowed.tobytes()) not in self._found:
            self._found[key] = self._strike_out(allowed)
        return self._found[key]

    def prototypes(self, X: Matrix, rows: Ints) -> Floats:
        """These rows of the table, as one array that the models of all classes share."""
        return self._prototypes.setdefault(rows.tobytes(), X[rows].astype(float, copy=False))

    def _strike_out(self, allowed: Bools) -> tuple[Ints, Ints]:
        _, Z, rows, _ = self.distinct
        k = min(self.k, int(allowed.sum()))
        usable = allowed[self.candidates]
        rank = usable.cumsum(axis=1, dtype=np.int32)
        enough = rank[:, -1] >= k
        chosen = self.candidates[usable & (rank <= k) & enough[:, None]]
        found = np.empty((len(Z), k), np.int32)
        found[enough] = (allowed.cumsum() - 1)[chosen].reshape(-1, k)
        if not enough.all():
            found[~enough] = nearest(Z[~enough], Z[rows[allowed]], k, self.threads)
        return rows[allowed], found


class Regions:
    """The rows that have each prototype among their k nearest, and the steps taken so far."""

    def __init__(self, sample: Sample, search: Search) -> None:
        self.sample, self.design = sample, search.distinct.design
        self.search, (self.rows, self.found) = search, search.among(sample.weight)
        (n_rows, self.k), m = self.found.shape, len(self.rows)
        entries = np.ones(self.found.size), self.found.ravel(), np.arange(n_rows + 1) * self.k
        self.members = csr_array(entries, shape=(n_rows, m)).T  # prototypes × rows
        self.mass = np.maximum(self.members @ sample.weight, 1e-300)
        self.steps, self.direction = [np.empty((0, m))], np.ones(m)

    def accept(self, leverage: Floats) -> None:
        """Move the coefficients along the `direction` of the round just proposed."""
        self.steps.append(leverage * self.direction)

    def model(self, **joint: Any) -> NeighborsModel:
        schema, loss, X = self.sample.schema, self.sample.loss, self.sample.X
        prototypes, steps = self.search.prototypes(X, self.rows), np.vstack(self.steps)
        return NeighborsModel(schema, loss, self.design, steps, prototypes, self.k, **joint)
