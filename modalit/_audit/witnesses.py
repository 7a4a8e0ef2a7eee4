"""Which sources are independent witnesses: no copies, no rules, and borne out by something."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components
from scipy.special import ndtri

from modalit._audit.priors import Pairs
from modalit._base.types import Bools, Floats, Ints
from modalit._labels.seen import Seen

BAR = 3.5  # standard errors, which chance passes about once in 4,000 tries


def has_skill(score: Floats, face_value: Floats, weight: Floats) -> bool:
    """Whether the scores (classes × rows) rise with the labels by more than chance allows."""
    if not weight.any():
        return False
    x, y = (part - np.average(part, 0, weight) for part in (score.T, face_value))
    x_spread, y_spread = ((part.T * weight) @ part for part in (x, y))
    variance = (x_spread * y_spread).sum() / weight.sum()
    return bool(weight @ (x * y).sum(axis=1) > BAR * np.sqrt(max(variance, 1e-12)))


class Agreement(NamedTuple):
    team: Ints  # for each source, a number that it shares with its copies
    worth: Floats  # of each vote: copies in one row share a single vote
    is_heard: Bools  # for each source, whether another team voted on any of its rows
    beats_chance: bool  # whether different teams agree more than chance would have them


UNLIKE, OVERLAP = 0.02, 30  # copies differ so rarely, on so many rows and on half of those of each
MOST_PAIRS = 5_000_000  # of votes in one row that are compared; a larger table is thinned


def compare(seen: Seen, n_sources: int) -> tuple[Ints, Ints, Floats, Floats]:
    """Each two sources that meet, or one with itself: who, in how many rows, and how many alike."""
    keep = seen.row % (1 + (seen.n_votes**2).sum() // MOST_PAIRS) == 0
    row, source = seen.row[keep].astype(np.int64), seen.source[keep]
    cell = np.unique(row * seen.n_classes + seen.label[keep], return_inverse=True)[1]
    shared, same = (
        (table := csr_array((np.ones(len(at)), (at, source)), (at.max() + 1, n_sources))).T @ table
        for at in (row, cell)
    )
    met = shared.tocoo()
    return met.row, met.col, met.data, same.tocsr()[met.row, met.col]


def agreement(seen: Seen) -> Agreement:
    """Compare the sources wherever they voted on the same row."""
    n_sources = seen.source.max(initial=0) + 1
    if seen.n_votes.max() < 2:
        return Agreement(np.arange(n_sources), np.ones(1), np.zeros(n_sources, bool), False)
    a, b, shared, same = compare(seen, n_sources)
    size = np.bincount(a, shared * (a == b), n_sources)
    usual = ((np.bincount(seen.label) / len(seen.label)) ** 2).sum()  # agreement by chance
    copies = shared - same <= UNLIKE * min(2 * (1 - usual), 1) * shared  # less, if a class is rare
    copies &= shared >= np.maximum(OVERLAP, size[[a, b]].max(0) / 2)
    links = csr_array((shared[copies], (a[copies], b[copies])), (n_sources, n_sources))
    team = connected_components(links, directed=False)[1]
    seat = seen.row.astype(np.int64) * n_sources + team[seen.source]
    _, place, crowd = np.unique(seat, return_inverse=True, return_counts=True)
    is_heard = np.bincount(seen.source, crowd[place] < seen.n_votes[seen.row], n_sources) > 0
    apart = team[a] < team[b]
    better = beats_chance(seen, a[apart], b[apart], shared[apart], same[apart], usual)
    return Agreement(team, 1 / crowd[place], is_heard, better)


def beats_chance(seen: Seen, a: Ints, b: Ints, shared: Floats, same: Floats, usual: float) -> bool:
    """All pairs together against the labels' shares, or any one pair against its own."""
    habits = csr_array((np.ones(len(seen.row)), (seen.source, seen.label)))
    habits = csr_array(habits / np.maximum(habits.sum(axis=1), 1)[:, None])
    often = shared >= OVERLAP
    chance = np.append(usual, (habits[a[often]] * habits[b[often]]).sum(axis=1))
    shared, same = (np.append(part.sum(), part[often]) for part in (shared, same))
    z = (same - shared * chance) / np.sqrt(shared * chance * (1 - chance) + 0.25)
    return bool(z[0] > BAR or z.max() > max(BAR, -ndtri(2e-4 / len(z))))


FULL = 0.05  # a rule that fires so rarely on other classes, against its own, has a whole vote
PLAIN = 5  # other labels that an annotator would have given: none comes about once in 150 tries


def rules(seen: Seen) -> tuple[Bools, Floats]:
    """Which sources name one class, and what each vote is worth on that account.

    A rule speaks by firing. It is worth nothing if it fires as readily where some vote is against
    its class as where some vote is for it. But any real rule keeps a row that it has to itself.
    """
    pairs, named = Pairs(*seen.pairs, seen.n_classes), seen.by_label.toarray()
    cast, denied = np.bincount(seen.pair), named < seen.n_votes[:, None]
    whole = (pairs.by_source @ cast)[pairs.source]
    others = whole * (1 - named.sum(axis=0)[pairs.label] / max(len(seen.row), 1))
    is_narrow = whole - cast < 0.1 * others
    is_rule = pairs.by_source @ (is_narrow & (others >= PLAIN)) > 0
    if 2 * is_rule[seen.source].sum() > len(seen.source):  # among rules, a rare one is a rule too
        is_rule = pairs.by_source @ is_narrow > 0
    against = np.bincount(seen.pair, denied[seen.row, seen.label])
    misfires = against / np.maximum(denied.sum(axis=0), 1)[pairs.label]
    fires = cast / np.count_nonzero(named, axis=0)[pairs.label]
    worth = (np.log(np.clip(misfires / fires, FULL, 1)) / np.log(FULL))[seen.pair]
    worth = np.where(seen.n_votes[seen.row] == 1, np.minimum(8 * worth, 1), worth)
    return is_rule, np.where(is_rule[seen.source], worth, 1.0)
