"""The numbers of rows at which a fit changes its ways."""

LARGE = 10_000  # from which a single fold is enough to judge a member by
STOP_BY_TENTH = 20_000  # from which a tenth of the rows can choose the rounds, with no folds


def count_folds(n_rows: int, n_classes: int = 2, hurried: bool = False) -> int:
    """Each fold costs a fit, and a larger table needs fewer to steady its held-out loss.

    A hurried booster allows for the rows that a fold lacks, and so can do with two folds sooner.
    """
    if n_rows >= (50_000 if hurried else 200_000):
        return 2
    return 3 if n_rows >= LARGE or n_rows * n_classes >= 200_000 else 5
