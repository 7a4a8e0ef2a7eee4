"""Every architecture obeys the laws under every loss, and each law catches a mistake."""

from dataclasses import dataclass, replace

import numpy as np
import pytest

from modalit.models import (
    AlternatingTree,
    Architecture,
    BranchingProgram,
    Bumps,
    Forest,
    Linear,
    Model,
    Neighbors,
    Round,
    Tree,
    check_laws,
)
from modalit.models._laws import LAWS

ARCHITECTURES = [
    Linear(),
    Linear(intercept=False),
    Tree(),
    AlternatingTree(),
    Neighbors(),
    Neighbors(1),
    BranchingProgram(),
    Bumps(),
    Forest(),
    Forest(shortlist=2),
]


@pytest.mark.parametrize("loss", ["log", "square", "matusita", "asymmetric"])
@pytest.mark.parametrize("architecture", ARCHITECTURES, ids=repr)
def test_architecture_obeys_the_laws(architecture, loss):
    assert len(check_laws(architecture, loss)) == len(LAWS)


@dataclass(frozen=True, eq=False, repr=False)
class StumpModel(Model):
    """A constant for the rows above a cut, with the mistake of that name."""

    mistake: str | None
    cut: float
    steps: tuple

    def stages(self, X):
        score = np.zeros(len(X))
        for step in self.steps:
            score = score + step * (X[:, 0] > self.cut)
            yield score
        if self.mistake == "an extra stage" and self.steps:
            yield score

    def walk(self, X, threads=1):
        score = super().walk(X)
        if self.mistake == "missing values walk the other way":
            score = np.where(np.isnan(X[:, 1]), sum(self.steps), score)
        if self.mistake == "rounding depends on the batch":
            score = score * (1 + 1e-15 * len(X))
        if self.mistake == "rounding depends on the threads":
            score = score * (1 + 1e-15 * threads)
        return score + (self.mistake == "the empty model is not zero" and not self.steps)

    def terms(self, x):
        return super().terms(x)[self.mistake == "a term is left out" :]

    def importances(self):
        return super().importances() - (self.mistake == "negative importances")


@dataclass
class StumpOracle:
    rows: np.ndarray
    fitted: StumpModel

    def propose(self, residual):
        return None if self.fitted.mistake == "nothing is proposed" else Round(rows=self.rows)

    def accept(self, leverage):
        step = leverage[0] / (2 if self.fitted.mistake == "the leverage is halved" else 1)
        self.fitted = replace(self.fitted, steps=(*self.fitted.steps, step))

    def model(self):
        return self.fitted


@dataclass(repr=False)
class Stump(Architecture):
    mistake: str | None = None

    def start(self, sample):
        x, seen = sample.X[:, 0], sample.weight > 0
        cut = np.nanmedian(x if self.mistake == "held rows set the cut" else x[seen])
        inside = (x > cut) & (seen | (self.mistake != "held rows are left out"))
        if self.mistake == "state is kept on the options":
            self.cut = cut
        model = StumpModel(sample.schema, sample.loss, self.mistake, cut, ())
        return StumpOracle(np.flatnonzero(inside), model)


MISTAKES = {
    "nothing is proposed": "certifies",
    "the leverage is halved": "has_stages",
    "an extra stage": "has_stages",
    "missing values walk the other way": "walks",
    "a term is left out": "explains",
    "held rows are left out": "carries_held_rows",
    "held rows set the cut": "ignores_held_rows",
    "rounding depends on the threads": "repeats",
    "rounding depends on the batch": "scores_rows_alone",
    "the empty model is not zero": "starts_at_zero",
    "negative importances": "has_importances",
    "state is kept on the options": "keeps_options",
}


def test_the_stump_passes_without_a_mistake_and_every_law_has_one():
    assert len(check_laws(Stump())) == len(LAWS)
    assert set(MISTAKES.values()) == {law.__name__ for law in LAWS}


@pytest.mark.parametrize(("mistake", "law"), MISTAKES.items())
def test_a_mistake_breaks_its_law(mistake, law):
    with pytest.raises(AssertionError, match=f"\n  {law}: "):
        check_laws(Stump(mistake))


def test_a_mistake_in_a_joint_oracle_breaks_its_law():
    class Halved(Linear):
        def _start_joint(self, *arguments):
            oracle, scores = super()._start_joint(*arguments)
            oracle.accept = lambda leverage, accept=oracle.accept: accept(leverage / 2)
            return oracle, scores

    with pytest.raises(AssertionError, match=r"laws:\n  has_stages \(joint\): "):
        check_laws(Halved())


def test_an_exception_names_the_law_that_met_it(monkeypatch):
    monkeypatch.setattr(StumpModel, "terms", lambda self, x: 1 / 0)
    with pytest.raises(ZeroDivisionError) as caught:
        check_laws(Stump())
    assert "explains" in caught.value.__notes__[0]
