"""ModaBoost as a scikit-learn classifier."""

from collections.abc import Iterator
from contextlib import closing
from os import PathLike
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted

from modalit._boosting.protocol import Sample
from modalit._losses.registry import resolve_loss
from modalit._practice.fitted import Fitted
from modalit._practice.options import check_options, resolve_model
from modalit._practice.parallel import Progress, count_threads
from modalit._practice.per_class import class_probabilities
from modalit._practice.task import LARGE, Member, Task
from modalit._practice.training import can_spare_rows, choose_rounds, fit_members
from modalit._tables.labels import encode_known_labels, read_labels, read_weights
from modalit._tables.rows import count_rows
from modalit._tables.schema import Schema
from modalit._types import Floats

__all__ = ["ModaBoostClassifier"]


class ModaBoostClassifier(ClassifierMixin, BaseEstimator):
    """Boost any architecture under any strictly proper loss."""

    def __init__(
        self,
        model: Any = "auto",
        loss: Any = "log",
        *,
        n_rounds: int | None = None,
        learning_rate: float | None = None,
        early_stopping: bool | Literal["auto"] = "auto",
        noise: Any = None,
        random_state: Any = None,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self.model = model
        self.loss = loss
        self.n_rounds = n_rounds
        self.learning_rate = learning_rate
        self.early_stopping = early_stopping
        self.noise = noise
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, X_val: Any = None, y_val: Any = None
    ) -> Self:
        """Fit to a table."""
        check_options(self.n_rounds, self.learning_rate, self.early_stopping, self.n_jobs)
        architecture, loss = resolve_model(self.model), resolve_loss(self.loss)
        weight = read_weights(sample_weight, count_rows(X))
        classes, labels = read_labels(y, weight)
        schema = Schema.infer(X, weight)
        rows = slice(None) if weight.all() else weight > 0
        validation = None
        if X_val is not None:
            validation = (
                schema.encode(X_val),
                encode_known_labels(y_val, classes, count_rows(X_val)),
            )
        threads, large = count_threads(self.n_jobs), len(weight) >= LARGE
        seed = int(check_random_state(self.random_state).randint(2**31 - 1))
        sample = Sample(
            schema.encode(X)[rows], weight[rows], schema, loss, seed, threads if large else 1
        )
        with closing(Progress(bool(self.verbose))) as progress:
            names = tuple(map(str, classes))
            task = Task(sample, labels[rows], names, validation, 1 if large else threads, progress)
            members = [Member(architecture, self.n_rounds, self.learning_rate)]
            stop_early = can_spare_rows(task, self.early_stopping)
            runs = choose_rounds(task, members, stop_early, False)
            [(model, certificate)] = fit_members(task, members, runs, stop_early)
        return self._adopt(Fitted(classes, model, certificate, np.eye(len(classes)), None))

    def _adopt(self, fitted: Fitted) -> Self:
        """Become the fitted classifier in one step, so that no failure leaves half of one."""
        schema = fitted.model.schema
        state = {
            "_fitted": fitted,
            "classes_": fitted.classes,
            "model_": fitted.model,
            "certificate_": fitted.certificate,
            "noise_matrix_": fitted.noise_matrix,
            "n_features_in_": len(schema.columns),
        }
        if schema.named:
            state["feature_names_in_"] = np.array([c.name for c in schema.columns], object)
        vars(self).pop("feature_names_in_", None)
        vars(self).update(state)
        return self

    def raw_score(self, X: Any) -> Floats:
        """The boosted sum H: one number a row, or with more than two classes one for each."""
        check_is_fitted(self)
        model = self._fitted.model
        return model.walk(model.schema.encode(X), count_threads(self.n_jobs))

    def staged_raw_score(self, X: Any) -> Iterator[Floats]:
        """H after each round."""
        check_is_fitted(self)
        model = self._fitted.model
        return model.stages(model.schema.encode(X))

    def _proba(self, H: Floats) -> Floats:
        return class_probabilities(self._fitted.model.loss, H)

    def _decision(self, proba: Floats) -> Floats:
        logs = np.log(np.maximum(proba, 1e-300))
        return logs[:, 1] - logs[:, 0] if logs.shape[1] == 2 else logs

    def _labels(self, proba: Floats) -> NDArray[Any]:
        return self._fitted.classes[proba.argmax(axis=1)]

    def predict_proba(self, X: Any) -> Floats:
        """The probability of each class, in the order of `classes_`."""
        return self._proba(self.raw_score(X))

    def decision_function(self, X: Any) -> Floats:
        """The log odds of the second of two classes, or the log probabilities of more."""
        return self._decision(self.predict_proba(X))

    def predict(self, X: Any) -> NDArray[Any]:
        """The likeliest class."""
        return self._labels(self.predict_proba(X))

    def staged_predict_proba(self, X: Any) -> Iterator[Floats]:
        """`predict_proba` after each round."""
        return map(self._proba, self.staged_raw_score(X))

    def staged_decision_function(self, X: Any) -> Iterator[Floats]:
        """`decision_function` after each round."""
        return map(self._decision, self.staged_predict_proba(X))

    def staged_predict(self, X: Any) -> Iterator[NDArray[Any]]:
        """`predict` after each round."""
        return map(self._labels, self.staged_predict_proba(X))

    @property
    def feature_importances_(self) -> Floats:
        """Each column's share of what the model leans on."""
        check_is_fitted(self)
        importances = self._fitted.model.importances()
        return importances / (importances.sum() or 1.0)

    def save(self, path: str | PathLike[str]) -> None:
        """Write the fitted classifier as JSON, for `modalit.load`."""
        from modalit._storage.file import write_model_file

        check_is_fitted(self)
        write_model_file(path, self.get_params(deep=False), self._fitted)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = tags.input_tags.string = True
        return tags
