"""Weighted sums of fixed features: the linear separator, dense and sparse, and bumps."""
