"""Gradient-boosted trees: one small tree a round."""
