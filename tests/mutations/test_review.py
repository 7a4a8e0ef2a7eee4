"""Wrong edits to the chapter on reviews."""

from tests.mutations.harness import Edit, each_edit

EDITS = {
    "labels/review": [
        Edit(
            "the flawless world has other classes",
            "sp.diag(quarter, 1 - quarter)",
            "sp.diag(1 - quarter, quarter)",
            "both worlds give the same labels",
        ),
        Edit("all strata are one size", "FLOOR = 0.7", "FLOOR = 70", "drawn more often"),
        Edit("a row stands for itself", "stands_for[i] * (v[i]", "(v[i]", "of 3 answers"),
        Edit("a short sheet is not scaled up", "sp.Rational(3, m)", "1", "of 3 answers"),
        Edit("the neighbours have no variance", "/ 1.5", "/ 1", "a binomial's"),
        Edit("the skew has the wrong sign", "/ 0.75", "/ -0.75", "a binomial's"),
        Edit("no jump is imagined", "third + jump**3 / 2", "third", "a clean sample leaves room"),
        Edit("the margin is not shifted", "return shift + ", "return ", "solves its equation"),
        Edit("the rest has no margin", "top * (high - rest) ** 2", "0", "the least odds"),
        Edit(
            "the code ignores that a sheet is unfinished",
            "self.n_strata / np.maximum(self.n_drawn, 1)",
            "1",
            "no model biases the estimate",
        ),
        Edit(
            "the bounds are for 68%",
            "variance, third), jump = spread,",
            "variance, third), jump = spread / 2.7,",
            "hold in every case",
        ),
    ],
}

test_a_wrong_edit_trips_a_check = each_edit(EDITS)
