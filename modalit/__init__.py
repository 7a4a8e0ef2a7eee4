"""Boosting with any proper loss and any model, for tables with wrong labels.

From the chapter book/appendix/api.md (fingerprint 9fbaf957).
"""

from modalit import datasets, models, nemeses
from modalit._losses.custom import ProperLoss
from modalit._practice.classifier import ModaBoostClassifier
from modalit._storage.file import load

__version__ = "0.1.0"

__all__ = ["ModaBoostClassifier", "ProperLoss", "datasets", "load", "models", "nemeses"]
