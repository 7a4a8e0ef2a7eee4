"""Leveraged nearest neighbours for many classes, as a fitted model.

From the chapter book/classes/steps.md (fingerprint 8bc42a60).
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from modalit._base.types import Floats, Matrix
from modalit.models._design import Design, row_blocks
from modalit.models._joint_model import JointModel
from modalit.models._prototypes import NeighborsModel, describe

__all__ = ["JointNeighborsModel"]


@dataclass(frozen=True, eq=False, repr=False)
class JointNeighborsModel(JointModel):
    """H(x) is the sum of the rows of `coef` of the `n_neighbors` prototypes nearest to x.

    Every round changes all of `coef`, so only the sum is kept, and there is one stage.
    """

    design: Design
    prototypes: Floats
    n_neighbors: int
    coef: Floats  # prototypes × classes

    def __post_init__(self) -> None:
        self._check(self.coef, 2)

    def _with(self, coef: Floats) -> NeighborsModel:
        fields: Any = self.design, self.prototypes, self.n_neighbors, coef[None]
        return NeighborsModel(self.schema, self._binary, *fields)

    def _of_class(self, k: int) -> NeighborsModel:
        return self._with(self.coef[:, k])

    @cached_property
    def _shape(self) -> NeighborsModel:
        """The same prototypes, with each one's number for its coefficient."""
        return self._with(np.arange(len(self.coef), dtype=float))

    def walk(self, X: Matrix, threads: int = 1) -> Floats:
        H = np.zeros((len(X), len(self.class_names)))
        for rows in row_blocks(len(X), len(self.design.names) + self.n_neighbors, budget=2**22):
            for neighbour in self._shape._nearest(X[rows], threads).T:
                H[rows] += self.coef[neighbour]
        return H

    def stages(self, X: Matrix) -> Iterator[Floats]:
        yield self.walk(X)

    def terms(self, x: Matrix) -> list[tuple[str, Any]]:
        return [(name, self.coef[int(j)]) for name, j in self._shape.terms(x)]

    def importances(self) -> Floats:
        """As for two classes, over the ten classes whose coefficients vary most."""
        varied = np.argsort(-self.coef.var(axis=0), kind="stable")[:10]
        models = [self._of_class(k) for k in varied]  # together, so that they share one search
        return np.linalg.norm([model.importances() for model in models], axis=0)

    def draw(self, ax: Any = None) -> Any:
        """Draw the prototypes, with their coefficients for the first class."""
        ax = self._of_class(0).draw(ax)
        title = f"class {self.class_names[0]}, the first of {len(self.class_names)}"
        ax.set_title(title, parse_math=False)
        return ax

    def __repr__(self) -> str:
        (count, K), sizes = self.coef.shape, np.ptp(self.coef, axis=1)
        lines = [f"Leveraged {self.n_neighbors}-NN on {count} prototypes, for {K} classes"]
        for j in np.argsort(-sizes, kind="stable")[:20]:
            lines.append(f"  {describe(self._shape, j)} → {', '.join(self._leaders(self.coef[j]))}")
        if count > 20:
            lines.append(f"  and {count - 20} with smaller coefficients")
        return "\n".join(lines)
