"""The layered drawing and the DOT export."""

import html
import re
import shutil
import subprocess
from itertools import combinations

import matplotlib.pyplot as plt
import numpy as np
import pytest
from matplotlib.colors import to_rgb

from modalit._display.figures import COLORS
from modalit._display.graphs import Edge, Graph, Node, draw_graph, to_dot, wrapped
from tests.tools import require

AWKWARD = [
    'say "no"',
    "ends in \\",
    "\\N\\l\\G",
    '"]; n0 -> n9 [label="',
    "<b>&lt;",
    "two\nlines",
    "$x^$",
    "größe ≤ 3",
]
STRING = r'"((?:[^"\\\n]|\\.)*)"'


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


def as_graphviz_shows(string):
    escapes = {"n": "\n", "\\": "\\", '"': '"'}
    return html.unescape(re.sub(r"\\(.)", lambda match: escapes[match[1]], string))


def random_graph(n_nodes, merging, seed):
    rng = np.random.default_rng(seed)
    nodes = [Node("e" * rng.integers(1, 60), rng.choice([None, -0.5, 1.0])) for _ in range(n_nodes)]
    edges = [
        Edge(int(source), target)
        for target in range(1, n_nodes)
        for source in set(rng.integers(target, size=1 + (rng.random() < merging)))
    ]
    return Graph(nodes, edges)


@pytest.mark.parametrize("text", AWKWARD)
def test_dot_keeps_text_as_text(text):
    lines = to_dot(Graph([Node(text), Node("leaf", 1.0)], [Edge(0, 1, text)])).splitlines()
    assert len(lines) == 7
    node = re.fullmatch(rf"  n0 \[label={STRING}\];", lines[3])
    edge = re.fullmatch(rf"  n0 -> n1 \[label={STRING}\];", lines[5])
    assert as_graphviz_shows(node[1]) == as_graphviz_shows(edge[1]) == text


LONG_TEXTS = {
    "categories": "city in {" + ", ".join(f"'{i} {'é&long name ' * 9}'" for i in range(200)) + "}",
    "one word": "\\" * 30_000,
    "lines": "a\n\nb" * 400,
}


@pytest.mark.parametrize("name", LONG_TEXTS)
def test_dot_writes_a_long_text_whole_in_short_strings(name):
    text = LONG_TEXTS[name]
    strings = re.findall(STRING, to_dot(Graph([Node(text)], [])))
    assert max(len(string.encode()) for string in strings) < 16_000
    shown = "".join(map(as_graphviz_shows, strings))
    assert (shown if name == "lines" else shown.replace("\n", "")) == text


def test_graphviz_draws_long_texts():
    require(shutil.which("dot"), "needs Graphviz")
    nodes = [Node("root"), *map(Node, LONG_TEXTS.values())]
    dot = to_dot(Graph(nodes, [Edge(0, 1), Edge(0, 2), Edge(0, 3)]))
    svg = subprocess.check_output(["dot", "-Tsvg"], input=dot.encode()).decode()
    assert html.unescape(svg).count("é&long name") == 200 * 9


def test_a_threshold_stays_on_the_line_of_its_sign():
    assert wrapped("worst perimeter mm ≤ 105.9") == "worst perimeter mm\n≤ 105.9"


def test_dot_spells_out_control_characters():
    dot = to_dot(Graph([Node("a\0b\rc\ud800")], []))
    assert as_graphviz_shows(re.search(STRING, dot)[1]) == r"a\x00b\rc\ud800"


def test_awkward_text_is_drawn_as_it_is():
    graph = Graph([Node(text) for text in AWKWARD], [Edge(i // 2, i + 1) for i in range(7)])
    ax = draw_graph(graph)
    ax.figure.canvas.draw()
    assert [t.get_text().split() for t in ax.texts] == [text.split() for text in AWKWARD]


@pytest.mark.parametrize(("n_nodes", "merging"), [(1, 0), (12, 0), (12, 0.5), (3000, 0.2)])
def test_boxes_stay_apart_and_the_cut_is_declared(n_nodes, merging):
    graph = random_graph(n_nodes, merging, seed=n_nodes)
    ax = draw_graph(graph)
    ax.figure.canvas.draw()
    boxes = [t.get_bbox_patch().get_window_extent() for t in ax.texts if t.get_text()[0] == "e"]
    assert not any(a.overlaps(b) for a, b in combinations(boxes, 2))
    assert ax.figure.get_figwidth() <= 7.6
    notes = [t.get_text() for t in ax.texts if "nodes" in t.get_text()]
    assert len(notes) == (len(boxes) < n_nodes)
    assert all(note.startswith(f"{len(boxes)} of {n_nodes:,} nodes") for note in notes)
    assert to_dot(graph).count("->") == len(graph.edges)


def test_the_drawing_shrinks_into_the_callers_axes():
    figure, (ax, _) = plt.subplots(1, 2, figsize=(5, 2))
    assert draw_graph(random_graph(20, 0.2, seed=0), ax) is ax
    figure.canvas.draw()
    assert all(ax.bbox.contains(*t.get_window_extent().get_points().mean(axis=0)) for t in ax.texts)
    assert max(t.get_fontsize() for t in ax.texts) < 8


def test_no_colour_has_two_meanings_and_each_shows_on_white():
    luminance = np.array([to_rgb(c) for c in COLORS.values()]) ** 2.2 @ [0.2126, 0.7152, 0.0722]
    assert len(set(COLORS.values())) == len(COLORS)
    assert (1.05 / (luminance + 0.05) >= 2).all()
