"""A random sample of the rows, checked by a person, and the totals that it certifies.

From the chapter book/labels/review.md (fingerprint 441f3d08).
"""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.sparse import coo_array
from scipy.special import stdtrit

from modalit._base.types import Floats, Ints

__all__ = ["Estimate", "Review", "stratify"]


DOUBT = 0.2  # the share of each row's posterior that the design spreads evenly over the classes
FLOOR = 0.7  # no row's standard deviation counts for less than this share of the mean


def stratify(values: Floats, posterior: Floats, n: int) -> tuple[Ints, Ints]:
    """An order of the rows, and the n + 1 edges that cut it into strata."""
    chance = (1 - DOUBT) * np.nan_to_num(posterior) + DOUBT / values.shape[1]
    chance /= chance.sum(axis=1, keepdims=True)
    mean = (chance * values).sum(axis=1)
    spread = np.sqrt((chance * (values - mean[:, None]) ** 2).sum(axis=1))
    label = np.unique(values.argmin(axis=1), return_inverse=True)[1]
    order = np.lexsort((np.where(label % 2, -mean, mean), label))
    size = np.maximum(spread, FLOOR * spread.mean() or 1)[order]
    edges = np.searchsorted(size.cumsum() - size / 2, np.linspace(0, size.sum(), n + 1))
    spare = np.maximum.accumulate(edges - np.arange(n + 1))  # so that no stratum is empty
    return order, np.minimum(spare, len(order) - n) + np.arange(n + 1)


@dataclass(frozen=True, eq=False)
class Sample:
    """The true classes that are known, and how their rows came to be checked."""

    truth: Ints  # each row's class, or -1
    picked: Ints  # the rows that were picked by hand, in the order given
    known_from: Ints  # for each row, the first sheet that was not drawn from it, if any
    row: Ints  # for each draw, by sheet and then by stratum: the row,
    sheet: Ints  # its sheet,
    size: Ints  # and the size of its stratum
    n_strata: Ints  # for each sheet: the rows that it had,
    n_drawn: Ints  # how far down it the reviewer got,
    widest: Ints  # the size of its largest stratum,
    n_missing: Ints  # and the rows that it left out as checked, but are now nowhere to be found
    latest: int = 0  # the number that names the last sheet

    def trust(self) -> Floats:
        """Each sheet's share in the estimate. It takes three answers to measure a variance."""
        answers = np.bincount(self.sheet, self.truth[self.row] >= 0, len(self.n_drawn))
        frame = np.maximum((self.known_from > np.arange(len(answers))[:, None]).sum(axis=1), 1)
        precision = (answers >= 3) * self.n_drawn / frame / np.maximum(frame - self.n_drawn, 1e-9)
        return precision / (precision.sum() or 1)

    def stretch(self) -> Floats:
        """For each sheet, what multiplies the size of a stratum to give a drawn row's weight."""
        return self.trust() * self.n_strata / np.maximum(self.n_drawn, 1)


class Tally(NamedTuple):
    """Some totals, three times: with each unknown row at its least, its guess and its most."""

    plain: Floats  # 3 × totals: every row counted once
    weighted: Floats  # 3 × totals: the unbiased estimate
    errors: Floats  # 3 × totals × draws: what a drawn row adds, less the guess
    usual: Floats  # by how much one row's class can change the total, on average
    utmost: Floats  # and at most


def add_up(sample: Sample, rows: Ints, groups: Ints, n: int, terms: Floats, exact: Any) -> Tally:
    """n totals of the terms' least, guessed and greatest values, or the exact one where known."""
    guess, span = terms[1], terms[2] - terms[0]
    terms = np.where(sample.truth[rows] >= 0, exact, terms)
    fresh = np.flatnonzero(sample.known_from[sample.row] > sample.sheet)
    weight = np.append(sample.trust()[::-1].cumsum()[::-1], [0, 0])[sample.known_from]
    weight[sample.row[fresh]] += (sample.stretch()[sample.sheet] * sample.size)[fresh]
    draw = np.full(len(weight), -1)
    draw[sample.row[fresh]] = fresh
    hit = np.flatnonzero(draw[rows] >= 0)
    errors, utmost = np.zeros((3, n, len(sample.row))), np.zeros(n)
    np.add.at(errors.T, (draw[rows[hit]], groups[hit]), (terms[:, hit] - guess[hit]).T)
    np.maximum.at(utmost, groups, span)
    parts = [*terms, *(guess + weight[rows] * (terms - guess)), span**2, span]
    sums = np.array([np.bincount(groups, part, n) for part in parts], float)
    return Tally(sums[:3], sums[3:6], errors, sums[6] / np.maximum(sums[7], 1e-300), utmost)


def moments(terms: Floats, sizes: Ints, n_strata: int) -> tuple[Floats, Floats]:
    """The variance and third moment of the sum of one sheet's terms, given in stratum order."""
    done = len(sizes) / n_strata
    within = terms * np.sqrt(1 - 1 / sizes)
    bend = within - (np.roll(within, 1, axis=-1) + np.roll(within, -1, axis=-1)) / 2
    between = len(sizes) * terms.var(axis=-1, ddof=1)
    variance = done * (bend**2).sum(axis=-1) / 1.5 + (1 - done) * between
    return variance, (bend**3).sum(axis=-1) / 0.75


def margin(variance: Floats, third: Floats, jump: Floats, n_draws: int) -> Floats:
    """How far the total may lie above its estimate, if one unseen row can add `jump` to it."""
    variance = variance + jump**2 / 2
    growth = (third + jump**3 / 2) / np.maximum(variance, 1e-300)
    z = stdtrit(n_draws - 1, 0.95)
    shift = z**2 * growth / 2
    return shift + np.sqrt(z**2 * variance + shift**2)


def limits(sample: Sample, tally: Tally) -> Floats:
    """Lower bound, the same without sampling error, the estimate, and the two upper ones."""
    trust, stretch, (least, _, most) = sample.trust(), sample.stretch(), tally.plain
    if not trust.any():
        return tally.plain[[0, 0, 1, 2, 2]]
    spread = np.zeros((2, *tally.weighted.shape))
    for sheet in np.flatnonzero(trust):
        sizes = sample.size[own := sample.sheet == sheet]
        terms = stretch[sheet] * sizes * tally.errors[..., own]
        spread += moments(terms, sizes, sample.n_strata[sheet])
    deleted = sample.n_drawn - np.bincount(sample.sheet, minlength=len(trust))
    lost = tally.utmost * (deleted @ (stretch * sample.widest) + sample.n_missing @ trust)
    low, middle, high = np.clip(tally.weighted + np.outer([-1, 0, 1], lost), least, most)
    (variance, third), jump = spread, tally.usual * (stretch * sample.widest - trust).max()
    below = margin(variance[0], -third[0], jump, len(sample.row))
    above = margin(variance[2], third[2], jump, len(sample.row))
    return np.clip([low - below, low, middle, high, high + above], least, most)


def least_share(part: Floats, low: Floats, rest: Floats, high: Floats) -> Floats:
    """The lower bound of part / (part + rest), from the lower of one and upper of the other."""
    top = part**2 - (part - low) ** 2
    bottom = part * rest + np.sqrt(top * (high - rest) ** 2 + (rest * (part - low)) ** 2)
    return top / np.maximum(top + bottom, 1e-300)


def count_votes(sample: Sample, votes: Any, k: int, chance: Floats) -> Tally:
    """For each column of a sparse table of votes, its sum over the rows of true class k."""
    terms = np.array([0 * votes.data, chance[votes.row] * votes.data, votes.data], float)
    exact = votes.data * (sample.truth[votes.row] == k)
    return add_up(sample, votes.row, votes.col, votes.shape[1], terms, exact)


def shares(sample: Sample, part: Tally, whole: Tally) -> list[Floats]:
    """Each part's share of the whole, and its bounds. The share of nothing is NaN."""
    rest = Tally._make([whole[i] - part[i] for i in range(3)] + [whole.usual, whole.utmost])
    a, b = limits(sample, part), np.maximum(limits(sample, rest), 0)
    share = a[2] / np.where(a[2] + b[2] > 0, a[2] + b[2], np.nan)
    return [share, least_share(a[1], a[0], b[3], b[4]), 1 - least_share(b[1], b[0], a[3], a[4])]


class Estimate(NamedTuple):
    """A figure and its bounds: numbers for one total, and arrays for many."""

    estimate: Any  #: the figure
    low: Any  #: its lower bound
    high: Any  #: its upper bound


class Review(Sample):
    """Totals that need the true classes: with 90% bounds if it `certifies`, else proved ones."""

    @classmethod
    def by_hand(cls, truth: Ints) -> Self:
        """A review with no random sample. With `truth` all -1, it is no review at all."""
        none: list[Any] = [np.zeros(0, np.int64)] * 7
        return cls(truth, np.flatnonzero(truth >= 0), np.where(truth >= 0, 0, 1), *none)

    @property
    def certifies(self) -> bool:
        """Whether a random sample covers the table, or every row is verified."""
        return bool(self.trust().any() or (self.truth >= 0).all())

    @property
    def rows_to_halve(self) -> int | None:
        """About how many more rows would halve the bounds. None if there is no random sample."""
        left, done = int((self.truth < 0).sum()), int((self.truth[self.row] >= 0).sum())
        return int(np.ceil(3 * done * left / max(left + 4 * done, 1))) if self.certifies else None

    def total(self, values: Any, posterior: Floats) -> Estimate:
        """The sum over rows i of `values[i, k]`, where k is the true class of row i."""
        rows = np.arange(len(values))
        return Estimate(*(float(x[0]) for x in self.totals(values, posterior, rows, 0 * rows, 1)))

    def totals(
        self, values: Any, posterior: Floats, rows: Ints, groups: Ints, n_totals: int
    ) -> Estimate:
        """Many totals: row `rows[e]` adds `values[e, k]` to total `groups[e]` if its class is k."""
        least, most = values.min(axis=1), values.max(axis=1)
        chances = np.nan_to_num(posterior, nan=1 / posterior.shape[1]).T
        guess = sum(values[:, k] * chance[rows] for k, chance in enumerate(chances))
        terms = np.array([least, np.clip(guess, least, most), most], float)
        exact = values[np.arange(len(rows)), self.truth[rows]]
        tally = add_up(self, rows, groups, n_totals, terms, exact)
        return Estimate(*limits(self, tally)[[2, 0, 4]])

    def confusion(self, votes: Any, posterior: Floats) -> Estimate:
        """True classes × labels: of the votes on rows of that class, the share with that label.

        `votes[i, j]`, dense or sparse, counts row i's votes for label j.
        """
        tables = coo_array(votes), coo_array(np.reshape(votes.sum(axis=1), (-1, 1)))
        found = [
            shares(self, *(count_votes(self, table, k, chance) for table in tables))
            for k, chance in enumerate(np.nan_to_num(posterior, nan=1 / posterior.shape[1]).T)
        ]
        return Estimate(*np.swapaxes(found, 0, 1))
