"""An audit's figures: for each row, and in total. All totals come from one table, so they agree."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import brentq
from scipy.sparse import csr_array

from modalit._audit.review import Estimate, Review
from modalit._audit.segments import Segment
from modalit._base.types import Bools, Floats, Ints
from modalit._labels.flips import fill
from modalit._labels.labels import posterior
from modalit._labels.seen import Seen


@dataclass(frozen=True, eq=False)
class Rows:
    """The verdict on each row. Labels are indices into the classes."""

    given: Ints  # the label, or the one with most votes; -1 for none
    quality: Floats  # the probability that it is right; NaN for a row that was not judged
    suggested: Ints  # the likeliest other label
    probability: Floats  # of the suggested label
    posterior: Floats  # rows × classes
    soft: Floats | None = None  # soft labels, as they were given


def judge_rows(seen: Seen, q: Floats, is_judged: Bools, soft: Floats | None) -> Rows:
    """The model breaks a tie between labels."""
    rows, given = np.arange(len(q)), (seen.at_face_value() + 1e-6 * q).argmax(axis=1)
    others = np.where(np.arange(seen.n_classes) == given[:, None], -1, q)
    has_label, blank = seen.says_something | (soft is not None), np.where(is_judged, 1, np.nan)
    quality = np.where(has_label, blank * q[rows, given], np.nan)
    best = others.argmax(axis=1), blank * others.max(axis=1)
    return Rows(np.where(has_label, given, -1), quality, *best, blank[:, None] * q, soft)


@dataclass(frozen=True, eq=False)
class Sources:
    """Who gave the labels, and how well."""

    names: NDArray[Any]
    labels: Floats  # how many each gave
    accuracy: Floats  # the share that is right, or NaN if it cannot be told; then its bounds
    slips: Ints | None = None  # its commonest mistake: the class, the label, and how often
    matrices: Floats | None = None  # sources × classes × labels, where a file has no votes


@dataclass(frozen=True, eq=False)
class Totals:
    wrong: Floats  # labels, and the bounds on that
    confusion: Floats  # true classes × labels
    rates: Floats  # the same as shares of each class, and the bounds on those
    sources: Sources
    # Where the trouble gathers: its rows, the share that is wrong, its bounds, and that elsewhere.
    segments: tuple[tuple[str, int, float, float, float, float], ...] = ()


def tilted(q: Floats, wrong: Floats, total: float) -> Floats:
    """The posterior nearest to `q` under which so many labels are wrong."""

    def at(t: float) -> Floats:
        odds = np.where(q > 0, t * wrong, -np.inf)
        return posterior(q, np.exp(odds - odds.max(axis=1, keepdims=True)))

    def excess(t: float) -> float:
        return float((at(t) * wrong).sum() - total)

    if excess(-30) >= 0 or excess(30) <= 0:
        return at(-30 if excess(-30) >= 0 else 30)
    return at(brentq(excess, -30, 30, xtol=1e-9))


def around(estimate: Any, bounds: Estimate) -> Floats:
    """An estimate and its bounds, which are widened if it lies outside them."""
    return np.array([estimate, np.fmin(bounds.low, estimate), np.fmax(bounds.high, estimate)])


def rate_sources(
    seen: Seen, counts: Floats, review: Review, guess: Floats, names: Any, can_rate: Bools
) -> Sources:
    """`counts` is pairs × classes."""
    (source, label), identity = seen.pairs, np.eye(seen.n_classes, dtype=bool)
    cast, right = np.bincount(seen.source, minlength=len(names)), identity[label]
    bounds = Estimate(None, 0, cast)
    if (review.truth >= 0).any():
        bounds = review.totals(identity[seen.label], guess, seen.row, seen.source, len(names))
    accuracy = around(np.bincount(source, counts[right], len(names)), bounds) / np.maximum(cast, 1)
    accuracy[0, ~(can_rate | (accuracy[1] == accuracy[2])) | (cast == 0)] = np.nan
    accuracy[2, cast == 0] = 1
    mistakes, slips = np.where(right, 0, counts), np.zeros((3, len(names)), int)
    order = np.argsort(mistakes.max(axis=1))  # so that a source's worst pair is written last
    worst = mistakes.argmax(axis=1), label, mistakes.max(axis=1).astype(int)
    slips[:, source[order]] = np.array(worst)[:, order]
    return Sources(names, cast.astype(float), accuracy.clip(0, 1), slips)


def add_up(
    seen: Seen,
    q: Floats,
    guess: Floats,
    review: Review,
    given: Floats,
    sources: tuple[Any, Bools],
    segments: Sequence[Segment],
) -> Totals:
    """`q` may have learnt from the review. `guess` has not, and so can narrow its bounds."""
    wrong = seen.wrong()
    total = review.total(wrong, guess)
    limits = Estimate(None, np.nan_to_num(given, nan=0.0), np.nan_to_num(given, nan=1.0))
    if review.certifies:
        q, each = tilted(q, wrong, total.estimate), review.confusion(seen.by_label, guess)
        limits = Estimate(None, np.nan_to_num(each.low), np.nan_to_num(each.high, nan=1.0))
    confusion, by_row = (csr_array(seen.by_label.T) @ q).T, (q * wrong).sum(axis=1)
    rates = fill(np.where(review.certifies, np.nan, given), confusion + 1e-12 * np.eye(len(given)))
    found: list[Any] = []
    for where, inside, _, stretch in segments:
        here, elsewhere = (max(seen.n_votes[side].sum(), 1) for side in (inside, ~inside))
        middle, *ends = review.total(wrong * inside[:, None], guess)
        bounds = Estimate(middle, *np.clip(middle + stretch * (np.array(ends) - middle), 0, here))
        shares = [*around(by_row[inside].sum(), bounds) / here, by_row[~inside].sum() / elsewhere]
        if shares[0] > shares[-1] or review.certifies:
            found.append((where, int(inside.sum()), *map(float, shares)))
    described = rate_sources(seen, seen.tally().T @ q, review, guess, *sources)
    return Totals(
        around(by_row.sum(), total), confusion, around(rates, limits), described, tuple(found)
    )
