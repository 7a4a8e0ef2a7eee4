"""The losses that have a name.

From the chapter book/losses/links.md (fingerprint 39d9d134).
"""

from modalit._losses.base import Loss
from modalit._losses.builtin import AsymmetricLoss, MatusitaLoss, SquareLoss
from modalit._losses.compiled import CompiledLogLoss

__all__ = ["LOSSES", "resolve_loss"]


LOSSES: dict[str, Loss] = {
    loss.name: loss for loss in (CompiledLogLoss(), SquareLoss(), MatusitaLoss(), AsymmetricLoss())
}


def resolve_loss(loss: str | Loss) -> Loss:
    """The loss of that name. An object passes if it acts as one, as a notebook's own copy does."""
    if isinstance(loss, str) and loss in LOSSES:
        return LOSSES[loss]
    if isinstance(loss, str | type) or not hasattr(loss, "inverse_link"):
        raise ValueError(f"loss must be one of {list(LOSSES)} or a ProperLoss, not {loss!r}.")
    return loss
