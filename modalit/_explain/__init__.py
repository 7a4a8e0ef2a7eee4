"""Which columns drove a prediction: Shapley values, derived in book/guide/ship.md."""
