"""Everything that a fitted classifier holds."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from modalit._audit.result import Audit
from modalit._base.types import Floats
from modalit._boosting.certificate import Certificate, Certificates
from modalit._boosting.model import Model
from modalit._fitting.per_class import class_probabilities, class_scores
from modalit._labels.flips import correct
from modalit._labels.labels import posterior

DOUBT = 1e-5  # a pure leaf is certain, and no class weight could change its mind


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
    background: Floats | None = None  # each column's percentiles, which contributions start from
    audit_left_out: bool = False  # the fit made one, and `save` did not keep it

    def probabilities(self, H: Floats) -> Floats:
        """From the model's scores to what `predict_proba` returns."""
        p = class_probabilities(self.model.loss, H)
        p = p if self.is_clean else correct(p, self.noise_matrix)
        return p if self.class_weight is None else posterior(p + DOUBT, self.class_weight)

    def raw_score(self, H: Floats) -> Floats:
        """From the model's scores to those whose link is `probabilities`."""
        has_flips = not self.is_clean and np.trace(self.noise_matrix) < len(self.classes)
        if not has_flips and self.class_weight is None:
            return H
        return class_scores(self.model.loss, self.probabilities(H))
