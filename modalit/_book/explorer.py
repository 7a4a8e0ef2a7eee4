"""The figure with sliders: five architectures on Setting I, round by round.

Every fit is made in Python. The page holds the results, and its script only chooses among them.
"""

import json
from collections.abc import Mapping, Sequence
from importlib.resources import files
from itertools import islice, product
from typing import Any

import numpy as np

from modalit._base.types import Floats
from modalit._display.figures import COLORS
from modalit._estimator.classifier import ModaBoostClassifier
from modalit.datasets import long_servedio
from modalit.models import Linear

Case = tuple[str, float, float, str, str]  # sample, margin, noise rate, loss, architecture

MODELS = {
    "linear": "linear",
    "tree": "tree",
    "adt": "alternating tree",
    "knn": "neighbours",
    "lbp": "branching program",
}
ROUNDS = [1, 2, 3, 4, 5, 6, "last"]

# Three of the points lie near the origin, so each distance from it is drawn as its cube root.
PIXELS, REACH = 60, 1.2
CENTRES = REACH * ((2 * np.arange(PIXELS) + 1) / PIXELS - 1)
CANVAS = np.stack(np.meshgrid(CENTRES, -CENTRES), axis=-1).reshape(-1, 2)
PLANE = CANVAS * (CANVAS**2).sum(axis=1, keepdims=True)


def on_canvas(points: Floats) -> Floats:
    """Where points of the plane are drawn."""
    return points / np.linalg.norm(points, axis=1, keepdims=True) ** (2 / 3)


def fit_all(
    samples: Sequence[str], gammas: Sequence[float], noises: Sequence[float], losses: Sequence[str]
) -> dict[Case, ModaBoostClassifier]:
    """Fit every architecture to each "plain" or "mirrored" sample, under each loss."""
    fits = {}
    for case in product(samples, gammas, noises, losses, MODELS):
        sample, gamma, noise, loss, model = case
        X, y, weight = long_servedio(gamma, noise, mirrored=sample == "mirrored")
        architecture = Linear(intercept=sample == "mirrored") if model == "linear" else model
        fits[case] = ModaBoostClassifier(architecture, loss, n_jobs=1).fit(X, y, weight)
    return fits


def clean_points(sample: str, gamma: float) -> tuple[Floats, Any]:
    X, y, _ = long_servedio(gamma, mirrored=sample == "mirrored")
    return X[: len(y) // 2], y[: len(y) // 2]


def region_path(positive: Any) -> str:
    """An SVG stroke along each run of positive pixels."""
    rows, ends = np.nonzero(np.diff(positive.reshape(PIXELS, -1), prepend=False, append=False))
    runs = zip(rows[::2].tolist(), ends[::2].tolist(), ends[1::2].tolist(), strict=True)
    return "".join(f"M{start} {row}H{stop}" for row, start, stop in runs)


def point_marks(sample: str, gamma: float) -> str:
    points, clean = clean_points(sample, gamma)
    spots = PIXELS / 2 * (1 + on_canvas(points) * [1, -1] / REACH) - [1.8, 2.3]
    return "".join(
        f'<rect x="{left:.1f}" y="{top:.1f}" width="3.6" height="3.6" rx="{2 * label}" '
        f'fill="{COLORS["positive" if label else "negative"]}"/>'
        for (left, top), label in zip(spots, clean, strict=True)
    )


def looks(case: Case, clf: ModaBoostClassifier) -> list[tuple[str, str]]:
    """The region called positive and the numbers under it, after each of `ROUNDS`."""
    sample, gamma, noise, *_ = case
    points, clean = clean_points(sample, gamma)
    X, n = np.vstack([points, PLANE]), len(points)

    def look(proba: Floats, when: str) -> tuple[str, str]:
        positive = proba[:, 1] > proba[:, 0]
        accuracy = np.mean(positive[:n] == clean)
        error = np.abs(proba[:n, 1] - np.where(clean, 1 - noise, noise)).mean()
        numbers = f"accuracy {accuracy:.0%}\nposterior error {error:.3f}\n{when}"
        return region_path(positive[n:]), numbers

    total = sum(1 for _ in clf.staged_raw_score(points))
    early = islice(clf.staged_predict_proba(X), max(min(total, len(ROUNDS)) - 1, 0))
    shown = [look(proba, f"round {t} of {total}") for t, proba in enumerate(early, 1)]
    last = look(clf.predict_proba(X), f"ends at round {total}")
    return shown + [last] * (len(ROUNDS) - len(shown))


def slider(label: str, name: str, values: Sequence[Any], start: Any) -> str:
    return (
        f'<label>{label}: <span data-value="{name}">{start}</span><input type="range" '
        f'name="{name}" min="0" max="{len(values) - 1}" value="{values.index(start)}" '
        f'aria-label="{label}"></label>'
    )


def menu(name: str, options: Sequence[str]) -> str:
    """A choice of one option is no choice, so it stays out of sight."""
    items = "".join(f'<option value="{i}">{option}</option>' for i, option in enumerate(options))
    select = f'<select name="{name}" aria-label="{name}">{items}</select>'
    return f"<label{' hidden' * (len(options) == 1)}>{name}{select}</label>"


def panel(model: str, look: tuple[str, str], points: str) -> str:
    region, numbers = look
    return (
        f'<div class="panel"><b>{MODELS[model]}</b><svg viewBox="0 -0.5 {PIXELS} {PIXELS}" '
        f'role="img" aria-label="Decision regions: {MODELS[model]}">'
        f'<path class="region" d="{region}"/><g class="points">{points}</g></svg>'
        f'<div class="numbers">{numbers}</div></div>'
    )


def explorer(
    fits: Mapping[Case, ModaBoostClassifier], gamma: float = 0.08, noise: float = 0.25
) -> Any:
    """The figure for a full grid of fits, keyed as `fit_all` keys them.

    It opens on this margin and noise rate, and on the first sample and loss. That setting is drawn
    here, so that it shows where no script runs.
    """
    from IPython.display import HTML

    seen: dict[Any, Any] = {case: looks(case, clf) for case, clf in fits.items()}
    axes: list[list[Any]] = [list(dict.fromkeys(case[i] for case in seen)) for i in range(4)]
    samples, gammas, noises, losses = axes
    texts: dict[str, int] = {}  # many fits look alike, so each text is stored once
    numbered = {
        ",".join(map(str, place)): [
            [[texts.setdefault(text, len(texts)) for text in look] for look in seen[*key, model]]
            for model in MODELS
        ]
        for place, key in zip(np.ndindex(*map(len, axes)), product(*axes), strict=True)
    }
    data = {
        "values": {"gamma": gammas, "noise": noises, "round": ROUNDS},
        "points": [[point_marks(sample, g) for g in gammas] for sample in samples],
        "fits": numbered,
        "texts": list(texts),
    }
    marks, opening = point_marks(samples[0], gamma), (samples[0], gamma, noise, losses[0])
    panels = "".join(panel(model, seen[*opening, model][-1], marks) for model in MODELS)
    style, script = (
        files(__package__).joinpath(f"explorer.{kind}").read_text("utf-8") for kind in ("css", "js")
    )
    return HTML(f"""<figure class="verdict tex2jax_ignore"><style>{style}</style>
<fieldset disabled aria-label="Choose an experiment">
{slider("margin γ", "gamma", gammas, gamma)}{slider("noise rate ρ", "noise", noises, noise)}
{slider("round", "round", ROUNDS, "last")}{menu("sample", samples)}{menu("loss", losses)}</fieldset>
<p class="still">The controls need JavaScript, and in Jupyter a trusted notebook.</p>
<div class="panels" aria-live="polite">{panels}</div>
<figcaption>One booster, five models. Each calls the blue region positive (<i>p</i> &gt; ½), so a
point is right if it lies on its own colour. The posterior error is the mean distance of <i>p</i>
from the true chance of a positive label. Distances from the centre are drawn as their cube roots.
</figcaption>
<script>(() => {{const data = {json.dumps(data, separators=(",", ":"))};
{script}}})()</script></figure>""")
