"""What a person asks first about a table's labels, answered from the audit of a fit."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from modalit._base.types import Floats
from modalit._estimator.report_layout import Bar, Section, as_html, as_text, brief
from modalit._fitting.fitted import Fitted
from modalit._labels.flips import MOST_CLASSES
from modalit._noise.audit import Audit, list_suspects, true_class_table
from modalit._noise.rates import Rates

__all__ = ["LabelReport", "report_on"]


SHOWN = 5  # rows of each table


@dataclass(frozen=True, eq=False, repr=False)
class LabelReport:
    """What `label_report` returns. It prints as text, and draws itself in Jupyter.

    The wording and the layout are for people, and may change. See :doc:`/book/start/nhanes`.

    Attributes
    ----------
    n_wrong : float
        The estimated number of wrong labels, counting each vote as one. NaN if the flip rates
        could not be estimated.
    interval : (float, float) or None
        That number with every flip rate at its lower 90% bound, and at its upper one. None if
        no rate was estimated.
    """

    n_wrong: float
    interval: tuple[float, float] | None
    _sections: tuple[Section, ...]

    def __repr__(self) -> str:
        return as_text(self._sections)

    def _repr_html_(self) -> str:
        return as_html(self._sections)


def true_counts(labels: Floats, flips: Floats) -> Floats:
    """The sizes of the true classes under which so many of each label are likeliest."""
    exact = np.linalg.lstsq(flips.T, labels)[0]
    if exact.min() >= 0:
        return exact * labels.sum() / exact.sum()
    counts = labels + 1e-9
    for _ in range(200):  # expectation and maximisation keeps them positive
        counts = counts * (flips @ (labels / (counts @ flips + 1e-100)))
    return counts


def count_wrong(labels: Floats, rates: Rates) -> list[float]:
    """At the estimated rates, and at their bounds. A higher rate also means a larger class."""
    identity, counts = np.eye(len(labels)), []
    mistakes = (rates.flips + 1e-9 * rates.high + 1e-100) * (1 - identity)
    mistakes /= mistakes.sum(axis=1, keepdims=True)
    for kept in map(np.diag, (rates.flips, rates.high, rates.low)):
        flips = np.diag(kept) + (1 - kept)[:, None] * mistakes
        counts.append(float(true_counts(labels, flips) @ (1 - kept)))
    return [counts[0], min(counts), max(counts)]


def about(count: float, total: int, what: str) -> str:
    return f"About {count:,.0f} of {total:,} {what} wrong ({Bar(count / total)})"


def grounds(basis: str) -> str:
    if basis == "the rates that you gave":
        return f"This follows from {basis}."
    if basis == "one label a row":
        return (
            f"This rests on {basis}, so it assumes that the classes separate and that, within a "
            "class, every row is as likely to be mislabelled."
        )
    checked = "verified" in basis and "votes" not in basis
    return f"This rests on {basis}, and assumes that " + (
        "within a class, every row is as likely to be mislabelled. If not, and the rows were "
        "picked as suspects and not at random, the truth can lie far outside the bounds."
        if checked
        else "annotators err independently."
    )


def confusions(names: list[str], counts: Floats, rates: Rates | None) -> Section:
    """`counts` has the labels j given to each true class i."""
    mistakes = counts * (1 - np.eye(len(names)))
    worst = np.argsort(-mistakes, axis=None, kind="stable")[: min(SHOWN, (mistakes >= 0.5).sum())]
    rows = []
    for i, j in zip(*np.divmod(worst, len(names)), strict=True):
        parts = (rates.flips, rates.low, rates.high) if rates else ()
        bar = Bar(*([part[i, j] for part in parts] or [counts[i, j] / counts[i].sum()]))
        rows.append((names[i], names[j], round(counts[i, j]), bar))
    rest = mistakes.sum() - mistakes.flat[worst].sum()
    text = f"Other pairs account for about {rest:,.0f} more." if rest >= 1 else ""
    header = "truly", "labelled", "labels", "share of the class"
    return Section("Classes that get confused", text, header, rows)


def counts_by_row(audit: Audit, n_classes: int) -> Floats:
    """True classes × given labels, from each row's verdict, for an audit without flip rates."""
    rows, counts = np.flatnonzero(audit.given >= 0), np.zeros((n_classes, n_classes))
    if (q := true_class_table(audit, n_classes)) is not None:
        np.add.at(counts.T, audit.given[rows], q[rows])
    else:  # a file of version 0.1 has only the two likeliest
        np.add.at(counts, (audit.given[rows], audit.given[rows]), audit.quality[rows])
        np.add.at(counts, (audit.suggested[rows], audit.given[rows]), audit.probability[rows])
    return counts


def worst_sources(audit: Audit, names: list[str], sizes: Floats) -> list[Section]:
    """By the bound and not the estimate, or the worst of many would be those with few labels."""
    sources = audit.sources
    if sources is None or (active := np.flatnonzero(sources.labels)).size < 2:
        return []
    (wrong, most, least), rows = 1 - sources.accuracy, []
    for s in active[np.argsort(-least[active], kind="stable")[:SHOWN]]:
        mistakes = sizes[:, None] / sizes.sum() * sources.matrices[s] * (1 - np.eye(len(names)))
        i, j = divmod(int(mistakes.argmax()), len(names))
        times = round(sources.labels[s] * mistakes[i, j])
        habit = f"{names[i]} as {names[j]} (×{times:,})" if times else ""
        bar = Bar(wrong[s], least[s], most[s])
        rows.append((brief(sources.names[s]), habit, int(sources.labels[s]), bar))
    text = (
        f"The median of all {len(active):,} gets {Bar(float(np.median(wrong[active])))} wrong. "
        "Those surest to be bad come first, and sources_ has them all."
    )
    return [Section("Worst sources", text, ("source", "commonest slip", "labels", "wrong"), rows)]


def gatherings(audit: Audit) -> list[Section]:
    title = "Where the trouble gathers"
    if audit.gatherings is None:
        return []
    if not audit.gatherings:
        return [Section(title, "No column's values stand out, though only a strong pattern would.")]
    text = (
        "Here more labels go against the likeliest class than their classes and sources explain. "
        "Either they are worse, or these rows are harder: check a few."
    )
    rows = [(brief(where, 70), n, Bar(a), Bar(b)) for where, n, a, b in audit.gatherings]
    return [Section(title, text, ("where", "labels", "against", "elsewhere"), rows)]


def top_suspects(audit: Audit, classes: NDArray[Any]) -> Section:
    count, top = (list_suspects(audit, classes, 0.5, n) for n in (None, SHOWN))
    rows = [
        (brief(row), brief(given), brief(suggested), Bar(1 - quality))
        for row, given, suggested, _, quality in top.itertuples(name=None)
    ]
    text = "No unchecked label is likelier wrong than right. These come nearest."
    if len(count):
        some = "1 label is" if len(count) == 1 else f"{len(count):,} labels are"
        text = f"{some} likelier wrong than right, and suspect_labels() lists them."
    name = "row" if top.index.name is None else brief(top.index.name)
    return Section("Top suspects", text, (name, "given", "suggested", "chance wrong"), rows)


def from_rates(fitted: Fitted, audit: Audit, rates: Rates, n_labels: int) -> tuple[Any, ...]:
    """The count, its interval, the headline, and the labels given to each true class."""
    given, n_classes = audit.given[audit.given >= 0], len(fitted.classes)
    labels, notes = np.bincount(given, minlength=n_classes).astype(float), []
    if has_votes := n_labels != len(given):
        mix = counts_by_row(audit, n_classes).sum(axis=1)
        labels = n_labels * mix / mix.sum() @ rates.flips
    counts = count_wrong(labels, rates)
    if has_votes:
        lost = np.nansum(1 - audit.quality)
        notes.append(
            f"The majority, with ties broken by the model, is wrong in about {lost:,.0f} of "
            f"{len(given):,} rows."
        )
    elif audit.verified is not None:
        found = int((audit.quality[audit.verified] < 0.5).sum())
        counts = [max(count, float(found)) for count in counts]
        notes.append(f"The count includes the {found:,} that verification has found.")
    if not fitted.is_clean and np.trace(fitted.noise_matrix) == n_classes and counts[0] >= 1:
        notes.append("The model predicts labels like these: noise='estimate' allows for the flips.")
    wrong, low, high = counts
    interval = (low, high) if (rates.low < rates.high).any() else None
    bounds = [f"The 90% bounds on the flip rates allow {low:,.0f} to {high:,.0f}."] * bool(interval)
    title = about(wrong, n_labels, "votes are" if has_votes else "labels are")
    headline = Section(title, " ".join([*bounds, grounds(audit.basis), *notes]))
    return wrong, interval, headline, true_counts(labels, rates.flips)[:, None] * rates.flips


def from_rows(audit: Audit, n_classes: int) -> tuple[Any, ...]:
    """The same, where there are no flip rates."""
    wrong, total = float(np.nansum(1 - audit.quality)), int((audit.given >= 0).sum())
    what, why = "labels are", "This model was saved by version 0.1: fit it again for an interval."
    if audit.rates is not None:
        what = "rows have their likeliest label"
        why = "Soft labels and candidates have no flip rates, and so there is no interval."
    text = f"This adds up each row's chance of being wrong. {why}"
    return wrong, None, Section(about(wrong, total, what), text), counts_by_row(audit, n_classes)


def without_estimate(n_classes: int) -> tuple[Any, ...]:
    """The same, where the bounds on the rates are 0 and 1."""
    why = (
        f"Flip rates are estimated for up to {MOST_CLASSES} classes. Give the matrix as noise=, "
        "or group the rare classes."
        if n_classes > MOST_CLASSES
        else "The columns predict the labels too poorly to tell a wrong one from a hard row. Add "
        "rows or columns, or check some rows drawn at random and pass them as verified=."
    )
    headline = Section("How many labels are wrong cannot be told", why)
    return np.nan, None, headline, np.eye(n_classes)


def report_on(fitted: Fitted, audit: Audit) -> LabelReport:
    names, rates = [brief(label) for label in fitted.classes], audit.rates
    n_labels = 0 if audit.sources is None else int(audit.sources.labels.sum())
    if rates is None or n_labels == 0:
        rates, answer = None, from_rows(audit, len(names))
    elif (rates.high - rates.low).max() == 1 and audit.basis == "one label a row":
        answer = without_estimate(len(names))
    else:
        answer = from_rates(fitted, audit, rates, n_labels)
    wrong, interval, headline, counts = answer
    tables = [confusions(names, counts, rates), *worst_sources(audit, names, counts.sum(axis=1))]
    suspects = top_suspects(audit, fitted.classes)
    sections = (
        headline,
        *(Section("Warning", doubt, is_warning=True) for doubt in audit.doubts),
        *(table for table in tables if table.rows),
        *(gatherings(audit) if np.isfinite(wrong) else []),
        *([suspects] if suspects.rows else []),
    )
    return LabelReport(wrong, interval, sections)
