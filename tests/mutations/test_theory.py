"""Wrong edits to the chapters on losses and boosting."""

from tests.mutations.harness import Edit, each_edit

EDITS = {
    "problem/puzzle": [
        Edit("the puller is moved", "[gamma, 5 * gamma]", "[gamma, 4 * gamma]"),
        Edit("the noise weights are swapped", "[1 - noise, noise]", "[noise, 1 - noise]"),
    ],
    "losses/properness": [
        Edit(
            "the link is negated", "self.negative - self.positive", "self.positive - self.negative"
        ),
        Edit("a partial loss is improper", "Formula((1 - u) ** 2, u**2)", "Formula(1 - u, u**2)"),
    ],
    "losses/links": [
        Edit("kappa is doubled", '"log", 4.0', '"log", 8.0'),
        Edit("a sign in a link", "2 * np.asarray(p, float) - 1", "2 * np.asarray(p, float) + 1"),
        Edit("a sign in a surrogate", "logaddexp(0, -margin(y, H))", "logaddexp(0, margin(y, H))"),
        Edit("a link is not clipped", "/ 2, 0, 1)", "/ 2, 0, None)"),
    ],
    "boosting/modaboost": [
        Edit("the step is halved", "rate * exact_leverage(", "rate / 2 * exact_leverage("),
        Edit("the safe step is too long", "return kappa * sums.", "return 3 * kappa * sums."),
        Edit("the root ignores the penalty", "correlation - round_.l2 * step,", "correlation,"),
        Edit("a root far from zero will do", " & (slope > 0)", ""),
        Edit("the learning rate is ignored", "learning_rate if round_.shrink else 1.0", "1.0"),
    ],
    "boosting/theorem": [
        Edit("the promise is doubled", "kappa / 2 * damped", "kappa * damped"),
        Edit("the promise ignores the rate", "learning_rate * kappa", "kappa"),
        Edit("the edge ignores the size of h", "sums.size**2 * mass + TINY", "mass + TINY"),
        Edit("the least weight is the larger", "float(min(1 - loss.", "float(max(1 - loss."),
        Edit("the bound drops a factor", "(edge * epsilon * least_weight", "(edge * least_weight"),
        Edit("the bound drops the floor", "(risk - loss.floor) /", "risk /"),
    ],
    "boosting/certificate": [
        Edit("any fall will do", ">= certificate.promised - rounding", ">= -rounding"),
        Edit("one good part is enough", "all(part.holds for", "any(part.holds for"),
        Edit("the run is not counted", "return len(U) + math.ceil(more)", "return math.ceil(more)"),
    ],
}


test_a_wrong_edit_trips_a_check = each_edit(EDITS)
