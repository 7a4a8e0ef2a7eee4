"""Score rows by a forest whose leaves hold vectors."""

import numpy as np

from modalit._base.compile import bare_kernel, inside
from modalit._base.types import Floats, Ints
from modalit._kernels.machine.lanes import load, plus, store
from modalit._kernels.trees.replay import Program, add_trees

__all__ = ["add_vector_trees"]


GROUP = 8  # trees whose leaves are added to a row's scores in one visit
add_tree = inside(add_trees)


@bare_kernel
def add_leaves(values: Floats, firsts: Ints, where: Ints, score: Floats) -> None:
    """score[i] += values[firsts[t] + where[t, i]] for each tree t, eight classes at a time."""
    width = score.shape[1] // 8
    for i in range(len(score) if len(firsts) == GROUP else 0):  # a fixed count is unrolled
        for part in range(width):
            total = load(score, i * width + part)
            for t in range(GROUP):
                total = plus(
                    total, load(values, (firsts[t] + np.int64(where[t, i])) * width + part)
                )
            store(score, i * width + part, total)
    for t in range(len(firsts) % GROUP):
        for i in range(len(score)):
            for part in range(width):
                leaf = load(values, (firsts[t] + np.int64(where[t, i])) * width + part)
                store(score, i * width + part, plus(load(score, i * width + part), leaf))


@bare_kernel
def replay(
    program: Program,
    values: Floats,
    firsts: Ints,
    first: int,
    by_column: Ints,
    where: Ints,
    unused: Floats,
    score: Floats,
) -> None:
    for start in range(0, len(firsts), GROUP):
        group = firsts[start : start + GROUP]
        for t in range(len(group)):
            add_tree(program, first + start + t, first + start + t + 1, by_column, where[t], unused)
        add_leaves(values, group, where, score)


def add_vector_trees(
    program: Program, values: Floats, trees: range, by_column: Ints, score: Floats
) -> None:
    """Add these trees to each row's scores. `values` and `score` are `padded`."""
    firsts = program.starts[trees.start : trees.stop] + np.arange(trees.start, trees.stop)
    where, unused = np.empty((GROUP, len(score)), np.uint8), np.zeros(len(score))
    replay(program, values, firsts, trees.start, by_column, where, unused, score)
