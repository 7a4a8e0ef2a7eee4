"""Folds, stopping, and the learners that they serve."""
