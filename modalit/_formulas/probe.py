"""Measure a user's loss at high precision, and refuse it where it breaks an assumption."""

import math
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import expit, logit

from modalit._formulas.expression import Expression, constants, cost, evaluate

KINDS = {"partial_losses": 2, "bayes_risk": 1, "weight": 1}  # and the formulas that each takes
EDGES = (0, 0.5, 1, 1.5, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 128, 256, 690)  # log odds
SPAN = math.log(1e7)  # how far the weight may stray from its typical value
BUDGET = 2_000_000  # multiplications: a count, not a clock, so every machine gives one verdict


class Definition(NamedTuple):
    """A loss as its user gave it."""

    kind: str
    trees: tuple[Expression, ...]


def place(t: float) -> str:
    """The probability with log odds t, for a message."""
    return f"u = {expit(t):.6g}" if t < 9 else f"u = 1 − {expit(-t):.6g}"


def no_kappa(t: float) -> ValueError:
    return ValueError(
        f"The loss has κ = 0: its weight ψ′ falls to 0, or below 1e-7 of its typical value, near "
        f"{place(t)}. Theorem 1 needs ψ′ ≥ κ > 0. Add a little of the square loss, which is to "
        "add a constant to the weight."
    )


def no_floor(t: float) -> ValueError:
    return ValueError(
        f"The weight ψ′ grows too fast near {place(t)}. The loss must be differentiable and "
        "bounded below, so its weight must be finite between 0 and 1 and grow more slowly than "
        "1/u² and 1/(1 − u)² towards the ends."
    )


def improper(t: float, slope: Any, swapped: bool) -> ValueError:
    cure = (
        "The partial losses seem to be swapped: `positive`, the first, is the loss when the label "
        "is 1 and must fall as u rises. Swap them."
        if swapped
        else "ProperLoss.from_weight and ProperLoss.from_bayes_risk build losses that are proper."
    )
    return ValueError(
        f"The loss is not proper: u·ℓ₁′ + (1 − u)·ℓ₋₁′ must be 0, but is {float(slope):.6g} at "
        f"{place(t)}, so the truth is not the best answer there. {cure}"
    )


class Probe:
    """log ψ′ as a function of the log odds t of u. Every call checks the loss at that point."""

    def __init__(self, definition: Definition) -> None:
        from mpmath import MPContext

        self.definition, self.mp = definition, MPContext()  # a precision of its own
        self.price, self.spent = 40 + sum(map(cost, definition.trees)), 0.0
        self.log_weights: dict[float, float] = {}
        self.losses: dict[float, tuple[float, float]] = {}  # ℓ₋₁ and ℓ₁, if the user fixed them
        central = logit(np.array([2, 1, 3, 4, 5, 6, 7]) / 8).tolist()
        self.typical = float(np.median([self.log_weight(t) for t in central]))
        if abs(self.typical) > 100:
            raise ValueError("The loss is too large or too small. Scale it to be nearer to 1.")
        for t in (*central, *(side * edge for edge in EDGES for side in (-1, 1))):
            self(t)

    def __call__(self, t: float) -> float:
        if t not in self.log_weights:
            self.log_weights[t] = self.log_weight(t)
        value = self.log_weights[t]
        if value < self.typical - SPAN:
            raise no_kappa(t)
        if value > self.typical + SPAN + 2 * abs(t):
            raise no_floor(t)
        return value

    def edges(self, side: int) -> list[float]:
        """Where to cut one half of the log odds: also at the formula's own constants."""
        found = {abs(c) for tree in self.definition.trees for c in constants(tree)}
        marks = (side * math.log(c / (1 - c)) for c in found if 0 < c < 1)
        return sorted({*EDGES, *(t for t in marks if t > 0)})

    def log_weight(self, t: float) -> float:
        weight = self.weight(t)
        if weight < 0:
            raise ValueError(
                f"The loss is not proper: its weight ψ′ is negative at {place(t)}, so the truth "
                "is the worst answer nearby. A weight must be positive and a Bayes risk concave; "
                "if this is a reward, negate it."
            )
        if weight == 0 and 0 in (self.weight(t - 0.01), self.weight(t + 0.01)):
            raise ValueError(
                f"The loss is not strictly proper: its link is flat around {place(t)}, so the "
                "answers there all cost the same. Add a little of the square loss."
            )
        if weight == 0:
            raise no_kappa(t)
        self.mp.prec = 80
        return float(self.mp.log(weight))

    def weight(self, t: float) -> Any:
        """ψ′, by differences so narrow, in so many digits, that a float cannot see their error."""
        mp, kind = self.mp, self.definition.kind
        mp.prec = 320 + int(3 * abs(t))
        u = 1 / (1 + mp.exp(-mp.mpf(t) - 2.0**-60))  # just off any corner at a round number
        h = u * (1 - u) * 2.0**-90
        if kind == "weight":
            return self.values(t, u)[0]
        below, above = self.values(t, u - h), self.values(t, u + h)
        slopes = [(b - a) / (2 * h) for a, b in zip(below, above, strict=True)]
        noise = sum(map(abs, above)) * 2.0**-120
        if kind == "bayes_risk":
            [risk] = self.values(t, u)
            weight = (2 * risk - below[0] - above[0]) / h**2
            self.losses[t] = float(risk - u * slopes[0]), float(risk + (1 - u) * slopes[0])
        else:
            weight, slope = slopes[1] - slopes[0], u * slopes[0] + (1 - u) * slopes[1]
            self.losses[t] = float(above[1]), float(above[0])
            if abs(slope) > (allowed := 1e-12 * abs(weight) + noise):
                swapped = weight < 0 and abs(u * slopes[1] + (1 - u) * slopes[0]) <= allowed
                raise improper(t, slope, swapped)
        return weight if abs(weight) > noise else 0

    def values(self, t: float, u: Any) -> list[Any]:
        self.spent += self.price * (1 + abs(t) / 256) ** 1.5
        if self.spent > BUDGET:
            raise ValueError(
                f"The loss is too intricate to tabulate: the work ran out near {place(t)}. Give "
                "it a shorter formula, or one with fewer corners and oscillations."
            )
        try:
            return [evaluate(tree, u, self.mp) for tree in self.definition.trees]
        except ArithmeticError as error:
            raise ValueError(
                f"The loss must be real and finite between 0 and 1, but at {place(t)} "
                f"{str(error) or 'it divides by zero'}."
            ) from None


def tail_decay(probe: Probe, side: int) -> float:
    """The power of u (or of 1 − u) with which the partial loss of that end comes to its floor."""
    near, far = side * EDGES[-2], side * EDGES[-1]
    rise = probe(far) - probe(near)
    if rise < -0.01:
        raise no_kappa(far)
    if (decay := 2 - rise / abs(far - near)) < 0.005:
        raise no_floor(far)
    return decay


def least_weight(probe: Probe) -> float:
    """κ: the least weight seen so far, after a search of the three deepest dips."""
    t, values = np.array(sorted(probe.log_weights.items())).T
    apart = np.diff(t, prepend=-np.inf) > 1e-12
    t, values = t[apart], values[apart]
    dips = 1 + np.flatnonzero((values[1:-1] < values[:-2]) & (values[1:-1] <= values[2:]))
    for i in dips[np.argsort(values[dips], kind="stable")[:3]]:
        minimize_scalar(probe, bounds=(t[i - 1], t[i + 1]), options={"xatol": 1e-9})
    return float(f"{math.exp(min(probe.log_weights.values())):.14g}")
