"""Every migration of stored models, for files and pickles alike.

Both hold records: a kind, such as "tree model", and its fields. A release that renames, drops or
reshapes either raises `VERSION`, and adds a step at the end of this module:

    @step(2, "joint tree model")  # for records of version 2 or older
    def merge_trees(old: Any) -> str:
        old.values = old.values[:, None]  # a record's fields are its attributes
        return "tree model"  # its new kind; return nothing to keep the kind

- A step that only gives new names is one call of `rename`.
- Steps run in the order written, each on the record as the steps above have left it.
- Inner records come first. One whose kind is in `KINDS` reaches the step of the record that holds
  it as an object of today's class. One whose kind is not stays a `Record`, for that step to
  consume. So to retire a class, take its kind out of `KINDS`, and give its holder a step.
- A field with a default may be absent, so adding one needs no step, only the higher `VERSION` by
  which older releases know the file as newer. Version 2 only added to version 1.
- A file holds `schema` and `loss` once, and gives them to every record. Its `loss` is always the
  form for two classes, where a joint model's pickle has the joint form.

Moving a class to another module needs nothing.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from modalit._storage.arrays import require
from modalit._storage.old_audit import todays_audit

VERSION = 3

# The classes that released pickles name by their module, with the kind of each. Version 1 named
# all of them so. A name that is still in its place is left there.
MODULES = {
    "_boosting.certificate": {"Certificate": "certificate", "Certificates": "certificates"},
    "_estimator.report": {"LabelReport": "label report"},
    "_estimator.report_layout": {"Bar": "cache", "Section": "cache"},
    "_kernels.bins": {"Grid": "cache"},
    "_kernels.replay": {"Program": "cache"},
    "_kernels.splits": {"Test": "test"},
    "_losses.builtin": {
        "AsymmetricLoss": "asymmetric loss",
        "MatusitaLoss": "matusita loss",
        "SquareLoss": "square loss",
    },
    "_losses.compiled": {"CompiledLogLoss": "log loss"},
    "_losses.custom": {"ProperLoss": "proper loss"},
    "_practice": {},
    "_practice.audit": {"Audit": "audit"},
    "_practice.blend_model": {"BlendModel": "blend model"},
    "_practice.channel": {"Channel": "channel"},
    "_practice.classifier": {"ModaBoostClassifier": "classifier"},
    "_practice.fitted": {"Fitted": "fitted"},
    "_practice.per_class": {"PerClass": "per-class model"},
    "_tables.column": {"Column": "column"},
    "_tables.schema": {"Schema": "schema"},
    "_tables.sparse": {"Numbered": "cache"},
    "models._alternating": {"AlternatingModel": "adt model", "AlternatingTree": "adt"},
    "models._blend": {"Blend": "blend"},
    "models._branching": {"BranchingModel": "lbp model", "BranchingProgram": "lbp"},
    "models._bumps": {"Bumps": "bumps", "BumpsModel": "bumps model"},
    "models._design": {"Design": "design"},
    "models._forest": {"Forest": "forest"},
    "models._forest_model": {"ForestModel": "forest model"},
    "models._linear": {"Linear": "linear", "LinearModel": "linear model"},
    "models._neighbors": {"Neighbors": "knn"},
    "models._prototypes": {"NeighborsModel": "knn model"},
    "models._tree": {"Tree": "tree", "TreeModel": "tree model"},
}


class Record:
    """The stored fields of an object, as attributes."""

    def __init__(self, fields: dict[str, Any]) -> None:
        vars(self).update(fields)


Step = Callable[[Any], str | None]
STEPS: list[tuple[int, tuple[str, ...], Step]] = []


def step(version: int, *kinds: str) -> Callable[[Step], None]:
    """Register a change to records of these kinds, stored by this version or an older one."""
    return lambda change: STEPS.append((version, kinds, change))


def rename(version: int, kind: str, new_kind: str | None = None, **old_names: str) -> None:
    """Register a step that renames a kind, or its fields, each given as `new="old"`."""

    @step(version, kind)
    def change(old: Any) -> str | None:
        vars(old).update({new: vars(old).pop(name) for new, name in old_names.items()})
        return new_kind


def check_version(version: Any) -> None:
    require(type(version) is int and version >= 1, "it has no version number")
    newer = f"it has format version {version}, which is newer than {VERSION}. Upgrade modalit"
    require(version <= VERSION, newer)


def upgrade(kind: str, fields: dict[str, Any], version: int) -> tuple[str, dict[str, Any]]:
    """Today's kind and fields of a record that was stored by that version."""
    record = Record(fields)
    for last, kinds, change in STEPS:
        if version <= last and kind in kinds:
            kind = change(record) or kind
    return kind, vars(record)


@step(2, "tree model", "adt model", "lbp model")
def list_the_steps(old: Any) -> None:
    """The root, the splits and the constants between them were three lists."""
    fields = vars(old)
    root, made = fields.pop("root"), fields.pop("splitters", np.arange(len(old.tests)))
    pairs = enumerate(zip(made, fields.pop("leverage"), strict=True), 1)
    rounds = [(0, {0: root})] if root else []  # each after so many splits
    rounds += [(done, {2 * k + 1: yes, 2 * k + 2: no}) for done, (k, (yes, no)) in pairs]
    rounds += [(done, {node: value}) for done, node, value in fields.pop("constants", ())]
    moves = [move for _, move in sorted(rounds, key=lambda pair: pair[0])]
    old.rounds = np.array([t for t, move in enumerate(moves) for _ in move], np.int64)
    old.nodes = np.array([node for move in moves for node in move], np.int64)
    old.steps = np.array([value for move in moves for value in move.values()], float)
    old.gain = np.bincount(made, old.gain).astype(float)


@step(2, "bumps model", "joint bumps model")
def drop_reliance(old: Any) -> None:
    del old.reliance


@step(2, "joint knn model")
def merge_neighbours(old: Any) -> str:
    old.steps = vars(old).pop("coef")[None]
    return "knn model"


rename(2, "channel", "stack")
rename(2, "blend model", stack="channel")
rename(2, "forest model", leverage="values")
rename(2, "joint forest model", "forest model", leverage="scale", directions="notches")
rename(2, "joint tree model", "tree model")
rename(2, "joint linear model", "linear model")
rename(2, "joint bumps model", "bumps model")


@step(2, "fitted")
def hold_an_audit(old: Any) -> None:
    if old.audit is not None:
        old.audit = todays_audit(vars(old.audit), old.classes)
