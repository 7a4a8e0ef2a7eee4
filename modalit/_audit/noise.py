"""From a model's probabilities and the labels to a verdict on each row."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from scipy.special import softmax

from modalit._audit.em import Evidence, Flips, State, converge, expect, prior_of
from modalit._audit.priors import POOL, Pairs, dirichlet, even, of_rules, one_rate, prior_for
from modalit._audit.scores import by_rank, by_size, sureness
from modalit._audit.witnesses import agreement, has_skill, rules
from modalit._base.types import Bools, Floats, Ints
from modalit._labels.flips import fill
from modalit._labels.labels import posterior
from modalit._labels.seen import Seen


@dataclass(frozen=True, eq=False)
class Verdict:
    """What the noise model makes of a table. The first three are rows × classes."""

    prior: Floats  # of the true class, before a row's own labels are seen
    likelihood: Floats  # of those labels, up to a factor
    posterior: Floats
    flips: Floats  # of all sources together
    is_told: bool  # whether anything bears the labels out; if not, nothing was estimated
    is_judged: Bools  # for each row: whether a model or a second vote spoke of it
    can_rate: Bools  # for each source: whether the data say how good it is
    team: Ints  # for each source, a number that it shares with its copies


MOST_ROWS, MOST_CELLS = 20_000, 200_000  # that EM is run on: rows, and rows × classes


def thinned(evidence: Evidence, label: Ints) -> Evidence:
    """A weighted sample, which is even over the pairs of a label and a best score."""
    n_classes, rows = len(evidence.score), np.flatnonzero(evidence.weight)
    most, chance = max(min(MOST_ROWS, MOST_CELLS // n_classes), 20 * n_classes), np.ones(len(rows))
    if len(rows) > most:
        cell = (label * n_classes + evidence.score.argmax(axis=0))[rows]
        chance = np.bincount(cell)[cell] ** -0.5
        chance = np.minimum(chance * most / chance.sum(), 1)
        drawn = np.random.default_rng(0).random(len(rows)) < chance
        rows, chance = rows[drawn], chance[drawn]
    score, known = (part.take(rows, axis=1) for part in (evidence.score, evidence.log_known))
    return Evidence(score, evidence.tally[rows], known, evidence.weight[rows] / chance)


def start_from(evidence: Evidence, pairs: Pairs, shares: Floats) -> State:
    """The majority vote, with a model that is trusted to overrule one label where it is sure."""
    theta = np.append(2.0, np.log(shares))
    q = expect(evidence, theta, even(0.2, len(shares))[pairs.label])[0]
    return State(theta, evidence.tally.T @ (evidence.weight * q).T)


def fit_flips(
    evidence: Evidence, pairs: Pairs, shares: Floats, given: Floats, fixed: Floats
) -> tuple[Flips, State]:
    """One rate for all, and then the prior that it suggests. Pairs with no vote here sit out."""
    used = np.flatnonzero(evidence.tally.sum(axis=0))
    few = Pairs(pairs.source[used], pairs.label[used], pairs.n_classes)
    evidence = evidence._replace(tally=evidence.tally[:, used])
    start, (rough, counts) = start_from(evidence, few, shares), np.zeros((2, *fixed.shape))
    rough[used] = converge(evidence, partial(one_rate, few), start)[0].counts
    likeliest = prior_for(few, rough[used], given, fixed[used])
    theta, counts[used] = converge(evidence, likeliest, start)[0]
    return prior_for(pairs, rough, given, fixed), State(theta, counts)


def trust_in_ranks(evidence: Evidence, pairs: Pairs, shares: Floats) -> float:
    """From 0 to 1, by how sure the rows would be if the ranks were read at their word."""
    n_classes = len(shares)
    pooled = Pairs(np.zeros(n_classes, int), np.arange(n_classes), n_classes)
    evidence = evidence._replace(tally=evidence.tally @ (1 - pairs.is_wrong))
    unknown, guess = np.full((n_classes, n_classes), np.nan), even(0.05, n_classes)
    prior = dirichlet(pooled, guess, 1 - np.diag(guess)[None], POOL, unknown, unknown)
    theta, counts = converge(evidence, prior, start_from(evidence, pooled, shares))[0]
    p = softmax(prior_of(theta, evidence.score), axis=0)
    sure = sureness(p, evidence.weight, (counts * pooled.is_wrong).sum(axis=0))
    # Of two classes each has an end of the scores to itself. Of more, some may lie in between.
    return float(np.clip((sure - (0.3 if n_classes == 2 else 0.55)) / 0.25, 0, 1))


SLIP = 0.005  # so many labels may be wrong whatever the rates, or clean data would have no ranking


def with_slips(flips: Floats, pairs: Pairs, given: Floats) -> Floats:
    """Only a rate that the user gave as zero, beside others that are not, stays impossible."""
    slips = (1 - SLIP) * flips + SLIP * pairs.is_wrong / (pairs.n_classes - 1)
    return np.where((given.T[pairs.label] == 0) & (np.trace(given) != len(given)), 0, slips)


def read_scores(proba: Floats | None, is_held: Bools, n_classes: int) -> Floats:
    """By size, by rank, and by rank with ties spread out. A row that was not held out gets 0."""
    scores = np.zeros((3, n_classes, len(is_held)))
    if proba is not None and is_held.any():
        rows: Any = slice(None) if is_held.all() else is_held
        scores[0][:, rows] = by_size(proba[rows])
        scores[1][:, rows], scores[2][:, rows] = by_rank(proba[rows])
    return scores


def fit_noise(seen: Seen, proba: Floats | None, weight: Floats, given: Floats) -> Verdict:
    """`proba` is NaN in rows that were never held out, and `given` where a rate is unknown."""
    n_classes, face, pairs = seen.n_classes, seen.at_face_value(), Pairs(*seen.pairs, len(given))
    is_held: Any = np.zeros(seen.n_rows, bool) if proba is None else np.isfinite(proba).all(axis=1)
    size, rank, spread = read_scores(proba, is_held, n_classes)
    witnesses, shares = agreement(seen), (weight @ face + 1e-3) / weight.sum()
    is_skilled = has_skill(size + rank, face, weight * is_held)
    is_judged = is_held | (seen.n_votes > 1) if is_held.any() else np.ones(seen.n_rows, bool)
    with np.errstate(divide="ignore"):
        log_known = np.zeros(face.T.shape) if seen.known is None else np.log(seen.known.T)
    is_rule, worth = rules(seen)
    evidence = Evidence(spread, seen.tally(witnesses.worth * worth), log_known, weight * is_judged)
    can_rate = witnesses.is_heard | is_skilled
    if not (is_skilled or witnesses.beats_chance or not np.isnan(given).any()):
        hint = np.full_like(face, 1 / n_classes)
        hint[is_held] += 0 if proba is None else (proba[is_held] - 1 / n_classes) / 10
        q = posterior(0.55 * face + 0.45 * hint, np.exp(log_known.T))
        flips = fill(given, np.eye(n_classes))
        L = softmax(evidence.log_likelihood(even(1e-6, n_classes)[pairs.label]), axis=0).T
        return Verdict(hint, L, q, flips, False, is_judged, can_rate & False, witnesses.team)

    label, trust = face.argmax(axis=1), 0.5 if seen.n_votes.mean() > 1.5 else 1.0
    if trust == 1 and np.isnan(given).all():
        trust = trust_in_ranks(thinned(evidence, label), pairs, shares)
    evidence = evidence._replace(score=trust * rank + (1 - trust) * size)
    some = thinned(evidence._replace(score=trust * spread + (1 - trust) * size), label)
    is_fixed = is_rule[pairs.source, None] & np.isnan(given).all()
    fixed = np.where(is_fixed, of_rules(pairs, shares), np.nan)
    likeliest, (theta, counts) = fit_flips(some, pairs, shares, given, fixed)
    if len(some.weight) < np.count_nonzero(evidence.weight):  # a last count, over every row
        q = expect(evidence, theta, likeliest(counts)[0])[0]
        counts = evidence.tally.T @ (evidence.weight * q).T
    flips = likeliest(counts)[0]
    prior = softmax(prior_of(theta, evidence.score), axis=0).T
    if is_held.any():
        prior[~is_held] = shares / shares.sum()
    L, doubtful = (
        softmax(evidence.log_likelihood(F), axis=0).T
        for F in (flips, with_slips(flips, pairs, given))
    )
    pooled = pairs.pooled(flips if not pairs.source.any() else counts + 1e-3 * (1 - pairs.is_wrong))
    can_rate[seen.source[is_rule[seen.source] & (worth > 0.1)]] = False
    q = posterior(prior + 1e-100, doubtful)
    return Verdict(prior, L, q, fill(given, pooled), True, is_judged, can_rate, witnesses.team)
