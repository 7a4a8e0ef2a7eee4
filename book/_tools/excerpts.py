"""The text of a page, as the passages from which a search result takes its excerpt."""

import re
import unicodedata
from contextlib import suppress

from docutils import nodes
from sphinx import addnodes


def letter(match: re.Match[str]) -> str:
    with suppress(KeyError):
        case = "capital" if match[1].istitle() else "small"
        return unicodedata.lookup(f"greek {case} letter {match[1].replace('ambda', 'amda')}")
    return match[0]


def words(node: nodes.Node) -> str:
    """The text of a node. A formula that needs typesetting becomes an ellipsis."""
    if isinstance(node, nodes.math):
        text = re.sub(r"\\([a-zA-Z]+)", letter, node.astext())
        return "…" if re.search(r"[\\{]", text) else text
    if isinstance(node, nodes.raw):
        return ""
    return node.astext() if isinstance(node, nodes.Text) else "".join(map(words, node.children))


def anchors(node: nodes.Element) -> list[str]:
    """The sections and the reference entries that hold a node."""
    own = node.next_node(addnodes.desc_signature) if isinstance(node, addnodes.desc) else node
    return [*(own or node)["ids"], *(anchors(node.parent) if node.parent else [])]


def passages(doctree: nodes.document) -> list[tuple[str, list[str], bool]]:
    """Each paragraph and then each block of code, with its anchors and whether it is prose."""
    found = []
    for node in [*doctree.findall(nodes.paragraph), *doctree.findall(nodes.literal_block)]:
        text = " ".join(words(node).split())
        if isinstance(node.parent, nodes.definition):
            text = f"{words(node.parent.parent[0])}: {text}"
        if text and "module-label" not in node["classes"]:
            found.append((text, anchors(node), isinstance(node, nodes.paragraph)))
    return found
