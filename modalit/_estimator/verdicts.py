"""What a fitted classifier can say of its own training labels."""

from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from modalit._base.types import Floats
from modalit._estimator.report import LabelReport, report_on
from modalit._fitting.fitted import Fitted
from modalit._noise.audit import Audit, list_suspects, true_class_table
from modalit._tables.limits import warn

__all__ = ["LabelVerdicts"]


def kept(part: Any, name: str) -> Any:
    if part is None:
        raise AttributeError(f"This model was saved by version 0.1, without {name}. Fit it again.")
    return part


class LabelVerdicts:
    """These need out-of-fold scores, which a blend makes, as does any option about the labels."""

    _fitted: Fitted
    noise: Any

    @property
    def _audit(self) -> Audit:
        check_is_fitted(self)
        if self._fitted.audit_left_out:
            raise AttributeError(
                "This model was saved without the verdicts on its training labels, which would "
                "give those rows away. To keep them, save the fit with save(path, audit=True)."
            )
        if self._fitted.audit is None:
            raise AttributeError(
                "Judging labels takes out-of-fold predictions, which this fit did not make. "
                "Fit with model='auto', or with noise='estimate'."
            )
        return self._fitted.audit

    @property
    def label_quality_(self) -> Floats:
        """For each training row, the out-of-fold probability that its label is right.

        Its shape is (rows,). With votes, the label is the one that has most. A row of weight
        zero, or without a label, gets NaN. See :doc:`/book/labels/suspects`.

        Examples
        --------
        >>> from modalit import ModaBoostClassifier
        >>> X, y = [[x] for x in range(100)], [0] * 50 + [1] * 50
        >>> y[7] = 1
        >>> clf = ModaBoostClassifier("linear", noise="estimate", random_state=0).fit(X, y)
        >>> (clf.label_quality_[6:9] > 0.5).tolist()
        [True, False, True]
        """
        return self._audit.quality

    @property
    def label_posterior_(self) -> Floats:
        """The probability of each true class, from a row's labels and its out-of-fold scores.

        Its shape is (training rows, classes), in the order of `classes_`. A row of weight zero
        gets NaN, and soft labels come back as given. See :doc:`/book/labels/sources`.

        Examples
        --------
        >>> from modalit import ModaBoostClassifier
        >>> X = [[x] for x in range(100)]
        >>> y = [[x // 50, x // 50, x % 2] for x in range(100)]  # the third one guesses
        >>> clf = ModaBoostClassifier("linear", labels="votes", random_state=0).fit(X, y)
        >>> clf.label_posterior_[[1, 98]].round(1).tolist()
        [[1.0, 0.0], [0.0, 1.0]]
        """
        return kept(true_class_table(self._audit, len(self._fitted.classes)), "label_posterior_")

    @property
    def sources_(self) -> Any:
        """A pandas DataFrame with a row for each annotator or source.

        Its columns are the number of `labels` given, the estimated share that is right,
        `accuracy`, and 90% bounds on that, `low` and `high`. Plain labels have the one source
        "y". See :doc:`/book/labels/sources`.

        Examples
        --------
        >>> from modalit import ModaBoostClassifier
        >>> X = [[x] for x in range(100)]
        >>> y = [[x // 50, x // 50, x % 2] for x in range(100)]  # the third one guesses
        >>> clf = ModaBoostClassifier("linear", labels="votes", random_state=0).fit(X, y)
        >>> clf.sources_["accuracy"].round(1).tolist()
        [1.0, 1.0, 0.5]
        """
        import pandas as pd

        sources = kept(self._audit.sources, "sources_")
        columns = dict(zip(("accuracy", "low", "high"), sources.accuracy, strict=True))
        index = pd.Index(sources.names.tolist(), name="source", tupleize_cols=False)
        return pd.DataFrame({"labels": sources.labels.astype(int), **columns}, index)

    @property
    def source_matrices_(self) -> Floats:
        """Each source's P[seen j | true i], in the order of `sources_`.

        Its shape is (sources, classes, classes). See :doc:`/book/labels/sources`.

        Examples
        --------
        >>> from modalit import ModaBoostClassifier
        >>> X = [[x] for x in range(100)]
        >>> y = [[x // 50, x // 50, x % 2] for x in range(100)]  # the third one guesses
        >>> clf = ModaBoostClassifier("linear", labels="votes", random_state=0).fit(X, y)
        >>> clf.source_matrices_[2].round(1).tolist()
        [[0.5, 0.5], [0.5, 0.5]]
        """
        return kept(self._audit.sources, "source_matrices_").matrices

    @property
    def noise_interval_(self) -> tuple[Floats, Floats]:
        """`(low, high)`: 90% bounds on each entry of `noise_matrix_`, each of that shape.

        A rate that was given, or assumed to be zero, is its own bounds. With one label a row they
        hold only if the classes separate. See :doc:`/book/labels/rates`.

        Examples
        --------
        >>> from modalit import ModaBoostClassifier
        >>> X = [[x] for x in range(400)]
        >>> y = [x >= 200 and x % 5 > 0 for x in range(400)]  # a fifth of True goes missing
        >>> clf = ModaBoostClassifier("linear", noise=(0, "estimate"), random_state=0).fit(X, y)
        >>> low, high = clf.noise_interval_
        >>> print(high[0, 1], low[1, 0] < 0.2 < high[1, 0])
        0.0 True
        """
        check_is_fitted(self)
        fitted, used = self._fitted, self._fitted.noise_matrix
        has_none = fitted.audit is None and not fitted.audit_left_out
        if has_none or (self.noise is None and not fitted.is_clean):
            return used.copy(), used.copy()
        rates = kept(self._audit.rates, "noise_interval_")
        return np.minimum(rates.low, used), np.maximum(rates.high, used)

    def suspect_labels(self, threshold: float = 0.5, top: int | None = None) -> Any:
        """The training rows whose label is likeliest to be wrong, worst first.

        A verified row is never listed. See :doc:`/book/labels/suspects`.

        Parameters
        ----------
        threshold : float, default 0.5
            List the rows whose `label_quality_` is at most this.
        top : int, optional
            List this many instead, however low the estimated rates are.

        Returns
        -------
        pandas.DataFrame of shape (suspects, 4)
            Under the index of `X`, or else of `y`, or else by position. Its columns are the
            `given` label, the `suggested` one, the `probability` that the suggestion is right,
            and the `quality` of the given label.

        Examples
        --------
        >>> from modalit import ModaBoostClassifier
        >>> X, y = [[x] for x in range(100)], [0] * 50 + [1] * 50
        >>> y[7] = 1
        >>> clf = ModaBoostClassifier("linear", noise="estimate", random_state=0).fit(X, y)
        >>> clf.suspect_labels(top=1).index.tolist()
        [7]
        """
        suspects = list_suspects(self._audit, self._fitted.classes, threshold, top)
        if self.noise is None and not self._fitted.is_clean:  # else `fit` has said so
            for doubt in self._audit.doubts:
                warn(doubt)
        return suspects

    def label_report(self) -> LabelReport:
        """A summary of the training labels, which prints as text and draws itself in Jupyter.

        It says how many labels are wrong and what that rests on, which classes get confused,
        which sources are worst, whether the trouble gathers in some column's values, which rows
        to check first, and any reason for doubt. With `noise=None` it estimates the flip rates
        all the same. Rows count once each, whatever their weights. See :doc:`/book/start/nhanes`.

        Returns
        -------
        LabelReport
            Its `n_wrong` and `interval` are the headline's numbers.

        Examples
        --------
        >>> from modalit import ModaBoostClassifier
        >>> X, y = [[x] for x in range(100)], ["no"] * 50 + ["yes"] * 50
        >>> y[7] = "yes"
        >>> clf = ModaBoostClassifier("linear", noise=(0.02, 0), random_state=0).fit(X, y)
        >>> clf.label_report()
        About 1 of 100 labels are wrong (1.0%)
          This follows from the rates that you gave.
        ...
        Top suspects
        ...
            row  given  suggested  chance wrong
            7    yes    no         ...
        """
        audit = self._audit
        return report_on(self._fitted, audit)
