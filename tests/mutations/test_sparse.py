"""Wrong edits to the chapter on sparse tables."""

from tests.mutations.harness import Edit, each_edit

EDITS = {
    "practice/sparse": [
        Edit("scores are not centred", "d[0] - self.mean @ d[1:]", "d[0]"),
        Edit("correlations are not centred", " - self.mean * r.sum()", ""),
        Edit("the intercept forgets the means", "Z.unit, Z.mean, np", "Z.unit, 0 * Z.mean, np"),
        Edit("scores are shrunk", "+ stretch * (H - H.mean())", "+ (H - H.mean()) / stretch"),
    ],
}

test_a_wrong_edit_trips_a_check = each_edit(EDITS)
