"""Wrong edits to the two jobs that open the book."""

from tests.mutations.harness import Edit, each_edit

# fmt: off
EDITS = {
    "start/nhanes": [
        Edit("every case counts as hidden", "hidden = truth != answer", 'hidden = truth == "yes"',
             "the interval holds the true count"),
        Edit("the list is upside down", "1 - clf.label_quality_", "clf.label_quality_",
             "the list finds over twice as many as chance"),
    ],
    "start/votes": [
        Edit("the tables are transposed", "clf.source_matrices_ * (1",
             "clf.source_matrices_.swapaxes(1, 2) * (1", "and so are both habits"),
        Edit("the majority stands in for the posterior", "best = chances.idxmax(axis=1)",
             "best = votes.mode(axis=1)[0].fillna(0)", "under a third of the majority's mistakes"),
    ],
}

test_a_wrong_step_of_a_job_trips_a_check = each_edit(EDITS)
