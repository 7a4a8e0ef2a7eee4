"""The bibliography as plain text, for the notebooks, which have no Sphinx to cite with."""

from functools import cache

from pybtex.database import BibliographyData, parse_file
from pybtex.richtext import Text
from pybtex.style.formatting.plain import Style

from book._tools.chapters import ROOT


@cache
def works() -> BibliographyData:
    return parse_file(ROOT / "book" / "references.bib")


def authors(key: str) -> str:
    people = works().entries[key].persons["author"]
    names = [" ".join(person.prelast_names + person.last_names) for person in people]
    return " and ".join(names) if len(names) < 3 else f"{names[0]} et al."


def citation(role: str, keys: str) -> str:
    """What the site shows for `cite:t`, which is part of a sentence, or for `cite:p`."""
    pairs = [(authors(key), works().entries[key].fields["year"]) for key in split(keys)]
    if role == "cite:t":
        return ", ".join(f"{names} ({year})" for names, year in pairs)
    return "(" + "; ".join(f"{names}, {year}" for names, year in pairs) + ")"


def split(keys: str) -> list[str]:
    return sorted(key.strip() for key in keys.split(","))


def listing(keys: list[str] | None = None) -> str:
    """These works, or all, as a Markdown list."""
    entries = Style().format_bibliography(works(), keys)
    texts: list[Text] = [entry.text for entry in entries]
    return "\n".join(f"- {text.render_as('text')}" for text in texts)
