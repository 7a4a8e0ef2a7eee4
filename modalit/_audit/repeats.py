"""Find the rows that repeat each other. In different folds they would vouch for a wrong label."""

from collections.abc import Iterator
from itertools import accumulate
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import coo_array, csr_array, issparse
from scipy.sparse.csgraph import connected_components

from modalit._base.types import Ints, Matrix

WIDTH = 32  # columns of a sketch, and the most near copies that a row may have
FEWEST = 35  # with fewer groups than this, training cannot spare one


def read(X: Any) -> tuple[Ints, Matrix | None]:
    """A hash of each row; and for numbers a sketch, in whole numbers so that its sums are exact."""
    rng = np.random.default_rng(0)
    if issparse(X):
        X = csr_array(X).sorted_indices()
        values = (
            np.nan_to_num(X.data, True, np.pi, 1e9, -1e9) * rng.normal(size=X.shape[1])[X.indices]
        )
        X = csr_array((values, X.indices % WIDTH, X.indptr), (X.shape[0], WIDTH)).toarray()
    elif not (isinstance(X, np.ndarray) and X.dtype.kind in "biuf"):
        X = pd.DataFrame(X)
        if not all(map(pd.api.types.is_numeric_dtype, X.dtypes)):
            plain = X.map(lambda cell: " ".join(str(cell).casefold().split()))
            return pd.util.hash_pandas_object(plain, index=False).to_numpy(), None
        X = X.to_numpy(float, na_value=np.nan)
    X = X.reshape(len(X), -1)
    some = np.ma.masked_invalid(X[:: len(X) // 1000 + 1].astype(float)).clip(-1e100, 1e100)
    centre, unit = some.mean(axis=0).filled(0), some.std(axis=0).filled(0) / 1024 + 1e-100
    odd = rng.integers(2**63, size=X.shape[1], dtype=np.uint64) * 2 + 1
    signs, keys, sketch = rng.choice([-1.0, 1.0], (X.shape[1], WIDTH)), [], []
    for block in np.array_split(X, min(len(X), X.size // 2**15 + 1)):
        block = np.where(missing := np.isnan(block), np.nan, block + np.float64(0))  # no -0
        keys.append(pd.util.hash_array(block.ravel()).reshape(block.shape) @ odd)
        Z = np.where(missing, 0, block - centre).clip(-(2**16) * unit, 2**16 * unit) / unit
        Z = np.rint(Z)
        sketch.append((Z @ signs if X.shape[1] > WIDTH else Z).astype(np.float32))
    return np.concatenate(keys), np.concatenate(sketch)


def cells(Z: Matrix, rows: Ints, size: int, count: int, rng: Any) -> Iterator[Ints]:
    """Up to `count` leaves of a random projection tree, which seldom parts near copies."""
    if count and len(rows) <= size:
        yield np.sort(rows)
    elif count:
        along = np.einsum("ij,j", Z.take(rows, axis=0), rng.standard_normal(Z.shape[1], np.float32))
        low, high = np.split(rows[along.argpartition(len(rows) // 2)], [len(rows) // 2])
        yield from cells(Z, low, size, count - count // 2, rng)
        yield from cells(Z, high, size, count // 2, rng)


def gaps(Z: Matrix, ratio: float, least: float, step: int = 1) -> tuple[Matrix, Matrix]:
    """Squared distances from every `step`th row, and that of its last near copy, or else -1.

    Copies are followed by a gap: the next row is `ratio` times as far. Among independent rows in
    d dimensions, k d log(r[k + 1] / r[k]) is a standard exponential; here it must exceed `least`.
    """
    Z = Z.astype(float)
    lengths = (Z**2).sum(axis=1)
    squares = -2 * Z[::step] @ Z.T + lengths + lengths[::step, None]
    near = np.sort(np.partition(squares, WIDTH, axis=1)[:, : WIDTH + 1], axis=1)[:, 1:]
    jumps = np.diff(np.log(near + 1), axis=1) / 2
    dimension = np.log(2) / max(np.median(jumps[:, WIDTH // 2 - 1 :].sum(axis=1)), 0.01)
    n_continuous = ((np.diff(np.sort(Z[::step], axis=0), axis=0) > 0).sum(axis=0) > 20).sum()
    dimension = min(dimension, max(n_continuous, 1))  # categories add no dimension nearby
    surprise = np.where(jumps > np.log(ratio), jumps * dimension * np.arange(1, WIDTH), 0)
    last = near[np.arange(len(near)), surprise.argmax(axis=1)]
    return squares, np.where(surprise.max(axis=1) > least, last, -1)[:, None]


def near_copies(Z: Matrix, codes: Ints) -> Ints:
    """A group for each row. Probes decide whether to search; labels never choose a row's group."""
    rows, rng, found, n_probes = np.arange(len(Z)), np.random.default_rng(0), [], 0
    for cell in cells(Z, rows, 8192, 4, rng):
        squares, reach = gaps(Z[cell], 2, 7, step := len(cell) // 400 + 1)
        n_probes, has = n_probes + len(reach), reach[:, 0] >= 0
        squares, reach, own = squares[has], reach[has], codes[cell[::step][has]]
        last, stranger = (
            (squares == reach).argmax(1),
            np.where(squares > reach, squares, np.inf).argmin(1),
        )
        differ = codes[cell[[last, stranger]]] != own
        found.append([reach[:, 0], 1 / (squares <= reach).sum(axis=1), *differ])
    reach, share, copy_differs, stranger_differs = np.hstack(found)
    if (
        len(reach) < 0.015 * n_probes
        or share.sum() < 2
        or 4 * copy_differs.sum() > stranger_differs.sum()
    ):
        return rows
    links, farthest = [], 4 * np.quantile(reach, 0.9)
    for cell in (cell for _ in range(3) for cell in cells(Z, rows, 256, len(Z), rng)):
        squares, reach = gaps(Z[cell], 1.5, 6)
        within = squares <= np.where(reach <= farthest, reach, -1)
        links.append(cell[np.argwhere(np.triu(within & within.T, 1))])
    i, j = np.concatenate(links).T
    return connected_components(coo_array((np.ones(len(i), bool), (i, j)), (len(Z),) * 2))[1]


def find_repeats(X: Any, codes: Ints) -> Ints | None:
    """Each row's group, numbered by first appearance, or None if the rows seem independent.

    `X` is an encoded table, a sparse matrix, or a pipeline's input. Where it holds text, copies
    may differ only in case and spacing.
    """
    keys, Z = read(X)
    groups, rows = pd.factorize(keys)[0], np.arange(len(codes))
    first, last = np.unique(groups, return_index=True)[1], np.zeros(groups.max() + 1, int)
    np.maximum.at(last, groups, rows)
    if len(first) < FEWEST:
        return None
    counts, differ = np.bincount(codes), (codes[first] != codes[last])[first != last]
    are_copies = 3 * differ.sum() < len(differ) * (1 - ((counts / len(codes)) ** 2).sum())
    if Z is not None:
        if are_copies:  # rows that fill a tenth of their grid are equal by chance
            grid = accumulate((len(pd.unique(column)) for column in Z.T), lambda a, b: a * b)
            are_copies = any(size > 10 * len(first) for size in grid)
        near = near_copies(Z[first], codes[first])
        are_copies, groups = are_copies or near.max() + 1 < len(near), near[groups]
    if not are_copies:
        return None
    # A group that holds much of the table, or of its class, is split into single rows again.
    is_huge = np.bincount(groups)[groups] > np.minimum(counts[codes] / 4, len(codes) / FEWEST)
    groups = pd.factorize(np.where(is_huge, -1 - rows, groups))[0]
    return groups if groups.max() + 1 < len(groups) else None
