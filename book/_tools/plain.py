"""Turn a chapter's MyST prose into the Markdown that plain Jupyter shows."""

import ast
import re
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from textwrap import dedent, indent
from typing import Any

from book._tools import works
from book._tools.runs import EVAL, expression_of

DIRECTIVE = re.compile(r"^( *)(`{3,}|:{3,})\{([\w:-]+)\} *(.*?)\n(.*?)^ *\2[`:]* *$", re.M | re.S)
OPTION = re.compile(r"\A(?: *:[\w-]+:.*\n)*")
ROLE = re.compile(r"(?<!`)\{([\w:-]+)\}`([^`]+)`")
LINK = re.compile(r"\[((?:[^\[\]]|\[[^\[\]]*\])*)\]\((?!https?:)([\w./-]+\.md|(?=#))[#\w.-]*\)")
LABELLED = re.compile(r"\$\$ *\(([\w-]+)\)")
DEFINITION = re.compile(r"^(\S.*)\n: ", re.M)
TARGET = re.compile(r"^(\([\w-]+\)=|<!--.*-->)\n", re.M)  # a label or a comment


@dataclass
class Plain:
    """What the build of the site has learnt about one chapter, and its prose does not say."""

    chapter: Path
    values: list[tuple[str, Any]]  # each expression and its outputs, which `markdown` uses up
    names: dict[str, str]  # such as "Lemma 3", by label
    titles: dict[Path, str]

    def markdown(self, text: str) -> str:
        text = TARGET.sub("", EVAL.sub(self.value, text))
        text = LINK.sub(self.link, ROLE.sub(self.role, self.blocks(text)))
        text = LABELLED.sub(lambda m: f"\\tag{{{self.names[m[1]].strip('()')}}}\n$$", text)
        return DEFINITION.sub(r"**\1.** ", text)

    def value(self, match: re.Match[str]) -> str:
        wanted = expression_of(match).split()
        found = [i for i, (text, _) in enumerate(self.values) if text.split() == wanted]
        if not found:  # it is quoted as an example, or the chapter failed before it
            return match[0]
        outputs = self.values.pop(found[0])[1]
        data = outputs[-1].get("data", {}) if outputs else {}
        text = data.get("text/markdown") or data.get("text/latex") or data.get("text/plain", "")
        text = ast.literal_eval(text) if re.fullmatch(r"(['\"]).*\1", text) else text
        return f"```{{value}}\n{text}" if match[3] else text

    def blocks(self, text: str) -> str:
        return DIRECTIVE.sub(lambda m: indent(self.directive(m[3], m[4], dedent(m[5])), m[1]), text)

    def directive(self, name: str, title: str, content: str) -> str:
        body = self.blocks(OPTION.sub("", content)).strip()
        found = re.search(r"^:label: *(\S+)", content, re.M)
        known = self.names.get(found[1]) if found else None
        if name == "value":
            return body
        if name == "math":
            return f"$$\n{body}\n$$" + (f" ({found[1]})" if found else "")
        if name == "bibliography":
            return works.listing()
        if name == "eval-rst":
            entries = re.findall(r"^\.\. auto\w+:: (?:[\w.]*\._[\w.]*\.)?([\w.]+)", content, re.M)
            return f"`help` prints the entry of {', '.join(map('`{}`'.format, entries))}."
        kind = name.removeprefix("prf:").capitalize()
        if name.startswith("prf:"):
            title = (known or kind) + (f" ({title})" if title else "")
        return f"**{title or kind}**\n\n{body}" + ("\n\n∎" if name == "prf:proof" else "")

    def role(self, match: re.Match[str]) -> str:
        name, (words, _, target) = match[1], match[2].partition(" <")
        if name.startswith("py:"):
            return f"`{words.rpartition('.')[2] if words.startswith('~') else words}`"
        if name.startswith("cite"):
            return works.citation(name, match[2])
        if name == "math":
            return f"${match[2]}$"
        return words if target else self.names.get(words, words)

    def link(self, match: re.Match[str]) -> str:
        """The other chapters are not at hand, so a link becomes the name of the one to open."""
        words, title = match[1], self.titles.get((self.chapter.parent / match[2]).resolve())
        if not title:
            return words
        key = partial(re.sub, r"^the |\W", "")
        named = key(words.lower()) in key(title.lower())
        return f"*{words or title}*" if named else f"{words} (see *{title}*)"
