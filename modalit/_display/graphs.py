"""Draw a model that is a graph, or write it in the DOT language."""

import re
import textwrap
from collections import defaultdict
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import isotonic_regression

from modalit._display.figures import COLORS, new_axes


class Node(NamedTuple):
    """A box of text. A value has a `lean` towards a label, from −1 to 1; a test has none."""

    text: str
    lean: float | None = None


class Edge(NamedTuple):
    source: int
    target: int
    text: str = ""


class Graph(NamedTuple):
    """Node 0 is the root, every edge leads to a later node, and early nodes matter most."""

    nodes: list[Node]
    edges: list[Edge]


def printable(text: str) -> str:
    """Spell out control characters, other than the line break."""
    return "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in text)


LONG = 1000  # characters; escaped and in UTF-8, still far below Graphviz's 16,384 bytes a string
PIECE = re.compile(rf".{{1,120}}(?:, |$)|.{{1,{LONG}}}?(?:, |$)|.{{{LONG}}}")


def quoted(text: str) -> str:
    """A DOT string that Graphviz shows as this very text.

    Graphviz limits the length of a string and the width of a box. So a long text is broken into
    lines, after commas where it has them, and written as a sum of strings.
    """
    escapes = {"\\": "\\\\", '"': '\\"', "\n": "\\n", "&": "&amp;"}
    pieces = [text := printable(text)]
    if len(text) > LONG:
        *lines, last = [part for line in text.split("\n") for part in PIECE.findall(line) or [""]]
        pieces = [*(line + "\n" for line in lines), last]
    return " + ".join('"' + "".join(escapes.get(c, c) for c in piece) + '"' for piece in pieces)


def to_dot(graph: Graph) -> str:
    """The whole graph in the DOT language."""
    lines = ["digraph model {", "  ordering=out;", "  node [shape=box];"]
    for i, node in enumerate(graph.nodes):
        style = "" if node.lean is None else ", style=rounded"
        lines.append(f"  n{i} [label={quoted(node.text)}{style}];")
    lines += [f"  n{e.source} -> n{e.target} [label={quoted(e.text)}];" for e in graph.edges]
    return "\n".join([*lines, "}\n"])


FONT, LETTER, LINE = 8, 0.07, 0.135  # points; then a letter's width and a line's height in inches
MAX_WIDTH, MAX_LAYERS = 7.4, 11


class Box(NamedTuple):
    """A place in a layer: for a node, or without text for an edge that passes through."""

    layer: int
    text: str = ""

    @property
    def width(self) -> float:
        return LETTER * max(map(len, self.text.split("\n"))) + (0.24 if self.text else 0.1)

    @property
    def height(self) -> float:
        return LINE * (self.text.count("\n") + 1) + 0.06 if self.text else 0.0


def wrapped(text: str) -> str:
    """At most four short lines, with no break between ≤ and its threshold."""
    parts = printable(text[:200]).replace(" ≤ ", " ≤\N{NO-BREAK SPACE}").split("\n")
    lines = [line for part in parts for line in textwrap.wrap(part, 21, break_on_hyphens=False)]
    lines = [line.replace("≤\N{NO-BREAK SPACE}", "≤ ") for line in lines]
    return "\n".join(lines if len(lines) <= 4 else [*lines[:3], "…"]) or " "


def choose_boxes(graph: Graph) -> tuple[dict[int, Box], dict[Edge, list[int]]]:
    """Admit nodes in order while they fit. Return their boxes, and each edge's chain of boxes.

    A node goes one layer below its lowest parent. An edge that skips layers gets an empty box in
    each, which reserves its lane. Below a full layer edges run almost flat, so only one follows.
    """
    incoming = defaultdict(list)
    for edge in graph.edges:
        incoming[edge.target].append(edge)
    boxes: dict[int, Box] = {}
    chains: dict[Edge, list[int]] = {}
    used, n_layers = np.zeros(MAX_LAYERS), MAX_LAYERS
    for i, node in enumerate(graph.nodes):
        if any(edge.source not in boxes for edge in incoming[i]):
            continue
        layer = max((boxes[edge.source].layer + 1 for edge in incoming[i]), default=0)
        if layer >= n_layers:
            continue
        new, routes = {i: Box(layer, wrapped(node.text))}, {}
        for edge in incoming[i]:
            crossed = range(boxes[edge.source].layer + 1, layer)
            passing = {-len(boxes) - len(new) - k: Box(j) for k, j in enumerate(crossed)}
            new |= passing
            routes[edge] = [edge.source, *passing, i]
        layers, widths = zip(*((box.layer, box.width) for box in new.values()), strict=True)
        needed = used + np.bincount(layers, widths, MAX_LAYERS)
        if needed.max() <= MAX_WIDTH:
            boxes, chains, used = boxes | new, chains | routes, needed
        else:
            n_layers = min(n_layers, layer + 2)
    return boxes, chains


def spread_out(wanted: list[float], widths: list[float]) -> list[float]:
    """The centres nearest to those wanted that keep the boxes in order, apart and on the page.

    The boxes stay apart exactly when their shifts from a tight packing never decrease, so the
    least-squares placement is an isotonic regression.
    """
    packed = np.cumsum(widths) - np.divide(widths, 2)
    slack = isotonic_regression(wanted - packed).x
    return list(packed + np.clip(slack, 0, max(0, MAX_WIDTH - sum(widths))))


def place_boxes(boxes: dict[int, Box], chains: dict[Edge, list[int]]) -> dict[int, float]:
    """Sweep down and up, moving each box towards the mean of its neighbours in the last layer."""
    above, below, layers = defaultdict(list), defaultdict(list), defaultdict(list)
    for chain in chains.values():
        for upper, lower in pairwise(chain):
            above[lower].append(upper)
            below[upper].append(lower)
    for i, box in boxes.items():
        layers[box.layer].append(i)
    x = dict.fromkeys(boxes, MAX_WIDTH / 2)
    for neighbours in [above, below] * 3:
        for _, layer in sorted(layers.items(), reverse=neighbours is below):
            wanted = {i: float(np.mean([x[j] for j in neighbours[i] or [i]])) for i in layer}
            if neighbours is above:
                layer.sort(key=wanted.__getitem__)
            centres = spread_out([wanted[i] for i in layer], [boxes[i].width for i in layer])
            x.update(zip(layer, centres, strict=True))
    return x


def draw_graph(graph: Graph, ax: Any = None) -> Any:
    """Draw as much of the graph as stays legible, on the given axes or new ones; return them."""
    from matplotlib.colors import to_rgba

    boxes, chains = choose_boxes(graph)
    x, heights = place_boxes(boxes, chains), np.zeros(max(b.layer for b in boxes.values()) + 1)
    for box in boxes.values():
        heights[box.layer] = max(heights[box.layer], box.height)
    y = np.cumsum(heights + 0.32) - heights / 2 - 0.27
    shown = [i for i in boxes if i >= 0]
    cut = {edge.source for edge in graph.edges if edge not in chains}
    left = min(x[i] - box.width / 2 for i, box in boxes.items())
    right = max(x[i] + box.width / 2 for i, box in boxes.items())
    size = np.array([right - left, y[-1] + heights[-1] / 2 + (0.4 if cut else 0.05)])
    room = size if ax is None else ax.bbox.size / ax.figure.dpi
    ax = new_axes(ax, (size[0] + 0.1, size[1] + 0.1))
    scale = min(1.0, *(room / size))
    style = {"ha": "center", "va": "center", "fontsize": FONT * scale, "parse_math": False}
    blank = {"facecolor": "white", "edgecolor": "none", "pad": 0.5}

    for edge, chain in chains.items():
        path = np.array(
            [(x[i], y[boxes[i].layer] + s * (boxes[i].height or heights[boxes[i].layer]) / 2)
             for i in chain for s in (-1, 1)][1:-1]
        )  # fmt: skip
        ax.plot(*path.T, color=COLORS["other"], linewidth=0.8)
        if edge.text:
            middle = 0.45 * path[0] + 0.55 * path[1]
            ax.text(*middle, wrapped(edge.text), bbox=blank, color="#444444", **style)
    for i in shown:
        lean, centre = graph.nodes[i].lean, y[boxes[i].layer]
        frame = {"boxstyle": "square,pad=0.35", "facecolor": "white", "linewidth": 0.8}
        if lean is not None:
            tint = to_rgba(COLORS["positive" if lean > 0 else "negative"])
            fill = 1 - 0.4 * abs(lean) * (1 - np.array(tint))
            frame |= {"boxstyle": "round,pad=0.35,rounding_size=0.7", "facecolor": fill}
        frame["linestyle"] = (0, (3, 2)) if i in cut else "solid"
        ax.text(x[i], centre, boxes[i].text, bbox=frame, color="black", **style)
    if cut:
        note = f"{len(shown):,} of {len(graph.nodes):,} nodes; dashed boxes have more below"
        ax.text((left + right) / 2, size[1] - 0.1, note, fontstyle="italic", **style)

    margin = (room[0] / scale - size[0]) / 2
    ax.set(xlim=(left - margin, right + margin), ylim=(room[1] / scale, 0))
    ax.set_axis_off()
    return ax
