"""From the arguments of `fit` to a job."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.model_selection import check_cv
from sklearn.utils import check_random_state

from modalit._base.parallel import count_threads
from modalit._base.types import Bools, Floats, Ints
from modalit._boosting.protocol import Sample
from modalit._fitting.members import is_blend, resolve_model
from modalit._fitting.sizes import size_of
from modalit._fitting.sparse_members import stays_sparse
from modalit._fitting.task import Fold, Task, deal
from modalit._labels.flips import MOST_CLASSES, read_flips
from modalit._labels.labels import Labels
from modalit._labels.seen import Seen, tally_of
from modalit._losses.registry import resolve_loss
from modalit._noise.plans import Job
from modalit._tables.annotations import read_ids, read_per_class, read_verified, read_votes
from modalit._tables.labels import encode_known_labels, read_labels
from modalit._tables.limits import some, warn
from modalit._tables.rows import count_rows
from modalit._tables.schema import Schema
from modalit._tables.sparse import SparseSchema

__all__ = ["read_class_weight", "read_job"]


BUSY_ROWS = 20_000  # from which one booster keeps every thread busy; it changes no result
MOST_RATES = 50_000_000  # sources × classes²
ONE_SOURCE = np.array(["y"], object)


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
        seen = Seen.without_votes(table)
        return (
            classes,
            ONE_SOURCE,
            replace(seen, known=None, soft=table) if form == "soft" else seen,
        )
    if form == "votes":
        row, ids, labels, classes, sources = read_votes(y, kept)
    else:
        (classes, labels), row = read_labels(y, weight), np.arange(m)
        sources, ids = (ONE_SOURCE, 0 * row) if source is None else read_ids(source, "source", kept)
        labels = labels[kept]
    if len(sources) * len(classes) ** 2 > MOST_RATES:
        raise ValueError(
            f"{len(sources):,} sources and {len(classes)} classes make more than {MOST_RATES:,} "
            "flip rates. Check that the sources are no row IDs, or merge the smallest of them."
        )
    if classes.dtype.kind in "if" and len(classes) > 2 and classes[0] == -1 and classes[1] >= 0:
        warn(
            "y has the label -1, which becomes a class like the others. If it stands for 'no "
            "label', make it a gap (None or NaN), and pass y as a column with labels='votes'."
        )
    return (
        classes,
        sources,
        Seen(len(classes), tally_of(row, ids, labels, (m, len(sources), len(classes)))),
    )


def with_verified(seen: Seen, true: Ints) -> Seen:
    """The first label stays, because the flips that it shows are what the rates are learnt from."""
    checked, certain = (true >= 0)[:, None], true[:, None] == np.arange(seen.n_classes)
    known = np.where(checked, certain, 1.0 if seen.known is None else seen.known)
    soft = None if seen.soft is None else np.where(checked, certain, seen.soft)
    return replace(seen, known=known, soft=soft) if checked.any() else seen


def labels_at_face_value(seen: Seen) -> Labels:
    if seen.has_one_vote_each:
        return Labels(seen.tally.indices.astype(np.intp) % seen.n_classes, seen.n_classes)
    shares = seen.at_face_value()
    is_certain = (shares.max(axis=1) == 1)[seen.says_something].all()
    return Labels(shares.argmax(axis=1), seen.n_classes, None if is_certain else shares)


def read_folds(cv: Any, codes: Ints, groups: Ints | None, kept: Bools, seed: int) -> Any:
    """The user's folds, on the rows that have weight; None to leave them to the table's size."""
    if groups is not None and groups.max() == 0:
        raise ValueError("groups has only one group, so no rows can be held out. It takes two.")
    if cv is None and groups is None:
        return None
    if cv is None or isinstance(cv, int | np.integer):
        return deal(codes, int(cv or size_of(len(codes)).folds), seed, groups)
    y, every_group = np.zeros((2, len(kept)), int)  # a splitter counts rows as the user does
    y[kept], every_group[kept] = codes, 0 if groups is None else groups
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


def read_given(options: Any, seen: Seen, needs_rates: bool) -> Floats:
    if options.labels in ("soft", "candidates"):
        if options.noise is not None:
            raise ValueError(f"labels={options.labels!r} has no flips to undo. Leave noise=None.")
        return np.eye(seen.n_classes)
    given = read_flips(options.noise, seen.n_classes)
    if needs_rates and np.isnan(given).any() and seen.n_classes > MOST_CLASSES:
        raise ValueError(
            f"Flip rates can be estimated for up to {MOST_CLASSES} classes, and y has "
            f"{seen.n_classes}. Give the whole matrix as noise=, or group the rare classes."
        )
    return given


def read_job(
    options: Any, X: Any, y: Any, weight: Floats, *, validation: Any = None, **more: Any
) -> Job:
    """`options` is the classifier, and `more` holds any `groups`, `source` and `verified`."""
    groups, source, verified = map(more.get, ("groups", "source", "verified"))
    loss, kept = resolve_loss(options.loss), weight > 0
    classes, sources, seen = read_seen(options.labels, y, weight, source)
    if verified is not None:
        seen = with_verified(seen, read_verified(verified, classes, len(weight))[kept])
    if not seen.says_something.any():
        raise ValueError("y marks every class as a candidate in every row, so it says nothing.")
    is_rich = options.labels != "single" or source is not None or verified is not None
    given, labels = read_given(options, seen, is_rich), labels_at_face_value(seen)
    groups = None if groups is None else read_ids(groups, "groups", kept)[1]
    schema = (SparseSchema if stays_sparse(X, options.model) else Schema).infer(X, weight)
    if validation is not None:
        X_val, y_val = validation
        validation = schema.encode(X_val), encode_known_labels(y_val, classes, count_rows(X_val))
    seed = int(check_random_state(options.random_state).randint(2**31 - 1))
    # A large table gives the threads to each booster in turn; a small one, a booster to each.
    # On a very small one, threads would mostly wait for the interpreter lock.
    cores = count_threads(1 if options.n_jobs is None and len(weight) < 1000 else options.n_jobs)
    threads, workers = (cores, 1) if len(weight) >= BUSY_ROWS else (1, cores)
    rows = slice(None) if kept.all() else kept
    weight = weight[rows] if seen.says_something.all() else weight[rows] * seen.says_something
    sample = Sample(schema.encode(X)[rows], weight, schema, loss, seed, threads)
    folds = read_folds(options.cv, labels.codes, groups, kept, seed)
    task = Task(sample, labels, classes, True, validation, folds, workers)
    is_partial = np.isnan(given).any() and not np.isnan(given).all()
    through = (is_rich or is_partial) and options.labels != "soft"
    if not is_rich and options.noise is None and not is_blend(resolve_model(options.model)):
        seen = Seen.single(labels.codes[:0], len(classes))  # unread, and 32 bytes a row
    return Job(task, seen, given, sources, groups, bool(through))


def read_class_weight(class_weight: Any, classes: NDArray[Any]) -> Floats | None:
    """A weight for each class from a dict, in which a class that is left out has 1."""
    if not isinstance(class_weight, dict):
        return None
    index = {label: k for k, label in enumerate(classes)}
    unknown = [label for label in class_weight if label not in index]
    if unknown and len(class_weight) - len(unknown) < len(classes):  # else a fold lacks a class
        raise ValueError(
            f"class_weight names {some(unknown)}, but the classes are {some(classes.tolist())}."
        )
    try:
        weights = np.array([class_weight.get(label, 1) for label in classes], float)
    except (TypeError, ValueError):
        weights = np.array([np.nan])
    if not (np.isfinite(weights).all() and weights.min() >= 0 and weights.any()):
        raise ValueError(f"class_weight needs numbers from 0 up, not all 0: {class_weight!r}.")
    return np.maximum(weights / weights.max(), 1e-100)
