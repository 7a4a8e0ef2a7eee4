"""The shape of the book: it explains what it exports, credits its sources, and stays short."""

import re

import pytest
import yaml

from book._tools.chapters import ROOT, chapters, read
from book._tools.modules import modules_of
from book._tools.works import split, works

PARTS = ["Start", "Guide", "The paper", "Beyond the paper", "Evidence", "Reference"]
CHAPTERS = pytest.mark.parametrize("page", chapters(), ids=lambda p: f"{p.parent.name}/{p.stem}")


def prose(page):
    return "\n\n".join(cell.source for cell in read(page).cells if cell.cell_type == "markdown")


def words(page):
    """Words of English: formulas, code, addresses and the options of directives are none."""
    other = r"\$\$.*?\$\$|\$.*?\$|```\{.*?\}|\{[\w:]+\}`.*?`|\]\(.*?\)|\n:\w+:[^\n]*|<!--.*?-->"
    return len(re.findall(r"[^\W\d_][\w'’-]*", re.sub(other, " ", prose(page), flags=re.S)))


def exported_lines(page, folded=False):
    cells = [cell for module in modules_of(page, read(page)) for cell in module.cells]
    cells = [c for c in cells if not folded or {"hide-input", "hide-cell"} & {*c.metadata.tags}]
    return sum(bool(line.strip()) for cell in cells for line in cell.source.splitlines())


@CHAPTERS
def test_a_chapter_has_four_words_for_each_line_that_it_exports(page):
    assert words(page) >= 4 * exported_lines(page)


def test_under_30_percent_of_the_exported_lines_are_folded():
    folded = {page.stem: n for page in chapters() if (n := exported_lines(page, folded=True))}
    assert sum(folded.values()) < 0.3 * sum(map(exported_lines, chapters())), folded


@CHAPTERS
def test_each_solution_opens_with_a_sentence(page):
    for cell in read(page).cells:
        if "solution" in cell.metadata.get("tags", []):
            assert re.match(r"# \S+( \S+){3}", cell.source), cell.source


@CHAPTERS
def test_prose_does_not_point_to_panels_that_a_phone_stacks(page):
    things = "panel|plot|curve|figure|picture|map"
    pointing = (
        rf"(?:left|right)(?:-hand)?\s+(?:{things})|(?:{things})s?\s+on\s+the\s+(?:left|right)"
    )
    assert re.findall(pointing, prose(page)) == []


def test_the_book_has_at_most_48_pages_and_its_parts_in_order():
    captions = [
        part["caption"] for part in yaml.safe_load((ROOT / "_toc.yml").read_text())["parts"]
    ]
    assert captions == [part for part in PARTS if part in captions]
    assert len(chapters()) <= 48


def test_the_bibliography_is_what_the_chapters_cite():
    cited = re.findall(r"\{cite:[tp]\}`([^`]+)`", "\n".join(map(prose, chapters())))
    assert set(split(",".join(cited))) == set(works().entries)
    assert len(works().entries) >= 20


def test_the_citation_file_names_the_paper_as_the_bibliography_does():
    [paper] = yaml.safe_load((ROOT / "CITATION.cff").read_text("utf-8"))["references"]
    entry = works().entries["mansour2023"]
    assert paper["title"].lower() == entry.fields["title"].lower()
    assert f"{paper['start']}--{paper['end']}" == entry.fields["pages"]
