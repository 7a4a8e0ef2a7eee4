"""Wrong edits to the chapters on models: each must turn the check that it names red."""

from tests.mutations.harness import Edit, each_edit

ENOUGH = "that many rounds are enough"
EDITS = {
    "models/linear": [
        Edit("the worst column is taken", "np.argmax(np.abs(", "np.argmin(np.abs(", "the rate:"),
        Edit("a typo in the rate", r"B / \nu", r"B \nu", "the rate of"),
        Edit("the rate forgets ν", "enough = B / nu", "enough = B", ENOUGH),
        Edit(
            "the form forgets the first round",
            "model.steps.sum(axis=0)",
            "model.steps[1:].sum(axis=0)",
            "the form equals the boosted sum",
        ),
    ],
    "models/tree": [
        Edit(
            "a node's value replaces those above it",
            "score += tree.values",
            "score = tree.values",
            "the tree is the boosted sum",
        ),
        Edit("no constant is offered", "None and offer.gain]", "None and False]", "short steps"),
        Edit("the worst offer is taken", "return max(rivals", "return min(rivals", "the rate:"),
        Edit("compliance is ignored", "if least_J <= offer.J]", "]", "split t has compliance"),
        Edit("a typo in the rate", r"e^{B/\nu}", r"e^{B \nu}", "the rate of"),
        Edit("a tree has the line's rate", "sp.exp(B / nu) - 1", "B / nu", ENOUGH),
    ],
    "models/alternating": [
        Edit(
            "a row follows only its last node",
            "if parent in reached:",
            "if parent == reached[-1]:",
            "the alternating tree is the boosted sum",
        ),
        Edit("light nodes win", "gain * offer.mass", "gain / offer.mass**2", "keeps the root's"),
        Edit("the rate forgets ν", "enough = B / nu", "enough = B", ENOUGH),
        Edit("the rate forgets the width", "W * B / nu,", "B / nu,", ENOUGH),
        Edit(
            "only one merged leaf leads on",
            "for leaf in self.merged:\n",
            "for leaf in self.merged[:1]:\n",
            "the program has the risk",
        ),
        Edit(
            "the walk stops at the first test",
            "[node]) >= 0:",
            "[node]) == 0:",
            "the program is the boosted sum",
        ),
        Edit(
            "leaves merge at a loss",
            "surplus.max() <= 0",
            "surplus.max() <= -9",
            "delivers its floor",
        ),
    ],
    "models/neighbors": [
        Edit("a region counts as everything", "m / k * B / nu", "B / nu", ENOUGH),
        Edit(
            "a middling region is taken",
            "gain.argmax()",
            "gain.argsort()[len(gain) // 2]",
            "the rate:",
        ),
        Edit(
            "the coefficients are averaged",
            "n_neighbors)].sum(axis=1)",
            "n_neighbors)].mean(axis=1)",
            "the form equals the boosted sum on unseen rows",
        ),
    ],
    "models/sixth": [
        Edit(
            "the quantiles peek",
            "self.cuts(sample.X[sample.weight > 0])",
            "self.cuts(sample.X)",
            "the histogram obeys the laws",
        ),
        Edit("the rows are not weighted", "np.sqrt(s[:, None])", "s[:, None]", "orthogonal"),
    ],
    "models/nemeses": [
        Edit(
            "the leaves may be small",
            "answers(kind())",
            "answers(kind(min_samples_leaf=1))",
            "at their defaults",
        ),
    ],
    "practice/forest": [
        Edit("the rate forgets the penalty", "(1 + kappa * lam / n) * B", "B", "that many trees"),
        Edit("the penalty is dropped", "kappa * forest.l2", "kappa * 0", "is the plain one"),
        Edit("the leaves stay out of order", "if directions[k] and", "if 0 and", "never lowers"),
        Edit("the level ignores a weight", "@ D[high]", "@ (2 * D[high])", "a sum of squares"),
    ],
}


test_a_wrong_edit_trips_a_check = each_edit(EDITS)
