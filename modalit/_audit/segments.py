"""Find the values of a column among which the labels are worse than the flips explain."""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtri

from modalit._audit.noise import SLIP, Verdict
from modalit._audit.review import Review
from modalit._base.types import Bools, Floats, Ints, Matrix
from modalit._labels.labels import posterior
from modalit._labels.seen import Seen
from modalit._tables.column import Column

FIFTHS = np.array([0.2, 0.4, 0.6, 0.8])
MOST_CELLS = 1_000_000  # that are searched; a larger table is thinned
CHANCE = 0.001  # of naming anything, over all columns and parts, where the flips are even


# From a column and each row's label, or -1, to probabilities for all rows by a model that is blind
# to that column. Those of the rows whose label it was given must be out of fold.
Blind = Callable[[int, Ints], Floats]


class Segment(NamedTuple):
    where: str
    inside: Bools
    proba: Floats | None  # of all rows, by a model that has seen neither these nor their column
    stretch: float = 1.0  # of its bounds, if the review itself pointed to it


def contradictions(seen: Seen, expected: Ints) -> tuple[Any, Any]:
    """Each row's votes against its class, and how many are usual for that class and its sources."""
    cell = np.unique(seen.source * seen.n_classes + expected[seen.row], return_inverse=True)[1]
    against = seen.label != expected[seen.row]
    rate = np.maximum(np.bincount(cell, against) / np.bincount(cell), SLIP)[cell]
    return np.bincount(seen.row, against * 1.0), np.bincount(seen.row, rate)


def surprise(found: Any, usual: Any, part: Ints, weight: Floats) -> Floats:
    """Each part's excess in standard errors, or 0 unless it is also large."""
    squares = (weight * (found - usual)) ** 2
    found, usual = np.bincount(part, weight * found), np.bincount(part, weight * usual)
    typical = np.bincount(part, weight**2) * squares.sum() / (weight @ weight)
    error = np.sqrt(np.maximum(np.bincount(part, squares), typical)) + 1e-9
    return np.where(found > 1.3 * usual, (found - usual) / error, 0)


def divider(column: Column, values: Matrix) -> Callable[[Matrix], Ints]:
    """Gives each value its part: 0 if it is missing, and else a category or a fifth of these."""
    ordered = np.sort(values[~np.isnan(values)])
    edges = np.unique(ordered[(len(ordered) * FIFTHS).astype(int)] if len(ordered) else [])
    if len(edges) and edges[-1] == ordered[-1] > ordered[0]:  # set the commonest value apart
        edges = np.unique([*edges[:-1], ordered[ordered < edges[-1]][-1]])
    if len(levels := np.unique(ordered)) <= 50 and len(levels) * 20 <= len(ordered):
        edges = levels[:-1]  # numbers that name a few things, such as sites

    def divide(x: Matrix) -> Ints:
        part = x if column.kind == "category" else np.searchsorted(edges, x)
        return np.where(np.isnan(x), 0, part + 1).astype(np.intp)

    return divide


def describe(column: Column, values: Matrix) -> str:
    """The part that holds these values."""
    low, high = values.min(), values.max()
    if np.isnan(low):
        return f"{column.name} is missing"
    ends = [f"{x:.6g}" if column.kind == "number" else column.show(x) for x in (low, high)]
    if column.kind == "date" and high - low > 2e6:  # weeks, beside which hours are noise
        ends = [end[:10] for end in ends]
    return f"{column.name} is {ends[0] if low == high else ' to '.join(ends)}"


def tells_the_class(part: Ints, expected: Ints) -> bool:
    """Whether the parts differ so much in their classes that one of them may be the boundary."""
    n_classes = expected.max() + 1
    part = np.unique(part, return_inverse=True)[1]
    joint = np.bincount(part * n_classes + expected, minlength=(part.max() + 1) * n_classes)
    table = joint.reshape(-1, n_classes) / len(part)
    shares = table.sum(axis=0)
    distance = np.abs(table - table.sum(axis=1, keepdims=True) * shares).sum() / 2
    return bool(distance > 0.5 * (1 - shares @ shares))


class Candidate(NamedTuple):
    z: float
    bar: float
    column: int
    inside: Bools


def candidates(
    X: Matrix, columns: Sequence[Column], seen: Seen, verdict: Verdict | Ints, weight: Floats
) -> Iterator[Candidate]:
    """The parts where too many labels contradict the class expected, clearest first.

    Counting suspects will not do: where one site labels badly, the model learns to be unsure, so
    that site has the fewest. Being unsure does not change which class it expects. In the place of
    a verdict there may be the true classes.
    """
    rows = np.flatnonzero(weight)
    searched = min(len(rows), max(2000, MOST_CELLS // max(len(columns), seen.n_classes)))
    rows = np.sort(np.random.default_rng(0).choice(rows, searched, replace=False))
    seen, weight, best = seen.take(rows), weight[rows], []
    if isinstance(verdict, Verdict):
        # Several votes settle a class, but one cannot vouch for itself.
        is_single = seen.n_votes == 1
        q = np.where(is_single[:, None], verdict.prior[rows], verdict.posterior[rows])
        expected, is_guess = q.argmax(axis=1), is_single.mean() > 0.5
    else:
        expected, is_guess = verdict[rows], False
    found, usual = contradictions(seen, expected)
    for j, column in enumerate(columns):
        divide = divider(column, values := X[rows, j])
        sizes = np.bincount(part := divide(values), weight)
        bar = -ndtri(CHANCE / len(columns) / np.count_nonzero(sizes))
        z = surprise(found, usual, part, weight) * (sizes >= 20) * (sizes < 0.9 * sizes.sum())
        if z.max() >= bar and not (is_guess and tells_the_class(part, expected)):
            best += [(z[k], bar, j, k, divide) for k in np.flatnonzero(z >= bar)]
    for z_k, bar, j, k, divide in sorted(best, key=lambda each: -each[0]):
        yield Candidate(z_k, bar, j, divide(X[:, j]) == k)


def excess(proba: Floats, label: Ints, weight: Floats) -> tuple[float, float, float]:
    """The labels against `proba`, how many it expects, and the variance of that.

    It is first shifted to the labels' shares, since a class may simply be commoner here.
    """
    shares = np.bincount(label, weight, proba.shape[1])
    for _ in range(20):
        proba = posterior(proba + 1e-9, (shares + 0.5) / (weight @ proba + 0.5))
    against, chance = proba.argmax(axis=1) != label, 1 - proba.max(axis=1)
    return weight @ against, weight @ chance, weight @ (against - chance) ** 2


MOST_ROWS = 3000  # that the blind model learns from


def find_segments(
    X: Matrix, columns: Sequence[Column], seen: Seen, verdict: Verdict, weight: Floats, blind: Blind
) -> list[Segment]:
    """Up to three parts of a column's range where the labels are worse, and not just harder."""
    segments: list[Segment] = []
    weight = weight * verdict.is_judged * (seen.n_votes > 0)
    if np.count_nonzero(weight) < 100 or not verdict.is_told:
        return segments
    label = seen.at_face_value().argmax(axis=1)
    for _, bar, j, inside in islice(candidates(X, columns, seen, verdict, weight), 3):
        proba, outside = None, np.flatnonzero(weight * ~inside)
        if seen.n_votes[weight > 0].mean() < 1.5:  # hard rows would be hard for it too
            known = np.full(len(label), -1)
            some = np.random.default_rng(0).permutation(outside)[:MOST_ROWS]
            known[some] = label[some]
            if np.ptp(label[some]) == 0:
                break
            proba = blind(j, known)
            found, usual, variance = excess(proba[inside], label[inside], weight[inside])
            there, usual_there, _ = excess(proba[some], label[some], weight[some])
            found = min(found, weight[inside] @ (verdict.prior.argmax(axis=1) != label)[inside])
            usual *= max(there / (usual_there + 1e-9), 1)
            if found < 1.5 * usual or found - usual < bar * np.sqrt(variance):
                break
        segments.append(Segment(describe(columns[j], X[inside, j]), inside, proba))
    return segments


def reviewed_segments(
    X: Matrix, columns: Sequence[Column], seen: Seen, review: Review, kept: Bools
) -> list[Segment]:
    """The parts where the answers show worse labels. Each draw stands for its stratum."""
    stands_for = review.size * review.stretch()[review.sheet]
    truth, weight = review.truth[kept], np.bincount(review.row, stands_for, len(kept))[kept]
    if not (weight := weight * (truth >= 0) * (seen.n_votes > 0)).any():
        return []
    found = candidates(X, columns, seen, truth, weight / weight[weight > 0].mean())
    return [
        Segment(describe(columns[j], X[inside, j]), inside, None, bar / ndtri(0.95))
        for _, bar, j, inside in islice(found, 3)
    ]


def without_segments(proba: Floats, segments: Sequence[Segment]) -> Floats:
    """In each segment the blind model speaks, on the scale that `proba` has outside them all."""
    proba, is_held = proba.copy(), np.isfinite(proba[:, 0])
    outside = is_held & ~np.any([segment.inside for segment in segments], axis=0)
    for _, inside, blind, _ in reversed(segments):
        for k in range(proba.shape[1] if blind is not None and outside.any() else 0):
            assert blind is not None
            scale = np.sort(blind[outside, k]), np.sort(proba[outside, k])
            proba[inside & is_held, k] = np.interp(blind[inside & is_held, k], *scale)
    return proba
