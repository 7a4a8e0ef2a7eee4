"""Which models keep a wide table sparse, and the learner that they then get."""

from dataclasses import replace
from typing import Any

from modalit._boosting.protocol import declared
from modalit._fitting.blending import Blended
from modalit._fitting.learners import Learner, OneVsRest, Single
from modalit._fitting.members import given_members, is_blend, resolve_model
from modalit._fitting.stopping import Booster
from modalit._fitting.task import Task
from modalit._tables.sparse import is_wide
from modalit.models import Forest, Linear
from modalit.models._fullest import Fullest

__all__ = ["sparse_learner", "stays_sparse"]


def sparse_members(model: Any) -> dict[str, Booster]:
    """The boosters of a model on a sparse table. None, if some part of it needs dense rows."""
    if is_blend(model) and model.members is None:
        forest = Fullest(Forest(max_leaves=16, max_bins=64, l2=5.0))
        return {"linear": Booster(Linear()), "forest": Booster(forest, 60, 0.3)}
    members = given_members(model.members) if is_blend(model) else {"": Booster(model)}
    return members if all(declared(m.architecture).accepts_sparse for m in members.values()) else {}


def stays_sparse(X: Any, model: Any) -> bool:
    return is_wide(X) and bool(sparse_members(resolve_model(model)))


def sparse_learner(
    task: Task, model: Any, n_rounds: int | None, rate: float | None, multiclass: str
) -> Learner:
    if multiclass == "joint" and len(task.classes) > 2:
        raise ValueError(
            "A table that stays sparse gets one booster for each class. Leave multiclass='auto', "
            "or keep fewer columns, with TruncatedSVD or SelectKBest."
        )
    kind = Single if len(task.classes) == 2 else OneVsRest
    members = {
        name: kind(
            replace(own, n_rounds=n_rounds or own.n_rounds, learning_rate=rate or own.learning_rate)
        )
        for name, own in sparse_members(model).items()
    }
    return Blended(members) if is_blend(model) else members[""]
