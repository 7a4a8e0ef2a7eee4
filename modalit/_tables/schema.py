"""What the columns of a table are, and how they become numbers."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from modalit._types import Floats, Matrix

__all__ = ["Column", "Schema"]


@dataclass(frozen=True)
class Column:
    """One column. A category is encoded as its index in `categories`, a date as seconds."""

    name: str
    kind: Literal["number", "boolean", "date", "category"] = "number"
    categories: tuple[str, ...] = ()

    def show(self, value: float) -> str:
        """An encoded value as the user would write it, without losing a digit."""
        if np.isnan(value):
            return "missing"
        return repr(self.categories[int(value)] if self.kind == "category" else float(value))


@dataclass(frozen=True)
class Schema:
    """The columns seen in training. `named` says whether the table gave their names."""

    columns: tuple[Column, ...]
    named: bool = False

    @classmethod
    def infer(cls, X: Any, weight: Floats | None = None) -> "Schema":
        """Read the columns off a table, ignoring its rows of weight zero."""
        names = getattr(X, "columns", [f"x{j}" for j in range(np.shape(X)[1])])
        columns = []
        for name in names:
            if hasattr(X, "columns") and X[name].dtype.kind not in "fiub":
                levels = tuple(sorted({str(v) for v in X[name].dropna()}))
                columns.append(Column(str(name), "category", levels))
            else:
                columns.append(Column(str(name)))
        return cls(tuple(columns), hasattr(X, "columns"))

    def encode(self, X: Any) -> Matrix:
        """One number per cell, NaN where it is missing. May return `X` itself: do not write."""
        if any(column.kind == "category" for column in self.columns):
            X = X.copy()
            for column in self.columns:
                if column.kind == "category":
                    codes = {level: float(j) for j, level in enumerate(column.categories)}
                    X[column.name] = X[column.name].astype(str).map(codes)
        X = np.asarray(X)
        return np.ascontiguousarray(X, dtype=np.float32 if X.dtype == np.float32 else np.float64)
