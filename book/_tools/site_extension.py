"""The Sphinx extension that adapts Jupyter Book to this project."""

import ast
from contextlib import suppress
from typing import Any

from docutils import nodes
from sphinx.application import Sphinx


def unquote_inline_values(app: Sphinx, doctree: nodes.document) -> None:
    """Show a string computed by {eval} as text, where the kernel sends its quoted repr."""
    for node in list(doctree.findall(nodes.inline)):
        if "text_plain" in node["classes"] and node.astext()[:1] in "'\"":
            with suppress(SyntaxError, ValueError):
                node[:] = [nodes.Text(ast.literal_eval(node.astext()))]


def setup(app: Sphinx) -> dict[str, Any]:
    app.connect("doctree-read", unquote_inline_values)
    return {"parallel_read_safe": True}
