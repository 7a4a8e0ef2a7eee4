"""An architecture says what it can do, so a user's subclass works wherever its parent does."""

from dataclasses import dataclass

import numpy as np
import pytest
from scipy.sparse import issparse, random_array
from sklearn.datasets import load_wine

from modalit import ModaBoostClassifier, load
from modalit.models import Blend, Bumps, Forest, Linear, Neighbors, StoppingRule, Tree

X, y = load_wine(return_X_y=True)


def watched(parent):
    """A subclass with an option and a `start` of its own, and the tables that it was given."""
    tables = []

    @dataclass(repr=False)
    class Watched(parent):
        note: str = ""

        def start(self, sample):
            tables.append(sample.X)
            return super().start(sample)

    return Watched(), tables


def fit(model, X=X, y=y, **options):
    options = {"n_rounds": 4, "early_stopping": False, "random_state": 0, "n_jobs": 1} | options
    return ModaBoostClassifier(model, **options).fit(X, y)


@pytest.mark.parametrize("parent", [Forest, Tree, Linear, Bumps, Neighbors])
def test_a_subclass_is_boosted_jointly_explained_exported_and_saved(parent, tmp_path):
    theirs, ours = (fit(model, multiclass="joint") for model in (watched(parent)[0], parent()))
    np.testing.assert_array_equal(theirs.predict_proba(X), ours.predict_proba(X))
    np.testing.assert_array_equal(theirs.contributions(X[:3]), ours.contributions(X[:3]))
    assert theirs.to_onnx() == ours.to_onnx()
    theirs.save(tmp_path / "model.json")
    loaded = load(tmp_path / "model.json")
    assert loaded.model == parent()
    np.testing.assert_array_equal(loaded.predict_proba(X), ours.predict_proba(X))


def test_a_blend_left_to_itself_does_not_pass_over_a_subclass_s_own_oracle():
    class Plain(Forest):
        pass

    class Mixin:
        def start(self, sample):
            return Tree().start(sample)

    class Mixed(Mixin, Forest):
        pass

    member, tables = watched(Forest)
    own, mixed, plain = fit(Blend([member, Mixed(), Plain()])).model_.members.values()
    assert tables and len(own.models) == len(mixed.models) == 3
    assert not hasattr(plain, "models")


def test_a_subclass_of_linear_keeps_a_wide_table_sparse():
    wide = random_array((1000, 30_000), density=1e-3, random_state=0).tocsr()
    labels, (model, tables) = np.arange(1000) % 2, watched(Linear)
    theirs, ours = (fit(each, wide, labels, early_stopping=True) for each in (model, Linear()))
    assert tables and all(map(issparse, tables))
    np.testing.assert_array_equal(theirs.predict_proba(wide), ours.predict_proba(wide))


def test_an_architecture_need_not_be_a_subclass_and_may_declare_its_stopping_rule():
    class Duck:
        default_learning_rate = 1.0
        start, default_rounds = Tree().start, Tree().default_rounds

    class Unbounded(Tree):
        def stopping_rule(self, sample):
            return StoppingRule()

    rng = np.random.default_rng(0)
    table = rng.normal(size=(400, 3))
    labels = (table.sum(axis=1) > 0) ^ (rng.random(400) < 0.05)
    duck, unbounded, tree = (
        len(fit(model, table, labels, n_rounds=40, early_stopping=True).certificate_.risk)
        for model in (Duck(), Unbounded(), Tree())
    )
    assert duck == unbounded < tree
