"""The rows of a table."""

from typing import Any

__all__ = ["count_rows"]


def count_rows(X: Any) -> int:
    """How many rows a table has. Raises if it is no table."""
    return X.shape[0] if hasattr(X, "shape") else len(X)
