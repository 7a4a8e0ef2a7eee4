"""The architectures by name, and the members that a user's model or a sparse table gets."""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import clone

from modalit._boosting.protocol import declared
from modalit._fitting.stopping import Booster
from modalit._tables.sparse import is_wide
from modalit.models import AlternatingTree, BranchingProgram, Forest, Linear, Neighbors, Tree
from modalit.models._blend import Blend
from modalit.models._forests.directions import check_monotone
from modalit.models._forests.fullest import Fullest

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
