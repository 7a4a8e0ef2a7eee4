"""The alternating decision tree."""

import re
from itertools import pairwise

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

from modalit.models import AlternatingTree
from tests.test_tree import LOSSES, best_gain_by_brute_force, fit, holds_by_hand, mixed, numbers


@pytest.mark.parametrize("loss", LOSSES)
def test_the_floor_holds_while_the_tree_alternates(loss):
    clf = fit(AlternatingTree(), *numbers(noise=0), loss=loss, n_rounds=60)
    assert clf.certificate_.compliance.min() >= 1 - 1e-9
    assert clf.model_.parents.any()
    assert np.bincount(clf.model_.parents).max() > 1


def test_each_split_is_the_best_in_its_node_and_no_worse_than_the_roots():
    X, y, weight = numbers(80, noise=0)
    architecture = AlternatingTree(min_samples_leaf=1, l2=0.5)
    clf = fit(architecture, X, y, weight, n_rounds=10)
    stages = list(clf.staged_raw_score(X))
    gains = np.zeros(len(clf.model_.tests))
    for before, after, made in zip(stages[:-1], stages[1:], clf.model_.nodes[1::2], strict=True):
        node, residual = before != after, weight * (y - clf.model_.loss.inverse_link(before))
        best = best_gain_by_brute_force(X[node], residual[node], weight[node], damping=2)
        assert best >= best_gain_by_brute_force(X, residual, weight, damping=2) - 1e-9
        gains[made // 2] += best
    np.testing.assert_allclose(clf.model_.gain, gains)


def test_stumps_on_binary_columns_are_logistic_regression():
    X, y, _ = numbers()
    X = 1.0 * (X > 0)
    clf = fit(AlternatingTree(max_depth=1, l2=0), X, y, n_rounds=500)
    reference = LogisticRegression(C=1e12, tol=1e-10).fit(X, y)
    np.testing.assert_allclose(clf.predict_proba(X), reference.predict_proba(X), atol=1e-5)
    assert len(clf.model_.tests) == 4 < clf.model_.rounds[-1]


def test_it_goes_on_below_the_root_until_no_node_has_an_edge():
    X = np.repeat([[0, 0], [0, 1], [1, 0], [1, 1]], 2, axis=0)
    posterior = np.array([0.2, 0.6, 0.9, 0.5])
    weight = np.column_stack([1 - posterior, posterior]).ravel()
    clf = fit(AlternatingTree(), X, [0, 1] * 4, weight)
    np.testing.assert_allclose(clf.predict_proba(X[::2])[:, 1], posterior, atol=1e-7)
    assert clf.certificate_.stopped == "no edge left"
    assert clf.certificate_.compliance.min() >= 1 - 1e-9


def test_the_region_is_the_node_or_the_root_whichever_is_more_compliant():
    X = np.random.default_rng(0).random((200, 3))
    y = (X > 0.4).all(axis=1)
    clf = fit(AlternatingTree(), X, y, n_rounds=15)
    stages, own = list(clf.staged_raw_score(X)), []
    for before, after in pairwise(stages):
        node, w = before != after, np.abs(y - clf.model_.loss.inverse_link(before))
        own.append(node.mean() * (w[node].mean() / w.mean()) ** 2)
    assert min(own) < 0.9 and max(own) > 1.05
    assert clf.certificate_.compliance[1:] == pytest.approx(np.maximum(own, 1))


@pytest.mark.parametrize("loss", LOSSES)
def test_pure_nodes_of_a_small_sample_get_moderate_scores(loss):
    X, y, _ = numbers(40, noise=0)
    clf = fit(AlternatingTree(), X, y, loss=loss)
    assert clf.score(X, y) == 1
    assert np.abs(clf.raw_score(X)).max() < 50


def test_following_the_text_by_hand_gives_the_score():
    model = fit(AlternatingTree(), *mixed(), n_rounds=40).model_
    (frame, _), (_, root, *lines) = mixed(60, seed=1), str(model).splitlines()
    for (_, row), score in zip(frame.iterrows(), model.raw_score(frame), strict=True):
        depth, total = 1, float(root.split(": ")[1])
        for line in lines:
            condition, value = re.search(r"\) (.*): (.*)", line).groups()
            depth = min(depth, line.count("|"))
            if line.count("|") == depth and holds_by_hand(condition, row):
                depth, total = depth + 1, total + float(value)
        assert total == pytest.approx(score, abs=1e-4)
