"""The built site, opened from disk in Chromium with the network off."""

import re
import shutil
import sys
from collections import Counter
from copy import copy

import nbformat
import pytest

from book._tools.chapters import ROOT, SITE, chapters, read
from modalit import ModaBoostClassifier
from tests.browser import faults_of, parse, watch
from tests.test_api import members, public_objects
from tests.tools import run

pytestmark = [pytest.mark.browser, pytest.mark.site]

METHODS = list(members("modalit.ModaBoostClassifier", ModaBoostClassifier))
PAGES = [chapter.relative_to(ROOT).with_suffix("").as_posix() for chapter in chapters()]


@pytest.fixture(scope="module")
def site(chromium):
    """The site, in which no page is older than its chapter."""
    pairs = [(ROOT / f"{name}.md", SITE / f"{name}.html") for name in PAGES]
    old = [
        md.name
        for md, html in pairs
        if not html.exists() or md.stat().st_mtime > html.stat().st_mtime
    ]
    assert not old, "These chapters are newer than the site. Run `make preview`."
    return SITE


@pytest.mark.parametrize("name", [*PAGES, "genindex", "search"])
def test_page_has_no_fault(site, tab, name):
    tab.set_viewport_size({"width": 360, "height": 800})
    assert faults_of(tab, site / f"{name}.html") == []


def test_index_leads_to_the_book(site, page):
    page.goto((site / "index.html").as_uri())
    page.wait_for_url("**/book/index.html")
    assert page.locator("article h1").is_visible()


def test_the_menu_opens_on_a_phone(site, page):
    page.goto((site / "book/index.html").as_uri())
    page.locator(".primary-toggle:visible").click()
    page.locator('.bd-links a[href="problem/puzzle.html"]').click()
    page.wait_for_url("**/puzzle.html")


def test_theorem_1_is_the_authors_and_no_number_is_used_twice(site):
    number = re.compile(r'class="admonition-title"[^>]*><span class="caption-number">(\w+ \d+)')
    texts = [(site / f"{name}.html").read_text(encoding="utf-8") for name in PAGES]
    counts = Counter(title for text in texts for title in number.findall(text))
    theorem = parse(site / "book/boosting/theorem.html").select_one("#thm-boosting .caption-number")
    assert theorem.text.strip() == "Theorem 1"
    assert set(counts.values()) == {1}


def test_search_works_from_disk_and_quotes_each_result(site, page):
    faults = watch(page)
    page.goto(f"{(site / 'search.html').as_uri()}?q=compliance")
    page.get_by_text("Search finished").wait_for()
    page.wait_for_function("!document.querySelector('#search-results li:not(:has(.context))')")
    result = page.locator('#search-results li:has(a[href*="appendix/glossary.html"])').first
    assert "complian" in result.locator(".context").inner_text().lower()
    result.locator("a").click()
    page.wait_for_url("**/glossary.html*")
    assert faults == []


def test_a_search_for_verified_leads_to_its_explanation(site, page):
    page.goto(f"{(site / 'search.html').as_uri()}?q=verified")
    page.get_by_text("Search finished").wait_for()
    results = page.locator("#search-results li")
    assert "true classes of the rows" in results.first.locator(".context").inner_text()
    results.locator('a[href$="#verified"]').first.click()
    page.wait_for_url("**/guide/review.html*#verified")


def test_the_first_page_has_the_sliders(site, page):
    page.goto((site / "book/index.html").as_uri())
    numbers = page.locator("figure.verdict .numbers").first
    assert numbers.inner_text().startswith("accuracy 100%")
    page.get_by_role("slider", name="margin γ").press("ArrowLeft")
    assert numbers.inner_text().startswith("accuracy 50%")
    page.get_by_role("slider", name="round").press("Home")
    assert "round 1 of" in numbers.inner_text()


def reference_entry(site, name):
    """The text of an entry without its members', and whether that links to another chapter."""
    entry = copy(parse(site / "book/appendix/api.html").find("dt", id=name).find_next("dd"))
    for member in entry.select("dl.py"):
        member.extract()
    return entry.text, any(re.match(r"[\w./-]+\.html", a["href"]) for a in entry.select("a[href]"))


@pytest.mark.parametrize("name", public_objects())
def test_each_public_name_has_an_entry_that_leads_to_its_chapter(site, name):
    assert reference_entry(site, name)[1]


def test_no_sentence_of_the_reference_is_taken_for_a_type(site):
    """Sphinx reads a property's first line as "type: text" if it has a colon."""
    fields = parse(site / "book/appendix/api.html").select(".field-list > dt")
    assert fields and [f.find_next("dd").text for f in fields if f.text == "Type:"] == []


@pytest.mark.parametrize("member", METHODS)
def test_each_method_has_an_example_a_result_and_a_chapter(site, member):
    name, is_method, _ = member.partition("(")
    text, linked = reference_entry(site, name)
    assert linked
    if is_method:
        assert ">>>" in text
        assert "Returns" in text or name.endswith(".save")


@pytest.mark.parametrize("name", PAGES)
def test_each_page_offers_a_notebook_that_plain_jupyter_can_show(site, name):
    assert f'_sources/{name}.ipynb"' in (site / f"{name}.html").read_text(encoding="utf-8")
    cells = nbformat.read(site / f"_sources/{name}.ipynb", 4).cells
    assert "pip install" in cells[0].source
    offered, written = (
        [cell.source for cell in each if cell.cell_type == "code"]
        for each in (cells, read(ROOT / f"{name}.md").cells)
    )
    assert offered[len(offered) - len(written) :] == written
    prose = "\n\n".join(cell.source for cell in cells if cell.cell_type == "markdown")
    myst = [
        r"(?<!`)\{[a-z:]+\}`.+",  # a role
        r"^ *[`:]{3,}\{.+|^:[\w-]*:? .+",  # a directive, its option or a definition
        r"\]\((?!https?:)[\w./-]*(?:\.md|#).*",  # a link that leads nowhere
        r"\$\$ *\(.+|^\(.+\)=$",  # a label
    ]
    assert re.findall("|".join(myst), prose, re.MULTILINE) == []


def test_the_notebook_that_reads_files_runs_outside_the_checkout(site, tmp_path):
    shutil.copy(site / "_sources/book/practice/benchmarks.ipynb", tmp_path)
    ran = run(tmp_path, sys.executable, "-m", "pytest", "--nbval-lax", "--nbval-current-env")
    assert ran.returncode == 0, ran.stdout


def test_a_downloaded_notebook_installs_the_package_from_the_site(site, page, tmp_path):
    page.goto((site / "book/index.html").as_uri())
    page.get_by_role("button", name="Download this page").click()
    with page.expect_download() as download:
        page.locator('.dropdown-item[href$=".ipynb"]').click()
    install = nbformat.read(download.value.path(), 4).cells[1].source
    # Run the real cell as if modalit were missing, with pip offline and aimed at an empty folder.
    (tmp_path / "cell.ipy").write_text(install.replace('"modalit"', '"absent"'))
    options = ["PIP_NO_DEPS=1", "PIP_NO_INDEX=1", "PIP_NO_COMPILE=0", f"PIP_TARGET={tmp_path}"]
    ran = run(tmp_path, "env", *options, sys.executable, "-m", "IPython", "cell.ipy")
    assert (tmp_path / "modalit/_book/explorer.js").exists(), ran.stdout
