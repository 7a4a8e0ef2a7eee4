"""The limits on input, and how its doubtful parts are reported."""

import sys
import warnings
from collections.abc import Iterable
from itertools import islice

FEW = 20  # so many distinct values are cheap as categories or classes, whatever they are
MAX_CLASSES = 1_000
MAX_CATEGORIES = 1_000_000  # in one column
MAX_COLUMNS = 2**20  # what HashingVectorizer makes
MAX_DENSE_CELLS = 500_000_000  # rows × columns of a sparse matrix that is made dense
COMPLEX = "Complex data not supported. Give the real and imaginary parts of X apart."


def some(values: Iterable[object]) -> str:
    """The first few values, short enough for a message."""
    shown = [repr(value) for value in islice(values, 6)]
    shown = [text if len(text) <= 80 else f"{text[:77]}..." for text in shown]
    return ", ".join(shown[:5] + ["..."] * (len(shown) > 5))


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    """Warn, pointing at the first line outside the package."""
    frame, level = sys._getframe(1), 2
    while frame.f_back and frame.f_globals.get("__name__", "").startswith("modalit."):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)
