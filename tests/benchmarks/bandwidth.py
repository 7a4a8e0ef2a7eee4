"""How fast memory moves, and how often a forest's fit must visit each row."""

import time
from concurrent.futures import ThreadPoolExecutor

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
    """How often the average row was added to a histogram, and sent to a child, in all the trees.

    A tree counts its root, and the lighter child of each split but the last.
    """
    counted = parted = 0
    for tree, (_, where) in enumerate(forest._replay(X)):
        parents = forest.leaf[forest._starts[tree] : forest._starts[tree + 1]]
        size = np.bincount(where, minlength=len(parents) + 1) / len(X)
        for k in reversed(range(len(parents))):  # undo the splits
            counted += min(size[parents[k]], size[k + 1]) * (k + 1 < len(parents))
            size[parents[k]] += size[k + 1]
            parted += size[parents[k]]
        counted += len(parents) > 0
    trees = int(np.count_nonzero(forest.n_leaves > 1))
    return {"trees": trees, "counted": float(counted), "parted": float(parted)}
