"""How fast memory moves, and how often a forest's fit must visit each row."""

import time
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import numpy as np


def measure_bandwidth(megabytes):
    """The best of five passes by two threads, over arrays far larger than the cache."""
    source, target = np.ones((2, 2, megabytes * 2**16), np.int64)
    passes = {
        "read": (lambda k: source[k].max(), source.nbytes),
        "copy": (lambda k: np.copyto(target[k], source[k]), 2 * source.nbytes),
    }
    with ThreadPoolExecutor(2) as pool:
        for case, (one_half, size) in passes.items():
            rates = []
            for _ in range(5):
                start = time.perf_counter()
                list(pool.map(one_half, range(2)))
                rates.append(size / (time.perf_counter() - start))
            about = {"measure": "bandwidth", "case": case, "library": "NumPy"}
            yield about | {"bytes_per_second": max(rates)}


def count_visits(forest, X):
    """How often the average row was added to a histogram, in all the trees.

    A tree counts its root, and the lighter child of each split but the last.
    """
    counted = 0
    for start, stop in pairwise(forest._starts):
        where = np.zeros(len(X), int)
        counted += stop > start
        for new, k in enumerate(range(start, stop - 1), 1):
            inside = where == forest.leaf[k]
            moved = inside & ~forest.tests[forest.test[k]].holds(X)
            counted += min(moved.mean(), (inside & ~moved).mean())
            where[moved] = new
    trees = int(np.count_nonzero(forest.n_leaves > 1))
    return {"trees": trees, "counted": float(counted)}
