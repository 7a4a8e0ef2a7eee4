"""The architectures by name, and the members of a blend: the default's or the user's."""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import clone

from modalit._boosting.protocol import declared
from modalit._fitting.sizes import size_of
from modalit._fitting.stopping import Booster
from modalit._tables.sparse import is_wide
from modalit.models import AlternatingTree, BranchingProgram, Bumps, Forest, Linear, Neighbors, Tree
from modalit.models._blend import Blend
from modalit.models._forests.directions import check_monotone
from modalit.models._forests.fullest import Fullest

__all__ = [
    "ARCHITECTURES",
    "default_members",
    "given_members",
    "is_blend",
    "joint_members",
    "monotone_members",
    "resolve_model",
    "sparse_members",
    "stays_sparse",
]


def default_members(m: int, width: int, stop_early: bool) -> dict[str, Booster]:
    """Members that fail in different ways, and fewer of them as the table grows."""
    size = size_of(m)
    rounds, (coarse, fine) = size.forest_rounds if stop_early else 50, size.bins
    greedy = Forest(24, coarse, min_samples_leaf=5, l2=3.0, max_features=0.25)
    random = Forest(32, fine, min_samples_leaf=3, l2=2.0, max_features=0.6, random_thresholds=True)
    if width > 500:  # searching every column for every split would be most of the fit
        greedy.shortlist = random.shortlist = 100
    deep = Forest(max_leaves=63, l2=5.0, max_features=max(min(width, 4), width // 2))
    candidates = {
        "greedy": ("greedy forest", Booster(greedy, rounds, 0.1)),
        "random": ("randomised forest", Booster(random, rounds, 0.15)),
        "deep": ("forest", Booster(deep, size.forest_rounds, 0.2)),
        "linear": ("linear", Booster(Linear(), None if stop_early else 6)),
        "bumps": ("bumps", Booster(Bumps())),
    }
    return dict(candidates[key] for key in size.members.split())


def joint_members(m: int, width: int, n_classes: int, stop_early: bool) -> dict[str, Booster]:
    """The same members, set for one booster over all classes."""
    members = default_members(m, width, stop_early)
    # The leaves of 500 trees may take 3 MB of a file, and twice what the table would.
    leaf_bytes = 17 + (n_classes if n_classes <= 32 else 0.5 * n_classes)
    room = int(min(m / 16, (3e6 + 16 * m * width) / (500 * leaf_bytes)))
    leaves = int(np.clip(min(room, m * n_classes // 1600), 24, 256))
    greedy = Forest(leaves, 255, 5, 24 / leaves, max_features=min(-(-width // 4), 60))
    leaves = int(np.clip(room, 24, 256 if m >= 5000 else 128))
    random = Forest(leaves, 255, 3, 0.05, min(width - width // 5, 40), random_thresholds=True)
    slow = greedy.max_leaves > 100
    tuned = {  # each with its most rounds, its rounds without early stopping, and its rate
        "greedy forest": (greedy, 300, 100 if slow else 50, 0.05 if slow else 0.1),
        "randomised forest": (random, 200 if slow else 150, 50, 0.06 if slow else 0.08),
        "forest": (greedy, 250, 250, 0.1),
        "linear": (Linear(), 14, 6, None),
        "bumps": (Bumps(), 16 if m >= 5000 else 24, 6, None),
    }
    return {
        name: Booster(architecture, most if stop_early else fixed, rate)
        for name, (architecture, most, fixed, rate) in tuned.items()
        if name in members
    }


ARCHITECTURES = {
    "auto": Blend,
    "linear": Linear,
    "tree": Tree,
    "adt": AlternatingTree,
    "knn": Neighbors,
    "lbp": BranchingProgram,
    "forest": Forest,
}


def is_blend(model: Any) -> bool:
    """By its shape, so that a notebook's own copy of `Blend` is one too."""
    return hasattr(model, "members") and not hasattr(model, "start")


def resolve_model(model: Any) -> Any:
    """The architecture of that name, or the user's own object if it follows the protocol."""
    if isinstance(model, str) and model in ARCHITECTURES:
        return ARCHITECTURES[model]()
    if isinstance(model, type) or not (is_blend(model) or hasattr(model, "start")):
        raise ValueError(
            f"model must be one of {list(ARCHITECTURES)}, or an architecture such as "
            f"modalit.models.Tree(), not {model!r}."
        )
    return model


def given_members(listed: Any) -> dict[str, Booster]:
    """The user's own members, named as they print."""
    if not isinstance(listed, list | tuple | np.ndarray) or len(listed) == 0:
        raise ValueError(
            "Blend's members must be a list of architectures, such as ['forest', Linear()], "
            f"not {listed!r}."
        )
    members: dict[str, Booster] = {}
    for given in listed:
        if is_blend(architecture := resolve_model(given)):
            raise ValueError("A Blend cannot be one of its own members. List them all in one.")
        name = " ".join(str(given).split())
        members[f"{name} ({len(members) + 1})" if name in members else name] = Booster(architecture)
    return members


def monotone_members(
    members: dict[str, Booster], monotone: dict[Any, int], is_default: bool
) -> dict[str, Booster]:
    """Hand the constraints to each member. The default does without those that cannot take them."""
    bound = {}
    for name, own in members.items():
        if declared(own.architecture).accepts_monotone:
            architecture = clone(own.architecture)
            check_monotone(architecture.monotone)
            architecture.monotone = {**(architecture.monotone or {}), **monotone}
            bound[name] = replace(own, architecture=architecture)
        elif not is_default:
            raise ValueError(
                f"{type(own.architecture).__name__} cannot be made monotone. "
                "Use model='auto', 'forest' or a Blend of forests, or drop monotone."
            )
    return bound


def sparse_members(model: Any) -> dict[str, Booster]:
    """The boosters of a model on a sparse table. None, if some part of it needs dense rows."""
    if is_blend(model) and model.members is None:
        forest = Fullest(Forest(max_leaves=16, max_bins=64, l2=5.0))
        return {"linear": Booster(Linear()), "forest": Booster(forest, 60, 0.3)}
    members = given_members(model.members) if is_blend(model) else {"": Booster(model)}
    return members if all(declared(m.architecture).accepts_sparse for m in members.values()) else {}


def stays_sparse(X: Any, model: Any, needs_dense: bool) -> bool:
    return is_wide(X) and not needs_dense and bool(sparse_members(resolve_model(model)))
