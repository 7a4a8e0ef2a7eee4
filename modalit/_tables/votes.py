"""A table with a column for each annotator, read as one entry for each vote."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, issparse
from scipy.sparse.csgraph import connected_components

from modalit._base.types import Bools, Ints
from modalit._tables.annotations import as_array, as_table, columns_of, entries
from modalit._tables.labels import sorted_classes
from modalit._tables.limits import FEW, some, warn
from modalit._tables.rows import Cells, open_table
from modalit._tables.values import category_name, is_blank, plain


class Votes(NamedTuple):
    """One entry for each vote."""

    row: Ints
    source: Ints
    label: Ints
    classes: NDArray[Any]
    sources: NDArray[Any]

    def place(self, label: int) -> str:
        """Where a label is first found."""
        vote = np.argmax(self.label == label)
        name = self.sources[[self.source[vote]]].tolist()
        return f"row {self.row[vote]} (from 0) of the column {some(name)}"


LOST = (
    "so class 0 may have been lost: a sparse table made from a dense one drops its zeros. Mark 'no "
    "vote' with NaN, in a dense table or with SparseDtype(float, nan), or use modalit.pivot_votes."
)


def stored_votes(y: Any) -> tuple[Ints, Ints, NDArray[Any], list[Any]]:
    """The row, column and value of each cell that may hold a vote, and the columns' names."""
    names = y.columns.tolist() if hasattr(y, "iloc") else list(range(y.shape[1]))
    if issparse(y):
        cells = y.tocoo()  # which keeps stored zeros, and a second vote by one annotator
        has_gaps = not np.bincount(cells.row, minlength=y.shape[0]).all()
        if cells.data.all() and (has_gaps or np.isnan(cells.data).any() or y.dtype == bool):
            raise ValueError(f"y is sparse, stores no 0 and has rows without a vote, {LOST}")
        return cells.row, cells.col, cells.data, names
    if (numbers := open_table(y).numbers) is not None:
        row, source = np.nonzero(~np.isnan(array := numbers()))
        return row, source, array[row, source], names
    for j, dtype in enumerate(y.dtypes.tolist() if hasattr(y, "iloc") else ()):
        if not is_blank(fill := getattr(dtype, "fill_value", None)):
            raise ValueError(f"y's column {some([names[j]])} has the fill value {fill}, {LOST}")
    names, columns = columns_of(y)
    rows, values = [], []
    for stored, column in columns:
        if stored is None:
            stored, labels, codes = entries(column)
            column = Cells(np.fromiter(labels, object, len(labels))[codes])
        rows.append(stored)
        values.append(column.values)
    source = np.repeat(np.arange(len(rows)), list(map(len, rows)))
    common = object if len({part.dtype for part in values}) > 1 else None
    return np.concatenate(rows), source, np.concatenate(values, dtype=common), names


def votes_cast(y: Any, kept: Bools) -> Votes:
    """The votes in the rows that are kept, with their labels as found and in no order."""
    row, source, values, names = stored_votes(as_table(y, "votes", len(kept)))
    counted = np.flatnonzero(kept[row])
    cast, labels, label = entries(Cells(values[counted]))
    if len(cast) == 0:
        raise ValueError("y holds no vote: every entry is a gap, or in a row of weight zero.")
    row, source = (part[counted[cast]].astype(np.intp) for part in (row, source))
    votes = Votes(row, source, label, np.fromiter(labels, object, len(labels)), as_array(names))
    for k, value in enumerate(labels):
        if isinstance(value, float | np.floating):
            if not value.is_integer():
                raise ValueError(
                    f"y has {value} in {votes.place(k)}, which is no class. "
                    "Are these labels='soft'?"
                )
            votes.classes[k] = int(value)  # gaps turn a column of integers into floats
    return votes


def check_annotators(votes: Votes, n_rows: int) -> None:
    """Raise at a column of names, remarks or IDs: one whose values the others do not use."""
    spellings = [plain(category_name(label)) for label in votes.classes]
    label = np.unique(np.array(spellings, object), return_inverse=True)[1][votes.label]
    m, k = len(votes.sources), label.max() + 1
    uses = csr_array((np.ones(len(label)), (votes.source, m + label)), shape=(m + k, m + k))
    uses.sum_duplicates()  # SciPy 1.13.0 leaves them
    is_own = np.bincount(uses.indices, minlength=m + k) == 1
    n_labels, n_own = np.diff(uses.indptr)[:m], (uses.sign() @ is_own)[:m]
    n_votes, own_votes = uses.sum(axis=1)[:m], (uses @ is_own)[:m]
    # A rule may be alone in naming its one class, but not in every row, or in a type of its own.
    is_text = np.array([isinstance(label, str) for label in votes.classes])[votes.label]
    odd_type = np.bincount(votes.source, is_text != (is_text.mean() > 0.5), m) > 0
    is_rule = (n_labels == 1) & (n_votes < max(n_rows, FEW)) & ~odd_type
    stray = (n_own == n_labels) & (n_own > 0) & ~is_rule & (k - n_own > 1)
    # One that shares a label by chance still stands out beside two annotators, or as an ID.
    stray |= (n_own > k / 2) & (own_votes > n_votes / 2) & (np.count_nonzero(n_labels > 1) > 2)
    stray |= (n_own > np.maximum(FEW, 0.8 * n_votes)) & (m > 1)
    if not stray.any():  # two columns of names share labels, but only with each other
        camp = connected_components(uses, directed=False)[1][:m]
        apart = (camp != np.bincount(camp, n_labels > 1).argmax()) & (n_labels > 1)
        is_voted = np.bincount(votes.row, ~apart[votes.source]) > 0
        stray = apart & (np.bincount(votes.source, is_voted[votes.row], m) > n_votes / 2)
    if stray.any():
        columns = np.flatnonzero(stray)[np.argsort(-n_own[stray], kind="stable")]
        values = votes.classes[np.unique(votes.label[votes.source == columns[0]])]
        raise ValueError(
            f"y's column {some(votes.sources[columns].tolist())} has values that the other columns "
            f"do not use, like an ID, a name or a remark: {some(values)}. Keep only the "
            "annotators' columns, with the classes written alike in all."
        )
    is_header = np.bincount(votes.row, is_own[m + label] & is_text) == m
    if m > 1 and is_header.any() and (n_labels > n_own).all():
        words = votes.classes[votes.label[votes.row == is_header.argmax()]]
        warn(
            f"y has what looks like a header in row {is_header.argmax()} (from 0), and its words "
            f"become classes: {some(words)}. Drop that row from X and y."
        )


def read_votes(y: Any, kept: Bools) -> Votes:
    """The votes, their sorted classes, and rows counted among those kept."""
    votes = votes_cast(y, kept)
    check_annotators(votes, int(kept.sum()))
    each_once = np.ones(len(votes.row))
    classes, label = sorted_classes(votes.classes, votes.label, each_once, votes.place)
    return Votes((np.cumsum(kept) - 1)[votes.row], votes.source, label, classes, votes.sources)
