"""Wrong edits to the chapters on wrong labels."""

from tests.mutations.harness import Edit, each_edit

EDITS = {
    "labels/likelihood": [
        Edit(
            "the blanks are the ill",
            "share_of_ill([1, 1])",
            "share_of_ill([0, 1])",
            "blanks that depend on the class bias the estimate",
        ),
        Edit(
            "the rows do not get lighter",
            "0.5 ** np.arange(16)",
            "np.ones(16)",
            "only the compliance dies away",
        ),
        Edit(
            "the flipped label is not charged",
            "V - rho * V.subs(z, -z))",
            "V)",
            "the unbiased loss is as convex as the logistic",
        ),
        Edit(
            "Bayes' rule takes the wrong class",
            "q = p * L1 /",
            "q = p * L0 /",
            "the slope is prior minus posterior",
        ),
        Edit(
            "the majoriser is not a log loss",
            "majoriser = -q0 * sp.log(p)",
            "majoriser = -q0 * p",
            "the gap is a divergence, up to a constant",
        ),
        Edit("the prior is ignored", "joint = p * L", "joint = 0 * p + L"),
        Edit("the flips are transposed", "np.swapaxes(flips, -1, -2)", "flips"),
        Edit("the residual is y - p", "prior[0] - after[0]", "prior[0]"),
        Edit("the majoriser does not touch", " + after[0] * (H - now)", ""),
        Edit(
            "the flips are left out",
            "noisy = rho + (1 - 2 * rho) * p",
            "noisy = p",
            "the risk falls all the way to p = 1",
        ),
        Edit(
            "too little noise is declared",
            'labels="votes", noise=(0.25, 0.25)',
            'labels="votes", noise=(0.01, 0.01)',
            "through the flips, it is right on all four",
        ),
    ],
}

test_a_wrong_edit_trips_a_check = each_edit(EDITS)
