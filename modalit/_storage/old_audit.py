"""The step of `upgrade` from the audit of formats 1 and 2, which kept no votes, to today's."""

from typing import Any

import numpy as np

from modalit._audit.findings import Rows, Sources, Totals
from modalit._audit.result import Audit
from modalit._audit.review import Review
from modalit._base.types import Floats


def posterior_of(old: dict[str, Any], n_classes: int) -> Floats:
    """Some audits kept only the two likeliest classes. The others share what is left."""
    if (q := old.get("posterior")) is not None:
        return q / q.sum(axis=1, keepdims=True, dtype=float)
    other, rows = old["probability"], np.arange(len(old["given"]))
    own = 1 - other if n_classes == 2 else old["quality"]
    q = np.outer(np.maximum(1 - own - other, 0), np.ones(n_classes)) / max(n_classes - 2, 1)
    q[rows, old["given"]], q[rows, old["suggested"]] = own, other
    return q


def class_sizes(labels: Floats, flips: Floats) -> Floats:
    """Those under which so many of each label are likeliest."""
    sizes = np.linalg.lstsq(flips.T, labels)[0]
    if sizes.min() < 0:
        sizes = labels + 1e-9
        for _ in range(200):  # expectation and maximisation keeps them positive
            sizes = sizes * (flips @ (labels / (sizes @ flips + 1e-100)))
    return sizes * labels.sum() / sizes.sum()


def todays_audit(old: dict[str, Any], classes: Any) -> Audit:
    """Every stored figure stays. The bounds on the count become those that the data prove."""
    given, k, rates, by = old["given"], len(classes), old.get("rates"), old.get("sources")
    rows = Rows(given, old["quality"], old["suggested"], old["probability"], posterior_of(old, k))
    q, labels = np.nan_to_num(rows.posterior), given[:, None] == np.arange(k)
    truth = np.where(False if old.get("verified") is None else old["verified"], q.argmax(1), -1)
    found = np.count_nonzero((truth >= 0) & (given >= 0) & (truth != given))
    confusion, wrong, total = q.T @ labels, np.nansum(1 - rows.quality), float(labels.sum())
    flips = confusion / (confusion.sum(axis=1, keepdims=True) + 1e-300)
    shares, is_told = np.array([flips, np.zeros((k, k)), np.ones((k, k))]), True
    sources = Sources(np.array(["y"], object), np.array([total]), np.c_[[1 - wrong / total, 0, 1]])
    if rates is not None and by is not None:
        shares = np.array([rates.flips, rates.low, rates.high])
        sources = Sources(by.names, by.labels, by.accuracy, None, by.matrices)
    if rates is not None and (cast := sources.labels.sum()):
        sizes = confusion.sum(axis=1) * cast / confusion.sum()
        if cast == total:
            sizes = class_sizes(labels.sum(axis=0, dtype=float), rates.flips)
        confusion, total = sizes[:, None] * rates.flips, cast
        wrong = max(confusion.sum() - np.trace(confusion), np.float64(found))
        is_told = np.ptp(shares[1:], axis=0).max() < 1 or old["basis"] != "one label a row"
    segments: Any = tuple((*at[:3], 0.0, 1.0, at[3]) for at in old.get("gatherings") or ())
    count = np.array([wrong if is_told else np.nan, found, total])
    totals, review = Totals(count, confusion, shares, sources, segments), Review.by_hand(truth)
    return Audit(classes, old.get("index"), rows, totals, review, "stored", old.get("doubts", ()))
