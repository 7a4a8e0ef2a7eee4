"""Which columns drove a prediction: Shapley values, derived in book/practice/shipping.md."""
