"""Wrong edits to the chapters on wrong labels."""

from tests.mutations.harness import Edit, each_edit

EDITS = {
    "labels/likelihood": [
        Edit("the prior is ignored", "joint = p * L", "joint = 0 * p + L"),
        Edit("the flips are transposed", "np.swapaxes(flips, -1, -2)", "flips"),
        Edit("the residual is y - p", "prior[0] - after[0]", "prior[0]"),
        Edit("the roof does not touch", " + after[0] * (H - now)", ""),
    ],
    "labels/rates": [
        Edit("the flips are applied, not undone", "np.linalg.inv(flips)", "flips"),
        Edit("a sign in the gradient", "weight * (clean - q)", "weight * (q - clean)"),
        Edit(
            "the rates are swapped",
            "mass.sum(axis=1) / mass.sum(), mass.sum(axis=0)",
            "mass.sum(axis=0) / mass.sum(), mass.sum(axis=1)",
        ),
    ],
    "labels/sources": [Edit("nobody borrows", "counts + BORROWED * guess", "counts + 0 * guess")],
}

test_a_wrong_edit_trips_a_check = each_edit(EDITS)
