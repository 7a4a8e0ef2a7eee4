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
from modalit._fitting.channel import fit_channel
from modalit._fitting.learners import Learner
from modalit._fitting.per_class import class_probabilities
from modalit._fitting.task import Task
from modalit._labels.flips import correct, read_flips
from modalit._labels.labels import posterior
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
    is_clean: bool = False  # the model's scores are those of the true class already
    class_weight: Floats | None = None  # each probability is multiplied by its class's

    def probabilities(self, H: Floats) -> Floats:
        """From the model's scores to what `predict_proba` returns."""
        p = class_probabilities(self.model.loss, H)
        p = p if self.is_clean else correct(p, self.noise_matrix)
        return p if self.class_weight is None else posterior(p, self.class_weight)


def solve(task: Task, learner: Learner, noise: Any) -> Fitted:
    """Fit to the labels as they were seen. Rehearse first, if anything needs the folds."""
    flips, no_flips = read_flips(noise, len(task.classes)), np.eye(len(task.classes))
    if noise is None and not learner.needs_folds:
        return Fitted(task.classes, *learner.fit(task), no_flips, None)
    rehearsal = learner.out_of_fold(task)
    evidence = rehearsal.evidence.thinned()
    flips = estimate_flips(evidence) if flips is None else flips
    channel = fit_channel(evidence, flips)
    audit = audit_labels(channel.clean(rehearsal.evidence.votes), flips, task.labels.codes)
    fit = learner.fit(task, (rehearsal, channel))
    return Fitted(task.classes, *fit, no_flips if noise is None else flips, audit)
