"""A user's loss as a table of polynomials in the score, which is quick to evaluate."""

import math
import threading
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.polynomial import chebyshev, legendre
from scipy.fft import dct
from scipy.special import expit

from modalit._base.types import Floats, Ints
from modalit._formulas.probe import EDGES, Definition, Probe, least_weight, place, tail_decay


class Half(NamedTuple):
    """The surrogate of the likelier label, against the distance of the score from ψ(½).

    In cell k, at the distance knots[k] + x · widths[k], it stands heights[k] + widths[k] · G(x)
    above its floor. So −G′ is the probability of the other label, and G″/width the curvature.
    The last cell has no end, and there G is zero.
    """

    knots: Floats
    widths: Floats
    heights: Floats
    coefficients: Floats  # of G: one row for each power, the highest first
    reach: float  # the distance at which the probability is 0; infinite for an unbounded link

    def polynomial(self, cell: Ints, x: Floats) -> tuple[Floats, Floats, Floats]:
        """G, G′ and G″, by Horner's rule."""
        value, slope, bend = np.zeros((3, len(x)))
        for row in self.coefficients:
            for total, term in (bend, slope), (slope, value), (value, row.take(cell)):
                total *= x
                total += term
        return value, slope, 2 * bend

    def at(self, distance: Floats) -> tuple[Floats, Floats, Floats]:
        """The other label's probability, the curvature, and the height above the floor."""
        cell = np.searchsorted(self.knots, distance, side="right") - 1
        width = self.widths[cell]
        value, slope, bend = self.polynomial(
            cell, np.minimum(distance - self.knots[cell], width) / width
        )
        return np.abs(slope), bend / width, np.maximum(self.heights[cell] + width * value, 0)

    def distance(self, probability: Floats) -> Floats:
        """Where the other label has this probability, by Newton's method within its cell."""
        cell = np.searchsorted(self.coefficients[-2, :-1], -probability, side="right") - 1
        x = np.zeros(len(cell))
        for _ in range(6):
            _, slope, bend = self.polynomial(cell, x)
            x = np.clip(x - (slope + probability) / np.maximum(bend, 1e-305), 0, 1)
        return np.where(probability == 0, self.reach, self.knots[cell] + x * self.widths[cell])


class Table(NamedTuple):
    """A whole loss. Pairs are in the order of the labels, 0 and then 1."""

    halves: tuple[Half, Half]
    floors: tuple[float, float]  # ℓ₋₁(0) and ℓ₁(1)
    centre: float  # ψ(½)
    kappa: float
    is_symmetric: bool

    def terms(self, y: Floats, H: Floats) -> Floats:
        """The residual, curvature and surrogate of each entry of two flat arrays."""
        terms, H = np.empty((3, len(H))), np.clip(H, -1e308, 1e308)
        upper = self.centre <= H
        for label, rows in enumerate((np.flatnonzero(~upper), np.flatnonzero(upper))):
            score, wrong = H[rows], label - y[rows]
            other, curvature, height = self.halves[label].at(np.abs(score - self.centre))
            terms[0, rows] = (2 * label - 1) * other - wrong
            terms[1, rows] = np.clip(curvature, 0, 1 / self.kappa)
            terms[2, rows] = self.floors[label] + height + wrong * score
        return terms

    def link(self, p: Floats) -> Floats:
        """ψ at each entry of a flat array; NaN outside [0, 1]."""
        H, lower, upper = np.full(len(p), np.nan), (p >= 0) & (p < 0.5), (p >= 0.5) & (p <= 1)
        H[lower] = self.centre - self.halves[0].distance(p[lower])
        H[upper] = self.centre + self.halves[1].distance(1 - p[upper])
        return H


Panel = tuple[float, float, Floats]  # an interval of log odds, and a Chebyshev series on it


def panels(probe: Probe, side: int) -> Iterator[Panel]:
    """Fit log ψ′ on one half of the log odds, and halve each interval until its fit is good."""
    pending = list(pairwise(probe.edges(side)))[::-1]
    while pending:
        start, end = pending.pop()
        t = start + (end - start) * (1 + np.cos(np.pi * np.arange(17) / 16)) / 2
        t[[0, -1]] += 2e-15 * max(1, end) * np.array([-1, 1])  # a jump at an edge stays outside
        values = np.array([probe(side * point) for point in t.tolist()])
        series = dct(values, type=1) / np.array([32, *[16] * 15, 32])
        error = np.abs(series[-3:]).max()
        # Across a jump the error never shrinks, but its integral does.
        if error <= 1e-14 * max(1 + np.abs(values).max(), max(1, end) / (end - start)):
            yield start, end, series
        else:
            pending += [((start + end) / 2, end), (start, (start + end) / 2)]


def cells(fitted: list[Panel], nodes: Floats) -> Iterator[tuple[Floats, Floats, Floats]]:
    """Cut each panel so finely that neither t nor log ψ′ changes by much over ⅛ in a cell."""
    counts = [math.ceil(8 * max(1, b - a, 2 * np.abs(series[1:]).sum())) for a, b, series in fitted]
    if sum(counts) > 100_000:
        raise ValueError("The loss is too intricate to tabulate: its weight swings too widely.")
    for (start, end, series), n in zip(fitted, counts, strict=True):
        log_weight = chebyshev.chebval(2 * (np.arange(n)[:, None] + nodes) / n - 1, series)
        yield start + (end - start) * np.arange(n) / n, np.full(n, (end - start) / n), log_weight


def build_half(fitted: list[Panel], kappa: float, decay: float) -> Half:
    """Integrate ψ′ to place each cell on the axis of scores, then 1/ψ′ twice along that axis."""
    roots, rule = legendre.leggauss(8)
    nodes, basis = (1 + roots) / 2, legendre.legvander(roots, 7)
    running = legendre.legval(roots, legendre.legint(np.eye(8), lbnd=-1)).T @ np.linalg.inv(basis)
    starts, steps, log_weight = map(np.concatenate, zip(*cells(fitted, nodes), strict=True))
    log_weight = np.maximum(log_weight, math.log(kappa))

    t = starts[:, None] + steps[:, None] * nodes
    log_speed = log_weight - t - 2 * np.log1p(np.exp(-t))  # dψ/dt = ψ′ · u (1 − u)
    speed = np.exp(log_speed - log_speed[:, :1])
    total = (speed * rule).sum(axis=1)
    log_width = log_speed[:, 0] + np.log(steps * total / 2)
    x = np.einsum("jk,ck->cj", running, speed) / total[:, None]

    powers = np.arange(7, -1, -1)
    bend = np.exp(log_width[:, None] - log_weight)
    bend = np.linalg.solve(x[..., None] ** powers, bend[..., None])[..., 0]
    G = np.vstack([(bend / (powers + 1) / (powers + 2)).T, -expit(-starts), 0 * starts])
    widths = np.exp(np.clip(log_width, -700, 695))
    rest = math.exp(log_speed[-1, -1] - t[-1, -1] - decay * (EDGES[-1] - t[-1, -1])) / decay
    heights = np.cumsum(np.append(-widths * G.sum(axis=0), rest)[::-1])[::-1].copy()
    heights[-1] = 0  # past the table, the probability is 0 and the loss is at its floor
    knots = np.append(0, np.cumsum(widths))
    reach = float(knots[-1]) if decay > 1.005 else math.inf
    return Half(knots, np.append(widths, 1), heights, np.pad(G, [(0, 0), (0, 1)]), reach)


def build_table(probe: Probe) -> Table:
    decays = [tail_decay(probe, side) for side in (-1, 1)]
    fits = [list(panels(probe, side)) for side in (-1, 1)]
    kappa = least_weight(probe)
    lower, upper = (build_half(fit, kappa, decay) for fit, decay in zip(fits, decays, strict=True))
    rises = np.array([lower.heights[0], upper.heights[0]])  # from each floor to u = ½
    floors, rounding = probe.losses.get(0, rises) - rises, 1e-12 * rises.sum()
    floors[np.abs(floors) < rounding] = 0
    low, high = floors.tolist()
    knots = np.append(lower.knots, upper.knots)
    mirrored = np.allclose(lower.at(knots)[0], upper.at(knots)[0], rtol=1e-10, atol=1e-13)
    if mirrored and abs(low - high) <= rounding:
        return Table((lower, lower), (low, low), 0.0, kappa, True)
    return Table((lower, upper), (low, high), float(low + rises[0] - high - rises[1]), kappa, False)


def check_against_formulas(table: Table, probe: Probe) -> None:
    """The table integrates derivatives, so it parts from partial losses that have a jump."""
    t = np.array(sorted(point for point in probe.losses if abs(point) <= 12))
    if len(t) == 0:
        return
    H, exact = table.link(expit(t)), np.array([probe.losses[point] for point in t])
    ours = np.column_stack([table.terms(np.full(len(t), y), H)[2] for y in (0.0, 1.0)])
    scale = np.abs(exact).max(axis=1) + table.halves[0].heights[0]
    jumps = np.abs(np.diff(exact - ours, axis=0)).max(axis=1) / scale[1:]
    if not jumps.max() < 1e-8:
        raise ValueError(
            f"The loss is not differentiable: a partial loss jumps near {place(t[jumps.argmax()])}"
            ", which is a corner of the Bayes risk. Smooth it, or give the weight function."
        )


ONE_AT_A_TIME = threading.Lock()  # mpmath's caches of constants are shared by all threads


@lru_cache(maxsize=16)
def tabulate(definition: Definition) -> Table:
    """Check a loss and build its table. The result depends on the definition alone."""
    with ONE_AT_A_TIME:
        probe = Probe(definition)
        table = build_table(probe)
    check_against_formulas(table, probe)
    return table
