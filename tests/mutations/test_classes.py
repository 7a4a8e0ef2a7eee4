"""Wrong edits to the code that the chapters on many classes export."""

from tests.mutations.harness import Edit, each_edit

EDITS = {
    "classes/simplex": [
        Edit("the level is too low", "((sums - 1) /", "((sums - 2) /", "F* is the maximum"),
        Edit("the surrogate lacks its half", "axis=-1) + 0.5", "axis=-1)", "the same surrogate"),
        Edit("the residual ignores the likelihood", "posterior(p, q) - p", "q - p", "are NumPy's"),
        Edit(
            "the edge counts double",
            "first_risk, edge, 0,",
            "first_risk, 2 * edge, 0,",
            "what the bound counts on",
        ),
    ],
    "classes/trees": [
        Edit("the sketch is too long", "/ math.sqrt(WIDTH)", "/ 2", "right on average"),
        Edit(
            "the factors are too large", "np.exp(steps -", "np.exp(1.1 * steps -", "the same scores"
        ),
    ],
    "classes/steps": [
        Edit(
            "the steps are negated",
            "else self.rotation @ steps",
            "else -steps",
            "the same coefficients",
        ),
    ],
}


test_a_wrong_edit_trips_a_check = each_edit(EDITS)
