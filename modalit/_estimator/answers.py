"""What a fitted classifier says of new rows. It is one chain, so its answers cannot disagree."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.validation import check_is_fitted

from modalit._base.parallel import count_threads
from modalit._base.types import Floats
from modalit._fitting.fitted import Fitted
from modalit._tables.agreement import agreement
from modalit._tables.mistakes import check_aligned


class Answers:
    _fitted: Fitted
    labels: str
    n_jobs: int | None

    def _walk(self, X: Any) -> Floats:
        if not hasattr(self, "_fitted"):  # this check, and counting cores, outlast one row's walk
            check_is_fitted(self)
        model = self._fitted.model
        rows = model.schema.encode(X)
        return model.walk(rows, count_threads(self.n_jobs) if len(rows) > 16 else 1)

    def _stages(self, X: Any) -> Iterator[Floats]:
        check_is_fitted(self)
        model = self._fitted.model
        return model.stages(model.schema.encode(X))

    def _decision(self, proba: Floats) -> Floats:
        logs = np.log(np.maximum(proba, 1e-300))
        return logs[:, 1] - logs[:, 0] if logs.shape[1] == 2 else logs

    def _labels(self, proba: Floats) -> NDArray[Any]:
        return self._fitted.classes[proba.argmax(axis=1)]

    def predict(self, X: Any) -> NDArray[Any]:
        """The likeliest class of each row.

        See :doc:`/book/practice/classifier`.

        Returns
        -------
        array of shape (rows,)
            Entries of `classes_`.

        Examples
        --------
        >>> from modalit import ModaBoostClassifier
        >>> clf = ModaBoostClassifier("tree").fit([[0]] * 4 + [[1]], list("aaabb"))
        >>> clf.predict([[0], [1]]).tolist()
        ['a', 'b']
        """
        return self._labels(self.predict_proba(X))

    def predict_proba(self, X: Any) -> Floats:
        """The probability of each class.

        With `noise`, or with any evidence beyond one label a row, it is that of the true class.
        See :doc:`/book/labels/noise`.

        Returns
        -------
        array of shape (rows, classes)
            In the order of `classes_`.

        Examples
        --------
        >>> from modalit import ModaBoostClassifier
        >>> clf = ModaBoostClassifier("tree").fit([[0]] * 4 + [[1]], list("aaabb"))
        >>> clf.predict_proba([[0]]).round(2).tolist()
        [[0.75, 0.25]]
        """
        H = self._walk(X)
        return self._fitted.probabilities(H)

    def decision_function(self, X: Any) -> Floats:
        """The log odds of the second of two classes, or the log probabilities of more.

        See :doc:`/book/practice/classifier`.

        Returns
        -------
        array of shape (rows,), or (rows, classes) beyond two classes

        Examples
        --------
        >>> from modalit import ModaBoostClassifier
        >>> clf = ModaBoostClassifier("tree").fit([[0]] * 4 + [[1]], list("aaabb"))
        >>> clf.decision_function([[0]]).round(2).tolist()  # log(1/3)
        [-1.1]
        """
        return self._decision(self.predict_proba(X))

    def raw_score(self, X: Any) -> Floats:
        """The score behind `predict_proba`, which the loss's inverse link turns into it.

        It is the boosted sum H, unless flips were undone or classes weighted after boosting.
        `model_.raw_score` is always the model's own score, before either.
        See :doc:`/book/boosting/modaboost`.

        Returns
        -------
        array of shape (rows,), or (rows, classes) beyond two classes

        Examples
        --------
        >>> from modalit import ModaBoostClassifier
        >>> clf = ModaBoostClassifier("tree", "square").fit([[0]] * 4 + [[1]], list("aaabb"))
        >>> clf.raw_score([[0]]).round(2).tolist()  # 2p - 1, under this loss
        [-0.5]
        """
        H = self._walk(X)
        return self._fitted.raw_score(H)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of rows that `predict` gets right.

        `y` has one label a row, or is a table as `labels` says. A row then scores the share of its
        votes, or the probability, that the predicted class has, or 1 if that is a candidate. Rows
        with no vote are left out. Wrong labels count against a good model, so use ones that you
        trust. See :doc:`/book/labels/noise`.

        Returns
        -------
        float
            From 0 to 1.

        Examples
        --------
        >>> from modalit import ModaBoostClassifier
        >>> clf = ModaBoostClassifier("tree").fit([[0]] * 4 + [[1]], list("aaabb"))
        >>> clf.score([[0], [0]], ["a", "b"])
        0.5
        """
        check_aligned(X=X, y=y, sample_weight=sample_weight)
        predicted = self.predict_proba(X).argmax(axis=1)
        return agreement(y, self.labels, self._fitted.classes, predicted, sample_weight)

    def staged_raw_score(self, X: Any) -> Iterator[Floats]:
        """`raw_score` after each round.

        See :doc:`/book/boosting/modaboost`.

        Returns
        -------
        iterator of arrays
            Each of the shape that `raw_score` gives.

        Examples
        --------
        >>> from modalit import ModaBoostClassifier
        >>> clf = ModaBoostClassifier("tree").fit([[0]] * 4 + [[1]], list("aaabb"))
        >>> [round(float(H[0]), 2) for H in clf.staged_raw_score([[0]])][:2]
        [-0.41, -1.1]
        """
        stages = self._stages(X)
        return map(self._fitted.raw_score, stages)

    def staged_predict_proba(self, X: Any) -> Iterator[Floats]:
        """`predict_proba` after each round.

        See :doc:`/book/practice/stopping`.

        Returns
        -------
        iterator of arrays of shape (rows, classes)

        Examples
        --------
        >>> from modalit import ModaBoostClassifier
        >>> clf = ModaBoostClassifier("tree").fit([[0]] * 4 + [[1]], list("aaabb"))
        >>> next(clf.staged_predict_proba([[0]])).round(2).tolist()  # the base rate
        [[0.6, 0.4]]
        """
        stages = self._stages(X)
        return map(self._fitted.probabilities, stages)

    def staged_decision_function(self, X: Any) -> Iterator[Floats]:
        """`decision_function` after each round.

        See :doc:`/book/practice/stopping`.

        Returns
        -------
        iterator of arrays
            Each of the shape that `decision_function` gives.

        Examples
        --------
        >>> from modalit import ModaBoostClassifier
        >>> clf = ModaBoostClassifier("tree").fit([[0]] * 4 + [[1]], list("aaabb"))
        >>> next(clf.staged_decision_function([[0]])).round(2).tolist()
        [-0.41]
        """
        return map(self._decision, self.staged_predict_proba(X))

    def staged_predict(self, X: Any) -> Iterator[NDArray[Any]]:
        """`predict` after each round.

        See :doc:`/book/practice/stopping`.

        Returns
        -------
        iterator of arrays of shape (rows,)

        Examples
        --------
        >>> from modalit import ModaBoostClassifier
        >>> clf = ModaBoostClassifier("tree").fit([[0]] * 4 + [[1]], list("aaabb"))
        >>> [str(labels[0]) for labels in clf.staged_predict([[1]])][:2]
        ['a', 'b']
        """
        return map(self._labels, self.staged_predict_proba(X))
