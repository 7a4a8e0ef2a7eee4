"""ModaBoost as a scikit-learn classifier."""

from os import PathLike
from typing import Any, Literal, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from modalit._base.options import check_flag
from modalit._base.parallel import count_threads
from modalit._base.types import Floats
from modalit._estimator.answers import Answers
from modalit._estimator.options import check_options, check_validation
from modalit._estimator.verdicts import LabelVerdicts
from modalit._explain.contributions import contributions
from modalit._fitting.fit import fit
from modalit._fitting.fitted import Fitted
from modalit._fitting.members import resolve_model
from modalit._storage.file import write_model_file
from modalit._storage.privacy import for_sending, with_new_as_unnamed, without_splits


class ModaBoostClassifier(Answers, LabelVerdicts, ClassifierMixin, BaseEstimator):
    """Boost any architecture under any strictly proper loss, on a table with wrong labels.

    :doc:`/book/start/nhanes` uses it on a real job, and :doc:`/book/practice/classifier` shows
    what is inside.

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
    noise : "estimate", dict, (rho_0, rho_1) or matrix, optional
        The rates at which the first and the second class were flipped, or the matrix
        P[seen j | true i]. Probabilities and decisions then refer to the clean labels. With
        None and plain labels they refer to labels like those seen in training. Where only some
        rates are known, write "estimate" or NaN for the others, as in `(0, "estimate")`. A dict
        such as `{"fraud": "estimate"}` gives the rate at which each named class is mislabelled,
        and says that the others never are.
    multiclass : {"auto", "joint", "ovr"}, default "auto"
        "joint" runs one booster with a score for each class, and "ovr" one booster a class.
        "auto" is "ovr" for a named architecture on plain labels, and else whichever serves.
    labels : {"single", "votes", "soft", "candidates"}, default "single"
        What `y` holds. "votes": a column for each annotator, with NaN where one gave no vote;
        a row may have none. In a SciPy sparse matrix the stored entries are the votes. "soft": a
        column of probabilities for each class, named after it. "candidates": such columns, True
        for each class that the row may have.
    cv : int or scikit-learn splitter, optional
        The folds that choose the rounds and judge the labels. None suits the table's size.
    class_weight : dict or "balanced", optional
        Multiply each class's probability by its weight, as if the class were that many times as
        common. The rows are fitted as they are, so the flip rates are not disturbed.
    monotone : dict, optional
        For two classes: columns, by name or position, with which the second class's probability
        must rise (1) or fall (-1), as in `{"income": 1, "debt": -1}`. It takes forests, so the
        default keeps only those, and makes a sparse table dense. See :doc:`/book/practice/forest`.
    random_state : int, RandomState or None
        Seeds the folds and the architecture. An integer makes the fit repeatable.
    n_jobs : int, optional
        The threads to use; None and -1 mean every core. It does not change the result.
    verbose : int, default 0
        Show a progress bar.

    Attributes
    ----------
    model_ : Model
        The fitted model in its architecture's own form. It prints, draws and explains its own
        score, which `raw_score` then corrects for any flips left in it and for `class_weight`.
    certificate_ : certificate
        What Theorem 1 promised of each round, and what the round delivered. With several
        boosters inside, `certificate_.parts` has one for each class or member.
    noise_matrix_ : array
        The flip rates used, given or estimated. The identity for plain labels without `noise`.
        With several sources, the rates of all their labels together.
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
        multiclass: Literal["auto", "joint", "ovr"] = "auto",
        labels: Literal["single", "votes", "soft", "candidates"] = "single",
        cv: Any = None,
        class_weight: Any = None,
        monotone: dict[Any, int] | None = None,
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
        self.multiclass = multiclass
        self.labels = labels
        self.cv = cv
        self.class_weight = class_weight
        self.monotone = monotone
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def __setstate__(self, state: dict[str, Any]) -> None:
        """An option that a pickle lacks takes its default. `model_` and its like are renewed."""
        super().__setstate__(vars(ModaBoostClassifier()) | state)
        if "_fitted" in state:
            self._adopt(self._fitted)

    def set_params(self, **params: Any) -> Self:
        """Set options. One such as `model__max_leaves` turns a model's name into its object.

        Examples
        --------
        >>> from modalit import ModaBoostClassifier
        >>> ModaBoostClassifier("forest").set_params(model__max_leaves=4).model
        Forest(max_leaves=4)
        """
        if any(name.startswith("model__") for name in params):
            params["model"] = resolve_model(params.get("model", self.model))
        return super().set_params(**params)

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        X_val: Any = None,
        y_val: Any = None,
        *,
        groups: Any = None,
        source: Any = None,
        verified: Any = None,
    ) -> Self:
        """Fit to a table: an array, a sparse matrix, or a pandas, Polars or Arrow frame.

        With `source`, `verified`, votes, candidates or partly known `noise`, the unknown flip
        rates are estimated and the model learns the true class, as
        :doc:`/book/practice/classifier` explains.

        Parameters
        ----------
        X : table of shape (rows, columns)
        y : labels of shape (rows,), or a table as `labels` says
        sample_weight : array of shape (rows,), optional
            Frequencies. They are scaled up to average 1 if they average less.
        X_val, y_val : table and labels, optional
            Rows that choose the number of rounds in place of held-out folds, with one label each.
        groups : array of shape (rows,), optional
            Rows of one group, such as one patient's visits, stay in one fold. Without it, and
            without a splitter as `cv`, rows that repeat each other exactly or nearly do.
        source : array of shape (rows,), optional
            Who labelled each row: a site, a vendor, an annotator. Each gets its own flip rates.
        verified : sheet, or labels, optional
            An answered sheet from `label_report().review`, which certifies the audit and teaches
            the model; or the true labels of some rows, as for :func:`modalit.audit`. Leave `y` as
            it was first given. See :doc:`/book/guide/review`.

        Returns
        -------
        ModaBoostClassifier
            Itself, fitted.

        Examples
        --------
        >>> from modalit import ModaBoostClassifier
        >>> votes = [["no", "no"], ["no", None], [None, "yes"], ["yes", "yes"]]
        >>> clf = ModaBoostClassifier("linear", labels="votes").fit([[0], [1], [2], [3]], votes)
        >>> clf.predict([[0], [3]]).tolist()
        ['no', 'yes']
        """
        check_options(self)
        check_validation(X_val, y_val, self.early_stopping)
        more = {"groups": groups, "source": source, "verified": verified}
        return self._adopt(
            with_new_as_unnamed(fit(self, X, y, sample_weight, X_val, y_val, **more))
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

    @property
    def feature_importances_(self) -> Floats:
        """Each column's share of what the model leans on, of shape (columns,).

        For what drove one prediction, see :doc:`/book/guide/ship`.
        """
        check_is_fitted(self)
        importances = self._fitted.model.importances()
        return importances / (importances.sum() or 1.0)

    def contributions(self, X: Any, *, background: Any = None) -> Floats:
        """How far each column moves each row's `decision_function` from a baseline.

        They are Shapley values: a column that is left out takes a random one of its training
        percentiles, or of those of the table `background`. They are exact for a linear model, a
        tree or a forest on two classes under the log loss, with no correction for noise.
        :doc:`/book/guide/ship` says what the other cases get.

        Returns
        -------
        array of shape (rows, columns + 1), or (rows, columns + 1, classes) beyond two classes
            The last column is the baseline, so that the sum over axis 1 is `decision_function`.

        Examples
        --------
        >>> import numpy as np
        >>> from modalit import ModaBoostClassifier
        >>> X = [[0, 5], [1, 5], [2, 5], [3, 5]]
        >>> clf = ModaBoostClassifier("forest").fit(X, [0, 0, 1, 1])
        >>> parts = clf.contributions([[3, 7]])
        >>> parts.shape, float(parts[0, 1])  # the second column is never used
        ((1, 3), 0.0)
        >>> np.allclose(parts.sum(axis=1), clf.decision_function([[3, 7]]))
        True
        """
        check_is_fitted(self)
        fitted, encode = self._fitted, self._fitted.model.schema.encode
        return contributions(
            fitted,
            lambda H: self._decision(fitted.probabilities(H)),
            encode(X),
            None if background is None else encode(background),
            count_threads(self.n_jobs),
        )

    def to_onnx(self) -> Any:
        """The classifier as an ONNX graph, to serve without Python. It needs `modalit[onnx]`.

        :doc:`/book/guide/ship` gives the types of the inputs, and what cannot be exported.
        Like the file of `save`, the graph holds only what predicting needs.

        Returns
        -------
        onnx.ModelProto
            It has an input of shape (rows,) for each column of a frame, or the one input "X" for
            an array of numbers. Its outputs are "label", of shape (rows,), and "probabilities",
            of shape (rows, classes).

        Examples
        --------
        >>> import numpy as np
        >>> from onnxruntime import InferenceSession
        >>> from modalit import ModaBoostClassifier
        >>> clf = ModaBoostClassifier("tree").fit([[0], [1], [2], [3]], ["a", "a", "b", "b"])
        >>> session = InferenceSession(clf.to_onnx().SerializeToString())
        >>> label, probabilities = session.run(None, {"X": np.array([[0.5], [2.5]])})
        >>> label.tolist(), probabilities.shape
        (['a', 'b'], (2, 2))
        """
        check_is_fitted(self)
        from modalit._onnx.export import to_onnx

        return to_onnx(for_sending(self._fitted))

    def save(self, path: str | PathLike[str], *, audit: bool = False) -> None:
        """Write the fitted classifier as JSON, for `modalit.load`.

        The file holds what predicting and explaining need, and no training row, label, index
        value or source's name. Only nearest neighbours are their rows, and so keep them. A pickle
        holds more. See :doc:`/book/appendix/storage`.

        Parameters
        ----------
        path : str or path
            The file, which is replaced whole or not at all.
        audit : bool, default False
            Also keep the verdicts on the training rows. They hold each row's label and index
            value, and the names of the sources.

        Examples
        --------
        >>> from tempfile import TemporaryDirectory
        >>> from modalit import ModaBoostClassifier
        >>> with TemporaryDirectory() as folder:
        ...     ModaBoostClassifier("tree").fit([[0], [1]], [0, 1]).save(f"{folder}/model.json")
        """
        check_is_fitted(self)
        check_flag("audit", audit)
        check_options(self)  # never write what `load` would refuse
        params = without_splits(self.get_params(deep=False))
        write_model_file(path, params, for_sending(self._fitted, audit))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = tags.input_tags.string = True
        if self.labels == "votes" and not hasattr(self, "_fitted"):
            # For a classifier, a search sorts y to stratify its folds, and fails at a missing vote.
            tags.estimator_type = None
        return tags
