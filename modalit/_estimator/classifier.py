"""ModaBoost as a scikit-learn classifier."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from os import PathLike
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted

from modalit._base.parallel import Progress, count_threads
from modalit._base.types import Floats
from modalit._boosting.protocol import Sample
from modalit._estimator.options import check_options, check_validation
from modalit._fitting.members import learner_for, resolve_model, stops_early
from modalit._fitting.task import Task
from modalit._labels.labels import Labels
from modalit._losses.registry import resolve_loss
from modalit._noise.audit import Audit, list_suspects, with_users_rows
from modalit._noise.fitted import Fitted, solve
from modalit._storage.file import write_model_file
from modalit._tables.labels import encode_known_labels, read_labels, read_weights
from modalit._tables.mistakes import check_separator, warn_if_misaligned
from modalit._tables.rows import count_rows
from modalit._tables.schema import Schema

__all__ = ["ModaBoostClassifier"]


BUSY_ROWS = 20_000  # from which one booster keeps every thread busy; it changes no result


class ModaBoostClassifier(ClassifierMixin, BaseEstimator):
    """Boost any architecture under any strictly proper loss, on a table with wrong labels.

    Parameters
    ----------
    model : str or architecture, default "auto"
        "linear", "tree", "adt", "knn", "lbp", "forest", or "auto" for a blend of several. An
        object from `modalit.models`, or one of your own, sets the architecture's options.
    loss : str or ProperLoss, default "log"
        "log", "square", "matusita", "asymmetric", or a loss of your own.
    n_rounds : int, optional
        The rounds to run, or with early stopping the most. None suits the architecture.
    learning_rate : float in (0, 1], optional
        The share of each step to take. None suits the architecture.
    early_stopping : bool or "auto", default "auto"
        Choose the rounds on held-out rows, then refit on every row. "auto" does so from 100 rows
        up (20 for a blend), or when `X_val` is given.
    noise : (rho_0, rho_1), matrix or "estimate", optional
        The rates at which the first and the second class were flipped, or the matrix
        P[seen j | true i]. Probabilities and decisions then refer to the clean labels. With
        None they refer to labels like those seen in training.
    random_state : int, RandomState or None
        Seeds the folds and the architecture. An integer makes the fit repeatable.
    n_jobs : int, optional
        The threads to use; None and -1 mean every core. It does not change the result.
    verbose : int, default 0
        Show a progress bar.

    Attributes
    ----------
    model_ : Model
        The fitted model in its architecture's own form. It prints, draws and explains a score.
    certificate_ : certificate
        What Theorem 1 promised of each round, and what the round delivered. With several
        boosters inside, `certificate_.parts` has one for each class or member.
    noise_matrix_ : array
        The flip rates used, given or estimated. The identity if `noise` is None.
    classes_ : array
        The labels, sorted.
    n_features_in_ : int
        The number of columns.
    feature_names_in_ : array
        The names of the columns, if the table had them.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn.datasets import make_moons
    >>> from modalit import ModaBoostClassifier
    >>> X, y = make_moons(1000, noise=0.1, random_state=0)
    >>> seen = np.where(np.arange(1000) < 200, 1 - y, y)
    >>> clf = ModaBoostClassifier(noise="estimate", random_state=0).fit(X, seen)
    >>> clf.noise_matrix_.round(1)
    array([[0.8, 0.2],
           [0.2, 0.8]])
    >>> clf.score(X, y) > 0.98 and clf.certificate_.holds
    True
    """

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
        """Fit to a table: an array, a sparse matrix, or a pandas, Polars or Arrow frame.

        Weights count as frequencies, but are scaled up to average 1 if they average less.
        `X_val` and `y_val`, if given, choose the number of rounds in place of held-out folds.
        """
        self._check_options()
        check_validation(X_val, y_val, self.early_stopping)
        model = resolve_model(self.model)
        check_separator(X, y)
        warn_if_misaligned(X, y=y, sample_weight=sample_weight)
        warn_if_misaligned(X_val, y_val=y_val)
        weight = read_weights(sample_weight, count_rows(X))
        task = self._read_task(X, y, weight, X_val, y_val)
        task = replace(task, stop_early=stops_early(task, model, self.early_stopping))
        learner = learner_for(task, model, self.n_rounds, self.learning_rate)
        with closing(Progress(bool(self.verbose))) as progress:
            fitted = solve(replace(task, progress=progress), learner, self.noise)
        audit = fitted.audit and with_users_rows(fitted.audit, weight > 0, X)
        return self._adopt(replace(fitted, audit=audit))

    def _check_options(self) -> None:
        check_options(self.n_rounds, self.learning_rate, self.early_stopping, self.n_jobs)

    def _read_task(self, X: Any, y: Any, weight: Floats, X_val: Any, y_val: Any) -> Task:
        loss, (classes, labels) = resolve_loss(self.loss), read_labels(y, weight)
        schema, validation = Schema.infer(X, weight), None
        if X_val is not None:
            validation = (
                schema.encode(X_val),
                encode_known_labels(y_val, classes, count_rows(X_val)),
            )
        rows = slice(None) if weight.all() else weight > 0
        seed = int(check_random_state(self.random_state).randint(2**31 - 1))
        # A large table gives the threads to each booster in turn; a small one, a booster to each.
        # On a very small one, threads would mostly wait for the interpreter lock.
        cores = count_threads(1 if self.n_jobs is None and len(weight) < 1000 else self.n_jobs)
        threads, workers = (cores, 1) if len(weight) >= BUSY_ROWS else (1, cores)
        sample = Sample(schema.encode(X)[rows], weight[rows], schema, loss, seed, threads)
        return Task(
            sample, Labels(labels[rows], len(classes)), classes, True, validation, None, workers
        )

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
        self.__dict__.pop("feature_names_in_", None)
        self.__dict__.update(state)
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

    def _decision(self, proba: Floats) -> Floats:
        logs = np.log(np.maximum(proba, 1e-300))
        return logs[:, 1] - logs[:, 0] if logs.shape[1] == 2 else logs

    def _labels(self, proba: Floats) -> NDArray[Any]:
        return self._fitted.classes[proba.argmax(axis=1)]

    def predict_proba(self, X: Any) -> Floats:
        """The probability of each class, in the order of `classes_`."""
        H = self.raw_score(X)
        return self._fitted.probabilities(H)

    def decision_function(self, X: Any) -> Floats:
        """The log odds of the second of two classes, or the log probabilities of more."""
        return self._decision(self.predict_proba(X))

    def predict(self, X: Any) -> NDArray[Any]:
        """The likeliest class."""
        return self._labels(self.predict_proba(X))

    def staged_predict_proba(self, X: Any) -> Iterator[Floats]:
        """`predict_proba` after each round."""
        stages = self.staged_raw_score(X)
        return map(self._fitted.probabilities, stages)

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

    @property
    def _audit(self) -> Audit:
        check_is_fitted(self)
        if self._fitted.audit is None:
            raise AttributeError(
                "Judging labels takes out-of-fold predictions, which this fit did not make. "
                "Fit with model='auto', or with noise='estimate'."
            )
        return self._fitted.audit

    @property
    def label_quality_(self) -> Floats:
        """For each training row, the out-of-fold probability that its label is right.

        It exists after a fit with a blend, or with `noise` set. A row of weight zero gets NaN.
        """
        return self._audit.quality

    def suspect_labels(self, threshold: float = 0.5) -> Any:
        """The training rows whose `label_quality_` is at most `threshold`, worst first.

        Returns a pandas DataFrame under the training table's own index, or else by position.
        Its columns are the `given` label, the `suggested` one, the `probability` that the
        suggestion is right, and the `quality` of the given label.
        """
        return list_suspects(self._audit, self._fitted.classes, threshold)

    def save(self, path: str | PathLike[str]) -> None:
        """Write the fitted classifier as JSON, for `modalit.load`."""
        check_is_fitted(self)
        self._check_options()  # never write what `load` would refuse
        write_model_file(path, self.get_params(deep=False), self._fitted)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = tags.input_tags.string = True
        return tags
