"""From the classifier's options to a learner, and the members of the default blend.

From the chapter book/practice/blend.md (fingerprint 28507bf3).
"""

from typing import Any

import numpy as np

from modalit._fitting.blending import Blended
from modalit._fitting.joint import Joint, obstacle
from modalit._fitting.learners import Learner, OneVsRest, Single
from modalit._fitting.sizes import size_of
from modalit._fitting.stopping import Booster
from modalit._fitting.task import Task, merged
from modalit.models import AlternatingTree, BranchingProgram, Forest, Linear, Neighbors, Tree
from modalit.models._blend import Blend
from modalit.models._bumps import Bumps

__all__ = [
    "ARCHITECTURES",
    "default_members",
    "is_blend",
    "learner_for",
    "resolve_model",
    "stops_early",
]


def is_tiny(task: Task) -> bool:
    """Under 20 different rows, and under 100 with their copies: too few to compare members on."""
    return len(task.labels) < 100 and len(merged(task).labels) < 20


def joint_members(task: Task, rounds: int) -> dict[str, tuple[str, Booster]]:
    """One tree serves every class, so it needs more leaves."""
    greedy = Forest(32, min_samples_leaf=5, max_features=0.25)
    random = Forest(128, min_samples_leaf=2, max_features=0.5, random_thresholds=True)
    return {
        "greedy": ("greedy forest", Booster(greedy, min(rounds, 200), 0.1)),
        "random": ("randomised forest", Booster(random, min(rounds, 150), 0.15)),
        "linear": ("linear", Booster(Linear(), 14 if task.stop_early else 6)),
    }


def default_members(task: Task, joint: bool = False) -> dict[str, Booster]:
    """Members that fail in different ways, and fewer of them as the table grows."""
    if is_tiny(task):
        return {"forest": Booster(Forest(min_samples_leaf=1))}
    size, width = size_of(len(task.labels)), task.sample.X.shape[1]
    rounds, (coarse, fine) = size.forest_rounds if task.stop_early else 50, size.bins
    greedy = Forest(24, coarse, min_samples_leaf=5, l2=3.0, max_features=0.25)
    random = Forest(32, fine, min_samples_leaf=3, l2=2.0, max_features=0.6, random_thresholds=True)
    if width > 500:  # searching every column for every split would be most of the fit
        greedy.shortlist = random.shortlist = 100
    deep = Forest(max_leaves=63, l2=5.0, max_features=max(min(width, 4), width // 2))
    candidates = {
        "greedy": ("greedy forest", Booster(greedy, rounds, 0.1)),
        "random": ("randomised forest", Booster(random, rounds, 0.15)),
        "deep": ("forest", Booster(deep, size.forest_rounds, 0.2)),
        "linear": ("linear", Booster(Linear(), None if task.stop_early else 6)),
        "bumps": ("bumps", Booster(Bumps())),
        "neighbours": ("neighbours", Booster(Neighbors())),
    }
    if joint:
        candidates |= joint_members(task, rounds)
    return dict(candidates[key] for key in size.members.split())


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


def stops_early(task: Task, model: Any, early_stopping: Any) -> bool:
    """Left to us, it takes validation rows or the user's folds, or else rows to spare for ours."""
    if early_stopping != "auto":
        return bool(early_stopping)
    if task.validation is not None or task.given_folds is not None:
        return True
    return not is_tiny(task) if is_blend(model) else len(task.labels) >= 100


def kind_for(task: Task, architecture: Any, multiclass: str) -> type[Single]:
    """One booster for two classes. For more, a joint one unless it is unwanted or impossible."""
    if len(task.classes) == 2:
        return Single
    only = obstacle(architecture, task.sample.loss)
    if only and multiclass == "joint":
        raise ValueError(
            f"multiclass='joint' works with {only}. Choose one of those, or multiclass='ovr'."
        )
    return OneVsRest if only or multiclass == "ovr" else Joint


def learner_for(
    task: Task, model: Any, n_rounds: int | None, rate: float | None, multiclass: str = "auto"
) -> Learner:
    """The user's budget, where there is one, replaces each member's own."""

    def learner(own: Booster) -> Single:
        booster = Booster(own.architecture, n_rounds or own.n_rounds, rate or own.learning_rate)
        return kind_for(task, own.architecture, multiclass)(booster)

    if not is_blend(model):
        return learner(Booster(model))
    if model.members is None:
        members = default_members(task, kind_for(task, Forest(), multiclass) is Joint)
    else:
        members = given_members(model.members)
    return Blended({name: learner(own) for name, own in members.items()})
