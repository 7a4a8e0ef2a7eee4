"""Matplotlib figures for Jupyter and the book, in one palette.

Matplotlib is imported only once something is drawn, since a fit has no use for it.
"""

import base64
import io
from html import escape
from typing import Any

COLORS = {
    # architectures: Okabe and Ito's palette
    "linear": "#D55E00", "tree": "#009E73", "adt": "#0072B2", "knn": "#CC79A7",
    "lbp": "#E69F00", "forest": "#56B4E9", "auto": "#000000",
    # losses: from Paul Tol's muted palette
    "log": "#332288", "square": "#44AA99", "matusita": "#999933", "asymmetric": "#882255",
    # labels, and everything that is not ours
    "positive": "#2166AC", "negative": "#B2182B", "other": "#777777",
}  # fmt: skip


def new_axes(ax: Any = None, size: tuple[float, float] = (7, 3.2)) -> Any:
    """The caller's axes, or new ones of this size in inches."""
    import matplotlib.pyplot as plt

    return plt.subplots(figsize=size, layout="constrained")[1] if ax is None else ax


def png(figure: Any) -> tuple[str, int]:
    """A figure on white, which stays legible on a dark page: its data URL and its CSS width."""
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", dpi=150, facecolor="white", bbox_inches="tight")
    pixels = int.from_bytes(buffer.getvalue()[16:20])  # the width, from the PNG's header
    return f"data:image/png;base64,{base64.b64encode(buffer.getvalue()).decode()}", pixels * 2 // 3


def image_html(figure: Any, alt: str) -> str:
    """Close a figure, and return it as an <img>."""
    import matplotlib.pyplot as plt

    source, width = png(figure)
    plt.close(figure)
    return f'<img src="{source}" alt="{escape(alt)}" style="width:{width}px;max-width:100%">'


def draw_text(text: str, ax: Any = None) -> Any:
    """The drawing of a model that has no better one."""
    ax = new_axes(ax, (7, 0.3 + 0.2 * len(text.splitlines())))
    ax.text(0, 1, text, va="top", family="monospace", parse_math=False)
    ax.set_axis_off()
    return ax


def model_html(model: Any) -> str:
    """How Jupyter shows a fitted model."""
    return image_html(model.draw().figure, repr(model).partition("\n")[0])
