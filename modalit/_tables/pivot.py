"""From a labelling tool's export, with a row for each answer, to a table of votes."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csc_array

from modalit._tables.annotations import entries, read_ids
from modalit._tables.labels import label_cells
from modalit._tables.limits import some
from modalit._tables.rows import as_frame, open_table

MOST_DENSE = 100  # annotators


def pivot_votes(
    long: Any, item: Any = "item", annotator: Any = "annotator", label: Any = "label"
) -> pd.DataFrame:
    """Turn a table with a row for each answer into the votes that ``labels="votes"`` takes.

    A missing label is no vote. An answer that is repeated counts once, and two different answers
    by one annotator to one item are an error. See :doc:`/book/appendix/tables`.

    Parameters
    ----------
    long : table of shape (answers, columns)
        A pandas, Polars or Arrow frame, a dictionary of columns or a list of dictionaries.
    item, annotator, label : column names
        What was labelled, by whom, and as what. Other columns are passed over.

    Returns
    -------
    pandas.DataFrame
        A row for each item and a column for each annotator, both sorted, with NaN for no vote.
        ``votes.reindex(X.index)`` puts it in the order of a table whose index holds the items.
        Beyond 100 annotators the columns are sparse, so that memory follows the votes cast.

    Examples
    --------
    >>> from modalit import pivot_votes
    >>> long = {"photo": [7, 3, 7], "by": ["Ann", "Ann", "Bo"], "saw": ["cat", "dog", "dog"]}
    >>> pivot_votes(long, item="photo", annotator="by", label="saw").loc[7].to_dict()
    {'Ann': 'cat', 'Bo': 'dog'}
    """
    table = open_table(long := as_frame(long))
    names, wanted = table.names or [], [str(name) for name in (item, annotator, label)]
    if len(set(wanted)) < 3 or any(names.count(name) != 1 for name in wanted):
        raise ValueError(
            f"item=, annotator= and label= must name three of the columns {some(names)}, each "
            f"found once, and not {some(wanted)}."
        )
    if table.shape[0] == 0:
        raise ValueError("The table has no rows, and so no answer to pivot.")
    every = np.ones(table.shape[0], bool)
    items, row = read_ids(long[item], f"Column {item!r}", every)
    annotators, column = read_ids(long[annotator], f"Column {annotator!r}", every)
    cast, labels, codes = entries(label_cells(long[label], f"Column {label!r}"))
    cell = column[cast] * len(items) + row[cast]
    _, first, same = np.unique(cell, return_index=True, return_inverse=True)
    if (changed := codes != codes[first][same]).any():
        at = cast[changed.argmax()]
        raise ValueError(
            f"{some(annotators[[column[at]]].tolist())} gave {some(items[[row[at]]].tolist())} a "
            f"second, different label in row {at} (from 0). Keep one answer, as with "
            f"drop_duplicates({[item, annotator]}, keep='last')."
        )
    is_number = all(type(v) in (int, float) and abs(v) < 2**53 for v in labels)
    values = np.fromiter([np.nan, *labels], float if is_number else object)
    cells = row[cast[first]], column[cast[first]]
    votes = csc_array((codes[first] + 1, cells), shape=(len(items), len(annotators)))
    if len(annotators) <= MOST_DENSE:
        frame = pd.DataFrame(values[votes.toarray()])
    else:
        arrays = {}  # SciPy holds only numbers, so the labels replace their codes afterwards
        for j, coded in pd.DataFrame.sparse.from_spmatrix(votes).items():
            arrays[j] = array = coded.array.astype(pd.SparseDtype(values.dtype, 0))
            array.fill_value, array.sp_values[:] = np.nan, values[coded.array.sp_values]
        frame = pd.DataFrame(arrays, copy=False)
    frame.index = pd.Index(list(items), name=item, tupleize_cols=False)
    frame.columns = pd.Index(list(annotators), name=annotator, tupleize_cols=False)
    return frame
