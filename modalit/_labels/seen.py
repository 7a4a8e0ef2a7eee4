"""Everything that was seen of each row, before any flip rate is known."""

import hashlib
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from modalit._base.types import Bools, Floats, Ints

FLOOR = 1e-12  # the chance of a label that the flips call impossible


@dataclass(frozen=True, eq=False)
class Seen:
    """Votes, which flips may have spoilt, and knowledge, which they cannot."""

    n_rows: int
    n_classes: int
    row: Ints  # for each vote: its row,
    source: Ints  # who cast it,
    label: Ints  # and for which class
    known: Floats | None = None  # rows × classes: a factor of the likelihood

    @classmethod
    def single(cls, labels: Ints, n_classes: int) -> "Seen":
        """One label a row, all from one source."""
        m = len(labels)
        return cls(m, n_classes, np.arange(m), np.zeros(m, np.intp), labels)

    @classmethod
    def without_votes(cls, known: Floats) -> "Seen":
        none = np.zeros(0, np.intp)
        return cls(len(known), known.shape[1], none, none, none, known)

    @cached_property
    def _codes(self) -> tuple[Ints, Ints]:
        codes = self.source.astype(np.int64) * self.n_classes + self.label
        occurs = np.bincount(codes) > 0
        return np.flatnonzero(occurs), (occurs.cumsum() - 1)[codes]

    @property
    def pairs(self) -> tuple[Ints, Ints]:
        """The source and the label of each pair of them that occurs, in order."""
        return np.divmod(self._codes[0], self.n_classes)

    @property
    def pair(self) -> Ints:
        """Each vote's place among `pairs`."""
        return self._codes[1]

    def tally(self, worth: Any = 1.0) -> Any:
        """The votes as a sparse table of rows × `pairs`, whose size follows the votes cast."""
        cells = np.broadcast_to(worth, self.row.shape), (self.row, self.pair)
        return csr_array(cells, shape=(self.n_rows, len(self._codes[0])))

    @cached_property
    def by_label(self) -> Any:
        """The same as rows × classes, as if all votes came from one source."""
        cells = np.ones(len(self.row)), (self.row, self.label)
        return csr_array(cells, shape=(self.n_rows, self.n_classes))

    @cached_property
    def n_votes(self) -> Ints:
        return np.bincount(self.row, minlength=self.n_rows)

    @property
    def has_one_vote_each(self) -> bool:
        return bool((self.n_votes == 1).all())

    @property
    def says_something(self) -> Bools:
        if self.known is None or len(self.row):
            return self.n_votes > 0
        return np.ptp(self.known[:, self.known.any(axis=0)], axis=1) > 0

    def at_face_value(self) -> Floats:
        """Each row's share of votes for each class, or what is known of a row without any."""
        shares = self.by_label.toarray()
        shares[self.n_votes == 0] = 1 if self.known is None else self.known[self.n_votes == 0]
        return shares / shares.sum(axis=1, keepdims=True)

    def wrong(self) -> Floats:
        """Rows × classes: how many of a row's votes are wrong, if that is its class."""
        return self.n_votes[:, None] - self.by_label.toarray()

    def with_truth(self, truth: Ints) -> "Seen":
        """The same, beside the class of each row whose `truth` is not -1."""
        certain = truth[:, None] == np.arange(self.n_classes)
        known = np.where(truth[:, None] >= 0, certain, 1.0 if self.known is None else self.known)
        return replace(self, known=known)

    def take(self, rows: Ints) -> "Seen":
        """These rows alone, which are in rising order."""
        place = np.full(self.n_rows, -1)
        place[rows] = np.arange(len(rows))
        votes = np.array([place[self.row], self.source, self.label])[:, place[self.row] >= 0]
        known = None if self.known is None else self.known[rows]
        return Seen(len(rows), self.n_classes, votes[0], votes[1], votes[2], known)

    def among(self, kept: Bools) -> "Seen":
        """The reverse: these are the `kept` rows of a table, and nothing was seen of the others."""
        if kept.all():
            return self
        known = self.known
        known = None if known is None else spread_over(kept, known, known.any(axis=0))
        return replace(self, n_rows=len(kept), row=np.flatnonzero(kept)[self.row], known=known)

    def counted(self, given: Ints) -> "Seen":
        """The labels that can be wrong: the votes, or without any, each row's `given` label."""
        rows = np.flatnonzero(given >= 0)
        one_each = Seen(self.n_rows, self.n_classes, rows, 0 * rows, given[rows])
        return self if len(self.row) else one_each

    def fingerprint(self) -> str:
        """A digest of the labels, whoever gave them and whatever classes a review may add."""
        table = self.by_label.toarray() if len(self.row) else self.at_face_value().round(6)
        return hashlib.sha256(table[:, table.any(axis=0)].tobytes()).hexdigest()


def spread_over(kept: Bools, values: Any, blank: Any) -> Any:
    """The values of the `kept` rows, with `blank` in every other."""
    if kept.all():
        return values
    result = np.full(kept.shape + values.shape[1:], blank, values.dtype)
    result[kept] = values
    return result
