"""The decision tree, and what it shares with the alternating tree and the branching program."""

import re
from dataclasses import replace
from itertools import islice

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from sklearn.tree import DecisionTreeClassifier

from modalit import ModaBoostClassifier, datasets, load
from modalit._boosting.loop import boost
from modalit._boosting.protocol import Sample
from modalit._boosting.scores import Scores
from modalit._kernels.trees.splits import Test
from modalit._losses.registry import resolve_loss
from modalit._tables.schema import Schema
from modalit.models import AlternatingTree, BranchingProgram, Tree

LOSSES = ["log", "square", "matusita", "asymmetric"]
GRAPHS = [Tree(), AlternatingTree(), BranchingProgram()]
each_graph = pytest.mark.parametrize("architecture", GRAPHS, ids=str)


def fit(architecture, X, y, weight=None, **options):
    classifier = ModaBoostClassifier(architecture, early_stopping=False, n_jobs=1, **options)
    return classifier.fit(X, y, sample_weight=weight)


def numbers(m=300, seed=0, noise=0.1):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(m, 4)).astype(np.float32).astype(float)
    y = (X[:, 0] + X[:, 1] * X[:, 2] + X[:, 3] / 2 > 0.3) ^ (rng.random(m) < noise)
    return X, y.astype(int), rng.uniform(1, 2, m)


def mixed(m=400, seed=0):
    X, y, _ = numbers(m, seed)
    frame = pd.DataFrame({"size": X[:, 0] * 1e-7, "age": X[:, 1] + 1e9, "open": X[:, 2] > 0})
    frame["town"] = np.array(list("abcde"), object)[(np.abs(X[:, 3]) * 3).astype(int) % 5]
    for column, step in [("size", 7), ("town", 11)]:
        frame.loc[::step, column] = None
    return frame, y


def holds_by_hand(condition, row):
    """Read a printed condition as a person would."""
    name, rest = condition.split(" ", 1)
    if pd.isna(row[name]):
        return rest.endswith(("or missing", "is missing"))
    relation, operand = re.fullmatch(r"(≤|>|in|not in|is) (.*?)(?: or missing)?", rest).groups()
    if relation in "≤>":
        return (row[name] <= float(operand)) == (relation == "≤")
    if relation == "is":
        return operand in (str(row[name]), "not missing")
    return (f"'{row[name]}'" in operand) == (relation == "in")


def best_gain_by_brute_force(X, residual, weight, min_mass=1e-9, damping=0.0):
    best = 0.0
    for column in X.T:
        for passes in column <= np.unique(column)[:-1, None]:
            sides = [(residual[side].sum(), weight[side].sum()) for side in (passes, ~passes)]
            if min(S for _, S in sides) >= min_mass:
                best = max(best, sum(G**2 / (S + damping) for G, S in sides))
    return best


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("loss", LOSSES)
@each_graph
def test_setting_one_reaches_the_posterior_and_stops(architecture, loss, mirrored):
    X, y, weight = datasets.long_servedio(mirrored=mirrored)
    clf = ModaBoostClassifier(architecture, loss).fit(X, y, sample_weight=weight)
    expected = np.where(X[:, 0] > 0, 0.75, 0.25)
    np.testing.assert_allclose(clf.predict_proba(X)[:, 1], expected, rtol=0, atol=1e-9)
    assert clf.certificate_.stopped == "no edge left"
    assert len(clf.model_.tests) == mirrored


@pytest.mark.parametrize("rate", [1.0, 0.3])
@pytest.mark.parametrize("loss", LOSSES)
@each_graph
def test_the_graph_is_the_boosted_sum_on_unseen_rows_too(architecture, loss, rate):
    frame, y = mixed()
    weight = 1.0 * (np.arange(len(y)) < 300)
    schema = Schema.infer(frame, weight)
    sample = Sample(schema.encode(frame), weight, schema, resolve_loss(loss))
    oracle, scores = architecture.start(sample), Scores(sample, y.astype(float))
    assert not oracle.model().walk(sample.X).any()
    assert list(oracle.model().stages(sample.X)) == []
    sums, risk = [], scores.risk
    for _, promise in zip(range(25), boost(oracle, scores, rate), strict=False):
        assert risk - scores.risk >= promise.promised - 1e-12
        sums, risk = [*sums, scores.H.copy()], scores.risk
    model = oracle.model()
    np.testing.assert_allclose(list(model.stages(sample.X)), sums, rtol=1e-12, atol=1e-9)
    np.testing.assert_allclose(model.walk(sample.X), sums[-1], rtol=1e-12, atol=1e-9)
    assert model.explain(frame, 350).sum() == pytest.approx(sums[-1][350])


@each_graph
def test_a_long_table_is_walked_in_blocks(architecture):
    X, y, _ = numbers()
    model = fit(architecture, X, y, n_rounds=8).model_
    assert np.array_equal(model.walk(np.tile(X, (120, 1)), 2), np.tile(model.walk(X), 120))


@each_graph
def test_exact_xor_has_no_edge(architecture):
    X, y = np.array([[0, 0], [0, 1], [1, 0], [1, 1]]), [0, 1, 1, 0]
    stuck = fit(architecture, X, y)
    assert stuck.certificate_.stopped == "no edge left"
    assert (stuck.predict_proba(X) == 0.5).all()


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("loss", LOSSES)
def test_the_same_tree_as_scikit_learn(loss, seed):
    X, y, weight = numbers(600, seed, noise=0.25)
    ours = fit(Tree(max_depth=3, min_samples_leaf=1), X, y, weight, loss=loss)
    theirs = DecisionTreeClassifier(max_depth=3, random_state=0).fit(X, y, weight)
    np.testing.assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-9)
    assert len(ours.model_.tests) + 1 == theirs.get_n_leaves()


@pytest.mark.parametrize("min_mass", [1, 20])
def test_each_split_is_the_best_in_its_leaf(min_mass):
    X, y, weight = numbers(120)
    clf = fit(Tree(max_leaves=6, min_samples_leaf=min_mass), X, y, weight)
    model, stages = clf.model_, list(clf.staged_raw_score(X))
    for k in range(len(model.tests)):
        leaf, residual = (
            stages[k + 1] != stages[k],
            weight * (y - model.loss.inverse_link(stages[k])),
        )
        best = best_gain_by_brute_force(X[leaf], residual[leaf], weight[leaf], min_mass)
        assert model.gain[k] == pytest.approx(best)
    assert len(model.tests) == 5
    assert model.weights.min() >= min_mass


@pytest.mark.parametrize("loss", LOSSES)
def test_a_full_tree_keeps_its_floor_and_fits_every_row(loss):
    X, y, weight = numbers()
    clf = fit(Tree(min_samples_leaf=1), X, y, weight, loss=loss)
    compliance = clf.certificate_.compliance[1:]
    assert (compliance * np.arange(1, len(compliance) + 1) >= 1 - 1e-9).all()
    np.testing.assert_allclose(clf.predict_proba(X)[:, 1], y, atol=1e-9)
    assert clf.certificate_.stopped == "no edge left"


def test_following_the_text_by_hand_gives_the_same_leaf():
    model, (frame, _) = fit(Tree(max_leaves=40), *mixed()).model_, mixed(100, seed=1)
    lines = str(model).splitlines()[1:]
    for (_, row), score in zip(frame.iterrows(), model.raw_score(frame), strict=True):
        depth, found = 0, []
        for line in lines:
            condition, _, leaf = line.replace("|   ", "").partition(": ")
            depth = min(depth, line.count("|"))
            if line.count("|") == depth and holds_by_hand(condition, row):
                depth += 1
                found += re.findall(r"H = (\S+),", leaf)
        assert [float(H) for H in found] == [pytest.approx(score, rel=1e-5, abs=1e-9)]


@each_graph
def test_awkward_names_stay_text(architecture):
    X, y, _ = numbers()
    frame = pd.DataFrame(X, columns=['a"$x^$<b>', "b\\", "c&d", "e"])
    clf = fit(architecture, frame, y, n_rounds=10)
    assert 'a"$x^$<b> ≤' in str(clf.model_)
    assert 'label="a\\"$x^$<b> ≤' in clf.model_.to_dot()
    assert "<b>" not in clf.model_._repr_html_()
    assert clf.feature_importances_.argmax() == 0
    plt.close("all")


@each_graph
def test_tampered_fields_are_refused(architecture):
    model = fit(architecture, *numbers(), n_rounds=8).model_
    edits = [
        {"nodes": model.nodes + 99},
        {"rounds": model.rounds[::-1]},
        {"tests": model.tests[:-1]},
        {"tests": (Test(4), *model.tests[1:])},
        {"tests": (Test(0, np.nan), *model.tests[1:])},
        {"tests": (None, *model.tests[1:])},
        {"steps": model.steps * np.inf},
        {"steps": model.steps[:, None]},
        {"gain": -model.gain},
    ]
    for name in {"parents", "successors"} & set(vars(model)):
        links = getattr(model, name)
        loop = np.zeros_like(links) if name == "successors" else np.append(1, links[1:])
        wrong = [links[:-1], links - 2, links + 99, links * 1.0, list(links), loop]
        edits += [{name: value} for value in wrong]
    for edit in edits:
        with pytest.raises(ValueError, match=r"field|test"):
            replace(model, **edit)


def test_a_tree_cannot_split_a_node_twice():
    model = fit(Tree(max_leaves=3), *numbers()).model_
    with pytest.raises(ValueError, match="twice"):
        replace(model, parents=np.array([0, 0]))


@pytest.mark.parametrize(
    ("kind", "option", "value"),
    [
        (Tree, "max_leaves", 1),
        (Tree, "max_leaves", "many"),
        (Tree, "max_depth", 2.5),
        (Tree, "min_samples_leaf", 0),
        (AlternatingTree, "max_depth", True),
        (AlternatingTree, "l2", np.nan),
        (BranchingProgram, "max_width", 1),
        (BranchingProgram, "l2", -1),
    ],
)
def test_a_wrong_option_is_named(kind, option, value):
    with pytest.raises(ValueError, match=f"{option} must"):
        ModaBoostClassifier(kind(**{option: value})).fit(*numbers()[:2])


SHRUNKEN = [
    (BranchingProgram(), 1.0),
    (BranchingProgram(2), 0.5),
    (AlternatingTree(), 1.0),
    (Tree(), 0.5),
    (Tree(max_leaves=2), 0.5),
    (Tree(max_depth=1), 0.5),
]


@pytest.mark.parametrize("loss", ["log", "asymmetric"])
@pytest.mark.parametrize(("architecture", "rate"), SHRUNKEN, ids=str)
def test_shrunken_steps_go_on_to_the_posterior(architecture, rate, loss):
    X, y, weight = datasets.long_servedio(mirrored=True)
    clf = fit(architecture, X, y, 20 * weight, loss=loss, learning_rate=rate, n_rounds=300)
    assert clf.certificate_.stopped == "no edge left"
    assert clf.certificate_.holds
    np.testing.assert_allclose(clf.predict_proba(X)[:, 1], 0.25 + (X[:, 0] > 0) / 2, atol=1e-6)
    assert len(clf.model_.tests) == 1


@pytest.mark.parametrize("architecture", [Tree(), AlternatingTree(l2=50), GRAPHS[2]], ids=str)
def test_constant_rounds_are_stages_and_are_saved(architecture, tmp_path):
    rng = np.random.default_rng(0)
    X, y = rng.integers(2, size=(200, 3)) * 1.0, 1.0 * (rng.random(200) < 0.4)
    sample = Sample(X, np.ones(200), Schema.infer(X), resolve_loss("log"))
    oracle, scores = architecture.start(sample), Scores(sample, y)
    sums = [scores.H.copy() for _ in islice(boost(oracle, scores, 0.5), 100)]
    model = oracle.model()
    assert 1 in np.bincount(model.rounds)[1:]  # a round of one step is a constant
    np.testing.assert_allclose(list(model.stages(X)), sums, atol=1e-12)
    np.testing.assert_allclose(model.walk(X), sums[-1], atol=1e-12)
    clf = fit(architecture, X, y, learning_rate=0.5)
    clf.save(tmp_path / "model.json")
    stages = [list(each.staged_raw_score(X)) for each in (clf, load(tmp_path / "model.json"))]
    np.testing.assert_array_equal(*stages)


@pytest.mark.parametrize("architecture", [Tree(), BranchingProgram()], ids=str)
def test_where_no_edge_is_left_no_leaf_has_a_residual(architecture):
    rng = np.random.default_rng(1)
    X, y = rng.integers(3, size=(400, 2)), rng.random(400) < 0.4
    clf = fit(architecture, X, y, learning_rate=0.7, n_rounds=3000)
    assert clf.certificate_.stopped == "no edge left"
    residual, model = y - clf.predict_proba(X)[:, 1], clf.model_
    leaves = [rows for node, rows in model._visits(X * 1.0) if not model._forks.after[node]]
    assert max(abs(residual[rows].mean()) for rows in leaves) < 1e-6
