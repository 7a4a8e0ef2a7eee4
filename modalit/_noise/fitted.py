"""From a task to everything that a fitted classifier holds.

From the chapter book/practice/classifier.md (fingerprint ecb5d1a4).
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from modalit._base.types import Floats
from modalit._boosting.certificate import Certificate, Certificates
from modalit._boosting.model import Model
from modalit._fitting.blending import fit_blend, gather_evidence
from modalit._fitting.channel import fit_channel
from modalit._fitting.members import is_tiny, members_of
from modalit._fitting.task import Member, Task
from modalit._fitting.training import can_spare_rows, choose_rounds, fit_members
from modalit._labels.flips import read_flips
from modalit._noise.audit import Audit, audit_labels
from modalit._noise.rates import estimate_flips

__all__ = ["Fitted", "solve"]


@dataclass(frozen=True, eq=False)
class Fitted:
    """The state of a fitted classifier. The schema and the loss are the model's."""

    classes: NDArray[Any]
    model: Model
    certificate: Certificate | Certificates
    noise_matrix: Floats
    audit: Audit | None


def solve(task: Task, chosen: Member, early_stopping: Any, noise: Any) -> Fitted:
    """Choose the rounds, learn from the out-of-fold scores if anything needs them, and refit."""
    flips = read_flips(noise, len(task.classes))
    is_blend = not hasattr(chosen.architecture, "start")
    stop_early, members = can_spare_rows(task, early_stopping), {"": chosen}
    if is_blend:
        stop_early = stop_early or (early_stopping == "auto" and not is_tiny(task))
        members = {
            name: Member(
                member.architecture,
                chosen.n_rounds or member.n_rounds,
                chosen.learning_rate or member.learning_rate,
            )
            for name, member in members_of(chosen.architecture, task, stop_early).items()
        }
    out_of_fold = is_blend or noise is not None
    runs = choose_rounds(task, list(members.values()), stop_early, out_of_fold)
    audit = None
    if out_of_fold:
        votes, evidence = gather_evidence(task, runs)
        flips = estimate_flips(evidence) if flips is None else flips
        channel = fit_channel(evidence, flips)
        audit = audit_labels(channel.clean(votes), flips, task.labels)
    certificate: Certificate | Certificates
    if is_blend:
        model, certificate = fit_blend(task, members, runs, evidence, channel, stop_early)
    else:
        [(model, certificate)] = fit_members(task, [chosen], runs, stop_early)
    used = np.eye(len(task.classes)) if noise is None or flips is None else flips
    return Fitted(task.classes, model, certificate, used, audit)
