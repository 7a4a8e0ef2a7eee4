"""Pickles that outlive the package's layout.

A pickle names each class by its module. Ours name a kind instead, as a model file does, so that
only `blank` has to stay where it is. Pickles of version 0.1 name modules, and `MOVED` answers for
those that have gone.
"""

import copyreg
import sys
from functools import cached_property, partial
from types import ModuleType
from typing import Any

from modalit._estimator.classifier import ModaBoostClassifier
from modalit._losses.custom import ProperLoss
from modalit._losses.registry import LOSSES
from modalit._losses.simplex import JointLogLoss, JointSquareLoss
from modalit._storage.kinds import KINDS

__all__ = ["blank", "install"]


CLASSES: dict[str, type] = {
    **KINDS,
    **{f"{name} loss": type(loss) for name, loss in LOSSES.items()},
    "joint log loss": JointLogLoss,
    "joint square loss": JointSquareLoss,
    "proper loss": ProperLoss,
    "classifier": ModaBoostClassifier,
}


class Cache:
    """Stands for whatever a pickle of version 0.1 had cached, which `set_state` then drops."""

    def __new__(cls, *fields: Any) -> "Cache":
        return super().__new__(cls)


MOVED = {
    "modalit._practice": {},
    "modalit._practice.audit": {"Audit": "audit"},
    "modalit._practice.blend_model": {"BlendModel": "blend model"},
    "modalit._practice.channel": {"Channel": "channel"},
    "modalit._practice.classifier": {"ModaBoostClassifier": "classifier"},
    "modalit._practice.fitted": {"Fitted": "fitted"},
    "modalit._practice.per_class": {"PerClass": "per-class model"},
    "modalit._kernels.splits": {"Test": "test"},
    "modalit._kernels.bins": {"Grid": "cache"},
    "modalit._kernels.replay": {"Program": "cache"},
}


def blank(kind: str) -> Any:
    """An empty object of that kind, for pickle to fill."""
    return object.__new__(CLASSES[kind])


def without_caches(value: Any, state: Any) -> Any:
    """What an object has cached is laid out for one release's kernels. It can be made again."""
    if not isinstance(state, dict):
        return state
    cached = [n for n in state if isinstance(getattr(type(value), n, None), cached_property)]
    return {name: item for name, item in state.items() if name not in cached}


def by_kind(kind: str, value: Any) -> tuple[Any, ...]:
    return blank, (kind,), without_caches(value, value.__getstate__())


def set_state(value: Any, state: dict[str, Any]) -> None:
    """Pickles of version 0.1 hold their caches."""
    vars(value).update(without_caches(value, state))


def install() -> None:
    for kind, cls in CLASSES.items():
        copyreg.pickle(cls, partial(by_kind, kind))
        if not hasattr(cls, "__setstate__"):
            cls.__setstate__ = set_state  # type: ignore[attr-defined]
    for name, kinds in MOVED.items():
        sys.modules[name] = alias = ModuleType(name)
        vars(alias).update({key: CLASSES.get(kind, Cache) for key, kind in kinds.items()})
