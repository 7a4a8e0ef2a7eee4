"""The four losses of the book, as SymPy formulas.

From the chapter book/losses/properness.md (fingerprint 40b490d5).
"""

from typing import NamedTuple

import sympy as sp

__all__ = ["FORMULAS", "Formula", "u"]


u = sp.Symbol("u", positive=True)


class Formula(NamedTuple):
    """A loss, given by its two partial losses as expressions in `u`."""

    positive: sp.Expr  # ℓ₁, the price of saying u when the label is 1
    negative: sp.Expr  # ℓ₋₁, the price when it is 0

    def risk(self, p: sp.Expr) -> sp.Expr:
        """L(p, u), the mean price of saying u when the label is 1 with probability p."""
        return p * self.positive + (1 - p) * self.negative

    @property
    def bayes_risk(self) -> sp.Expr:
        """L(u, u), the mean price of telling the truth."""
        return self.risk(u)

    @property
    def link(self) -> sp.Expr:
        """ψ, the canonical link."""
        return self.negative - self.positive

    @property
    def weight(self) -> sp.Expr:
        """ψ′, the weight function."""
        return sp.diff(self.link, u)


Q = 5 * u**2 - 8 * u + 4
FORMULAS = {
    "log": Formula(-sp.log(u), -sp.log(1 - u)),
    "square": Formula((1 - u) ** 2, u**2),
    "matusita": Formula(sp.sqrt((1 - u) / u), sp.sqrt(u / (1 - u))),
    "asymmetric": Formula(
        sp.log(Q) + sp.atan(sp.S.Half) - sp.atan((5 * u - 4) / 2),
        sp.log(Q / 4) + 4 * sp.atan(2) - 4 * sp.atan((4 - 5 * u) / 2),
    ),
}
