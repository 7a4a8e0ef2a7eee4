"""Everything that was seen of each row, before any flip rate is known.

From the chapter book/labels/likelihood.md (fingerprint c2399d6c).
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from modalit._base.types import Bools, Floats, Ints

__all__ = ["FLOOR", "Seen", "tally_of"]


FLOOR = 1e-12  # the chance of a label that the flips call impossible


def tally_of(row: Ints, source: Any, label: Ints, shape: tuple[int, int, int]) -> Any:
    """Count votes in a sparse table, with a column for each pair of a source and a label."""
    n_rows, n_sources, n_classes = shape
    cells = row, source * n_classes + label.astype(np.int64)
    return csr_array((np.ones(len(row)), cells), shape=(n_rows, n_sources * n_classes))


def by_vote(flips: Floats) -> Floats:
    """The likelihood of one vote, for each column of a tally."""
    return np.swapaxes(flips, -1, -2).reshape(-1, flips.shape[-1]) + FLOOR


def log_likelihood(tally: Any, flips: Floats) -> Floats:
    """Of all of each row's votes, as classes × rows."""
    return np.ascontiguousarray((tally @ np.log(by_vote(flips))).T)


@dataclass(frozen=True, eq=False)
class Seen:
    """Votes, which flips may have spoilt, and knowledge, which they cannot."""

    n_classes: int
    tally: Any  # from `tally_of`; it may be empty
    known: Floats | None = None  # rows × classes: a factor of the likelihood
    soft: Floats | None = None  # rows × classes: a target, in place of all that

    @classmethod
    def single(cls, labels: Ints, n_classes: int) -> "Seen":
        """One label a row, all from one source."""
        m = len(labels)
        return cls(n_classes, tally_of(np.arange(m), 0, labels, (m, 1, n_classes)))

    @classmethod
    def without_votes(cls, known: Floats) -> "Seen":
        return cls(known.shape[1], csr_array(known.shape), known)

    def take(self, rows: Ints) -> "Seen":
        known, soft = (None if part is None else part[rows] for part in (self.known, self.soft))
        return Seen(self.n_classes, self.tally[rows], known, soft)

    def likelihood(self, flips: Floats) -> tuple[Floats, Any]:
        """L as classes × rows, given each source's flips; and the log of a factor left out."""
        if self.tally.nnz == 0 and self.known is not None:
            return self.known.T, 0.0
        if self.has_one_vote_each:
            L = by_vote(flips).T.take(self.tally.indices, axis=1)
            return L if self.known is None else L * self.known.T, 0.0
        logs = log_likelihood(self.tally, flips)
        if self.known is not None:
            logs += np.log(self.known.T, out=np.full_like(logs, -np.inf), where=self.known.T > 0)
        return np.exp(logs - logs.max(axis=0)), logs.max(axis=0)

    def counts(self, q: Floats) -> Floats:
        """How often each source gave each label to each class, if q (classes × rows) is right."""
        return np.swapaxes((self.tally.T @ q.T).reshape(-1, *2 * [self.n_classes]), 1, 2)

    @cached_property
    def n_votes(self) -> Floats:
        return self.tally.sum(axis=1)

    @cached_property
    def has_one_vote_each(self) -> bool:
        return bool((self.n_votes == 1).all())

    @property
    def n_sources(self) -> int:
        return self.tally.shape[1] // self.n_classes

    @property
    def is_verified(self) -> Bools:
        """The rows whose class is beyond doubt."""
        if self.known is None:
            return np.zeros(len(self.n_votes), bool)
        return np.count_nonzero(self.known, axis=1) == 1

    def pooled(self) -> "Seen":
        """As if all votes came from one source."""
        votes, shape = self.tally.tocoo(), (len(self.n_votes), self.n_classes)
        cells = votes.row, votes.col % self.n_classes
        return replace(self, tally=csr_array((votes.data, cells), shape=shape))

    def at_face_value(self) -> Floats:
        """Each row's share of votes for each class, or what is known of a row without any."""
        if self.soft is not None:
            return self.soft
        shares = self.pooled().tally.toarray()
        shares[self.n_votes == 0] = 1 if self.known is None else self.known[self.n_votes == 0]
        return shares / shares.sum(axis=1, keepdims=True)

    @property
    def says_something(self) -> Bools:
        if self.soft is not None:
            return np.ones(len(self.soft), bool)
        return (self.n_votes > 0) | (self.known is not None and np.ptp(self.known, axis=1) > 0)
