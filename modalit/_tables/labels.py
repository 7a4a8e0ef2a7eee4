"""Labels and sample weights."""

from collections.abc import Callable
from decimal import Decimal
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.exceptions import DataConversionWarning

from modalit._base.types import Bools, Floats, Ints
from modalit._tables.categories import ALIKE, by_spelling, exact_number
from modalit._tables.limits import FEW, MAX_CLASSES, some, warn
from modalit._tables.mistakes import warn_of_header_label
from modalit._tables.rows import Cells, array_cells, distinct, single_values
from modalit._tables.values import category_name, is_blank, plain

# What programs write for a missing value. "none" and "unknown" are often true classes.
NO_LABEL = {"nan", "<na>", "null", "n/a", "#n/a", "\\n", "?", "None", "NaT"}


def count_and_first(bad: Bools) -> str:
    return f"{bad.sum():,} of {len(bad):,} rows, the first being row {bad.argmax()} (from 0)"


def read_weights(sample_weight: Any, n_rows: int) -> Floats:
    """Frequencies: as given if the non-zero ones average 1 or more, else scaled to average 1."""
    if sample_weight is None:
        return np.ones(n_rows)
    try:
        weight = np.asarray(sample_weight).astype(float)
    except (TypeError, ValueError) as error:
        raise ValueError(f"sample_weight must hold a number for every row: {error}") from error
    weight = np.full(n_rows, weight) if weight.ndim == 0 else weight
    if weight.shape != (n_rows,):
        raise ValueError(f"sample_weight has shape {weight.shape}, but X has {n_rows} rows.")
    if (bad := ~((weight >= 0) & (weight <= 1e100))).any():
        raise ValueError(
            f"sample_weight is negative, missing or above 1e100 in {count_and_first(bad)}. "
            "Use 0 to leave a row out."
        )
    if not weight.any():
        raise ValueError("sample_weight is zero in every row, which leaves nothing to learn from.")
    return weight / min(1.0, weight[weight > 0].mean())


def label_cells(y: Any, name: str) -> Cells:
    """The labels of any one-dimensional container, each in its own type."""
    if y is None:
        raise ValueError(
            f"ModaBoostClassifier requires {name} to be passed, but the target y is None."
        )
    is_pandas_type = hasattr(y, "factorize") and not isinstance(y.dtype, np.dtype)
    if is_pandas_type and y.dtype.type not in (list, dict):
        codes, values = y.factorize()
        return Cells(np.asarray(values), codes)
    if hasattr(y, "to_pylist") and hasattr(y, "null_count") and y.null_count:  # Arrow
        y = y.to_pylist()
    try:
        array = y if isinstance(y, np.ma.MaskedArray) else np.asarray(y)
    except ValueError:  # some labels are lists, and will be named
        array = np.fromiter(y, object)
    if isinstance(y, list | tuple) and array.dtype.kind in "SU" and len(set(map(type, y))) > 1:
        array = np.array(y, object)  # or else NaN becomes the class "nan"
    if array.ndim == 2 and array.shape[1] == 1:
        message = f"A column-vector y was passed when a 1d array was expected. Flatten {name}."
        warn(message, DataConversionWarning)
        array = array[:, 0]
    if array.ndim != 1:
        cure = "Turn one-hot labels back with argmax(axis=1)."
        raise ValueError(
            f"{name} should be a 1d array with one label a row, not of shape {array.shape}. "
            + ("Pass the column itself, not its name." if isinstance(y, str) else cure)
        )
    if array.dtype.kind == "c":
        raise ValueError(f"Complex data not supported. {name} must hold class labels.")
    with single_values(name):
        cells = distinct(array_cells(array))
    is_text = array.dtype.kind in "SU"  # which `distinct` has made into Python objects
    return cells._replace(values=cells.values.astype(array.dtype)) if is_text else cells


def used_labels(y: Any, counted: Bools, name: str) -> tuple[NDArray[Any], Ints]:
    """The labels of the rows that count, and each row's index among them, or else -1."""
    cells = label_cells(y, name)
    if (count := len(cells.codes)) != len(counted):
        raise ValueError(f"{name} has {count} labels, but its table has {len(counted)} rows.")
    if (bad := counted & cells.rows_where(map(is_blank, cells.values), missing=True)).any():
        cure = "Drop those rows. In a file they may be a title, a row of units or a total."
        if bad.sum() == counted.sum():
            cure = "Check that it is the right column: a separator that ends a line adds one."
        raise ValueError(f"{name} is missing in {count_and_first(bad)}. {cure}")
    inexact = float | np.floating | Decimal
    fractional = (isinstance(v, inexact) and not float(v).is_integer() for v in cells.values)
    if (bad := counted & cells.rows_where(fractional)).any():
        raise ValueError(
            f"Unknown label type: {name} is continuous. It is not a whole number in "
            f"{count_and_first(bad)}. If these numbers name classes, convert them to text."
        )
    return cells.used_by(counted)


def check_classes(labels: list[Any], place: Callable[[int], str]) -> None:
    """Raise at a label that means "no label", or respells another. `place` says where one is."""
    names = [category_name(label) for label in labels]
    numbers = [exact_number(plain(name)) for name in names]
    for k, name in enumerate(names):
        if numbers[k] == -1 and len(names) > 2 and not any(n and n < -1 for n in numbers):
            cure = "If it is a class, add 1 to every label, or give the classes names."
        elif (
            {name, name.lower()} & NO_LABEL
            or (name == "NA" and not all(map(str.isupper, names)))  # beside "EU", it is a place
            or (name in ("-", "--") and len(names) > 2 and "+" not in names)
        ):
            cure = "If it is a class, give it another name."
        else:
            continue
        raise ValueError(
            f"y has {some([labels[k]])} in {place(k)}. If it stands for 'no label', drop those "
            "rows, or mark each as a gap (None or NaN) in a table with labels='votes', which may "
            f"have a single column. {cure}"
        )
    for same in by_spelling(names).values():
        if len(same) > 1:
            raise ValueError(
                f"y has labels that print alike, or {ALIKE}: {some(labels[k] for k in same)}. They "
                f"are first in {' and '.join(map(place, same[:5]))}. Write them alike, in one "
                "type, if they mean the same, and otherwise give them names that differ more."
            )


def read_labels(y: Any, weight: Floats) -> tuple[NDArray[Any], Ints]:
    """The sorted classes that have weight, and each row's index among them, or else -1."""
    labels, codes = used_labels(y, weight > 0, "y")
    read = sorted_classes(labels, codes, weight, lambda k: f"row {np.argmax(codes == k)} (from 0)")
    warn_of_header_label(getattr(y, "name", None), labels, codes)
    return read


def sorted_classes(
    classes: NDArray[Any], codes: Ints, weight: Floats, place: Callable[[int], str]
) -> tuple[NDArray[Any], Ints]:
    """Check that these distinct labels can be classes, and put them and their codes in order."""
    if len(classes) == 1:
        after = "" if weight.all() else " among the rows whose sample_weight is not zero"
        raise ValueError(f"y has only one class{after}, {some(classes.tolist())}. It takes two.")
    if len(classes) > MAX_CLASSES:
        raise ValueError(
            f"y has {len(classes):,} classes, above the limit of {MAX_CLASSES:,}. Check that it "
            "is not an ID or a measurement, or group the rare classes."
        )
    if len(classes) > max(FEW, weight.sum() / 2):
        warn(
            f"y has {len(classes):,} classes in {np.count_nonzero(weight):,} rows, so its labels "
            "look like IDs or measurements. The fit will be slow, and can learn little from so "
            "few rows a class. Check that y is the right column, or group the rare classes."
        )
    if classes.dtype == object:
        types = set(map(type, classes))
        if len(types) == 1 and issubclass(types.pop(), bool | int | float | np.number | np.bool_):
            exact = np.array(classes.tolist())
            classes = exact if exact.tolist() == classes.tolist() else classes
    try:
        order = np.argsort(classes)
    except TypeError:  # labels of several types
        order = np.argsort([f"{type(label).__name__} {label}" for label in classes])
    shown = list(classes[order]) if classes.dtype.kind in "mM" else classes[order].tolist()
    check_classes(shown, lambda k: place(order[k]))
    return classes[order], np.append(np.argsort(order), -1)[codes]


def encode_known_labels(y: Any, classes: NDArray[Any], n_rows: int) -> Ints:
    """The index in `classes` of each validation label."""
    labels, codes = used_labels(y, np.ones(n_rows, bool), "y_val")
    index = {label: code for code, label in enumerate(classes)}
    if unknown := [i for i, label in enumerate(labels) if label not in index]:
        raise ValueError(
            f"y_val has labels that no training row has: {some(labels[unknown].tolist())}. "
            f"The classes are {some(classes.tolist())}. Drop those rows, or stratify the split."
        )
    return np.array([index[label] for label in labels])[codes]
