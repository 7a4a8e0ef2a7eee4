"""Wrong edits to the two jobs that open the book, and to the guide."""

from tests.mutations.harness import Edit, each_edit

# fmt: off
EDITS = {
    "start/nhanes": [
        Edit("every case counts as hidden", "truth[X.index] != y", 'truth[X.index] == "yes"',
             "the bounds hold"),
        Edit("the list is upside down", "suspects(top=200)", "suspects(top=len(y)).tail(200)",
             "19 random lists in 20 find fewer"),
    ],
    "start/activemq": [
        Edit("the reviewer repeats the heuristic", "answer=truth[each.index]",
             "answer=y[each.index]", "the bounds hold"),
    ],
    "guide/annotators": [
        Edit("the table of rates is transposed", '"C"), 9, 4]', '"C"), 4, 9]',
             "near the rate that we simulated"),
    ],
}

test_a_wrong_step_of_a_job_trips_a_check = each_edit(EDITS)
