"""Rounds whose hypothesis is one vector on each part.

From the chapter book/classes/trees.md (fingerprint 565ac758).
"""

import numpy as np

from modalit._base.types import Floats
from modalit._boosting.joint_scores import JointScores, size_of_vectors
from modalit._boosting.protocol import Round

__all__ = ["along", "constant_round", "to_frequencies"]


def along(round_: Round, vectors: Floats) -> Round:
    """The round with a step along each part's vector. Its size is left to the leverage."""
    return round_._replace(h=vectors / (size_of_vectors(vectors)[:, None] + 1e-300))


def to_frequencies(scores: JointScores, round_: Round, p: Floats) -> Round:
    """Aim each part, whose rows share the estimate p, at the frequencies of its classes."""
    sums, link = scores.by_part(round_), scores.objective.loss.link
    vectors = link(p + sums.residual / (sums.mass[:, None] + 1e-300)) - link(p)
    return along(round_, vectors - vectors.mean(axis=1, keepdims=True))


def constant_round(scores: JointScores) -> Round | None:
    """A first round that finds how common each class is, unless they are equally common."""
    m, K = scores.H.shape
    everyone = Round(part=np.zeros(m, np.uint32), shrink=False)
    round_ = to_frequencies(scores, everyone, np.full((1, K), 1 / K))
    gain = scores.measure(round_).correlation[0] ** 2 / scores.total
    return round_ if gain > 2 * scores.sample.least_gain else None
