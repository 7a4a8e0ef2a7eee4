"""What a reader of the report should know of this table, each with its cure."""

from typing import Any

import numpy as np

from modalit._audit.noise import Verdict
from modalit._labels.seen import Seen
from modalit._tables.limits import some


def notes_on(
    seen: Seen, verdict: Verdict, classes: Any, names: Any, unjudged: int, is_certified: bool
) -> tuple[str, ...]:
    notes, team, (source, label) = [], verdict.team, seen.pairs
    if unjudged:
        notes.append(
            f"{unjudged:,} rows were not judged, since no fold held them out from a model that had "
            "seen their class. Use folds that do, or check those rows."
        )
    if len(copies := np.flatnonzero(np.bincount(team)[team] > 1)):
        notes.append(
            f"The sources {some(names[copies].tolist())} each repeat another on half their rows or "
            "more. Where such copies meet, they count as one vote."
        )
    lone = np.flatnonzero(np.bincount(label, minlength=len(classes)) == 1)
    if seen.n_votes.max() > 1 and len(lone) and verdict.can_rate.any() and not is_certified:
        users = names[np.unique(source[np.isin(label, lone)])]
        notes.append(
            f"Each of the labels {some(classes[lone].tolist())} comes from a single source: "
            f"{some(users.tolist())}. The votes cannot tell whether it is a slip, or a class that "
            "the others miss. Check a few of those rows."
        )
    return tuple(notes)
