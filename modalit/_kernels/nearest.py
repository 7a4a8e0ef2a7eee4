"""Find each row's nearest prototypes, in memory that grows with the rows and not their square."""

import numpy as np

from modalit._base.compile import bare_kernel
from modalit._base.threads import blocks, for_each
from modalit._base.types import Floats, Ints

TILE = 256  # prototypes that stay in the cache while a block of rows is compared with them


@bare_kernel
def scan(Z: Floats, tile: Floats, first: int, found: Ints, least: Floats, spare: Floats) -> None:
    """Insert a tile of prototypes, one a column, into each row's sorted list of its nearest."""
    distance, last = spare[: tile.shape[1]], found.shape[1] - 1
    for i in range(len(Z)):
        for j in range(len(distance)):
            distance[j] = 0.0
        for f in range(len(tile)):
            z = Z[i, f]
            for j in range(len(distance)):
                distance[j] += (tile[f, j] - z) * (tile[f, j] - z)
        for j in range(len(distance)):
            if distance[j] < least[i, last]:
                at = last
                while at > 0 and distance[j] < least[i, at - 1]:
                    least[i, at], found[i, at] = least[i, at - 1], found[i, at - 1]
                    at -= 1
                least[i, at], found[i, at] = distance[j], first + j


def nearest(Z: Floats, prototypes: Floats, k: int, threads: int = 1) -> Ints:
    """The k nearest prototypes of each row, nearest first. A tie goes to the earlier prototype."""
    found = np.zeros((len(Z), k), np.int32)
    tiles = [(at, prototypes[at : at + TILE].T.copy()) for at in range(0, len(prototypes), TILE)]

    def search(rows: slice) -> None:
        least = np.full(found[rows].shape, np.inf)
        for first, tile in tiles:
            scan(Z[rows], tile, first, found[rows], least, np.empty(TILE))

    cost = max(1, len(prototypes) * (Z.shape[1] + 8))  # of one row
    for_each(search, blocks(len(Z), max(1, 2**28 // cost)), threads)
    return found
