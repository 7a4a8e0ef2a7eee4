"""Long and Servedio's samples."""

import numpy as np

from modalit._types import Floats, Ints

__all__ = ["long_servedio", "long_servedio_21"]


def long_servedio(
    gamma: float = 0.02, noise: float = 0.25, *, mirrored: bool = False
) -> tuple[Floats, Ints, Floats]:
    """Setting I with exact noise: rows, labels in {0, 1}, and weights that sum to 1."""
    X = np.array([[1, 0], [gamma, -gamma], [gamma, -gamma], [gamma, 5 * gamma]], float)
    y = np.ones(4, int)
    if mirrored:
        X, y = np.vstack([X, -X]), np.append(y, 1 - y)
    weight = np.repeat([1 - noise, noise], len(y)) / len(y)
    return np.vstack([X, X]), np.append(y, 1 - y), weight


def long_servedio_21(
    n_rows: int = 4000, noise: float = 0.1, *, random_state: int | None = None
) -> tuple[Floats, Ints, Ints]:
    """Setting II: rows, the labels seen, and the clean labels."""
    rng = np.random.default_rng(random_state)
    agree = np.ones((n_rows, 21))
    kind = rng.integers(4, size=n_rows)
    agree[kind == 1, 11:] = -1
    first = rng.permuted(np.tile(np.repeat([1, -1], [5, 6]), (n_rows, 1)), axis=1)
    last = rng.permuted(np.tile(np.repeat([1, -1], [6, 4]), (n_rows, 1)), axis=1)
    agree[kind >= 2] = np.hstack([first, last])[kind >= 2]
    clean = rng.integers(2, size=n_rows)
    return agree * (2 * clean - 1)[:, None], clean ^ (rng.random(n_rows) < noise), clean
