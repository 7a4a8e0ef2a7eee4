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
        Edit("the flips are transposed", "flips[source, :, label]", "flips[source, label]"),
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
    "labels/noise": [
        Edit(
            "the flips are not inverted", "* F.inv())[1]", "* F)[1]", "the inverse matrix undoes it"
        ),
        Edit(
            "the code does not invert them",
            "np.linalg.inv(flips)",
            "flips",
            "the code is the formula",
        ),
        Edit(
            "a known rate is forgotten", "np.nan_to_num(given) + left", "left", "shared two to one"
        ),
        Edit(
            "the line is not undone",
            "line.subs(eta, undone)",
            "line.subs(eta, noisy)",
            "any rates reproduce the noisy posterior",
        ),
        Edit(
            "the odds are the clean ones",
            "odds = line / (1 - line)",
            "odds = eta / (1 - line)",
            "the noisy odds stay bounded where the class is sure",
        ),
        Edit(
            "the divergence is reversed",
            "q * sp.log(q / r)",
            "r * sp.log(r / q)",
            "and a divergence",
        ),
        Edit(
            "the votes are counted for other rows",
            "(evidence.weight * q).T",
            "(evidence.weight * q[:, ::-1]).T",
            "no step lowers the objective",
        ),
        Edit("the leap ignores the bend", " + length**2 * bend", "", "a geometric path"),
        Edit(
            "the loop stops early",
            "TOLERANCE = 1e-3",
            "TOLERANCE = 10",
            "it stops at the first small gain",
        ),
        Edit(
            "the prior is left out",
            "log_likelihood + log_prior -",
            "log_likelihood -",
            "SciPy finds the same maximum",
        ),
        Edit(
            "the ranks are the sizes",
            "ndtri(np.array([rank, spread]) / m)",
            "lead / lead.std()",
            "ranks alone accuse clean, ordered classes",
        ),
    ],
}

test_a_wrong_edit_trips_a_check = each_edit(EDITS)
