"""Show coefficients: of features as a formula, bars or a matrix, and of points as their areas."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from modalit._base.types import Floats
from modalit._display.figures import COLORS, new_axes


def formula(score: str, intercept: float, coefficients: Floats, names: Sequence[str]) -> str:
    """A linear score as text, with a line for each term."""
    pairs = zip(coefficients.tolist(), names, strict=True)
    terms = [f"  {'-' if coef < 0 else '+'} {abs(coef)!r} * {name}" for coef, name in pairs]
    return "\n".join([f"{score} = {float(intercept)!r}", *terms])


def draw_bars(names: Sequence[str], coefficients: Floats, ax: Any) -> Any:
    """A bar for each of the 20 largest standardised coefficients."""
    largest = np.argsort(-np.abs(coefficients), kind="stable")[:20][::-1]
    ax = new_axes(ax, (6, 0.9 + 0.22 * len(largest)))
    colors = [COLORS["positive" if coefficients[f] > 0 else "negative"] for f in largest]
    ax.barh(range(len(largest)), coefficients[largest], color=colors)
    ax.set_yticks(range(len(largest)), [names[f][:40] for f in largest], parse_math=False)
    ax.axvline(0, color=COLORS["other"], linewidth=0.8)
    shown = f" ({len(largest)} largest of {len(names)})" if len(largest) < len(names) else ""
    ax.set_xlabel(f"standardised coefficient{shown}")
    return ax


def draw_matrix(names: Sequence[str], classes: Sequence[str], matrix: Floats, ax: Any) -> Any:
    """The standardised coefficients of the 20 weightiest features, for the first 30 classes."""
    largest = np.argsort(-np.linalg.norm(matrix, axis=1), kind="stable")[:20]
    shown = matrix[largest, :30] if len(largest) else np.zeros((1, min(30, len(classes))))
    ax, limit = new_axes(ax, (6, 1.5 + 0.22 * len(shown))), np.abs(shown).max() or 1.0
    image = ax.imshow(shown, "RdBu", vmin=-limit, vmax=limit, aspect="auto")
    ax.set_yticks(range(len(largest)), [names[f][:40] for f in largest], parse_math=False)
    labels = [name[:20] for name in classes[:30]]
    upright = sum(map(len, labels)) > 40
    ax.set_xticks(range(len(labels)), labels, parse_math=False, rotation=90 * upright)
    ax.set_xlabel("class" if len(classes) <= 30 else f"the first 30 of {len(classes)} classes")
    ax.figure.colorbar(image, ax=ax, label="standardised\ncoefficient")
    return ax


def principal_plane(points: Floats) -> tuple[Floats, list[str]]:
    """Centred points along their first two principal components, and the names of those axes."""
    points = np.pad(points, ((0, 0), (0, 2)))
    axes = np.linalg.svd(points[:300], full_matrices=False)[2][:2]
    plane = np.pad(points @ axes.T, ((0, 0), (0, 1)))[:, :2]
    return plane, ["first principal component", "second principal component"]


def draw_signed_points(plane: Floats, labels: Sequence[str], coef: Floats, ax: Any) -> Any:
    """Points whose area is the size of their coefficient, and whose colour is its sign."""
    ax = new_axes(ax, (5.5, 3.6))
    area = 2 + min(120, 20_000 / len(coef) + 20) * np.abs(coef) / (np.abs(coef).max() or 1)
    for sign, name, marker in ((1, "positive", "o"), (-1, "negative", "s"), (0, "other", ".")):
        if (rows := np.sign(coef) == sign).any():
            style = {"marker": marker, "color": COLORS[name], "alpha": 0.7, "linewidths": 0}
            ax.scatter(*plane[rows].T, area[rows], label=name if sign else "zero", **style)
    ax.set_xlabel(labels[0], parse_math=False)
    ax.set_ylabel(labels[1], parse_math=False)
    ax.legend(title="coefficient (area)", loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    return ax
