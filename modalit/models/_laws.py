"""The laws that every architecture must obey, as one function that tries them all.

From the chapter book/models/sixth.md (fingerprint 1bcf537e).
"""

from collections.abc import Callable
from dataclasses import replace
from itertools import islice, product
from typing import Any

import numpy as np
from sklearn.base import clone

from modalit._base.types import Floats
from modalit._boosting.certificate import Certificate, certify
from modalit._boosting.joint_objective import JointObjective
from modalit._boosting.leaf_scores import LeafScores
from modalit._boosting.loop import boost
from modalit._boosting.model import Model
from modalit._boosting.protocol import Architecture, Sample, declared
from modalit._boosting.scores import Scores
from modalit._labels.labels import Labels
from modalit._losses.base import Loss
from modalit._losses.registry import resolve_loss
from modalit._losses.simplex import joint_loss
from modalit._tables.schema import Column, Schema

__all__ = ["check_laws"]


ROUNDS = 12


def awkward_table(loss: Loss) -> tuple[Sample, Floats, Floats]:
    """A weighted sample with noisy labels, and unseen rows. Every fifth row is held out."""
    rng = np.random.default_rng(0)
    a, b, colour = rng.normal(size=360), rng.normal(size=360), rng.integers(4, size=360)
    y = ((a + b**2 + (colour == 2) > 1) ^ (rng.random(360) < 0.1)).astype(float)
    X = np.column_stack([a, 1e6 + 1e3 * b, colour, rng.integers(3, size=360), np.ones(360)])
    X[rng.random(360) < 0.1, 0] = X[rng.random(360) < 0.1, 2] = np.nan
    X[:20] = X[20:40]  # equal rows, some with opposite labels
    X[40, 0], X[41, 0] = np.inf, -np.inf
    X[300:305], X[305:310, 1], X[310:315, 1], X[315:320, 4] = np.nan, np.inf, -1e9, 7
    X.flags.writeable = False
    weight = np.where(np.arange(300) % 5 < 4, rng.integers(1, 4, size=300), 0.0)
    colours = Column("colour", "category", ("blue", "green", "red", "white"))
    columns = Column("gappy"), Column("shifted"), colours, Column("count"), Column("constant")
    return Sample(X[:300], weight, Schema(columns), loss), y[:300], X[300:]


class Trial:
    """One fit to the awkward table, and the means to repeat it with something changed."""

    def __init__(self, architecture: Architecture, loss: Loss, joint: Any = None) -> None:
        self.architecture, self.options, self.joint = architecture, dict(vars(architecture)), joint
        self.sample, self.y, self.unseen = awkward_table(loss)
        self.model, self.certificate = certify(*self.start(architecture, self.fresh()), ROUNDS)
        self.score = self.model.walk(self.unseen)

    def fresh(self, **changes: object) -> Sample:
        return replace(self.sample, _cache={}, **changes)  # type: ignore[arg-type]

    def start(self, architecture: Architecture, sample: Sample) -> tuple[Any, Any]:
        if self.joint is None:
            return architecture.start(sample), Scores(sample, self.y)
        codes = (self.y * (1 + (self.sample.X[:, 1] > 1e6))).astype(int)
        objective = JointObjective(self.joint, Labels(codes, 3))
        return architecture._start_joint(sample, objective, "abc")

    def refit(
        self, sample: Sample, n_rounds: int = ROUNDS, rate: float = 1
    ) -> tuple[Model, Certificate]:
        return certify(*self.start(clone(self.architecture), sample), n_rounds, rate)

    def tracks_booster(self, sample: Sample, rows: Floats, learning_rate: float) -> bool:
        """Whether the model's stages are the booster's own scores, on rows of positive `rows`."""
        oracle, scores = self.start(self.architecture, sample)
        kept = [scores.H.copy() for _ in islice(boost(oracle, scores, learning_rate), ROUNDS)]
        stages = list((model := oracle.model()).stages(sample.X))
        if isinstance(scores, LeafScores):  # they keep H only for the rows of weight zero
            rows = sample.weight == 0
        kept = kept if getattr(model, "_keeps_rounds", True) else kept[-1:]
        if self.joint:  # what all classes share changes no estimate
            stages, kept = ([H - H[:, :1] for H in each] for each in (stages, kept))
        return len(stages) == len(kept) and all(
            agree(stage[rows > 0], H[rows > 0]) for stage, H in zip(stages, kept, strict=True)
        )


def agree(left: Floats | float, right: Floats | float) -> bool:
    return np.shape(left) == np.shape(right) and bool(np.all(np.abs(left - right) <= 1e-9))


def certifies(trial: Trial) -> bool:
    """The risk falls, and in every round by at least the promise."""
    runs = trial.certificate, trial.refit(trial.fresh(), 5, 0.3)[1]
    return all(run.holds and run.risk[-1] < run.risk[0] for run in runs)


def has_stages(trial: Trial) -> bool:
    """There is one stage for each round, and each is the booster's score after that round."""
    return all(trial.tracks_booster(trial.fresh(), trial.sample.weight, rate) for rate in (1, 0.3))


def walks(trial: Trial) -> bool:
    """Walking the model's own form gives the boosted sum, on unseen rows too."""
    X = np.vstack([trial.sample.X, trial.unseen])
    *_, last = np.zeros(len(X)), *trial.model.stages(X)
    return agree(trial.model.walk(X), last)


def explains(trial: Trial) -> bool:
    """The terms of a row add up to its score."""
    sums = [sum(value for _, value in trial.model.terms(x)) for x in trial.unseen]
    return agree(np.array(sums), trial.score)


def carries_held_rows(trial: Trial) -> bool:
    """The booster's score for a row of weight zero is the model's, in a fold as well."""
    sample = trial.fresh()
    fold = sample._fold(sample.weight * (np.arange(len(trial.y)) % 3 > 0))
    return all(trial.tracks_booster(part, part.weight == 0, 1) for part in (sample, fold))


def ignores_held_rows(trial: Trial) -> bool:
    """What the rows of weight zero contain makes no difference to the model."""
    X = trial.sample.X.copy()
    X[trial.sample.weight == 0] = [1e9, np.nan, 0, -5, 3]
    return agree(trial.refit(trial.fresh(X=X))[0].walk(trial.unseen), trial.score)


def repeats(trial: Trial) -> bool:
    """A clone gives the same scores, bit for bit, on any number of threads."""
    again = trial.refit(trial.fresh(threads=2))[0]
    return np.array_equal(again.walk(trial.unseen, 2), trial.score)


def scores_rows_alone(trial: Trial) -> bool:
    """A row's score does not depend on the rows that are scored with it."""
    return np.array_equal([trial.model.walk(x[None])[0] for x in trial.unseen], trial.score)


def starts_at_zero(trial: Trial) -> bool:
    """The model of no rounds has no stages, scores zero, and prints."""
    empty = trial.refit(trial.fresh(), n_rounds=0)[0]
    X = trial.unseen
    return not list(empty.stages(X)) and not empty.walk(X).any() and bool(repr(empty))


def has_importances(trial: Trial) -> bool:
    """Each column has a finite importance that is not negative."""
    values = trial.model.importances()
    return values.shape == trial.unseen.shape[1:] and 0 <= values.min() <= values.max() < np.inf


def keeps_options(trial: Trial) -> bool:
    """Fitting leaves the architecture as it was, so that folds can share it."""
    now = vars(trial.architecture)
    return now.keys() == trial.options.keys() and all(now[k] is trial.options[k] for k in now)


LAWS: tuple[Callable[[Trial], bool], ...] = (
    certifies, has_stages, walks, explains, carries_held_rows, ignores_held_rows,
    repeats, scores_rows_alone, starts_at_zero, has_importances, keeps_options,
)  # fmt: skip


def check_laws(architecture: Architecture, loss: str | Loss = "log") -> list[str]:
    """Try every law that the booster and the classifier rely on, on one awkward table.

    The table has categories, gaps, infinities, equal rows, a constant column and rows of weight
    zero. An architecture that can be boosted jointly is tried on three classes too. Passing is
    evidence, not proof.

    Parameters
    ----------
    architecture : Architecture
        A built-in one, or your own.
    loss : str or ProperLoss, default "log"
        The loss to fit under.

    Returns
    -------
    list of str
        The laws, all of which held.

    Raises
    ------
    AssertionError
        With the text of each law that failed.

    Examples
    --------
    >>> from modalit.models import Linear, check_laws
    >>> check_laws(Linear(), "square")[0]
    'The risk falls, and in every round by at least the promise.'
    """
    trials, broken = {"": Trial(architecture, loss := resolve_loss(loss))}, []
    if declared(architecture)._start_joint and (joint := joint_loss(loss)):
        trials[" (joint)"] = Trial(architecture, loss, joint)
    for (way, trial), law in product(trials.items(), LAWS):
        try:
            if not law(trial):
                broken.append(f"{law.__name__}{way}: {law.__doc__}")
        except Exception as error:
            error.add_note(f"Raised while trying the law {law.__name__}{way}: {law.__doc__}")
            raise
    if broken:
        raise AssertionError("\n  ".join([f"{architecture!r} breaks these laws:", *broken]))
    return [str(law.__doc__) for law in LAWS]
