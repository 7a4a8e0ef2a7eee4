"""Judge the labels from any model's out-of-fold probabilities: the steps, in their order."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from modalit._audit.findings import Rows, add_up, judge_rows
from modalit._audit.noise import SLIP, Verdict, fit_noise
from modalit._audit.notes import notes_on
from modalit._audit.report import Basis
from modalit._audit.result import Audit
from modalit._audit.segments import Segment, find_segments, reviewed_segments, without_segments
from modalit._audit.teaching import can_teach, teach
from modalit._base.types import Bools, Floats
from modalit._fitting.data import Data
from modalit._fitting.helper import Helper
from modalit._fitting.observed import Observed
from modalit._labels.labels import posterior
from modalit._labels.seen import Seen, spread_over


class Judged(NamedTuple):
    audit: Audit
    verdict: Verdict  # of the rows that have weight
    target: Floats | None  # each row's true class, where that is better known than a likelihood


def judge(data: Data, proba: Floats | None, options: Any) -> Judged:
    """The first verdict never sees the review's answers, so that they can certify it."""
    observed, seen = data.observed, data.observed.seen
    truth, given, weight = observed.truth, observed.given, observed.evidence_weight()
    if observed.soft is not None:  # even a certain one may be wrong
        seen = replace(seen, known=observed.soft + SLIP / (seen.n_classes - 1))
    helper = None if data.X is None else Helper(data, options)
    first, segments = first_verdict(data, seen, proba, weight, helper)
    verdict, face, is_known, target = first, seen.at_face_value(), truth >= 0, observed.soft
    certain = np.where(is_known[:, None], truth[:, None] == np.arange(seen.n_classes), 1.0)
    if can_teach(first, face, truth, observed.review.certifies):
        possible = first.posterior > 1e-9 if (given == 0).any() and len(seen.row) else True
        learn = None if helper is None else helper.second
        target = posterior(teach(first, face, truth, learn) * possible + 1e-100, certain)
        verdict = replace(first, posterior=target, is_told=True, can_rate=first.can_rate | True)
    elif is_known.any():
        verdict = fit_noise(seen.with_truth(truth), proba, weight, given)
        target = None if target is None else posterior(target + 1e-100, certain)
    if observed.review.certifies and isinstance(data.X, np.ndarray):
        shown = reviewed_segments(data.X, data.schema.columns, seen, observed.review, observed.kept)
        segments += [
            s for s in shown if not any(old.inside[s.inside].mean() > 0.5 for old in segments)
        ]
    audit = audit_of(observed, first, verdict, segments[:3])
    if verdict.posterior is target and len(seen.row):
        verdict = replace(verdict, flips=audit._totals.rates[0])
    return Judged(audit, verdict, target)


def first_verdict(
    data: Data, seen: Seen, proba: Floats | None, weight: Floats, helper: Helper | None
) -> tuple[Verdict, list[Segment]]:
    """Where single labels are worse in some segments, each of those gets flips of its own."""
    verdict, segments = fit_noise(seen, proba, weight, given := data.observed.given), []
    if helper and isinstance(data.X, np.ndarray):
        segments = find_segments(data.X, data.schema.columns, seen, verdict, weight, helper.blind)
    if segments and proba is not None and seen.n_votes.max() == 1 and np.isnan(given).any():
        part = np.argmax([*(s.inside for s in segments), np.ones(seen.n_rows, bool)], axis=0)
        apart = replace(seen, source=seen.source * (len(segments) + 1) + part[seen.row])
        again = fit_noise(apart, without_segments(proba, segments), weight, given)
        verdict = replace(again, can_rate=verdict.can_rate, team=verdict.team)
    return verdict, segments


def basis_of(observed: Observed, verdict: Verdict) -> Basis:
    seen = observed.seen
    cases: dict[Basis, Any] = {
        "nothing": not (verdict.is_told or observed.review.certifies),
        "answers": (observed.truth >= 0).any(),
        "no votes": len(seen.row) == 0,
        "rates": not np.isnan(observed.given).any(),
        "votes": seen.n_votes.max() > 1,
    }
    return next((basis for basis, holds in cases.items() if holds), "one label")


def audit_of(observed: Observed, first: Verdict, last: Verdict, segments: list[Segment]) -> Audit:
    """The verdict on each of the user's rows, among them those of weight zero."""
    seen, kept, review = observed.seen, observed.kept, observed.review
    is_known = observed.truth >= 0
    is_judged: Bools = last.is_judged | is_known | (seen.n_votes == 0) & first.is_judged
    rows = judge_rows(seen, last.posterior, is_judged, observed.soft)
    blank = {"i": -1, "f": np.nan}
    arrays = {name: part for name, part in vars(rows).items() if part is not None}
    rows = Rows(**{k: spread_over(kept, v, blank[v.dtype.kind]) for k, v in arrays.items()})
    q, guess = (spread_over(kept, v.posterior, 1 / seen.n_classes) for v in (last, first))
    can_rate = np.full(len(observed.sources), review.certifies or len(observed.sources) == 1)
    can_rate[: len(last.can_rate)] |= last.can_rate[: len(can_rate)]
    segments = [s._replace(inside=spread_over(kept, s.inside, False)) for s in segments]
    whole, basis = seen.among(kept), basis_of(observed, last)
    given = observed.given if len(seen.row) else observed.given * np.nan
    sources = observed.sources, can_rate
    totals = add_up(whole.counted(rows.given), q, guess, review, given, sources, segments)
    if basis == "nothing":
        totals.wrong[0] = totals.confusion[:] = totals.sources.accuracy[0] = np.nan
        totals.rates[0] = np.where(np.isnan(given), np.nan, given)
    unjudged = int(np.count_nonzero(~is_judged & seen.says_something))
    notes = notes_on(seen, last, observed.classes, observed.sources, unjudged, review.certifies)
    before = guess if is_known.any() else None
    return Audit(
        observed.classes, observed.index, rows, totals, review, basis, notes, whole, before
    )
