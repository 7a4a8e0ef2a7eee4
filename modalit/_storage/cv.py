"""scikit-learn's splitters as a name and arguments, so that `cv=` can be saved."""

import inspect
from typing import Any

from sklearn import model_selection

from modalit._storage.arrays import require

__all__ = ["SPLITTERS", "build_splitter", "splitter_parts"]


NAMES = """GroupKFold GroupShuffleSplit KFold LeaveOneGroupOut LeaveOneOut LeavePGroupsOut LeavePOut
PredefinedSplit RepeatedKFold RepeatedStratifiedKFold ShuffleSplit StratifiedGroupKFold
StratifiedKFold StratifiedShuffleSplit TimeSeriesSplit"""
SPLITTERS = {name: getattr(model_selection, name) for name in NAMES.split()}


def splitter_parts(splitter: Any) -> tuple[str, dict[str, Any]]:
    name = type(splitter).__name__
    is_known = SPLITTERS.get(name) is type(splitter)
    require(is_known, f"A model file cannot hold cv={name}(). Call set_params(cv=None) first.")
    held = vars(splitter) | getattr(splitter, "cvargs", {})
    return name, {key: held[key] for key in inspect.signature(type(splitter)).parameters}


def build_splitter(name: str, arguments: dict[str, Any]) -> Any:
    require(name in SPLITTERS, f"{name!r:.40} is not a splitter")
    return SPLITTERS[name](**arguments)
