"""Validate, print and plot what a certificate has recorded."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from modalit._boosting.promise import Promise
from modalit._display.figures import COLORS, new_axes

if TYPE_CHECKING:
    from modalit._boosting.certificate import Certificate

REASONS = {
    "rounds spent": "raise n_rounds to go on",
    "validation": "more rounds did not lower the loss on held-out rows",
    "no edge left": "no step that the model's options allow would lower the risk",
}


def check_record(record: Certificate) -> None:
    """Refuse what no run can have measured, as a damaged file might hold."""
    if not (isinstance(record.stopped, str) and record.stopped in REASONS):
        raise ValueError(f"A fit stops for one of {list(REASONS)}, not {record.stopped!r}.")
    for name in ("risk", *Promise._fields):
        values = getattr(record, name)
        if not (isinstance(values, np.ndarray) and values.dtype == float and values.ndim == 1):
            raise ValueError(f"The certificate's {name} must be a flat array of floats.")
        if not np.isfinite(values).all():
            raise ValueError(f"The certificate's {name} must be finite.")
        if name != "risk" and len(values) != len(record.risk) - 1:
            raise ValueError(f"The certificate's {name} must have one entry fewer than its risk.")
    shares = np.append(record.edge, record.mean_weight)
    if (shares <= 0).any() or (shares > 1 + 1e-6).any():
        raise ValueError("The certificate's edge and mean_weight must lie in (0, 1].")
    if (record.promised < 0).any() or (record.compliance <= 0).any():
        raise ValueError("The certificate's promised and compliance must be positive.")


def summary(certificate: Certificate, headline: str) -> str:
    first, last, promised = certificate.risk[0], certificate.risk[-1], certificate.promised.sum()
    lines = {
        "stopped": f"{certificate.stopped} ({REASONS[certificate.stopped]})",
        "risk": f"{first:.4g} → {last:.4g}, a fall of {first - last:.4g}; {promised:.4g} promised",
    }
    for name in ("edge", "compliance") if len(certificate.edge) else ():
        values = getattr(certificate, name)
        lines[name] = f"least {values.min():.3g}, median {np.median(values):.3g}"
    title = f"Certificate for the {certificate.loss.name} loss: {headline}"
    return "\n".join([title, *(f"  {name:<12}{text}" for name, text in lines.items())])


def plot_rounds(certificate: Certificate, ax: Any) -> Any:
    from matplotlib.ticker import MaxNLocator

    ax, rounds = new_axes(ax), np.arange(1, len(certificate.risk))
    color, marker = COLORS.get(certificate.loss.name, "black"), "." if len(rounds) < 60 else ""
    ax.plot(rounds, -np.diff(certificate.risk), marker + "-", color=color, label="delivered")
    ax.plot(rounds, certificate.promised, marker + "--", color=COLORS["other"], label="promised")
    ax.set(xlabel="round", ylabel="fall in risk", xlim=(0, len(rounds) + 1))
    ax.set_yscale("log" if len(rounds) else "linear")
    ax.xaxis.set_major_locator(MaxNLocator("auto", integer=True))
    ax.legend()
    return ax


def plot_parts(runs: list[Certificate], ax: Any) -> Any:
    ax = new_axes(ax)
    promised = np.concatenate([run.promised for run in runs])
    fall = np.concatenate([-np.diff(run.risk) for run in runs])
    color, diagonal = COLORS.get(runs[0].loss.name, "black"), np.sort(promised)
    ax.plot(promised, fall, ".", color=color, label=f"the rounds of {len(runs)} boosters")
    ax.plot(diagonal, diagonal, "--", color=COLORS["other"], label="exactly as promised")
    scale = "log" if len(fall) else "linear"
    ax.set(xlabel="promised fall in risk", ylabel="delivered fall", xscale=scale, yscale=scale)
    ax.legend()
    return ax
