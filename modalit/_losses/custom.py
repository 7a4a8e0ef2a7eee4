"""A loss of the user's own."""

import math
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from modalit._base.types import Floats
from modalit._formulas.expression import tree_text, trees_of
from modalit._formulas.probe import Definition
from modalit._formulas.proofs import prove
from modalit._formulas.table import tabulate
from modalit._losses.base import Loss, any_target


class ProperLoss(Loss):
    """A strictly proper loss, from SymPy formulas in one symbol u, the estimated probability.

    The constructor checks the loss numerically, at high precision, and derives its link, κ and
    surrogate. `report` says which of these SymPy can also prove. The loss never changes, and
    can be pickled, cloned, shared between threads and saved with a model. See
    :doc:`/book/losses/asymmetry`.

    Parameters
    ----------
    positive, negative : SymPy expression
        ℓ₁(u) and ℓ₋₁(u), the losses of answering u when the label is 1 and when it is 0.

    Attributes
    ----------
    kappa : float
        κ, the least slope of the link.
    floor : float
        C, the least value of the loss.
    is_symmetric : bool
        Whether ℓ₁(u) = ℓ₋₁(1 − u).

    Raises
    ------
    ValueError
        If the loss is not strictly proper, differentiable and bounded below, or has κ = 0. The
        message gives the condition and a point where it fails.

    Examples
    --------
    >>> import sympy as sp
    >>> from modalit import ProperLoss
    >>> u = sp.Symbol("u")
    >>> loss = ProperLoss(-sp.log(u), -sp.log(1 - u))
    >>> loss.kappa, loss.is_symmetric
    (4.0, True)
    >>> loss.inverse_link([0.0, 1.0]).round(4).tolist()
    [0.5, 0.7311]
    """

    def __init__(self, positive: Any, negative: Any) -> None:
        self.__setstate__(("partial_losses", trees_of(positive, negative)))

    @classmethod
    def from_bayes_risk(cls, expr: Any) -> Self:
        """The loss with this Bayes risk, a strictly concave SymPy expression in one symbol."""
        return cls._from_trees("bayes_risk", trees_of(expr))

    @classmethod
    def from_weight(cls, expr: Any) -> Self:
        """The loss whose link has this positive slope, and in which a perfect answer costs 0."""
        return cls._from_trees("weight", trees_of(expr))

    @classmethod
    def _from_trees(cls, *definition: Any) -> Self:
        loss = cls.__new__(cls)
        loss.__setstate__(definition)
        return loss

    def link(self, p: ArrayLike) -> Floats:
        """ψ(p), the score that stands for the probability p."""
        p = np.asarray(p, float)
        return self._table.link(p.ravel()).reshape(p.shape)[()]

    def inverse_link(self, H: ArrayLike) -> Floats:
        """ψ⁻¹(H), clipped to 0 or 1 outside the range of the link."""
        return np.abs(self._terms(0, H)[0])

    @any_target
    def surrogate(self, y: ArrayLike, H: ArrayLike) -> Floats:
        """φ(y, H), the convex loss of the score H for the label or target y in [0, 1]."""
        return self._terms(y, H)[2]

    def report(self, seconds: float = 10.0) -> str:
        """What is known of the loss, line by line, each marked symbolic or numeric.

        SymPy gets at most `seconds` in all. What it has not decided by then rests on the
        numerical checks. Predictions never depend on the outcome.
        """
        if not 0 < seconds <= 86400:
            raise ValueError(f"seconds must be positive and at most a day, not {seconds!r}.")
        return describe(self, prove(self._definition, seconds))

    def _curvature(self, H: Floats) -> Floats:
        return self._terms(0, H)[1]

    def _terms(self, y: ArrayLike, H: ArrayLike) -> tuple[Floats, Floats, Floats]:
        y, H = np.broadcast_arrays(np.asarray(y, float), np.asarray(H, float))
        return tuple(self._table.terms(y.ravel(), H.ravel()).reshape(3, *H.shape))

    def __getstate__(self) -> tuple[Any, ...]:
        return tuple(self._definition)

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self._definition = Definition(*state)
        self._table = table = tabulate(self._definition)
        self.kappa, self.floor = table.kappa, min(table.floors)
        self.is_symmetric = table.is_symmetric

    def __eq__(self, other: object) -> bool:
        return self._definition == getattr(other, "_definition", None)

    def __hash__(self) -> int:
        return hash(self._definition)

    def __repr__(self) -> str:
        kind, trees = self._definition
        method = "" if kind == "partial_losses" else f".from_{kind}"
        return f"ProperLoss{method}({', '.join(map(tree_text, trees))})"


def describe(loss: Loss, proved: dict[str, Any]) -> str:
    """The lines of a report, given what SymPy has proved."""
    exact, value = proved.get("kappa", ("", math.nan))
    agreed = math.isclose(value, loss.kappa, rel_tol=1e-9)
    kappa = f"κ = {exact}" if agreed else f"κ = {loss.kappa:.10g}"
    if exact and not agreed:
        kappa += f" in the table, but SymPy finds {exact}: the weight has a dip too narrow to see"
    low, high = loss.link([0, 1])
    lines = [
        (proved.get("proper"), "u·ℓ₁′ + (1 − u)·ℓ₋₁′ = 0"),
        (agreed and value > 0, f"strictly proper, with ψ′ ≥ {kappa}"),
        (proved.get("symmetric"), "symmetric" if loss.is_symmetric else "not symmetric"),
        (False, f"C = {loss.floor:.10g}, and the link runs from {low:.6g} to {high:.6g}"),
    ]
    formulas = dict(zip(("ℓ₁", "ℓ₋₁", "ψ"), proved.get("losses", ()), strict=False))
    formulas["ψ′"] = proved.get("weight")
    lines += [(True, f"{name} = {formula}") for name, formula in formulas.items() if formula]
    return "\n".join(f"{'symbolic' if proof else 'numeric':>8}: {text}" for proof, text in lines)
