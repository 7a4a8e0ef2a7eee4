"""How the chapters show their figures."""

import re
from html import escape

import matplotlib.pyplot as plt
from matplotlib.figure import Figure

from modalit._book.narrow import stack_panels
from modalit._display.figures import image_html, png


def book_style() -> None:
    """Give the figures of a chapter the book's look."""
    plt.rc("figure", figsize=(7, 3.2))
    plt.rc("figure.constrained_layout", use=True)
    plt.rc("axes", titlesize=11, prop_cycle=plt.cycler(color=["#222222", "#777777", "#BBBBBB"]))
    plt.rc("axes.spines", top=False, right=False)
    plt.rc("legend", frameon=False)
    plt.rc("font", size=10)


def show(figure: Figure, caption: str, *, alt: str) -> None:
    """Display a figure with its caption and a description for readers who cannot see it."""
    from IPython.display import HTML, display

    image, words = image_html(figure, alt), escape(caption)
    if figure.get_figwidth() > 4.5 and stack_panels(figure):
        source = f'<source media="(max-width: 540px)" srcset="{png(figure)[0]}">'
        image = f"<picture>{source}{image}</picture>"
        if re.search(r"\b(left|right)[:,)]|\b(on|at) the (left|right)\b", caption, re.IGNORECASE):
            words += '<span class="stacked" style="display:none"> Here left is above right.</span>'
    text = f'<figcaption class="tex2jax_ignore">{words}</figcaption>'
    display(HTML(f"<figure>{image}{text}</figure>"))
