"""Boosting with any proper loss and any model, for tables with wrong labels."""

from modalit import datasets
from modalit._losses.custom import ProperLoss
from modalit._practice.classifier import ModaBoostClassifier
from modalit._storage.file import load

__all__ = ["ModaBoostClassifier", "ProperLoss", "datasets", "load"]
