"""Find the values of a column among which the labels are worse than flips explain.

Counting suspects will not do. They follow the noisier class even when flips are independent. And
where one site labels badly, the model learns to be unsure there, so that site has the *fewest*.
We count the labels that contradict the class expected out of fold, which being unsure does not
change. Those abound near a boundary too, so their chances of being wrong must be high as well:
under independent flips these average each class's rate, near a boundary or far from it.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtri

from modalit._base.types import Floats, Ints, Matrix
from modalit._labels.seen import Seen
from modalit._noise.audit import Audit, true_class_table
from modalit._tables.column import Column

__all__ = ["find_gatherings"]


SLIP = 0.005  # the audit doubts so many labels, whatever the rates say
FIFTHS = [0.2, 0.4, 0.6, 0.8]
MOST_CELLS = 1_000_000  # that are searched; a larger table is thinned


class Mistakes(NamedTuple):
    """For each row: its wrong labels, and how many are usual for its class and its sources."""

    found: Floats
    usual: Floats

    @classmethod
    def under(cls, seen: Seen, q: Floats) -> "Mistakes":
        """If `q` (rows × classes) gives the true classes."""
        counts, votes = seen.counts(q.T), seen.tally.tocoo()
        rates = 1 - np.einsum("skk->sk", counts) / (counts.sum(axis=2) + 1e-12)
        source, label = np.divmod(votes.col, seen.n_classes)
        usual = np.einsum("vk,vk->v", q[votes.row], np.maximum(rates, SLIP)[source])
        parts = 1 - q[votes.row, label], usual
        sums: list[Any] = [np.bincount(votes.row, votes.data * part, len(q)) for part in parts]
        return cls(*sums)

    def surprise(self, part: Ints, weight: Floats, least_ratio: float) -> Floats:
        """Each part's excess in standard errors, or 0 unless it is also large."""
        squares = weight * (self.found - self.usual) ** 2
        found, usual = (np.bincount(part, weight * column) for column in self)
        typical = np.bincount(part, weight) * squares.sum() / weight.sum()
        error = np.sqrt(np.maximum(np.bincount(part, squares), typical)) + 1e-9
        return np.where(found > least_ratio * usual, (found - usual) / error, 0)


def divide(column: Column, values: Floats) -> tuple[Ints, Callable[[int], str]]:
    """Each row's part, which is 0 for a gap and else a category or a fifth; and their names."""
    gap, name = np.isnan(values), column.name
    ordered = np.sort(values[~gap])
    edges = np.unique(
        ordered[(len(ordered) * np.array(FIFTHS)).astype(int)] if len(ordered) else []
    )
    if len(edges) and edges[-1] == ordered[-1] > ordered[0]:  # set the commonest value apart
        edges = np.unique([*edges[:-1], ordered[ordered < edges[-1]][-1]])
    part = values if column.kind == "category" else np.searchsorted(edges, values)
    part = np.where(gap, 0, part + 1).astype(np.intp)

    def show(value: float) -> str:
        short = f"{value:.6g}" if column.kind == "number" else column.show(value)
        return short[:10] if column.kind == "date" and np.ptp(ordered) > 1e7 else short

    def describe(k: int) -> str:
        if k == 0:
            return f"{name} is missing"
        low, high = values[part == k].min(), values[part == k].max()
        is_one = low == high
        return f"{name} is {show(low)}" if is_one else f"{name} is {show(low)} to {show(high)}"

    return part, describe


def tells_the_class(part: Ints, expected: Ints) -> bool:
    """Whether the parts differ so much in their classes that one of them may be the boundary."""
    n_classes = expected.max() + 1
    part = np.unique(part, return_inverse=True)[1]
    joint = np.bincount(part * n_classes + expected, minlength=(part.max() + 1) * n_classes)
    table = joint.reshape(-1, n_classes) / len(part)
    shares = table.sum(axis=0)
    distance = np.abs(table - table.sum(axis=1, keepdims=True) * shares).sum() / 2
    return bool(distance > 0.5 * (1 - shares @ shares))


def find_gatherings(
    X: Matrix, columns: Sequence[Column], seen: Seen, weight: Floats, audit: Audit
) -> tuple[tuple[str, int, float, float], ...] | None:
    """Up to three of (where, labels, share contradicted, that share elsewhere), clearest first.

    None if there is nothing to search: no flips, too few labels, or a table that stays sparse.
    """
    q = true_class_table(audit, seen.n_classes)
    rows = np.flatnonzero(seen.n_votes * weight)
    if len(rows) < 100 or q is None or audit.sources is None or not isinstance(X, np.ndarray):
        return None
    searched = min(len(rows), max(2000, MOST_CELLS // max(len(columns), seen.n_classes)))
    scale, random = len(rows) / searched, np.random.default_rng(0)
    rows = np.sort(random.choice(rows, searched, replace=False))
    seen, q, weight = seen.take(rows), q[rows], weight[rows]
    # Several votes settle a row's class. A single label must not vouch for itself: divide it out.
    L = seen.likelihood(audit.sources.matrices + SLIP / (seen.n_classes - 1))[0].T
    is_single = seen.n_votes == 1
    expected = (q / np.where(is_single[:, None], L + 1e-300, 1)).argmax(axis=1)
    contradictions = Mistakes.under(seen, np.eye(seen.n_classes)[expected])
    chances, best = Mistakes.under(seen, q), []
    for j, column in enumerate(columns):
        part, describe = divide(column, X[rows, j])
        sizes = np.bincount(part, weight)
        bar = -ndtri(0.001 / len(columns) / np.count_nonzero(sizes))
        z = contradictions.surprise(part, weight, 1.3) * (sizes >= 20)
        if z.max() < bar or (is_single.mean() > 0.5 and tells_the_class(part, expected)):
            continue
        z *= chances.surprise(part, weight, 1.2) > 2.5
        inside = part == z.argmax()
        if z.max() >= bar and not inside.all():
            here, elsewhere = (
                float(contradictions.found[side].sum() / seen.n_votes[side].sum())
                for side in (inside, ~inside)
            )
            labels = round(scale * seen.n_votes[inside].sum())
            best.append((z.max(), (describe(int(z.argmax())), labels, here, elsewhere)))
    return tuple(found for _, found in sorted(best, reverse=True)[:3])
