"""What a fitted classifier can say of its own training labels."""

from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from modalit._audit.priors import SOURCE
from modalit._audit.result import Audit
from modalit._base.types import Floats
from modalit._fitting.fitted import Fitted
from modalit._labels.flips import fill

MOST_RATES = 50_000_000  # sources × classes²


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
        zero, or without a label, gets NaN. See :doc:`/book/guide/audit`.
        `suspect_labels` has an example.
        """
        return self._audit._rows.quality

    @property
    def label_posterior_(self) -> Floats:
        """The probability of each true class, from a row's labels and its out-of-fold scores.

        Its shape is (training rows, classes), in the order of `classes_`. A row of weight zero
        gets NaN, and soft labels come back as given. See :doc:`/book/guide/annotators`.
        `sources_` has an example.
        """
        rows = self._audit._rows
        return (rows.posterior if rows.soft is None else rows.soft).copy()

    @property
    def sources_(self) -> Any:
        """A pandas DataFrame with a row for each annotator or source.

        It is `label_report().sources`: see :class:`Audit` and :doc:`/book/guide/annotators`.

        Examples
        --------
        >>> from modalit import ModaBoostClassifier
        >>> X = [[x] for x in range(100)]
        >>> y = [[x // 50, x // 50, x % 2] for x in range(100)]  # the third one guesses
        >>> clf = ModaBoostClassifier("linear", labels="votes", random_state=0).fit(X, y)
        >>> clf.sources_["accuracy"].round(1).tolist()
        [1.0, 1.0, 0.5]
        >>> clf.source_matrices_[2].round(1).tolist()
        [[0.5, 0.5], [0.5, 0.5]]
        >>> clf.label_posterior_[[1, 98]].round(1).tolist()
        [[1.0, 0.0], [0.0, 1.0]]
        """
        return self._audit.sources

    @property
    def source_matrices_(self) -> Floats:
        """Each source's P[seen j | true i], in the order of `sources_`.

        Its shape is (sources, classes, classes). See :doc:`/book/guide/annotators`.
        `sources_` has an example.
        """
        audit, k = self._audit, len(self._fitted.classes)
        sources, (pool, low, high) = audit._totals.sources, audit._totals.rates
        if sources.matrices is not None:
            return sources.matrices
        if len(sources.names) * k**2 > MOST_RATES:
            raise AttributeError(f"That is over {MOST_RATES:,} rates. sources_ has the accuracies.")
        if audit._seen is None or len(sources.names) == 1:
            return pool[None].copy()
        counts = np.repeat(SOURCE * pool[None], len(sources.names), axis=0)
        source, label = audit._seen.pairs
        counts[source, :, label] += audit._seen.tally().T @ np.nan_to_num(audit._rows.posterior)
        return fill(np.where((low == high) & (not audit.certified), low, np.nan), counts)

    @property
    def noise_interval_(self) -> tuple[Floats, Floats]:
        """Bounds `(low, high)` on each entry of `noise_matrix_`, each of that shape.

        They are 90% bounds after :doc:`a review </book/guide/review>`. Before one, a rate that was
        given is its own bounds, and any other may lie anywhere from 0 to 1.

        Examples
        --------
        >>> from modalit import ModaBoostClassifier
        >>> X = [[x] for x in range(400)]
        >>> y = [x >= 200 and x % 5 > 0 for x in range(400)]  # a fifth of True goes missing
        >>> clf = ModaBoostClassifier("linear", noise=(0, "estimate"), random_state=0).fit(X, y)
        >>> low, high = clf.noise_interval_
        >>> print(high[0, 1], low[1, 0], clf.noise_matrix_[1, 0].round(1), high[1, 0])
        0.0 0.0 0.2 1.0
        """
        check_is_fitted(self)
        fitted, used = self._fitted, self._fitted.noise_matrix
        has_none = fitted.audit is None and not fitted.audit_left_out
        if has_none or (self.noise is None and not fitted.is_clean):
            return used.copy(), used.copy()
        _, low, high = self._audit._totals.rates
        return np.minimum(low, used), np.maximum(high, used)

    def suspect_labels(self, threshold: float = 0.5, top: int | None = None) -> Any:
        """The training rows whose label is likeliest to be wrong, worst first.

        See :doc:`/book/guide/audit`.

        Returns
        -------
        pandas.DataFrame of shape (suspects, 4)
            It is `label_report().suspects(threshold, top)`: see :class:`Audit`.

        Examples
        --------
        >>> from modalit import ModaBoostClassifier
        >>> X, y = [[x] for x in range(100)], [0] * 50 + [1] * 50
        >>> y[7] = 1
        >>> clf = ModaBoostClassifier("linear", noise="estimate", random_state=0).fit(X, y)
        >>> clf.suspect_labels(top=1).index.tolist()
        [7]
        >>> (clf.label_quality_[6:9] > 0.5).tolist()
        [True, False, True]
        """
        return self._audit.suspects(threshold, top)

    def label_report(self) -> Audit:
        """The :class:`Audit` of the training labels, as :func:`modalit.audit` gives it.

        With `noise=None` it estimates the flip rates all the same. Rows count once each, whatever
        their weights. See :doc:`/book/guide/audit`.

        Returns
        -------
        Audit

        Examples
        --------
        >>> from modalit import ModaBoostClassifier
        >>> X, y = [[x] for x in range(100)], ["no"] * 50 + ["yes"] * 50
        >>> y[7] = "yes"
        >>> clf = ModaBoostClassifier("linear", noise=(0.02, 0), random_state=0).fit(X, y)
        >>> clf.label_report()
        Not certified: perhaps 1 of 100 labels are wrong
          The estimate assumes the flip rates that you gave. ...
        ...
        Top suspects
        ...
            row  given  suggested  chance wrong
            7    yes    no         ...
        """
        return self._audit
