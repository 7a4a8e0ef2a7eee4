"""Long and Servedio's samples, on which label noise defeats linear models.

From the chapter book/problem/puzzle.md (fingerprint a5ab4d16).
"""

from numbers import Integral, Real

import numpy as np

from modalit._base.types import Floats, Ints

__all__ = ["long_servedio", "long_servedio_21"]


def _check_noise(noise: float) -> None:
    if not (isinstance(noise, Real) and 0 <= noise <= 0.5):
        raise ValueError(f"noise is the share of flipped labels, from 0 to 0.5, not {noise!r}.")


def long_servedio(
    gamma: float = 0.02, noise: float = 0.25, *, mirrored: bool = False
) -> tuple[Floats, Ints, Floats]:
    """Setting I: four positive points in the plane, with exact label noise.

    Parameters
    ----------
    gamma : float
        The margin of the three points near the origin. Small values make the sample hard.
    noise : float
        The share of each point's weight that carries the wrong label, from 0 to 0.5.
    mirrored : bool
        Add the negative point −x for every point x, so that an intercept cannot help.

    Returns
    -------
    X, y, weight : arrays of 8 rows, or 16 if mirrored
        The first half has the clean labels, in {0, 1}. The second half repeats the points with
        the labels flipped. The weights add up to 1: pass them as `sample_weight`.

    Examples
    --------
    >>> from modalit import datasets
    >>> X, y, weight = datasets.long_servedio(gamma=0.1, noise=0.25)
    >>> X[:4].tolist()
    [[1.0, 0.0], [0.1, -0.1], [0.1, -0.1], [0.1, 0.5]]
    >>> float(weight[y == 0].sum())
    0.25
    """
    if not (isinstance(gamma, Real) and 0 < gamma < np.inf):
        raise ValueError(f"gamma must be a positive number such as 0.02, not {gamma!r}.")
    _check_noise(noise)
    X = np.array([[1, 0], [gamma, -gamma], [gamma, -gamma], [gamma, 5 * gamma]], float)
    y = np.ones(4, int)
    if mirrored:
        X, y = np.vstack([X, -X]), np.append(y, 1 - y)
    weight = np.repeat(np.array([1 - noise, noise], float), len(y)) / len(y)
    return np.vstack([X, X]), np.append(y, 1 - y), weight


def long_servedio_21(
    n_rows: int = 4000, noise: float = 0.1, *, random_state: int | np.random.Generator | None = None
) -> tuple[Floats, Ints, Ints]:
    """Setting II: 21 votes of ±1 whose majority is the clean label.

    Parameters
    ----------
    n_rows : int
        How many rows to draw.
    noise : float
        The probability that a label is flipped, from 0 to 0.5.
    random_state : int, Generator or None
        The seed. One seed gives the same rows and clean labels at every level of noise.

    Returns
    -------
    X, y, clean : arrays of `n_rows` rows
        The votes, the labels after noise and the labels before it, both in {0, 1}.

    Examples
    --------
    >>> from modalit import datasets
    >>> X, y, clean = datasets.long_servedio_21(1000, random_state=0)
    >>> bool(((X.sum(axis=1) > 0) == clean).all())
    True
    """
    if not (isinstance(n_rows, Integral) and n_rows > 0):
        raise ValueError(f"n_rows must be a positive whole number, not {n_rows!r}.")
    _check_noise(noise)
    rng = np.random.default_rng(random_state)
    agree = np.ones((n_rows, 21))  # +1 where a vote equals the label
    kind = rng.integers(4, size=n_rows)  # 0: large margin, 1: puller, 2 and 3: penalizer
    agree[kind == 1, 11:] = -1
    first = rng.permuted(np.tile(np.repeat([1, -1], [5, 6]), (n_rows, 1)), axis=1)
    last = rng.permuted(np.tile(np.repeat([1, -1], [6, 4]), (n_rows, 1)), axis=1)
    agree[kind >= 2] = np.hstack([first, last])[kind >= 2]
    clean = rng.integers(2, size=n_rows)
    return agree * (2 * clean - 1)[:, None], clean ^ (rng.random(n_rows) < noise), clean
