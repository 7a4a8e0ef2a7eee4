"""The build and the site's scripts, on a small book that has one of everything."""

import re
import socket
import sys

import nbformat
import pytest
from bs4 import BeautifulSoup

from book._tools import runs
from book._tools.wheel import WHEEL
from tests.browser import LAYOUT, faults_of, parse
from tests.tools import BUILD, code_cell, run, small_book

pytestmark = pytest.mark.browser

FIGURES = """\
import matplotlib.pyplot as plt
from modalit._book.style import book_style, show

book_style()
show(plt.subplots(1, 2, sharey=True)[0], "Left: one. Right: two.", alt="Two panels")
figure, ax = plt.subplots()
ax.set_axis_off()
show(figure, "No axes.", alt="A drawing")"""
SUM = " + ".join(f"f(z_{n} + 1)" for n in range(6))
CITING = "See {cite:t}`dawid1979` and others {cite:p}`vanrooyen2015,savage1971`."
CITED = "See Dawid and Skene (1979) and others (Savage, 1971; van Rooyen et al., 2015)."
BLOCKS = [
    r"With $\gamma > 0$, `<b>` is marmalade.",
    "PLACE",
    code_cell('"""Halves."""\n\n__all__ = ["HALF"]', "export:modalit.halves", "hide-input"),
    code_cell("HALF = 0.5", "export:modalit.halves"),
    'The share is {eval}`f"{HALF:.0%}"`, by {prf:ref}`lemma4`.',
    code_cell("# Add the two.\nassert HALF + HALF == 1", "solution", "hide-cell"),
    "```{prf:theorem} Halves\n:label: halves\n"
    "It is {eval}`HALF` by {eq}`chain`, [page 2](page2.md) and [more](page3.md).\n```",
    "Half\n: One of two.",
    CITING,
    "```{bibliography}\n:all:\n```",
    "It needs `pip install halves==2.0 --no-deps`.",
    "## Wide things",
    f"Inline, ${SUM}$.",
    f"$$\na = {SUM} = b\n$$ (chain)",
    "$$\n\\begin{matrix}" + " & ".join(["z"] * 20) + "\\end{matrix}\n$$",
    "|" + " column |" * 8 + "\n|" + "---|" * 8 + "\n|" + " entry |" * 8,
    code_cell(f"sentence = '{'word ' * 30}'"),
    code_cell(f"full_line = '{'x' * 86}'"),
    code_cell(FIGURES),
]


@pytest.fixture(scope="module")
def small_site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    chapter = small_book(folder, *BLOCKS)
    # Sphinx reads more than five pages in parallel, and must then gather their labels.
    with (folder / "_toc.yml").open("a") as toc:
        toc.write("parts:\n  - chapters:\n")
        for n in range(1, 6):
            toc.write(f"      - file: book/page{n}\n")
            lemma = f"# Page {n}\n\n```{{prf:lemma}}\n:label: lemma{n}\nIt holds.\n```\n"
            chapter.with_stem(f"page{n}").write_text(lemma)
    paired = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell("1 / 0")])
    nbformat.write(paired, chapter.with_suffix(".ipynb"))
    built = run(folder, *BUILD)
    assert built.returncode == 0, built.stdout
    assert not re.search("warning|error", built.stdout, re.IGNORECASE), built.stdout
    return folder / "_build/html/book/index.html"


def test_cells_are_labelled_and_numbers_computed(small_site):
    article = parse(small_site).article
    folds = [fold.text for fold in article.select("summary .collapsed")]
    assert folds == ["Show the header of modalit.halves", "Show solution"]
    assert [p.text for p in article.select(".module-label")] == ["exported to modalit.halves"] * 2
    assert "The share is 50%, by Lemma 4." in article.text
    assert article.select_one("details p.solution-text").text == "Add the two."
    assert "# Add" not in article.text
    assert CITED in " ".join(article.text.split())


FAULTS = {
    "raw TeX": r"\frac{1}{2} <b>$x + y$</b>",
    "raw markup": "{eval}`x`",
    "formula": r'<span class="math">\(\frac{1}\) \(\undefinedmacro x\)</span>',
    "broken link": '<a href="absent.html">link</a> <a href="#absent">link</a>',
    "broken image": '<img src="absent.png" alt="A picture">',
    "no alt text": '<img src="../_static/file.png">',
    "console": "<script>undefinedFunction()</script> <script>console.error('trouble')</script>",
    "network": '<script src="http://127.0.0.1:PORT/library.js"></script>',
    "faint text": '<span style="color: #222">dark on dark</span>',
    "sideways scrolling": '<div style="width: 600px">wide</div>',
    "cut": '<div style="overflow: hidden"><pre style="width: 900px">cut</pre></div>',
    "no sign": "<style>.scroll-sign { display: none !important }</style>",
    "small labels": "<style>.picture > img { min-width: 0 !important }</style>",
    "scrolls on a phone": "<style>.picture picture img { min-width: 600px !important }</style>",
    "scrolls on a laptop": "<style>pre { white-space: pre !important }</style>",
}


def test_the_detectors_find_each_fault_and_no_other(small_site, page):
    assert faults_of(page, small_site) == []
    faulty = small_site.with_name("faulty.html")
    with socket.create_server(("127.0.0.1", 0)) as server:
        html = " ".join(FAULTS.values()).replace("PORT", str(server.getsockname()[1]))
        faulty.write_text(small_site.read_text("utf-8").replace("PLACE", html), "utf-8")
        found = faults_of(page, faulty)
    assert {fault.split(":")[0] for fault in found} == set(FAULTS)
    for each in ["frac{1}{2}", "$x + y$", "undefinedmacro", "absent.html", "#absent", "trouble"]:
        assert any(each in fault for fault in found), each
    assert any("undefinedFunction" in fault for fault in found)
    assert sum(fault.startswith("formula") for fault in found) == 2


def scrolls(part):
    return part.evaluate(
        "part => !!part.closest('[data-more]') || !!part.querySelector('[data-more]')"
    )


def test_on_a_phone_formulas_break_panels_stack_and_the_rest_says_that_it_scrolls(small_site, page):
    page.goto(small_site.as_uri())
    assert page.evaluate(LAYOUT) == []
    inline, chain, matrix = page.locator(".math:has(mjx-c.mjx-c1D467)").all()  # those with a z
    for formula in (inline, chain):
        pieces = [piece.bounding_box() for piece in formula.locator("mjx-piece").all()]
        assert pieces[-1]["y"] > pieces[0]["y"] + 10 and not scrolls(formula)
    stacked, drawing = page.get_by_alt_text("Two panels"), page.get_by_alt_text("A drawing")
    assert stacked.bounding_box()["height"] > stacked.bounding_box()["width"]
    assert page.get_by_text("left is above right").is_visible()
    table, code = page.locator("article table"), page.locator("pre", has_text="sentence =")
    assert [scrolls(part) for part in (stacked, matrix, drawing, table, code)] == [0, 1, 0, 0, 1]
    fitted = drawing.bounding_box()["width"]
    page.get_by_role("button", name="enlarge").click()
    assert scrolls(drawing) and drawing.bounding_box()["width"] > 1.5 * fitted
    page.get_by_role("button", name="fit the screen").click()

    page.set_viewport_size({"width": 1280, "height": 800})
    assert page.evaluate(LAYOUT) == []
    assert page.locator(".scroll-sign").count() == 0
    assert stacked.bounding_box()["height"] < stacked.bounding_box()["width"]
    assert page.get_by_text("left is above right").is_hidden()
    full = page.locator("pre", has_text="full_line =")  # a line of 100 characters does not wrap
    assert full.bounding_box()["height"] < 50


def test_a_tap_in_the_contents_closes_the_drawer(small_site, page):
    page.goto(small_site.as_uri())
    page.locator(".secondary-toggle:visible").click()
    page.locator("dialog[open]").get_by_role("link", name="Wide things").click()
    assert page.locator("dialog[open]").count() == 0
    page.wait_for_function("Math.abs(document.querySelector('h2').getBoundingClientRect().y) < 150")


@pytest.mark.parametrize("kind", ["ipynb", "md"])
def test_the_download_buttons_save_a_file_from_disk(small_site, page, kind):
    page.goto(small_site.as_uri())
    page.get_by_role("button", name="Download this page").click()
    with page.expect_download() as download:
        page.locator(f'.dropdown-item[href$=".{kind}"]').click()
    offered = small_site.parents[1] / f"_sources/book/index.{kind}"
    assert download.value.suggested_filename == offered.name
    address = (small_site.parents[1] / WHEEL).as_uri()
    saved = download.value.path().read_text("utf-8")
    assert saved == offered.read_text("utf-8").replace(WHEEL, address)
    assert (address in saved) == (kind == "ipynb") and (small_site.parents[1] / WHEEL).exists()
    assert len(page.context.pages) == 1


def test_the_notebook_says_in_plain_markdown_what_the_page_says(small_site):
    notebook = nbformat.read(small_site.parents[1] / "_sources/book/index.ipynb", 4)
    prose = "\n".join(cell.source for cell in notebook.cells if cell.cell_type == "markdown")
    assert notebook.cells[0].source.endswith("also needs `pip install halves==2.0 --no-deps`.")
    assert notebook.cells[1].source.endswith('}"\n%pip install --quiet halves==2.0 --no-deps')
    assert "The share is 50%, by Lemma 4." in prose
    assert CITED in prose and "observer error-rates" in notebook.cells[-1].source
    assert "**Theorem 1 (Halves)**\n\nIt is 0.5 by (1), *page 2* and more (see *Page 3*)." in prose
    assert "\\tag{1}\n$$" in prose and "**Half.** One of two." in prose


def test_search_quotes_the_passage_as_text(small_site, page):
    page.goto(f"{(small_site.parents[1] / 'search.html').as_uri()}?q=marmalades")
    assert page.locator("#search-results .context").inner_text() == "With γ > 0, <b> is marmalade."
    assert page.locator("#search-results .highlighted").count() == 1


def test_the_site_shows_nbval_s_run_until_the_chapter_or_the_package_changes(tmp_path):
    count = code_cell(f"with open({str(tmp_path / 'runs')!r}, 'a') as file:\n    file.write('+')")
    counting = [code_cell("n = 1\nprint('printed')"), "It is {eval}`n`.", code_cell("n += 1\nn")]
    chapter = small_book(tmp_path, count, *counting, "Then {eval}`n`.", code_cell("n;"))

    def built():
        result = run(tmp_path, *BUILD, "--reuse")
        assert result.returncode == 0, result.stdout
        html = (tmp_path / "_build/html/book/index.html").read_text("utf-8")
        return str(BeautifulSoup(html, "html.parser").article), (tmp_path / "runs").read_text()

    assert "6 passed" in run(tmp_path, sys.executable, "-m", "pytest", "book").stdout
    replayed, count = built()
    assert count == "+" and "printed" in replayed
    (tmp_path / "modalit").mkdir()
    (tmp_path / "modalit/new.py").touch()
    assert built() == (replayed, "++")  # a kernel's page is the same, to the letter
    before = runs.digest(chapter)
    chapter.write_text(chapter.read_text() + "More.")
    assert runs.digest(chapter) != before


def test_any_warning_fails_the_build(tmp_path):
    small_book(
        tmp_path,
        "[A link](absent.md) and {py:class}`modalit.Absent`",
        code_cell("import warnings\nwarnings.warn('careful')"),
        code_cell("assert 1 + 1 == 3"),
    )
    built = run(tmp_path, *BUILD)
    assert built.returncode == 1
    for cause in ["book/index.md", "absent.md", "modalit.Absent", "stderr", "assert 1 + 1 == 3"]:
        assert cause in built.stdout
