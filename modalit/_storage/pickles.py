"""Pickles that outlive the package's layout.

A pickle names each class by its module. Ours name a kind and a version instead, as a model file
does, and take the same steps of `upgrade`. Only `blank` has to stay where it is.
"""

import copyreg
import sys
from abc import ABC
from functools import partial
from types import ModuleType
from typing import Any

from modalit._losses.custom import ProperLoss
from modalit._losses.registry import LOSSES
from modalit._losses.simplex import JointLogLoss, JointSquareLoss
from modalit._storage.codec import stored_fields, values_of
from modalit._storage.kinds import KINDS
from modalit._storage.upgrade import MODULES, VERSION, Record, check_version, upgrade

# These are no records: each keeps its own state.
OTHERS: dict[str, type] = {
    **{f"{name} loss": type(loss) for name, loss in LOSSES.items()},
    "joint log loss": JointLogLoss,
    "joint square loss": JointSquareLoss,
    "proper loss": ProperLoss,
}


class Blank(Record):
    """A record whose fields are still to come."""

    def __setstate__(self, state: dict[str, Any]) -> None:
        become(self, state, **vars(self))


class BlankModel(ABC):  # noqa: B024
    """The same for a model: Python lets an object take only a class with the same first base."""

    __init__, __setstate__ = Blank.__init__, Blank.__setstate__


def blank(kind: str, version: int = 2) -> Any:
    """An empty object of that kind, for pickle to fill. Version 2 did not give its number."""
    check_version(version)
    if kind in OTHERS:
        return object.__new__(OTHERS[kind])
    return (BlankModel if kind.endswith(" model") else Blank)({"kind": kind, "version": version})


def become(value: Any, state: dict[str, Any], kind: str, version: int) -> None:
    """Pickle has handed the object out already, so it changes its class in place."""
    kind, fields = upgrade(kind, state, version)
    vars(value).clear()
    if cls := KINDS.get(kind):  # older pickles also hold what an object had cached
        object.__setattr__(value, "__class__", cls)
        value.__init__(**{name: fields[name] for name in fields.keys() & stored_fields(cls)})
    else:
        vars(value).update(fields)


def by_kind(kind: str, value: Any) -> tuple[Any, ...]:
    return blank, (kind, VERSION), value.__getstate__() if kind in OTHERS else values_of(value)


def revive(cls: Any, kind: str) -> None:
    """Let a class that version 1 named, and that is still in its place, take the steps too."""

    def set_state(value: Any, state: dict[str, Any]) -> None:
        if type(value) is cls:
            become(value, state, kind, 1)
        else:  # a user's subclass
            vars(value).update(state)

    cls.__setstate__ = set_state


def install(classifier: type) -> None:
    """Have our classes pickled by kind, and answer for every name that a released pickle holds."""
    OTHERS["classifier"] = classifier
    for kind, cls in (KINDS | OTHERS).items():
        copyreg.pickle(cls, partial(by_kind, kind))
    sys.modules["modalit._pickles"] = sys.modules[__name__]
    for path, kinds in MODULES.items():
        module = sys.modules.setdefault(f"modalit.{path}", ModuleType(f"modalit.{path}"))
        for name, kind in kinds.items():
            if not hasattr(module, name):
                new = {"__new__": lambda *_, kind=kind: blank(kind, 1)}
                setattr(module, name, type(name, (), new))
            elif getattr(module, name) in KINDS.values():
                revive(getattr(module, name), kind)
