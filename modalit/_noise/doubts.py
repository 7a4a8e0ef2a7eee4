"""Reasons not to trust a verdict on the labels, each with its cure.

From the chapter book/labels/suspects.md (fingerprint 9fd93d81).
"""

from dataclasses import replace

import numpy as np

from modalit._base.types import Floats, Ints
from modalit._labels.seen import Seen
from modalit._noise.channel import Evidence
from modalit._noise.rates import Rates, estimate_rates

__all__ = [
    "basis_of",
    "doubts_about_rates",
    "doubts_about_review",
    "doubts_about_weights",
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
