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
        Edit(
            "the certificate records the gain",
            '"recorded": promised',
            '"recorded": gain',
            "would rank another split first",
        ),
        Edit("the sketch is too long", "/ math.sqrt(WIDTH)", "/ 2", "right on average"),
        Edit(
            "a leaf aims amiss",
            "1e-300)) - link(p)",
            "1e-300)) - link(p) + [0, 0, 9]",
            "delivers its gain",
        ),
        Edit(
            "the rarest classes are not searched",
            'np.argsort(-most, kind="stable")',
            "np.argsort(-most)[:15]",
            "the rare classes",
        ),
    ],
    "classes/steps": [
        Edit(
            "the curvature is not a mean",
            ".curvature[0] / K",
            ".curvature[0]",
            "2/K of the curvature",
        ),
        Edit("the Hessian is left out", "bend_rows(weight, c, bent)", "pass", "its own line"),
        Edit(
            "one loss speaks for both", "np.arange(K), loss)", "np.arange(K), 'log')", "all of it"
        ),
        Edit(
            "the steps are negated",
            "else self.rotation @ steps",
            "else -steps",
            "the same coefficients",
        ),
    ],
}


test_a_wrong_edit_trips_a_check = each_edit(EDITS)
