"""Carry the shares of some scores through a function of them, so that they still add up."""

from collections.abc import Callable

import numpy as np

from modalit._base.types import Floats

STRETCHES = 4  # into which the line from the baseline to a row is cut


def mean_slopes(
    function: Callable[[Floats], Floats], start: Floats, end: Floats, least: Floats
) -> Floats:
    """Rows × inputs × outputs: the slopes along each line, over steps no shorter than `least`.

    With one input, the sum telescopes to the slope of the chord.
    """
    knots = [start + (end - start) * k / STRETCHES for k in range(STRETCHES)] + [end]
    step = (end - start) / STRETCHES
    step = np.where(np.abs(step) < least, least, step)[..., None]
    moves = step * np.eye(end.shape[1])  # each input alone
    ahead = np.stack(knots[:-1])[:, :, None] + moves
    behind = np.stack(knots[1:])[:, :, None] - moves
    points = np.concatenate([ahead, behind]).reshape(-1, end.shape[1])
    heights = function(points).reshape(2, STRETCHES, *end.shape, -1)
    rise = (function(end) - function(start))[:, None]
    return ((heights[0] - heights[1]).sum(axis=0) + rise) / (2 * STRETCHES * step)


def settle(shares: Floats, total: Floats, claims: Floats) -> Floats:
    """Give what the shares lack of their total to the columns, in proportion to their claims."""
    claimed, lack = claims.sum(axis=1, keepdims=True), total - shares.sum(axis=1)
    shares[:, :-1] += lack[:, None] * (claims / np.where(claimed > 0, claimed, 1))
    shares[:, -1] += lack * (claimed[:, 0] == 0)
    return shares


def carry(function: Callable[[Floats], Floats], shares: Floats, scores: Floats) -> Floats:
    """From rows × (columns + 1) × scores to the same for each output of the function."""
    parts, baseline = shares[:, :-1], shares[:, -1]
    # Where large shares all but cancel, a chord across a jump would magnify them without limit.
    least = 1e-2 * np.abs(parts).sum(axis=1) + 1e-9
    moved = np.einsum("njs,nsk->njk", parts, mean_slopes(function, baseline, scores, least))
    claims = np.abs(moved) + 1e-9 * np.abs(parts).sum(axis=2, keepdims=True)
    carried = np.concatenate([moved, function(baseline)[:, None]], axis=1)
    return settle(carried, function(scores), claims)
