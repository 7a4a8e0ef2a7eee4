"""Sample weights as a measure of how much data there is."""

import numpy as np

from modalit._base.types import Bools, Floats, Ints


def tempered(weight: Floats) -> Floats:
    """The weights, cut off so that none of m rows holds more than 1/√m of what remains.

    A row of weight 10⁶ pins the model down at one place, and says no more than any other row
    about the rest. So the risk takes the weights as they are, but scales, penalties and validation
    take these. Weights that are not so lopsided come back unchanged.
    """
    root = np.count_nonzero(weight) ** 0.5
    if weight.max(initial=0) * root <= weight.sum():
        return weight
    n_cut = np.arange(np.ceil(root), dtype=int)
    rest = np.sort(weight).cumsum()[-1 - n_cut]
    return np.minimum(weight, (rest / (root - n_cut)).min())


def is_common(mass: Floats | Ints, total: float, enough: int = 3) -> Bools:
    """Which categories or words weigh enough for a model to name them.

    One that only a row or two have is in effect their identity, and says little of other rows. It
    takes `enough` rows, but at most two in a table of up to 20 rows, and one in a table of up to 5.
    """
    return mass >= min(enough, (total / 5) ** 0.5) - 1e-9
