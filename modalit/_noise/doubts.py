"""Reasons not to trust a verdict on the labels, each with its cure.

From the chapter book/labels/suspects.md (fingerprint e4be9972).
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from modalit._base.types import Bools, Floats, Ints, Matrix
from modalit._labels.seen import Seen
from modalit._noise.channel import Evidence
from modalit._noise.rates import Rates, estimate_rates

__all__ = [
    "basis_of",
    "doubts_about_folds",
    "doubts_about_rates",
    "doubts_about_review",
    "doubts_about_weights",
]


def nearest_rows(X: Matrix, probes: Ints, count: int) -> tuple[Ints, Floats]:
    """The nearest other rows to each probe, in order, on at most 50 standardised columns."""
    Z = X[:, :: -(-X.shape[1] // 50)].astype(float)
    Z = np.where(np.isfinite(Z), np.clip(Z, -1e100, 1e100), 0)
    Z = ((Z - Z.mean(axis=0)) / (Z.std(axis=0) + 1e-100)).astype(np.float32)
    squares = (Z**2).sum(axis=1) - 2 * Z[probes] @ Z.T
    squares[np.arange(len(probes)), probes] = np.inf
    near = np.argpartition(squares, count, axis=1)[:, :count]
    distance = np.linalg.norm(Z[near] - Z[probes, None], axis=2)
    order = distance.argsort(axis=1, kind="stable")
    return np.take_along_axis(near, order, 1), np.take_along_axis(distance, order, 1)


def doubts_about_folds(X: Matrix, codes: Ints, folds: Sequence[tuple[Bools, Bools]]) -> list[str]:
    """Twins lie much nearer than the next row, share their label, and were dealt apart."""
    codes, m = codes[:50_000], min(len(codes), 50_000)
    if m < 200 or not isinstance(X, np.ndarray):
        return []
    probes = np.arange(0, m, -(-m // 100))
    near, distance = nearest_rows(X[:m], probes, 64)
    jumps = distance[:, 1:] / (distance[:, :-1] + 1e-6)
    twin, stranger = near[:, 0], near[np.arange(len(probes)), jumps.argmax(axis=1) + 1]
    apart = np.any([held[probes] & trains[twin] for trains, held in folds], axis=0)
    leaks = apart & (jumps.max(axis=1) > 3)
    if leaks.mean() < 0.3:
        return []
    alike, usual = (np.mean((codes[other] == codes[probes])[leaks]) for other in (twin, stranger))
    if alike < 0.97 or usual > alike - 0.1:
        return []
    return [
        f"About {leaks.mean():.0%} of the rows have a near-duplicate with the same label in "
        "another fold. Such rows vouch for each other, so held-out losses look too good and wrong "
        "labels go unnoticed. Pass groups= to fit, with the patient, customer or document of each "
        "row, or drop accidental copies."
    ]


def basis_of(seen: Seen, given: Floats) -> str:
    """What the flip rates rest on."""
    if not seen.n_votes.any():
        return "the labels as given"
    if not np.isnan(given).any():
        return "the rates that you gave"
    checks = {
        "verified rows": (seen.is_verified & (seen.n_votes > 0)).sum(),
        "rows with several votes": (seen.n_votes > 1).sum(),
    }
    return " and ".join(f"{n:,} {what}" for what, n in checks.items() if n) or "one label a row"


def doubts_about_rates(rates: Rates, seen: Seen, given: Floats) -> list[str]:
    worst = np.where(np.isnan(given).any(axis=1), 1 - np.diag(rates.flips), 0).max()
    if rates.at_limit:
        return [
            f"An estimated flip rate, {worst:.0%}, is held down by the limit of the estimate, and "
            "the true one may be higher. Give the rates that you know, as in noise=(0, 'estimate') "
            "if only positives go missing; or merge two classes that the labels do not tell apart."
        ]
    if worst > 0.28 and basis_of(seen, given) == "one label a row":
        return [
            f"An estimated flip rate of {worst:.0%} rests on one label a row. Right labels on "
            "classes that overlap can look just the same, so read it as the most noise that fits. "
            "To settle it, check a few hundred rows drawn at random and pass them as verified=, "
            "or get second opinions and use labels='votes'."
        ]
    return []


def doubts_about_review(rates: Rates, evidence: Evidence, given: Floats) -> list[str]:
    """The verified rows were the top suspects, and they pull a rate far from the labels' own."""
    opinions, seen, _ = evidence
    if not (seen.is_verified.any() and seen.has_one_vote_each):
        return []
    label, checked = seen.tally.indices % seen.n_classes, seen.is_verified
    support = opinions.mean(axis=0)[label, np.arange(len(label))]
    if np.mean(support[checked] < np.quantile(support[np.isin(label, label[checked])], 0.25)) < 0.6:
        return []
    alone = np.diag(estimate_rates(evidence._replace(seen=replace(seen, known=None)), given).flips)
    k = int(np.argmax(gap := np.diag(rates.low) - alone))
    if gap[k] < 0.05:
        return []
    return [
        f"The verified rows are the top suspects, and fewer were wrong than expected. They bring a "
        f"flip rate down from {1 - alone[k]:.0%} to {1 - rates.flips[k, k]:.0%}, which is too low "
        "if mistakes are rarer on obvious cases. To count mistakes, verify rows drawn at random."
    ]


def doubts_about_weights(codes: Ints, weight: Floats) -> list[str]:
    """Weights that follow the label turn its flips into other flips."""
    usual = np.bincount(codes, weight) / np.maximum(np.bincount(codes), 1)
    if len(codes) < 100 or np.ptp(weight) == 0 or not np.allclose(weight, usual[codes]):
        return []
    return [
        "sample_weight depends only on the label. That weighs a flipped row by its wrong class, "
        "and distorts the flip rates. To balance the classes, use class_weight= instead."
    ]
