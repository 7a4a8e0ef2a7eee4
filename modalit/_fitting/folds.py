"""The folds that hold rows out: dealt by us, or read from the user's `cv`."""

from typing import Any, NamedTuple

import numpy as np
from sklearn.model_selection import check_cv

from modalit._base.types import Bools, Ints


class Fold(NamedTuple):
    trains: Bools
    held: Bools


def by_appearance(codes: Ints) -> Ints:
    """Number the values anew as they first appear, so that their names decide nothing."""
    _, first, inverse = np.unique(codes, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first))[inverse]


def deal(codes: Ints, n_folds: int, seed: int, groups: Ints | None = None) -> list[Fold]:
    """Deal each class's shuffled rows, or whole groups of rows, to the folds in turn."""
    if groups is not None:
        class_of_group = codes[np.unique(groups, return_index=True)[1]]
        folds = deal(class_of_group, n_folds, seed)
        return [Fold(trains[groups], held[groups]) for trains, held in folds]
    order = np.random.default_rng(seed).permutation(len(codes))
    order = order[np.argsort(by_appearance(codes)[order], kind="stable")]
    fold = np.argsort(order) % n_folds
    return [Fold(fold != k, fold == k) for k in range(min(n_folds, len(codes)))]


def one_tenth(codes: Ints, groups: Ints | None = None) -> Fold:
    """Hold out every tenth row of each class, or every tenth group."""
    if groups is not None:
        trains, held = one_tenth(codes[np.unique(groups, return_index=True)[1]])
        return Fold(trains[groups], held[groups])
    tenth = np.zeros(len(codes), bool)
    tenth[np.argsort(by_appearance(codes), kind="stable")[9::10]] = True
    return Fold(~tenth, tenth)


def read_splits(cv: Any, codes: Ints, groups: Ints | None, kept: Bools) -> list[Fold]:
    """The folds of a splitter, or of a list of splits, on the rows that have weight."""
    y, every_group = np.zeros((2, len(kept)), int)  # a splitter counts rows as the user does
    y[kept], every_group[kept] = by_appearance(codes), 0 if groups is None else groups
    folds = []
    for indices in check_cv(cv).split(y[:, None], y, None if groups is None else every_group):
        trains, held = np.zeros((2, len(kept)), bool)
        trains[indices[0]], held[indices[1]] = True, True
        folds.append(fold := Fold(trains[kept], held[kept]))
        if not (fold.trains.any() and fold.held.any()) or (trains & held).any():
            raise ValueError(
                f"Split {len(folds)} of cv needs training rows, and others to test on."
            )
        if groups is not None and np.isin(groups[fold.held], groups[fold.trains]).any():
            raise ValueError(
                f"Split {len(folds)} of cv has one of the groups on both sides. Use a splitter "
                "such as GroupKFold, or give cv as a number."
            )
    if not folds:
        raise ValueError(
            "cv gave no split. Give a number of folds, a splitter or a list of splits."
        )
    return folds
