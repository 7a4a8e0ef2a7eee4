"""Boosting with any proper loss and any model, for tables with wrong labels."""

from modalit._practice.classifier import ModaBoostClassifier

__all__ = ["ModaBoostClassifier"]
