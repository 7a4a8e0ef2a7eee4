"""Read all that the user says of the labels. It needs neither the table nor a model."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from modalit._audit.repeats import find_repeats
from modalit._audit.review import Review
from modalit._audit.sheet import read_verified
from modalit._base.types import Bools, Floats, Ints
from modalit._base.weights import tempered
from modalit._fitting.folds import Fold, by_appearance, deal, read_splits
from modalit._fitting.sizes import count_folds
from modalit._labels.given import read_flips
from modalit._labels.labels import Labels
from modalit._labels.seen import Seen
from modalit._tables.annotations import in_order, read_ids, read_per_class
from modalit._tables.labels import read_labels
from modalit._tables.votes import read_votes

ONE_SOURCE = np.array(["y"], object)


@dataclass(frozen=True, eq=False)
class Observed:
    """What is known of the classes of the rows that have weight."""

    classes: NDArray[Any]
    labels: Labels  # at face value
    annotations: Seen | None  # None for one label a row, with no source and no review
    sources: NDArray[Any]  # their names
    given: Floats  # the flip rates, NaN where they are unknown
    weight: Floats  # zero for a row of which nothing was seen
    groups: Ints | None
    given_folds: list[Fold] | None  # by `cv` or `groups`
    seed: int
    kept: Bools  # which of the user's rows these are
    index: Any  # the user's pandas index of all rows, or None
    answers: Review | None = None  # of all the user's rows
    soft: Floats | None = None  # soft labels, as they were given
    table: Any = None  # these rows, if their repeats are to serve as groups

    def with_table(self, X: Any, cv: Any) -> "Observed":
        """Let the repeats in `X` be the groups, unless the user gave groups or a splitter."""
        is_ours = self.groups is None and (cv is None or isinstance(cv, int | np.integer))
        return replace(self, table=X) if is_ours else self

    @cached_property
    def repeats(self) -> Ints | None:
        """Searched for on demand, since a fit without folds has no use for them."""
        return None if self.table is None else find_repeats(self.table, self.labels.codes)

    @cached_property
    def seen(self) -> Seen:
        """Made on demand for plain labels: it takes 32 bytes a row, and many fits never ask."""
        return self.annotations or Seen.single(self.labels.codes.astype(np.intp), len(self.classes))

    def folds(self, hurried: bool = False) -> list[Fold]:
        """The user's folds, or as many as suit the number of rows."""
        codes, n_classes = self.labels.codes, len(self.classes)
        if self.given_folds and self.repeats is None:
            return self.given_folds
        count = len(self.given_folds or ()) or count_folds(len(codes), n_classes, hurried)
        return deal(codes, count, self.seed, self.repeats)

    @cached_property
    def review(self) -> Review:
        return self.answers or Review.by_hand(np.full(len(self.kept), -1))

    @property
    def truth(self) -> Ints:
        """Each row's class where it was verified, and else -1."""
        return self.review.truth[self.kept]

    def is_held_out(self) -> Any:
        """A user's splitter may leave some rows in training for good."""
        folds = self.given_folds
        return folds is None or np.any([fold.held for fold in folds], axis=0)

    def only_held_out(self, proba: Floats) -> Floats:
        """NaN for a row unless a fold held it out and trained on a fair part of its class."""
        codes, has_label = self.labels.codes, self.weight > 0
        sizes = np.bincount(codes, has_label)
        is_fair = np.zeros(len(codes), bool)
        for trains, held in self.folds():
            enough = np.bincount(codes, trains & has_label) > sizes * trains.mean() / 4
            is_fair |= held & (enough[codes] | ~has_label)
        return np.where(is_fair[:, None], proba, np.nan)

    def without_class_weights(self, class_weight: Any) -> tuple["Observed", Any]:
        """Weights that follow the label are class weights. On the rows they would distort flips."""
        codes, weight, rows = self.labels.codes, self.weight, self.weight > 0
        counts = np.bincount(codes, rows, len(self.classes))
        usual = np.bincount(codes, weight, len(self.classes)) / np.maximum(counts, 1)
        follows = np.ptp(weight[rows]) > 0 and np.allclose(weight[rows], usual[codes[rows]])
        if len(codes) < 100 or not follows:
            return self, class_weight
        usual[counts == 0] = weight.mean()
        tilt = usual * (1 if class_weight is None else class_weight)
        return replace(self, weight=rows.astype(float)), tilt / tilt.max()

    def evidence_weight(self) -> Floats:
        """How much each row's label tells us."""
        weight, codes = tempered(self.weight), self.labels.codes
        if (groups := self.repeats if self.groups is None else self.groups) is not None:
            first = np.unique(groups, return_index=True)[1]
            by_chance = 1 - ((np.bincount(codes) / len(codes)) ** 2).sum()
            if np.mean(codes != codes[first][groups]) < by_chance / 20:  # one label a group
                share = 1 / np.bincount(groups)[groups]
                return share * weight * (share @ weight) / (share @ weight**2)
        return weight * (weight.sum() / (weight**2).sum())  # a heavy row was held out only once


def read_seen(form: str, y: Any, weight: Floats, source: Any) -> tuple[Any, Any, Seen]:
    """The classes, the sources' names, and what was seen of the rows that have weight."""
    kept, m = weight > 0, int(np.count_nonzero(weight))
    if source is not None and form != "single":
        raise ValueError(
            f"source= says who gave each row's one label, so it does not go with labels={form!r}. "
            "Votes name their annotators by their columns."
        )
    if form in ("soft", "candidates"):
        classes, table = read_per_class(y, form, kept)
        return classes, ONE_SOURCE, Seen.without_votes(table)
    if form == "votes":
        row, ids, labels, classes, sources = read_votes(y, kept)
    else:
        (classes, labels), row = read_labels(y, weight), np.arange(m)
        sources, ids = (ONE_SOURCE, 0 * row) if source is None else read_ids(source, "source", kept)
        labels = labels[kept]
    return classes, sources, Seen(m, len(classes), row, ids, labels)


def read_review(
    verified: Any, index: Any, classes: NDArray[Any], seen: Seen, kept: Bools
) -> tuple[Review, NDArray[Any], Seen]:
    """The review, and the classes and what was seen, among which its answers may put new ones."""
    index = pd.RangeIndex(len(kept)) if index is None else index
    review, more = read_verified(verified, index, classes, seen.among(kept).fingerprint())
    if len(more) == len(classes):
        return review, classes, seen
    place = np.argsort(order := in_order(list(more)))
    known = np.zeros((seen.n_rows, len(more)))  # no label speaks for a new class
    known[:, place[: len(classes)]] = 1 if seen.known is None else seen.known
    seen = replace(seen, n_classes=len(more), label=place[seen.label], known=known)
    return replace(review, truth=np.append(place, -1)[review.truth]), more[order], seen


def labels_at_face_value(seen: Seen, says_something: Bools) -> Labels:
    if seen.has_one_vote_each:
        codes = np.empty(seen.n_rows, np.min_scalar_type(-1 - seen.n_classes))  # mostly a byte
        codes[seen.row] = seen.label
        return Labels(codes, seen.n_classes)
    shares = seen.at_face_value()
    is_certain = (shares.max(axis=1) == 1)[says_something].all()
    # A tie goes by the classes' whole columns, in an order that their names cannot change.
    order = np.argsort(np.einsum("i,ik->k", np.random.default_rng(0).random(len(shares)), shares))
    codes = order[shares[:, order].argmax(axis=1)]
    return Labels(codes, seen.n_classes, None if is_certain else shares)


def read_folds(cv: Any, codes: Ints, groups: Ints | None, kept: Bools, seed: int) -> Any:
    """The user's folds; None to leave them to the table's size."""
    if groups is not None and groups.max() == 0:
        raise ValueError("groups has only one group, so no rows can be held out. It takes two.")
    if cv is None and groups is None:
        return None
    if cv is None or isinstance(cv, int | np.integer):
        return deal(codes, int(cv or count_folds(len(codes))), seed, groups)
    return read_splits(cv, codes, groups, kept)


def read_given(form: str, noise: Any, classes: NDArray[Any]) -> Floats:
    if form not in ("soft", "candidates"):
        return read_flips(noise, classes)
    if noise is not None:
        raise ValueError(f"labels={form!r} has no flips to undo. Leave noise=None.")
    return np.eye(len(classes))


def observe(
    y: Any,
    weight: Floats,
    seed: int,
    *,
    labels: str = "single",
    noise: Any = None,
    cv: Any = None,
    groups: Any = None,
    source: Any = None,
    verified: Any = None,
    index: Any = None,
) -> Observed:
    """The keywords mean what they do for the classifier. Rows of weight zero are left out."""
    kept = weight > 0
    classes, sources, seen = read_seen(labels, y, weight, source)
    says, review = seen.says_something | (labels == "soft"), None
    if not says.any():
        raise ValueError("y marks every class as a candidate in every row, so it says nothing.")
    if verified is not None:
        review, classes, seen = read_review(verified, index, classes, seen, kept)
    is_plain = labels == "single" and source is None and verified is None
    given, face = read_given(labels, noise, classes), labels_at_face_value(seen, says)
    groups = None if groups is None else by_appearance(read_ids(groups, "groups", kept)[1])
    folds = read_folds(cv, face.codes, groups, kept, seed)
    weight = weight if kept.all() and says.all() else weight[kept] * says
    known = classes, face, None if is_plain else seen, sources, given, weight
    soft = seen.known if labels == "soft" else None
    return Observed(*known, groups, folds, seed, kept, index, review, soft)
