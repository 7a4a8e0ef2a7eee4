"""A loss as JSON, and back, without running any code from the file."""

import json
from typing import Any

from modalit._formulas.expression import checked_tree
from modalit._formulas.probe import KINDS
from modalit._losses.base import Loss
from modalit._losses.custom import ProperLoss
from modalit._losses.registry import LOSSES


def loss_to_json(loss: Loss) -> Any:
    """The name of a built-in loss, or the formulas of a ProperLoss."""
    loss = getattr(loss, "binary", loss)  # a joint model takes the joint form again when loaded
    if definition := getattr(loss, "_definition", None):
        return {definition.kind: json.loads(json.dumps(definition.trees))}
    # A subclass inherits the name of a built-in loss, but it may compute something else.
    for name, builtin in LOSSES.items():
        if type(loss).__name__ in (kind.__name__ for kind in type(builtin).__mro__):
            return name
    raise ValueError(
        f"A {type(loss).__name__} cannot be saved. Use one of {list(LOSSES)} or a ProperLoss, "
        "or pickle the classifier."
    )


def loss_from_json(value: Any) -> Loss:
    """The loss that `loss_to_json` wrote, checked afresh. Anything else raises ValueError."""
    if isinstance(value, str) and value in LOSSES:
        return LOSSES[value]
    if isinstance(value, dict) and len(value) == 1:
        [(kind, trees)] = value.items()
        if isinstance(trees, list) and len(trees) == KINDS.get(kind):
            return ProperLoss._from_trees(kind, tuple(map(checked_tree, trees)))
    raise ValueError(
        f"A stored loss must be one of {list(LOSSES)}, or an object with one of the keys "
        f"{list(KINDS)} and a list of its formulas."
    )
