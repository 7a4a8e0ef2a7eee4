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
            "a bad leap is kept",
            "if there >= reached else",
            "if there > -np.inf else",
            "nor does any cycle",
        ),
        Edit(
            "the audit ignores the ranks",
            "1 - np.diag(audit(None, y, proba=p).noise_matrix).min()",
            "worst_rate(y, by_size(p))",
            "the mixture gets both right",
        ),
        Edit(
            "the labels are not shuffled",
            "rng.permutation(face)",
            "face",
            "shuffled labels almost never pass",
        ),
        Edit(
            "the coin is the real label", "rng.permutation(label)", "label", "a coin gets no count"
        ),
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
    "labels/sources": [
        Edit(
            "a typo in the rate",
            "(1 - 2\\rho_a)^2 = ",
            "(1 - \\rho_a)^2 = ",
            "a rate from agreement",
        ),
        Edit(
            "each copy errs differently",
            "rated = audit(None, table,",
            "rated = audit(None, table ^ (rng.random(table.shape) < 0.03),",
            "and are rated as one annotator",
        ),
        Edit(
            "a rule names both classes",
            "< fires, names, -1)",
            "< fires, true[:, None], -1)",
            "all seven",
        ),
        Edit("the good ones are coins too", "[0.9] * 2", "[0.5] * 2", "two good annotators"),
        Edit(
            "the opponents mostly agree",
            "np.c_[true, 1 - true]",
            "votes_of(true, [0.9] * 2, 2)",
            "who always disagree",
        ),
        Edit(
            "the guard is never off",
            "false_alarms(0.05 * 100)",
            "false_alarms(CHANCE)",
            "they often would",
        ),
        Edit(
            "the saboteur is honest", "0.99 - 0.98 * np", "0.01 + 0.98 * np", "the saboteur ruins"
        ),
        Edit(
            "the accuracy is not certified",
            "spoilt.accuracy(",
            "first.accuracy(",
            "those on accuracy",
        ),
        Edit(
            "nothing is misread", "(rng.random(2000) < 0.2)", "(rng.random(2000) < 0)", "74% right"
        ),
        Edit(
            "the first verdict guesses",
            "for q in (taught, spoilt)",
            "for q in (first, first)",
            "the bounds shrink",
        ),
        Edit(
            "two slips disagree",
            "(r * s + (1 - r) * (1 - s)) -",
            "(1 - r) * (1 - s) -",
            "agreement alone gives each rate",
        ),
        Edit(
            "the given rates take nothing",
            "sp.log(r - f - g)",
            "sp.log(1 - f - g)",
            "the shares of the counts are stationary",
        ),
        Edit(
            "unused labels leave the denominator",
            "+ total + 1e-300",
            "+ total - unused + 1e-300",
            "the pairs give the flips of the full matrices",
        ),
        Edit(
            "unused labels leave the prior",
            " + xlogy(unused, unused / whole).sum()",
            "",
            "and their log prior",
        ),
        Edit(
            "the crowd is rated on other rows",
            'audit(None, crowd, labels="votes")',
            'audit(None, crowd.apply(rng.permutation), labels="votes")',
            "the busy are rated",
        ),
        Edit(
            "the majority is the consensus",
            "[0], found.consensus.label,",
            "[0], crowd.mode(axis=1)[0],",
            "weighing the votes beats counting them",
        ),
        Edit("there are no copies", "[0, 0, 0, 1, 2]", "[0, 0, 1, 1, 2]", "three copies share"),
        Edit(
            "a rule ignores its class's share",
            " * share / np.maximum(1 - share, 1e-9)",
            " + 0 * share",
            "a rule alone has that precision",
        ),
        Edit("the last rule is sound", "[0.01] * 6 + [0.5]", "[0.01] * 7", "the random rule"),
        Edit("the coins know a little", "([0.5] * 10) for", "([0.65] * 10) for", "ten coins"),
        Edit(
            "the search has no guard",
            "= false_alarms(CHANCE),",
            "= false_alarms(1),",
            "even flips almost never give a segment",
        ),
        Edit("no site is worse", "== 3, 0.4, 0.03", "== 3, 0.03, 0.03", "the bad site is named"),
        Edit(
            "the second model is not heard",
            "np.log(second + 1e-3) - np",
            "0 * second - np",
            "a good second model halves the score",
        ),
        Edit(
            "weights may be negative", "[(0, None)]", "[(None, None)]", "a bad one changes little"
        ),
        Edit(
            "the answers certify themselves",
            "[1 - label], first.posterior",
            "[1 - label], taught.posterior",
            "the count and its bounds ignore the second model",
        ),
    ],
}

test_a_wrong_edit_trips_a_check = each_edit(EDITS)
