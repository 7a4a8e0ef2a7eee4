"""All that the number of rows decides about a fit."""

from typing import NamedTuple

__all__ = ["SIZES", "Size", "size_of"]


class Size(NamedTuple):
    rows: int  # from this many up
    folds: int
    stop_by_tenth: bool  # one tenth of the rows can choose the rounds, with no folds
    members: str  # of the default blend
    forest_rounds: int  # the most that its forests may run
    bins: tuple[int, int]  # of its greedy and its randomised forest


SIZES = (
    Size(0, 5, False, "greedy random linear bumps", 300, (64, 64)),
    Size(1_000, 5, False, "greedy random linear bumps", 300, (64, 255)),
    Size(5_000, 5, False, "greedy random linear bumps", 1000, (64, 255)),
    Size(20_000, 3, True, "greedy random linear bumps", 1000, (255, 255)),
    Size(40_000, 3, True, "greedy random linear", 1000, (255, 255)),
    Size(200_000, 2, True, "deep linear", 250, (255, 255)),
)


def size_of(n_rows: int) -> Size:
    return [size for size in SIZES if size.rows <= n_rows][-1]
