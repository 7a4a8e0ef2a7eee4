"""Everything that a fit produces, and so everything that a model file holds."""

from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

from modalit._boosting.certificate import Certificate, Certificates
from modalit._boosting.model import Model
from modalit._types import Floats, Ints

__all__ = ["Audit", "Fitted"]


@dataclass(frozen=True, eq=False)
class Audit:
    """The out-of-fold verdict on each training label. Labels are indices into the classes."""

    given: Ints  # -1 for a row of weight zero
    quality: Floats  # the probability that the given label is right; NaN for weight zero
    suggested: Ints  # the likeliest other label
    probability: Floats  # of the suggested label
    index: Any  # the user's pandas index, or None


@dataclass(frozen=True, eq=False)
class Fitted:
    """The state of a fitted classifier. The schema and the loss are the model's."""

    classes: NDArray[Any]
    model: Model
    certificate: Certificate | Certificates
    noise_matrix: Floats
    audit: Audit | None
