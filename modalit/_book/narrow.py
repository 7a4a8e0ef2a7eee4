"""Lay a wide figure out again for a phone, so that its letters keep their size."""

import warnings
from itertools import combinations
from typing import Any

from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine

WIDTH = 3.5  # inches, which the site shows as 350 pixels


def collisions(figure: Figure) -> int:
    """How many pairs of texts overlap, as the figure was last drawn."""
    texts: list[Any] = [*figure.texts, *figure.legends]
    for ax in figure.axes:
        texts += [*ax.texts, ax.title, ax.xaxis.label, ax.yaxis.label, ax.get_legend()]
        for axis, limits in [(ax.xaxis, ax.get_xlim()), (ax.yaxis, ax.get_ylim())]:
            ticks = zip(axis.get_majorticklocs(), axis.get_majorticklabels(), strict=False)
            texts += [t for at, t in ticks if min(limits) <= at <= max(limits)]
    level = [t for t in texts if t and t.get_visible() and getattr(t, "get_rotation", int)() != 45]
    boxes = [box for text in level if (box := text.get_window_extent()).width > 0]
    return sum(a.padded(-1).overlaps(b.padded(-1)) for a, b in combinations(boxes, 2))


def stack_panels(figure: Figure) -> bool:
    """Rearrange a drawn grid of axes in one or two columns. Return whether the result is legible.

    A drawing without axes is left alone, since its parts were placed by the inch.
    """
    places = {ax: spec for ax in figure.axes if (spec := ax.get_subplotspec())}
    grids = {spec.get_gridspec() for spec in places.values()}
    plain = isinstance(figure.get_layout_engine(), ConstrainedLayoutEngine) and len(grids) == 1
    if not plain or not all(ax.axison for ax in places):
        return False
    before, (width, height) = collisions(figure), figure.get_size_inches()
    old_rows, old_columns = grids.pop().get_geometry()
    cells = sorted({spec.num1 for spec in places.values()})  # twin axes share a cell
    columns = 2 if width / old_columns < 1.9 else 1
    rows = -(-len(cells) // columns)
    grid = figure.add_gridspec(rows, columns)
    for ax, spec in places.items():
        ax.set_subplotspec(grid[cells.index(spec.num1)])
        # Panels that shared their labels with a neighbour may have lost that neighbour.
        row = [other for other, at in places.items() if at.rowspan == spec.rowspan]
        leftmost = cells.index(spec.num1) % columns == 0
        if leftmost and ax is not row[0] and ax.get_shared_y_axes().joined(ax, row[0]):
            ax.tick_params(labelleft=True)
            ax.set_ylabel(ax.get_ylabel() or row[0].get_ylabel())
        foot = [other for other, at in places.items() if at.colspan == spec.colspan][-1]
        if old_columns > columns and ax is not foot and ax.get_shared_x_axes().joined(ax, foot):
            ax.tick_params(labelbottom=True)
            ax.set_xlabel(ax.get_xlabel() or foot.get_xlabel())
    if old_rows > 1 and old_columns > columns:
        # In a table of panels, the label of a row and the title of a column name each panel.
        titles = {s.colspan.start: a.get_title() for a, s in places.items() if s.is_first_row()}
        names = {s.rowspan.start: a.get_ylabel() for a, s in places.items() if s.is_first_col()}
        for ax, spec in places.items():
            ax.set_title(ax.get_title() or titles.get(spec.colspan.start, ""), size=9)
            ax.set_ylabel(ax.get_ylabel() or names.get(spec.rowspan.start, ""))
    extra = 0.0
    for legend in list(figure.legends):
        handles: Any = legend.legend_handles
        labels = [text.get_text() for text in legend.get_texts()]
        legend.remove()
        across = 2 if max(map(len, labels)) <= 18 else 1
        figure.legend(handles, labels, loc="outside upper center", ncols=across)
        extra += 0.2 * len(labels) / across
    each = height / old_rows if old_columns == 1 else min(height / old_rows, 2.7)
    figure.set_size_inches(WIDTH, rows * each + extra)
    with warnings.catch_warnings(record=True, action="always") as complaints:
        figure.draw_without_rendering()
    keys = [(key, ax.bbox.width * (columns == 1)) for ax in places if (key := ax.get_legend())]
    return (
        not complaints
        and figure.get_tightbbox().width < WIDTH + 0.4
        and all(ax.bbox.width > 0.45 * WIDTH / columns * figure.dpi for ax in places)
        and all(key.get_window_extent().width < room for key, room in keys)
        and collisions(figure) <= before
    )
