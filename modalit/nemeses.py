"""Four kinds of label noise, and a search for samples on which noise defeats a classifier.

From the chapter book/models/nemeses.md (fingerprint 53256456).
"""

import warnings
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import get_tags

from modalit._base.classifiers import seeded, weight_argument
from modalit._base.options import check_number, require
from modalit._base.types import Bools, Floats, Ints
from modalit._tables.relabel import as_numbers, check_rate, class_codes, relabel

__all__ = [
    "SearchResult",
    "adversarial_noise",
    "class_conditional_noise",
    "find_nemesis",
    "massart_noise",
    "uniform_noise",
]


_Seed = int | np.random.Generator | None


def _flip(y: Any, codes: Ints, flipped: Bools, rng: np.random.Generator) -> Any:
    """Give each flipped row one of the other classes, all being equally likely."""
    n_classes = codes.max() + 1
    return relabel(y, codes, (codes + flipped * rng.integers(1, n_classes, len(y))) % n_classes)


def uniform_noise(y: Any, rate: float, *, random_state: _Seed = None) -> Any:
    """Flip every label with the same probability.

    Parameters
    ----------
    y : list, array or series
        Labels of any type, from two or more classes. A flip picks one of the others at random.
    rate : float
        The probability of a flip.
    random_state : int, Generator or None
        The seed. With one seed, a higher rate flips the same rows and more.

    Returns
    -------
    labels
        A copy of `y` with the same container, dtype and index.

    Examples
    --------
    >>> from modalit import nemeses
    >>> nemeses.uniform_noise(["cat", "dog", "cat", "cat", "dog"], 0.2, random_state=0)
    ['cat', 'dog', 'dog', 'dog', 'dog']
    """
    check_rate(rate)
    codes, rng = class_codes(y), np.random.default_rng(random_state)
    return _flip(y, codes, rng.random(len(codes)) < rate, rng)


def massart_noise(y: Any, rates: ArrayLike, *, random_state: _Seed = None) -> Any:
    """Flip each label with a probability of its own, which is below one half.

    Parameters
    ----------
    y, random_state
        As for `uniform_noise`. The result has the type of `y`.
    rates : array
        One probability for each row, in the order of `y`: usually a function of the features.

    Examples
    --------
    >>> from modalit import nemeses
    >>> nemeses.massart_noise([0, 0, 1, 1], [0, 0.4, 0, 0.4], random_state=0)
    [0, 1, 1, 0]
    """
    codes, rng = class_codes(y), np.random.default_rng(random_state)
    rates = as_numbers("rates", rates, f"{len(codes):,} numbers, one for each label", codes.shape)
    if not ((rates >= 0) & (rates < 0.5)).all():
        raise ValueError(
            f"rates must be at least 0 and below 0.5, but run from {rates.min():g} to "
            f"{rates.max():g}. To overturn the labels of a region, use adversarial_noise."
        )
    return _flip(y, codes, rng.random(len(codes)) < rates, rng)


def class_conditional_noise(y: Any, rates: ArrayLike, *, random_state: _Seed = None) -> Any:
    """Flip each label with a probability that depends on its class.

    Parameters
    ----------
    y, random_state
        As for `uniform_noise`. The result has the type of `y`.
    rates : pair or matrix
        For two classes (ρ₀, ρ₁): the first in sorted order turns into the second at the rate ρ₀,
        and back at the rate ρ₁. Or a matrix whose entry i, j is the probability that class i is
        seen as class j. These are the forms of the classifier's `noise` option.

    Examples
    --------
    >>> from modalit import nemeses
    >>> nemeses.class_conditional_noise([0, 0, 0, 1, 1, 1], (0, 0.5), random_state=0)
    [0, 0, 0, 0, 1, 1]
    """
    codes, rng = class_codes(y), np.random.default_rng(random_state)
    n = int(codes.max()) + 1
    cure = f"{'a pair or ' * (n == 2)}a {n} × {n} matrix, since y has {n} classes"
    matrix = as_numbers("rates", rates, cure, (n, n), *[(2,)] * (n == 2))
    if matrix.ndim == 1:
        matrix = np.array([[1 - matrix[0], matrix[0]], [matrix[1], 1 - matrix[1]]])
    if (matrix < 0).any() or not np.allclose(matrix.sum(axis=1), 1, rtol=0, atol=1e-6):
        raise ValueError("rates must lie from 0 to 1, and each row of a matrix must add up to 1.")
    seen = np.empty_like(codes)
    for true, row in enumerate(matrix):
        seen[codes == true] = rng.choice(n, np.sum(codes == true), p=row / row.sum())
    return relabel(y, codes, seen)


def adversarial_noise(
    y: Any, rate: float, priority: ArrayLike, *, random_state: _Seed = None
) -> Any:
    """Flip the labels that an adversary chooses, up to a fixed share of the rows.

    Parameters
    ----------
    y, random_state
        As for `uniform_noise`. The result has the type of `y`.
    rate : float
        The adversary's budget: this share of the labels is flipped, rounded down.
    priority : array
        One number for each row, in the order of `y`. The highest are flipped, and ties are
        broken at random. A fitted model's margins, for instance, aim at its surest rows.

    Examples
    --------
    >>> from modalit import nemeses
    >>> nemeses.adversarial_noise([0, 0, 1, 1], 0.25, priority=[2.5, 0.1, 0.3, 4.0])
    [0, 0, 1, 0]
    """
    check_rate(rate)
    codes, rng = class_codes(y), np.random.default_rng(random_state)
    m = len(codes)
    priority = as_numbers("priority", priority, f"{m:,} numbers, one for each label", (m,))
    rank = np.lexsort((rng.random(m), -priority)).argsort()
    return _flip(y, codes, rank < int(round(rate * m, 6)), rng)


_Points = tuple[Floats, Ints, Floats]  # the features, the labels and the weights


def _with_noise(X: Floats, y: Ints, weight: Floats, noise: float | Floats) -> _Points:
    """Exact noise, at one rate or at a rate for each point."""
    return np.vstack([X, X]), np.append(y, 1 - y), np.append((1 - noise) * weight, noise * weight)


@dataclass(frozen=True, eq=False, repr=False)
class SearchResult:
    """What `find_nemesis` found. It is true if there is a defeating sample, and prints as text.

    Attributes
    ----------
    X, y, weight : arrays
        The defeating sample, or no rows. The first half has the clean labels, and the second
        repeats the points with the labels flipped, as in `datasets.long_servedio`.
    error : float
        The share of the points' weight whose clean label the noisy fit gets wrong, or 0.
    classifier : estimator
        The unfitted copy that was searched, with a seed wherever the original had none.
    n_trials, n_withstood : int
        How many samples were tried, and on how many the noisy fit made no mistake.
    """

    X: Floats
    y: Ints
    weight: Floats
    error: float
    classifier: Any
    n_trials: int
    n_withstood: int

    def __bool__(self) -> bool:
        return self.error > 0

    def __repr__(self) -> str:
        if self:
            return (
                f"A nemesis of {len(self.y) // 2} points: no error after clean labels, "
                f"{self.error:.0%} after noisy ones."
            )
        return (
            f"No nemesis in {self.n_trials} trials, which does not prove that there is none.\n"
            f"The classifier withstood the noise on {self.n_withstood} samples, and failed on "
            f"{self.n_trials - self.n_withstood} even without it."
        )


def _error(classifier: Any, seen: _Points, clean: _Points) -> float:
    """Fit a copy to the sample that is seen, and weigh its mistakes on the clean one."""
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        fitted = clone(classifier).fit(*seen[:2], **{weight_argument(classifier): seen[2]})
    X, y, weight = clean
    return float(np.average(fitted.predict(X) != y, weights=weight))


def _shake(X: Floats, y: Ints, weight: Floats, spread: float, rng: np.random.Generator) -> _Points:
    """Scale every number by a random factor, and round to what a person can read."""
    size = np.clip(np.abs(X) * rng.lognormal(0, spread, X.shape), 0.01, 10)
    weight = weight * rng.lognormal(0, spread / 2, len(y))
    return np.copysign(size, X).round(2), y, np.ceil(1000 * weight / weight.sum())


def _draw(shape: tuple[int, int], signed: bool, rng: np.random.Generator) -> _Points:
    """Points of very different sizes and weights, with random labels of both classes."""
    y = np.append([0, 1], rng.integers(2, size=shape[0] - 2))
    return _shake(rng.choice([-0.5, 0.5] if signed else [0.5], shape), y, np.ones(len(y)), 1.5, rng)


def find_nemesis(
    classifier: Any,
    noise: float = 0.25,
    *,
    n_points: int = 4,
    n_features: int = 2,
    n_trials: int = 300,
    random_state: _Seed = None,
) -> SearchResult:
    """Search for a small sample that a classifier learns from clean labels but not noisy ones.

    The noise is uniform and exact: each point appears with its label and with the other, and the
    two share its weight. The weights add up to about 1,000, as if they counted rows.

    Parameters
    ----------
    classifier : estimator
        Any scikit-learn classifier or pipeline that takes `sample_weight`. It is left unchanged.
    noise : float
        The share of each point's weight that carries the wrong label, between 0 and 0.5.
    n_points, n_features : int
        The size of the sample. A classifier that needs many rows to fit needs more points.
    n_trials : int
        How many samples to try, each at the cost of one or two fits.
    random_state : int, Generator or None
        The seed.

    Returns
    -------
    SearchResult
        The sample with the largest error that the search met. It is false if there was none.

    Examples
    --------
    >>> from sklearn.linear_model import LogisticRegression
    >>> from sklearn.tree import DecisionTreeClassifier
    >>> from modalit import nemeses
    >>> nemeses.find_nemesis(LogisticRegression(), n_trials=50, random_state=0)
    A nemesis of 4 points: no error after clean labels, ...% after noisy ones.
    >>> bool(nemeses.find_nemesis(DecisionTreeClassifier(), n_trials=50, random_state=0))
    False
    """
    is_rate = isinstance(noise, Real) and 0 < noise < 0.5
    require(is_rate, "noise", "a flip rate above 0 and below 0.5", noise)
    check_number("n_points", n_points, 2, whole=True)
    check_number("n_features", n_features, 1, whole=True)
    check_number("n_trials", n_trials, 1, whole=True)
    rng = np.random.default_rng(random_state)
    classifier = seeded(classifier, rng)
    signed = not get_tags(classifier).input_tags.positive_only
    best: _Points = np.empty((0, n_features)), np.empty(0, int), np.empty(0)
    worst_error, n_withstood = 0.0, 0
    for trial in range(n_trials):
        if worst_error > 0 and trial > n_trials / 4:
            clean = _shake(*best, 0.5, rng)
        else:
            clean = _draw((n_points, n_features), signed, rng)
        error = _error(classifier, _with_noise(*clean, noise), clean)
        n_withstood += error == 0
        if error > worst_error and _error(classifier, clean, clean) == 0:
            best, worst_error = clean, error
    return SearchResult(*_with_noise(*best, noise), worst_error, classifier, n_trials, n_withstood)
