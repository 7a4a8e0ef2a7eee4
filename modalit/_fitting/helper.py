"""The small models that judging asks for: it imports no booster, and so they are passed in."""

from dataclasses import replace
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from modalit._base.parallel import Progress
from modalit._base.types import Floats, Ints, Matrix
from modalit._fitting.data import Data
from modalit._fitting.learners import CrossFit, cross_fit, refit
from modalit._fitting.observed import Observed, observe
from modalit._fitting.per_class import class_probabilities
from modalit._fitting.plan import plan, task_for
from modalit._fitting.stack import Weighed, weigh
from modalit._tables.schema import Column, Schema
from modalit.models import Blend, Forest


def at_face_value(observed: Observed, cross: CrossFit) -> tuple[Weighed, Floats]:
    """The stack that takes the labels to be right, and its out-of-fold probabilities."""
    logs, weight = cross.log_probabilities, observed.evidence_weight() * observed.is_held_out()
    weighed = weigh(logs, observed.labels, weight, np.eye(len(observed.classes)), True)
    return weighed, weighed.stack.clean(logs).T


class Helper(NamedTuple):
    data: Data
    options: Any  # the classifier, of which only `n_jobs` counts

    def second(self, more: Floats, truth: Ints) -> Floats:
        """The default blend, on the table and `more` columns. A sparse table takes no more."""
        X, schema = self.data.X, self.data.schema
        if isinstance(X, np.ndarray):
            columns = [*schema.columns, *[Column("")] * more.shape[1]]
            schema = Schema(tuple(replace(c, name=str(j)) for j, c in enumerate(columns)))
            X = np.hstack([X, more])
        return self.learn(Blend(), X, schema, truth, None)

    def blind(self, column: int, labels: Ints) -> Floats:
        """A quick forest, on the table without that column."""
        X = self.data.X.copy()
        X[:, column] = 0
        forest = Forest(8, 32, min_samples_leaf=10, l2=3.0)
        return self.learn(Blend([forest]), X, self.data.schema, labels, 0.3)

    def learn(self, model: Any, X: Matrix, schema: Any, labels: Ints, rate: Any) -> Floats:
        """Fit the rows whose label is not -1. They get out-of-fold probabilities."""
        rows, whole = np.flatnonzero(labels >= 0), self.data.observed
        groups = (
            None if whole.groups is None or not np.ptp(whole.groups[rows]) else whole.groups[rows]
        )
        observed = observe(labels[rows], np.ones(len(rows)), whole.seed, groups=groups)
        few = Data(X[rows], schema, observed.with_table(self.data.X[rows], None), None)
        chosen = {"model": model, "loss": "log", "learning_rate": rate, "multiclass": "auto"}
        chosen |= {"early_stopping": True, "n_jobs": self.options.n_jobs}
        todo = plan(SimpleNamespace(**dict.fromkeys(vars(self.options)) | chosen), few)
        cross = cross_fit(task_for(todo, few, Progress()), todo.members)
        weighed, held_out = at_face_value(few.observed, cross)
        fitted, proba = refit(cross, weighed).model, np.zeros((len(labels), len(whole.classes)))
        proba[:, observed.classes] = class_probabilities(fitted.loss, fitted.walk(X))
        proba[np.ix_(rows, observed.classes)] = held_out
        return proba
