"""Which architectures a blend tries.

From the chapter book/practice/blend.md (fingerprint e163cdb1).
"""

from typing import Any

import numpy as np

from modalit._fitting.task import LARGE, Member, Task
from modalit.models import AlternatingTree, BranchingProgram, Tree
from modalit.models._blend import Blend
from modalit.models._bumps import Bumps
from modalit.models._forest import Forest
from modalit.models._linear import Linear
from modalit.models._neighbors import Neighbors

__all__ = ["default_members", "is_tiny", "members_of", "resolve_model"]


ARCHITECTURES = {
    "auto": Blend,
    "linear": Linear,
    "tree": Tree,
    "adt": AlternatingTree,
    "knn": Neighbors,
    "lbp": BranchingProgram,
    "forest": Forest,
}


def resolve_model(model: Any) -> Any:
    """The architecture of that name, or the user's own object if it follows the protocol."""
    if isinstance(model, str) and model in ARCHITECTURES:
        return ARCHITECTURES[model]()
    if isinstance(model, type) or not (hasattr(model, "start") or hasattr(model, "members")):
        raise ValueError(
            f"model must be one of {list(ARCHITECTURES)}, or an architecture such as "
            f"modalit.models.Tree(), not {model!r}."
        )
    return model


def is_tiny(task: Task) -> bool:
    """Under 20 different rows, and under 100 with their copies: too few to compare members on."""
    return len(task.labels) < 100 and len(task.merged().labels) < 20


def default_members(task: Task, stop_early: bool) -> dict[str, Member]:
    """Members that fail in different ways, and fewer of them as the table grows."""
    m, width = task.sample.X.shape
    if is_tiny(task):
        return {"forest": Member(Forest(min_samples_leaf=1))}
    if m >= 10 * LARGE:
        forest = Forest(max_leaves=63, l2=5.0, max_features=max(min(width, 4), width // 2))
        return {"forest": Member(forest, 250, 0.2), "linear": Member(Linear())}
    rounds = (1000 if m >= LARGE // 4 else 300) if stop_early else 50
    greedy = Forest(24, 64 if m < LARGE else 255, min_samples_leaf=5, l2=3.0, max_features=0.25)
    bins = 64 if m < 1000 else 255
    random = Forest(32, bins, min_samples_leaf=3, l2=2.0, max_features=0.6, random_thresholds=True)
    members = {
        "greedy forest": Member(greedy, rounds, 0.1),
        "randomised forest": Member(random, rounds, 0.15),
        "linear": Member(Linear(), None if stop_early else 6),
    }
    if m < 2 * LARGE:
        members["bumps"] = Member(Bumps())
    if m < LARGE // 2:
        members["neighbours"] = Member(Neighbors())
    return members


def members_of(blend: Blend, task: Task, stop_early: bool) -> dict[str, Member]:
    """The members by name. The user's own are named as they print."""
    if blend.members is None:
        return default_members(task, stop_early)
    if not isinstance(blend.members, list | tuple | np.ndarray) or len(blend.members) == 0:
        raise ValueError(
            "Blend's members must be a list of architectures, such as ['forest', Linear()], "
            f"not {blend.members!r}."
        )
    members: dict[str, Member] = {}
    for given in blend.members:
        architecture = resolve_model(given)
        if not hasattr(architecture, "start"):
            raise ValueError("A Blend cannot be one of its own members. List them all in one.")
        name = " ".join(str(given).split())
        members[f"{name} ({len(members) + 1})" if name in members else name] = Member(architecture)
    return members
