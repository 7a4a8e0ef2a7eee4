"""The verdict on a table's labels, as its user meets it."""

from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from modalit._audit.answers import match
from modalit._audit.findings import Rows, Totals
from modalit._audit.layout import as_html, as_page, as_text
from modalit._audit.report import ASSUMPTIONS, Basis, sections_of
from modalit._audit.review import Estimate, Review
from modalit._audit.sheet import draw_sheet
from modalit._base.options import check_number
from modalit._base.types import Floats
from modalit._labels.seen import Seen
from modalit._tables.labels import used_labels
from modalit._tables.limits import some, warn
from modalit._tables.mistakes import check_aligned


@dataclass(frozen=True, eq=False, repr=False)
class Audit:
    """Which labels are wrong, how many, and whose. It prints as text, and draws itself in Jupyter.

    :func:`modalit.audit` and `label_report` return one. Labels alone can rank their mistakes, but
    cannot count them: until `certified`, every figure rests on `assumption`, and every bound is
    only what the data prove. :doc:`/book/guide/review` shows how to get bounds that hold whatever
    the noise. The wording and the layout of the report are for people, and may change.

    Examples
    --------
    >>> import modalit
    >>> X, true = [[x] for x in range(400)], [x // 200 for x in range(400)]
    >>> y = [1 - k if x % 10 == 7 else k for x, k in enumerate(true)]  # 40 are wrong
    >>> audit = modalit.audit(X, y, random_state=0)
    >>> audit.certified, audit.interval, {row % 10 for row in audit.suspects(top=30).index}
    (False, (0.0, 400.0), {7})
    >>> sheet = audit.review(400)
    >>> sheet["answer"] = [true[row] for row in sheet.index]
    >>> modalit.audit(X, y, verified=sheet, random_state=0).interval
    (40.0, 40.0)
    """

    classes: NDArray[Any]  #: the labels, sorted, with any that only a review has named
    _index: Any  # the user's, or None
    _rows: Rows
    _totals: Totals
    _review: Review
    _basis: Basis
    _notes: tuple[str, ...] = ()
    _seen: Seen | None = None  # None if an earlier release stored the audit without its votes
    _guess: Floats | None = None  # the posterior before any answer, if there are answers

    def _frame(self, data: Any, index: Any = None, columns: Any = None) -> pd.DataFrame:
        return pd.DataFrame(data, self._index if index is None else index, columns, copy=True)

    def _square(self, table: Floats) -> pd.DataFrame:
        frame = self._frame(table, self.classes, self.classes)
        return frame.rename_axis(index="true", columns="label")

    @property
    def certified(self) -> bool:
        """Whether a random review covers the table, so that the bounds are 90% bounds."""
        return self._review.certifies

    @property
    def assumption(self) -> str | None:
        """What the estimates take for granted, in words. None once they are certified."""
        return None if self.certified else ASSUMPTIONS[self._basis]

    @property
    def n_wrong(self) -> float:
        """The estimated number of wrong labels, each vote counting as one. NaN if none can tell."""
        return float(self._totals.wrong[0])

    @property
    def interval(self) -> tuple[float, float]:
        """90% bounds on `n_wrong` if `certified`, and else only those that the data prove."""
        return float(self._totals.wrong[1]), float(self._totals.wrong[2])

    @property
    def posterior(self) -> pd.DataFrame:
        """The probability of each true class, as rows × classes. NaN where a row was not judged."""
        return self._frame(self._rows.posterior, columns=self.classes)

    @property
    def consensus(self) -> pd.DataFrame:
        """Each row's likeliest `label` and its `probability`. An unjudged row keeps its own."""
        q, given = self._rows.posterior, self._rows.given
        best = np.where(np.isnan(q[:, 0]), given, q.argmax(axis=1))
        frame = self._frame({"label": self.classes[best], "probability": q.max(axis=1)})
        return frame.assign(label=frame["label"].where(best >= 0))

    @property
    def quality(self) -> pd.Series:
        """The probability that each row's label is right. With votes, of the one that has most."""
        return self._frame({"quality": self._rows.quality})["quality"]

    def suspects(self, threshold: float = 0.5, top: int | None = None) -> pd.DataFrame:
        """The rows whose label is likeliest to be wrong, worst first. None of them is verified.

        Parameters
        ----------
        threshold : float, default 0.5
            List the rows whose label is right with at most this probability.
        top : int, optional
            List this many instead, however low the estimated rates are.

        Returns
        -------
        pandas.DataFrame of shape (suspects, 4)
            Its columns are the `given` label, which with votes is the one that has most; the
            `suggested` one; the `probability` that the suggestion is right; and the `quality`,
            or probability that the given label is.
        """
        check_number("threshold", threshold, 0, 1)
        check_number("top", top, 0, whole=True, optional=True)
        each = self._rows
        listed = (each.quality <= (threshold if top is None else np.inf)) & (self._review.truth < 0)
        rows = np.flatnonzero(listed)
        rows = rows[np.argsort(each.quality[rows], kind="stable")][:top]
        columns = {
            "given": self.classes[each.given[rows]],
            "suggested": self.classes[each.suggested[rows]],
            "probability": each.probability[rows],
            "quality": each.quality[rows],
        }
        return self._frame(columns, rows if self._index is None else self._index[rows])

    @property
    def sources(self) -> pd.DataFrame:
        """Each annotator's number of `labels`, its `accuracy`, and the bounds `low` and `high`.

        The accuracy is NaN where nothing can judge it. Plain labels have the one source "y".
        """
        sources = self._totals.sources
        columns = dict(zip(("accuracy", "low", "high"), sources.accuracy, strict=True))
        index = pd.Index(sources.names.tolist(), name="source", tupleize_cols=False)
        return self._frame({"labels": sources.labels.astype(int), **columns}, index)

    @property
    def confusion(self) -> pd.DataFrame:
        """Estimated counts, as true classes × labels. Those off the diagonal sum to `n_wrong`."""
        return self._square(self._totals.confusion)

    @property
    def noise_matrix(self) -> pd.DataFrame:
        """The share of each class that gets each label, as true classes × labels."""
        return self._square(self._totals.rates[0])

    @property
    def noise_interval(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        """Bounds `(low, high)` on each entry of `noise_matrix`, in the sense of `interval`."""
        return self._square(self._totals.rates[1]), self._square(self._totals.rates[2])

    @property
    def segments(self) -> pd.DataFrame:
        """Up to three values or ranges of a column where the trouble gathers, clearest first.

        Its columns are `where`, the number of `rows`, the share of their labels that is `wrong`,
        the bounds `low` and `high` on that, and the share `elsewhere`. A review can add segments
        that the labels alone do not show.
        """
        found = self._totals.segments
        columns = ["where", "rows", "wrong", "low", "high", "elsewhere"]
        return self._frame(list(found), range(len(found)), columns)

    def review(self, n: int, random_state: Any = None) -> pd.DataFrame:
        """A sheet of `n` rows for a person to check, drawn from those not yet verified.

        Fill in its column "answer" from the top, with the true class or "unsure", and pass it back
        as `verified=`, joined to any earlier sheets by `pd.concat`. Leave its other two columns as
        they are: they say how each row was drawn. See :doc:`/book/guide/review`.

        Returns
        -------
        pandas.DataFrame of shape (n, 3)
            Under the table's index, in random order.
        """
        if (seen := self._seen) is None:
            raise ValueError("An earlier release stored this audit. Call modalit.audit again.")
        wrong, index = seen.counted(self._rows.given).wrong(), self.consensus.index
        q = self._rows.posterior
        return draw_sheet(self._review, wrong, q, index, seen.fingerprint(), n, random_state)

    def accuracy(self, predictions: Any) -> Estimate:
        """The share of these rows whose true class is the one in `predictions`, from any model.

        The predictions must not have been fitted to the review's answers. That rules out this
        audit's own `consensus`, and a classifier that was given `verified=`.

        Returns
        -------
        Estimate
            Its `estimate`, and the bounds `low` and `high` in the sense of `interval`.
        """
        q, truth = self._rows.posterior, self._review.truth
        check_aligned(X=self._frame({}, self.consensus.index), predictions=predictions)
        labels, codes = used_labels(predictions, np.ones(len(q), bool), "predictions")
        classes = np.array(match(labels, self.classes, "classes"))
        if (classes < 0).all():
            raise ValueError(
                f"predictions has {some(labels.tolist())}, and the classes are "
                f"{some(self.classes.tolist())}. Give each row's predicted class by its name."
            )
        right, checked = classes[codes, None] == np.arange(q.shape[1]), truth >= 0
        corrected = np.count_nonzero(self._rows.given[checked] != truth[checked])
        if corrected >= 10 and right[checked, truth[checked]].all() and not checked.all():
            warn(
                "The predictions agree with every answer of the review. If they were fitted to "
                "those answers, these bounds mean nothing: use predictions made without them."
            )
        guess = self._guess if self.certified and self._guess is not None else q
        found = Estimate(*(x / len(q) for x in self._review.total(right, guess)))
        return found._replace(estimate=np.nan) if np.isnan(self.n_wrong) else found

    def to_html(self, path: str | PathLike[str] | None = None) -> str:
        """The report as one page that needs no other file; also written to `path`, if given."""
        page = as_page(sections_of(self))
        if path is not None:
            Path(path).write_text(page, encoding="utf-8")
        return page

    def __repr__(self) -> str:
        return as_text(sections_of(self))

    def _repr_html_(self) -> str:
        return as_html(sections_of(self))
