"""The labelled branching program."""

import re
from itertools import product

import numpy as np
import pytest
from sklearn.tree import DecisionTreeClassifier

from modalit.models import BranchingProgram
from tests.test_tree import LOSSES, best_gain_by_brute_force, fit, holds_by_hand, mixed, numbers


def widths(model):
    """The number of leaves before each split, and after the last."""
    merged = np.bincount(model.successors[model.successors >= 0])
    return np.cumsum([1, *(2 - merged)])


@pytest.mark.parametrize("max_width", [None, 2, 5])
@pytest.mark.parametrize("loss", LOSSES)
def test_width_and_compliance_keep_their_bounds(loss, max_width):
    architecture = BranchingProgram(max_width, min_samples_leaf=1, l2=0)
    clf = fit(architecture, *numbers(), loss=loss, n_rounds=40)
    width = widths(clf.model_)
    assert len(width) == 40
    assert width.max() <= (max_width or 39)
    assert (clf.certificate_.compliance[1:] * width[:-1] >= 1 - 1e-8).all()
    assert clf.certificate_.holds


def test_each_test_is_the_best_on_its_union():
    X, y, weight = numbers(100)
    clf = fit(BranchingProgram(3, min_samples_leaf=1, l2=1), X, y, weight, n_rounds=10)
    stages = list(clf.staged_raw_score(X))
    for before, after, gain in zip(stages[:-1], stages[1:], clf.model_.gain, strict=True):
        union, residual = before != after, weight * (y - clf.model_.loss.inverse_link(before))
        best = best_gain_by_brute_force(X[union], residual[union], weight[union], damping=4)
        assert gain == pytest.approx(best)


def test_a_majority_vote_takes_far_fewer_tests_than_in_a_tree():
    X = np.array(list(product([0, 1], repeat=9)))
    y = X.sum(axis=1) > 4
    clf = fit(BranchingProgram(), X, y, n_rounds=30)
    assert clf.score(X, y) == 1
    assert DecisionTreeClassifier().fit(X, y).get_n_leaves() > 8 * len(clf.model_.tests)


def test_following_the_text_by_hand_gives_the_score():
    model, (frame, _) = fit(BranchingProgram(), *mixed(), n_rounds=40).model_, mixed(60, seed=1)
    lines = str(model).splitlines()[1:]
    assert widths(model)[-1] < len(model.tests)
    for (_, row), score in zip(frame.iterrows(), model.raw_score(frame), strict=True):
        total, line = 0.0, lines[0]
        while True:
            value, target = re.search(r": (\S+), (?:stop|go to (.*))$", line).groups()
            total += float(value)
            if target is None:
                break
            pair = [line.removeprefix(target) for line in lines if line.startswith(target)]
            [line] = [line for line in pair if holds_by_hand(line[1:].split(": ")[0], row)]
        assert total == pytest.approx(score, abs=1e-4)
