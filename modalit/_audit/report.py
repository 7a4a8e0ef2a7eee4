"""An audit in words: what a person asks first about a table's labels."""

from typing import Any, Literal

import numpy as np
from scipy.special import betaincinv

from modalit._audit.layout import Bar, Section, brief

Basis = Literal["nothing", "rates", "one label", "votes", "no votes", "answers", "stored"]

ASSUMPTIONS: dict[Basis, str] = {
    "nothing": "Nothing bears the labels out: no model predicts them, and no two sources agree "
    "more than chance would have them. So a wrong label cannot be told from a hard row.",
    "rates": "The estimate assumes the flip rates that you gave.",
    "one label": "The estimate assumes that some rows of each class are unmistakable, and that "
    "within a class every row is as likely to be mislabelled. Classes that overlap can pass for "
    "noise, and a mistake that the model has learnt passes for the truth.",
    "votes": "The estimate assumes that the sources err independently, of each other and of the "
    "model. A mistake that they share passes for the truth.",
    "no votes": "The estimate takes soft labels and candidates at their word, and counts the rows "
    "whose likeliest label is not their class.",
    "answers": "The estimate assumes that the verified rows are like the others that resemble "
    "them. They were not drawn by review(), so in the bounds they count only for themselves.",
    "stored": "An earlier release made this estimate, and its bounds on rates and sources, under "
    "the assumption that flips do not depend on the columns.",
}

SHOWN = 5  # rows of each table


def headline(audit: Any) -> Section:
    (low, high), review = audit.interval, audit._review
    total, checked = int(audit._totals.sources.labels.sum()), int((review.truth >= 0).sum())
    what = "votes" if total > np.count_nonzero(audit._rows.given >= 0) else "labels"
    count = f"{audit.n_wrong:,.0f} of {total:,} {what} are wrong"
    if audit.certified and low == high:
        return Section(f"Certified: exactly {count}", "The review leaves no doubt.")
    if audit.certified:
        text = (
            f"A review of {checked:,} rows puts it between {low:,.0f} and {high:,.0f}. Such bounds "
            "hold about nine times in ten, whatever the noise and however poor the model. About "
            f"{review.rows_to_halve:,} more rows would halve them. Every range in brackets is "
            "certified in the same way, and all other figures are a model's estimates."
        )
        bar = Bar(audit.n_wrong / total, low / total, high / total)
        return Section(f"Certified: about {count}", text, ("", "wrong"), [(f"all {what}", bar)])
    proven = f"The data prove only that {low:,.0f} to {high:,.0f} are wrong."
    if (low, high) == (0, total):
        proven = "Labels alone cannot prove a count: the truth may be far higher or lower."
    cure = "For bounds that hold, have review(200) answered and pass it back as verified=."
    title = f"Not certified: perhaps {count}"
    if np.isnan(audit.n_wrong):
        title = f"How many of the {total:,} {what} are wrong cannot be told"
    return Section(title, f"{audit.assumption} {proven} {cure}")


def bar(audit: Any, share: float, low: float, high: float) -> Bar:
    """Bounds are drawn only if they are certified."""
    return Bar(share, low, high) if audit.certified else Bar(share)


def confusions(audit: Any, names: list[str]) -> Section:
    mistakes = np.nan_to_num(audit._totals.confusion) * (1 - np.eye(len(names)))
    worst = np.argsort(-mistakes, axis=None, kind="stable")[: min(SHOWN, (mistakes >= 0.5).sum())]
    rows = [
        (names[i], names[j], round(mistakes[i, j]), bar(audit, *audit._totals.rates[:, i, j]))
        for i, j in zip(*np.divmod(worst, len(names)), strict=True)
    ]
    rest = mistakes.sum() - mistakes.flat[worst].sum()
    text = f"Other pairs account for about {rest:,.0f} more." if rest >= 1 else ""
    header = "truly", "labelled", "labels", "share of the class"
    return Section("Classes that get confused", text, header, rows)


def worst_sources(audit: Any, names: list[str]) -> Section:
    """By a lower confidence bound, or the worst of many would be those with few labels."""
    sources, rows = audit._totals.sources, []
    (wrong, most, least), active = 1 - sources.accuracy, np.count_nonzero(sources.labels)
    rated = np.flatnonzero(np.isfinite(wrong)) if active > 1 else np.zeros(0, int)
    cast, missed = sources.labels[rated], (wrong * sources.labels)[rated]
    surely = betaincinv(missed + 0.5, cast - missed + 1, 0.05 / (len(rated) + 1))
    for s in rated[np.argsort(-surely, kind="stable")[:SHOWN]]:
        i, j, times = (0, 0, 0) if sources.slips is None else sources.slips[:, s]
        habit = f"{names[i]} as {names[j]} (×{times:,})" if times else ""
        share = bar(audit, wrong[s], least[s], most[s])
        rows.append((brief(sources.names[s]), habit, int(sources.labels[s]), share))
    text = ""
    if rows:
        text = f"Together they get {Bar(missed.sum() / cast.sum())} wrong. Those surest to be bad "
        text += "come first. "
    if active > max(len(rated), 1):
        text += f"{active - len(rated):,} of {active:,} sources cannot be judged without a review."
    return Section("Worst sources", text, ("source", "commonest slip", "labels", "wrong"), rows)


def gatherings(audit: Any) -> Section:
    rows = [
        (brief(where, 70), n, bar(audit, *shares), Bar(elsewhere))
        for where, n, *shares, elsewhere in audit._totals.segments
    ]
    text = (
        "Here more labels seem wrong than their classes and sources explain."
        + " Either they are worse, or these rows are harder." * (not audit.certified)
    )
    header = "where", "rows", "wrong", "elsewhere"
    return Section("Where the trouble gathers", text * bool(rows), header, rows)


def top_suspects(audit: Any) -> Section:
    count, top = len(audit.suspects()), audit.suspects(top=SHOWN)
    rows = [
        (brief(row), brief(given), brief(suggested), Bar(min(1 - quality, 0.999)))
        for row, given, suggested, _, quality in top.itertuples(name=None)
    ]
    text = "No unchecked label is likelier wrong than right. These come nearest."
    if count:
        some = "1 label is" if count == 1 else f"{count:,} labels are"
        text = f"By the model, {some} likelier wrong than right, and suspects() lists them."
    name = "row" if top.index.name is None else brief(top.index.name)
    header = name, "given", "suggested", "chance wrong"
    return Section("Top suspects", text * bool(rows), header, rows)


def sections_of(audit: Any) -> list[Section]:
    names = [brief(label) for label in audit.classes]
    notes = [Section("Note", note, is_warning=True) for note in audit._notes]
    tables = [confusions(audit, names), worst_sources(audit, names), gatherings(audit)]
    tables += [] if np.isnan(audit.n_wrong) else [top_suspects(audit)]
    return [headline(audit), *notes, *(table for table in tables if table.rows or table.text)]
