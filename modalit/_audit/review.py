"""A random sample of the rows, checked by a person, and the totals that it certifies."""

from dataclasses import dataclass
from typing import Any, NamedTuple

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


def moments(terms: Floats, sizes: Ints, n_strata: int) -> tuple[Floats, Floats]:
    """The variance and third moment of the sum of one sheet's terms, given in stratum order."""
    done = len(sizes) / n_strata
    within = terms * np.sqrt(1 - 1 / sizes)
    bend = within - (np.roll(within, 1, axis=-1) + np.roll(within, -1, axis=-1)) / 2
    between = len(sizes) * terms.var(axis=-1, ddof=1)
    variance = done * (bend**2).sum(axis=-1) / 1.5 + (1 - done) * between
    return variance, (bend**3).sum(axis=-1) / 0.75


PRIOR = 0.5


def margin(variance: Floats, third: Floats, jump: Floats, n_draws: int) -> Floats:
    """How far the total may lie above its estimate, if one unseen row can add `jump` to it."""
    growth = (third + PRIOR * jump**3) / np.maximum(variance + PRIOR * jump**2, 1e-300)
    z = stdtrit(n_draws - 1, 0.95)
    shift = z**2 * growth / 2
    return shift + np.sqrt(z**2 * variance + shift**2)


def least_share(part: Floats, low: Floats, rest: Floats, high: Floats) -> Floats:
    """The lower bound of part / (part + rest), from the lower of one and upper of the other."""
    top = part**2 - (part - low) ** 2
    bottom = part * rest + np.sqrt(top * (high - rest) ** 2 + (rest * (part - low)) ** 2)
    return top / np.maximum(top + bottom, 1e-300)


class Estimate(NamedTuple):
    """A figure and its bounds: numbers for one total, and arrays for many."""

    estimate: Any
    low: Any
    high: Any


class Tally(NamedTuple):
    """Some totals, three times: with each unknown row at its least, its guess and its most."""

    plain: Floats  # 3 × totals: every row counted once
    weighted: Floats  # 3 × totals: the unbiased estimate
    errors: Floats  # 3 × totals × draws: what a drawn row adds, less the guess
    usual: Floats  # by how much one row's class can change the total, on average
    utmost: Floats  # and at most


@dataclass(frozen=True, eq=False)
class Review:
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

    @classmethod
    def by_hand(cls, truth: Ints) -> "Review":
        """A review with no random sample. With `truth` all -1, it is no review at all."""
        none = np.zeros(0, np.int64)
        return cls(truth, np.flatnonzero(truth >= 0), np.where(truth >= 0, 0, 1), *[none] * 7)

    @property
    def certifies(self) -> bool:
        """Whether a random sample covers the table, or every row is verified."""
        return bool(self.trust().any() or (self.truth >= 0).all())

    def frames(self) -> Ints:
        """How many rows each sheet was drawn from."""
        return (self.known_from > np.arange(len(self.n_drawn))[:, None]).sum(axis=1)

    def trust(self) -> Floats:
        """Each sheet's share in the estimate. It takes three answers to measure a variance."""
        answers = np.bincount(self.sheet, self.truth[self.row] >= 0, len(self.n_drawn))
        frame = np.maximum(self.frames(), 1)
        precision = (answers >= 3) * self.n_drawn / frame / np.maximum(frame - self.n_drawn, 1e-9)
        return precision / (precision.sum() or 1)

    @property
    def rows_to_halve(self) -> int | None:
        """About how many more rows would halve the bounds. None if there is no random sample."""
        if not self.certifies:
            return None
        left, done = int((self.truth < 0).sum()), int((self.truth[self.row] >= 0).sum())
        return int(np.ceil(3 * done * left / (left + 4 * done))) if left else 0

    def tally(self, rows: Ints, groups: Ints, n_totals: int, terms: Floats, exact: Any) -> Tally:
        """Add up the terms' least, guessed and greatest values, or the exact one where known."""
        trust, guess, span = self.trust(), terms[1], terms[2] - terms[0]
        terms = np.where(self.truth[rows] >= 0, exact, terms)
        fresh = np.flatnonzero(self.known_from[self.row] > self.sheet)
        weight = np.append(trust[::-1].cumsum()[::-1], [0, 0])[self.known_from]
        weight[self.row[fresh]] += (self.stretch()[self.sheet] * self.size)[fresh]
        draw = np.full(len(self.truth), -1)
        draw[self.row[fresh]] = fresh
        hit = np.flatnonzero(draw[rows] >= 0)
        errors, utmost = np.zeros((3, n_totals, len(self.row))), np.zeros(n_totals)
        np.add.at(errors, (slice(None), groups[hit], draw[rows[hit]]), terms[:, hit] - guess[hit])
        np.maximum.at(utmost, groups, span)

        def add(parts: Any) -> Floats:
            return np.array([np.bincount(groups, part, n_totals) for part in parts], float)

        squares, spans = add([span**2, span])
        weighted = add(guess + weight[rows] * (terms - guess))
        return Tally(add(terms), weighted, errors, squares / np.maximum(spans, 1e-300), utmost)

    def stretch(self) -> Floats:
        """For each sheet, what multiplies the size of a stratum to give a drawn row's weight."""
        return self.trust() * self.n_strata / np.maximum(self.n_drawn, 1)

    def limits(self, tally: Tally) -> Floats:
        """Five figures in rising order: the estimate, without and with the sampling error."""
        stretch, (least, _, most) = self.stretch(), tally.plain
        if not stretch.any():
            return tally.plain[[0, 0, 1, 2, 2]]
        spread = np.zeros((2, *tally.weighted.shape))
        for sheet in np.flatnonzero(stretch):
            sizes = self.size[own := self.sheet == sheet]
            terms = stretch[sheet] * sizes * tally.errors[..., own]
            spread += moments(terms, sizes, self.n_strata[sheet])
        dropped = self.n_drawn - np.bincount(self.sheet, minlength=len(stretch))
        lost = tally.utmost * (dropped @ (stretch * self.widest) + self.n_missing @ self.trust())
        low, middle, high = np.clip(tally.weighted + np.outer([-1, 0, 1], lost), least, most)
        jump = tally.usual * (stretch * self.widest - self.trust()).max()
        variance, third = spread
        below = margin(variance[0], -third[0], jump, len(self.row))
        above = margin(variance[2], third[2], jump, len(self.row))
        return np.clip([low - below, low, middle, high, high + above], least, most)

    def totals(
        self, values: Any, posterior: Floats, rows: Ints, groups: Ints, n_totals: int
    ) -> Estimate:
        """Many totals: row `rows[e]` adds `values[e, k]` to total `groups[e]` if its class is k."""
        least, most = values.min(axis=1), values.max(axis=1)
        chances = np.nan_to_num(posterior, nan=1 / posterior.shape[1]).T
        guess = sum(values[:, k] * chance[rows] for k, chance in enumerate(chances))
        terms = np.array([least, np.clip(guess, least, most), most], float)
        exact = values[np.arange(len(rows)), self.truth[rows]]
        limits = self.limits(self.tally(rows, groups, n_totals, terms, exact))
        return Estimate(*limits[[2, 0, 4]])

    def total(self, values: Any, posterior: Floats) -> Estimate:
        """The sum over rows i of `values[i, k]`, where k is the true class of row i."""
        rows = np.arange(len(values))
        return Estimate(*(float(x[0]) for x in self.totals(values, posterior, rows, 0 * rows, 1)))

    def confusion(self, votes: Any, posterior: Floats) -> Estimate:
        """True classes × labels: of the votes on rows of that class, the share with that label.

        `votes[i, j]`, dense or sparse, counts row i's votes for label j.
        """
        parts, sums = coo_array(votes), coo_array(np.reshape(votes.sum(axis=1), (-1, 1)))
        shares = []
        for k, chance in enumerate(np.nan_to_num(posterior, nan=1 / posterior.shape[1]).T):
            part, whole = (
                self.tally(
                    *(cells.row, cells.col, cells.shape[1]),
                    cells.data * np.array([0 * chance, chance, 1 + 0 * chance])[:, cells.row],
                    cells.data * (self.truth[cells.row] == k),
                )
                for cells in (parts, sums)
            )
            rest = Tally(*(whole[i] - part[i] for i in range(3)), *whole[3:])
            a, b = self.limits(part), np.maximum(self.limits(rest), 0)
            share = a[2] / np.where(a[2] + b[2] > 0, a[2] + b[2], np.nan)
            shares.append(
                [
                    share,
                    least_share(a[1], a[0], b[3], b[4]),
                    1 - least_share(b[1], b[0], a[3], a[4]),
                ]
            )
        return Estimate(*np.swapaxes(shares, 0, 1))
