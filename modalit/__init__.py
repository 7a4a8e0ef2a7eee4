"""Boosting with any proper loss and any model, for tables with wrong labels."""

from modalit import datasets, models, nemeses
from modalit._audit.result import Audit
from modalit._estimator.auditing import audit
from modalit._estimator.classifier import ModaBoostClassifier
from modalit._estimator.loading import load
from modalit._losses.custom import ProperLoss
from modalit._storage import pickles as _pickling
from modalit._tables.pivot import pivot_votes

_pickling.install(ModaBoostClassifier)

__version__ = "0.2.0"

__all__ = [
    "Audit",
    "ModaBoostClassifier",
    "ProperLoss",
    "audit",
    "datasets",
    "load",
    "models",
    "nemeses",
    "pivot_votes",
]
