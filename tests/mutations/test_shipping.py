"""Wrong edits to the chapter on shipping a model."""

from tests.mutations.harness import Edit, each_edit

EDITS = {
    "guide/ship": [
        Edit("the background is another row", "=new[:1])", "=new[1:2])", "make up the difference"),
        Edit("Gauss's rule is a point short", "(len(own) + 1) // 2", "len(own) // 2"),
        Edit("the points stay on [-1, 1]", "(points[:, None] + 1) / 2", "points[:, None]"),
        Edit("one order stands for all", "list(permutations(range(len(x))))", "[range(len(x))]"),
        Edit(
            "a missing value is sent as zero",
            '"receipts"]]\n    texts',
            '"receipts"]].fillna(0)\n    texts',
        ),
    ],
}


test_a_wrong_edit_trips_a_check = each_edit(EDITS)
