"""A report as sections of sentences and short tables, written as text or as HTML."""

from collections.abc import Sequence
from dataclasses import dataclass
from html import escape
from textwrap import fill
from typing import NamedTuple

# Text takes the page's colour, and everything else lets the page through, so any theme suits.
BAR, RULE, WARNING = "rgba(66,146,214,0.6)", "rgba(128,128,128,0.35)", "rgb(230,159,0)"
CELL = "padding:0.15em 0.45em;border:none;background:none;vertical-align:middle"


class Bar(NamedTuple):
    """A share, and its bounds if it has any."""

    share: float
    low: float | None = None
    high: float | None = None

    def __str__(self) -> str:
        if 0.995 <= self.share < 1 and self.low is None:
            return ">99%"
        digits = int(0 < self.share < 0.095)
        share, low, high = (f"{100 * (x or 0):.{digits}f}" for x in self)
        return f"{share}%" if low == high else f"{share}% ({low}–{high})"


@dataclass(frozen=True)
class Section:
    """A heading, a few sentences, and a table whose cells are names, counts or bars."""

    title: str
    text: str = ""
    header: Sequence[str] = ()
    rows: Sequence[Sequence[str | int | Bar]] = ()
    is_warning: bool = False


def brief(value: object, most: int = 32) -> str:
    """A user's name for something, on one short line. Long names often differ at the end."""
    text = "".join(c if c.isprintable() else repr(c)[1:-1] for c in str(value))
    return text if len(text) <= most else f"{text[: most // 2]}…{text[1 - most // 2 :]}"


def written(cell: str | int | Bar) -> str:
    return f"{cell:,}" if isinstance(cell, int) else str(cell)


def as_text(sections: Sequence[Section]) -> str:
    blocks = []
    for section in sections:
        lines = [section.title, fill(section.text, 80, initial_indent="  ", subsequent_indent="  ")]
        if section.rows:
            table = [section.header, *([written(cell) for cell in row] for row in section.rows)]
            widths = [max(map(len, column)) for column in zip(*table, strict=True)]
            pads = [str.rjust if isinstance(cell, int) else str.ljust for cell in section.rows[0]]
            for row in table:
                cells = (pad(c, width) for pad, c, width in zip(pads, row, widths, strict=True))
                lines.append(f"    {'  '.join(cells)}".rstrip())
        blocks.append("\n".join(filter(None, lines)))
    return "\n\n".join(blocks)


def draw(bar: Bar, full: float) -> str:
    """The figure, over a bar with a line from bound to bound."""
    share, low, high = (100 * (x or 0) / full for x in bar)
    marks = [
        f"left:0;width:{share:.1f}%;top:0;height:8px;background:{BAR}",
        f"left:{low:.1f}%;width:{high - low:.1f}%;top:3px;height:2px;background:currentColor",
    ]
    inside = "".join(f'<div style="position:absolute;{mark}"></div>' for mark in marks)
    figure = f'<div style="white-space:nowrap">{escape(str(bar))}</div>'
    return f'{figure}<div style="position:relative;height:8px;min-width:3em">{inside}</div>'


def cell_html(cell: str | int | Bar, full: float) -> str:
    """Only a long name may break inside a word."""
    if isinstance(cell, Bar):
        return draw(cell, full)
    text = escape(written(cell))
    return f'<div style="overflow-wrap:anywhere">{text}</div>' if len(written(cell)) > 12 else text


def table_html(section: Section) -> str:
    bars = [cell for row in section.rows for cell in row if isinstance(cell, Bar)]
    full = max([0.01, *(max(bar.share, bar.high or 0) for bar in bars)])
    full = 1.0 if full > 0.5 else full
    styles = [
        f"{CELL};text-align:{'right' if isinstance(cell, int) else 'left'}"
        + (f";width:{30 if len(bars) == len(section.rows) else 22}%" * isinstance(cell, Bar))
        for cell in section.rows[0]
    ]
    head = "".join(
        f'<th style="{style};font-weight:normal;font-style:italic">{escape(name)}</th>'
        for name, style in zip(section.header, styles, strict=True)
    )
    lines = [f'<tr style="background:none;border-bottom:1px solid {RULE}">{head}</tr>']
    for row in section.rows:
        cells = (cell_html(cell, full) for cell in row)
        line = "".join(f'<td style="{s}">{c}</td>' for s, c in zip(styles, cells, strict=True))
        lines.append(f'<tr style="background:none;border:none">{line}</tr>')
    style = "display:table;table-layout:auto;width:100%;margin:0.3em 0 0;border-collapse:collapse"
    style += ";color:inherit;font-size:min(0.9em,3vw)"
    return f'<table style="{style}">{"".join(lines)}</table>'


def as_html(sections: Sequence[Section]) -> str:
    """The first section's title is the headline."""
    blocks = []
    for k, section in enumerate(sections):
        edge = f";border-left:3px solid {WARNING};padding-left:0.7em" * section.is_warning
        blocks.append(
            f'<div style="margin:0.9em 0{edge}">'
            f'<div style="font-weight:bold;font-size:{1 if k else 1.2}em">'
            f"{escape(section.title)}</div><div>{escape(section.text)}</div>"
            f"{table_html(section) if section.rows else ''}</div>"
        )
    frame = f"max-width:44em;padding:0 1em;border:1px solid {RULE};border-radius:6px"
    return (  # the classes keep MathJax away from a name with dollar signs
        f'<div class="tex2jax_ignore mathjax_ignore" style="{frame};font-size:0.95em;'
        f'line-height:1.4;overflow-wrap:break-word">{"".join(blocks)}</div>'
    )


def as_page(sections: Sequence[Section]) -> str:
    return (
        '<!doctype html><html lang="en"><head><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        '<meta name="color-scheme" content="light dark"><title>Label audit</title></head>'
        '<body style="font-family:system-ui,sans-serif;max-width:46em;margin:1em auto">'
        f"<main>{as_html(sections)}</main></body></html>"
    )
