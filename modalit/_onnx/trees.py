"""The scores of the models that are made of tests."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
import onnx
from onnx import numpy_helper

from modalit._kernels.trees.splits import Test
from modalit._onnx.graph import DOUBLE, INT64, Graph, Value, declare
from modalit.models._forms import Branches, Trees, path_to


def on_numbers(X: Value, width: int, tests: Sequence[Test]) -> tuple[Value, list[Test]]:
    """Give each test of a set of categories a column of its own, which is 0 where it passes."""
    g, parts, plain = X.graph, [X], list(tests)
    by_column = defaultdict(list)
    for t, test in enumerate(tests):
        if test.levels:
            by_column[test.column].append(t)
    for column, own in by_column.items():
        other = 1.0 + max(max(tests[t].levels) for t in own)  # it stands for all later codes too
        cases = np.append(np.arange(other + 1), np.nan)
        fails = np.array([~tests[t].passes(cases) for t in own]).T
        codes = X.take(column)
        case = g("Where", g("IsNaN", codes), other + 1, g("Min", codes, other)).cast(INT64)
        parts.append(g("Gather", fails, case).cast())
        for t in own:
            plain[t], width = Test(width, 0.5), width + 1
    return g.beside(parts), plain


Branch = tuple[int, int, int]  # a splitter, and the places in the tree of its two sides


def decision_trees(splitters: Trees) -> list[list[Branch | int]]:
    """Trees whose sum is the alternating tree. A leaf is one of its nodes, or −1 for nothing."""
    parents, first = splitters.parents.tolist(), dict[int, int]()
    trees: list[list[Branch | int]] = [] if parents else [[0]]
    for k, node in enumerate(parents):
        first.setdefault(node, k)
    for k, node in enumerate(parents):
        if node and first[node] == k:
            continue
        tree: list[Branch | int] = []  # any other splitter starts one, after the tests before it
        for above, fails in path_to(node, parents):
            tree += [(above, len(tree) + 2 - fails, len(tree) + 1 + fails), -1]
        top, waiting = len(tree), [2 * k + 1, 2 * k + 2]
        tree.append((k, top + 1, top + 2))
        for node in waiting:  # breadth first: the list grows meanwhile
            if node in first:
                tree.append((first[node], top + len(waiting) + 1, top + len(waiting) + 2))
                waiting += [2 * first[node] + 1, 2 * first[node] + 2]
            else:
                tree.append(node)
        trees.append(tree)
    return trees


def trees_score(X: Value, splitters: Trees, width: int) -> Value:
    """One tree ensemble, with thresholds in double precision."""
    features, tests = on_numbers(X, width, splitters.tests)
    tests = [tests[t] for t in splitters.test.tolist()]
    nodes, leaves = [], []
    for t, tree in enumerate(decision_trees(splitters)):
        for place, entry in enumerate(tree):
            if isinstance(entry, int):
                nodes.append((t, place, "LEAF", 0, 0, 0, 0, 0.0))
                leaves += [(t, place, entry)] * (entry >= 0)
            else:
                test = tests[entry[0]]
                rule = test.column, int(test.missing), test.threshold
                nodes.append((t, place, "BRANCH_LEQ", *entry[1:], *rule))
    *lists, thresholds = zip(*nodes, strict=True)
    names = "treeids nodeids modes truenodeids falsenodeids featureids missing_value_tracks_true"
    # The operator rounds its sums to single precision. Sums of 256ths survive that, and what is
    # left of each value is too small for it to matter.
    tree_ids, node_ids, leaf = np.array(leaves).T
    coarse = np.round(splitters.values[leaf] * 256) / 256
    weights = np.hstack([coarse, splitters.values[leaf] - coarse])
    n_targets = weights.shape[1]
    sums = X.graph(
        "TreeEnsembleRegressor",
        features,
        domain="ai.onnx.ml",
        **{f"nodes_{name}": each for name, each in zip(names.split(), lists, strict=True)},
        nodes_values_as_tensor=numpy_helper.from_array(np.array(thresholds)),
        n_targets=n_targets,
        target_treeids=tree_ids.repeat(n_targets).tolist(),
        target_nodeids=node_ids.repeat(n_targets).tolist(),
        target_ids=list(range(n_targets)) * len(leaves),
        target_weights_as_tensor=numpy_helper.from_array(weights.ravel()),
    ).cast()
    return sums.take(range(n_targets // 2)) + sums.take(range(n_targets // 2, n_targets))


def branching_score(X: Value, model: Branches, width: int) -> Value:
    """A loop that moves every row on by one test. Those that have stopped wait at a spare test."""
    g, n = X.graph, len(model.tests)
    features, tests = on_numbers(X, width, (*model.tests, Test(0)))
    successors = np.append(np.where(model.successors < 0, n, model.successors), [n, n])
    depth = np.zeros(n + 1, np.int64)  # the most tests before each one
    for node in range(1, 2 * n + 1):
        depth[successors[node]] = max(depth[successors[node]], depth[(node - 1) // 2] + 1)

    body = Graph(outer=g)
    trip, going, at, score = (body.fresh() for _ in range(4))
    column, threshold, missing = (
        body("Gather", [getattr(test, field) for test in tests], at)
        for field in ("column", "threshold", "missing")
    )
    x = body("GatherElements", features, column, axis=1)
    passes = body("Or", x <= threshold, body("And", body("IsNaN", x), missing))
    side = at * 2 + 2 - passes.cast(INT64)
    onward = body("Gather", successors.astype(np.int64), side)
    total = score + body("Gather", np.append(model.values, [0.0, 0.0]), side)

    def state(going: Value, at: Value, score: Value) -> list[Any]:
        flag, shape = declare(going, onnx.TensorProto.BOOL, []), ["rows", 1]
        return [flag, declare(at, INT64, shape), declare(score, DOUBLE, shape)]

    inputs = [declare(trip, INT64, []), *state(going, at, score)]
    step = body.finish("step", inputs, state(body("Identity", going), onward, total))
    start = g.filled(X, [int(successors[0])]), g.filled(X, model.values[:1])
    return g.several(2, "Loop", depth[n], True, *start, body=step)[1]
