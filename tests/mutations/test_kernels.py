"""Wrong edits to the twins of the kernels."""

from tests.mutations.harness import Edit, each_edit

EDITS = {
    "appendix/kernels": [
        Edit("gaps share a bin with values", "0, 1 + np.searchsorted", "0, np.searchsorted"),
        Edit("the damping is left out", "(cell.imag + damping)", "(cell.imag + 1e-9)"),
        Edit("the first leaf is always split", "[offer.gain if offer else 0", "[1 if offer else 0"),
        Edit("the rows that pass are moved", "& ~test.holds(X)", "& test.holds(X)"),
    ]
}

test_a_wrong_twin_trips_a_check = each_edit(EDITS)
