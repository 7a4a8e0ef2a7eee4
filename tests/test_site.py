"""The built site, opened from disk in Chromium with the network off."""

import re
import shutil
import socket
import sys
from collections import Counter
from functools import cache
from pathlib import Path
from urllib.parse import unquote, urlsplit

import nbformat
import pytest
from bs4 import BeautifulSoup

from book._tools.chapters import ROOT, SITE, chapters, read
from tests.browser import watch
from tests.test_api import public_objects
from tests.tools import code_cell, run, small_book

pytestmark = pytest.mark.browser

DETECTOR = Path(__file__).with_name("page_faults.js").read_text(encoding="utf-8")
PAGES = [chapter.relative_to(ROOT).with_suffix("").as_posix() for chapter in chapters()]
BUILD = [sys.executable, "-m", "book._tools.build"]


@pytest.fixture(scope="module")
def site(chromium):
    """The site, in which no page is older than its chapter. `make test` builds it beforehand."""
    pairs = [(ROOT / f"{name}.md", SITE / f"{name}.html") for name in PAGES]
    if any(not html.exists() or html.stat().st_mtime < md.stat().st_mtime for md, html in pairs):
        built = run(ROOT, *BUILD, "--changed")
        assert built.returncode == 0, built.stdout
    return SITE


@cache
def anchors(path):
    return set(re.findall(r'\b(?:id|name)="([^"]+)"', path.read_text(encoding="utf-8")))


def leads_somewhere(link):
    url = urlsplit(link)
    if url.scheme != "file":
        return url.scheme in ("https", "http", "mailto", "javascript")
    path = Path(unquote(url.path))
    return path.is_file() and (not url.fragment or unquote(url.fragment) in anchors(path))


def faults_of(page, path):
    faults = watch(page)
    page.goto(path.as_uri())
    found = page.evaluate(DETECTOR)
    broken = [f"broken link: {link}" for link in set(found["links"]) if not leads_somewhere(link)]
    return faults + found["faults"] + broken


def parse(path):
    return BeautifulSoup(path.read_text(encoding="utf-8"), "html.parser")


@pytest.mark.parametrize("name", [*PAGES, "genindex", "search"])
def test_page_has_no_fault(site, page, name):
    assert faults_of(page, site / f"{name}.html") == []


def test_index_leads_to_the_book(site, page):
    page.goto((site / "index.html").as_uri())
    page.wait_for_url("**/book/index.html")
    assert page.locator("article h1").is_visible()


def test_the_menu_opens_on_a_phone(site, page):
    page.goto((site / "book/index.html").as_uri())
    page.locator(".primary-toggle:visible").click()
    page.locator('.bd-links a[href="notation.html"]').click()
    page.wait_for_url("**/notation.html")


def test_search_works_from_disk(site, page):
    faults = watch(page)
    page.goto(f"{(site / 'search.html').as_uri()}?q=compliance")
    page.locator('#search-results a[href*="appendix/glossary.html"]').first.click()
    page.wait_for_url("**/glossary.html*")
    assert faults == []


def test_one_theorem_and_no_number_used_twice(site):
    number = re.compile(r'class="admonition-title"[^>]*><span class="caption-number">(\w+ \d+)')
    texts = [(site / f"{name}.html").read_text(encoding="utf-8") for name in PAGES]
    counts = Counter(title for text in texts for title in number.findall(text))
    assert [title for title in counts if title.startswith("Theorem")] == ["Theorem 1"]
    assert set(counts.values()) == {1}


def test_each_public_name_has_an_entry_that_leads_to_its_chapter(site):
    reference = parse(site / "book/appendix/api.html")
    for name in public_objects():
        entry = reference.find("dt", id=name)
        assert entry and "From the chapter" in entry.parent.text, name
    assert reference.find("strong", string="noise_matrix_")


def test_each_page_offers_its_notebook(site):
    for name in PAGES:
        assert f'_sources/{name}.ipynb"' in (site / f"{name}.html").read_text(encoding="utf-8")
        offered = [cell.source for cell in nbformat.read(site / f"_sources/{name}.ipynb", 4).cells]
        written = [cell.source for cell in read(ROOT / f"{name}.md").cells]
        assert offered[-len(written) :] == written


def test_the_notebook_that_reads_files_runs_outside_the_checkout(site, tmp_path):
    shutil.copy(site / "_sources/book/practice/benchmarks.ipynb", tmp_path)
    ran = run(tmp_path, sys.executable, "-m", "pytest", "--nbval-lax", "--nbval-current-env")
    assert ran.returncode == 0, ran.stdout


# The remaining tests build a small book, to test the build and the detector themselves.


@pytest.fixture(scope="module")
def small_site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    chapter = small_book(
        folder,
        r"Let $\gamma > 0$. PLACE",
        code_cell('"""Halves."""\n\n__all__ = ["HALF"]', "export:modalit.halves", "hide-input"),
        code_cell("HALF = 0.5", "export:modalit.halves"),
        'The share is {eval}`f"{HALF:.0%}"`, by {prf:ref}`lemma4`.',
        code_cell("assert HALF + HALF == 1", "solution", "hide-cell"),
    )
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


@pytest.mark.parametrize(
    ("kind", "html"),
    [
        (None, "nothing wrong"),
        ("raw TeX", r"\frac{1}{2}"),
        ("raw TeX", "$x + y$"),
        ("raw markup", "{eval}`x`"),
        ("formula", r'<span class="math">\(\frac{1}\)</span>'),
        ("formula", r'<span class="math">\(\undefinedmacro x\)</span>'),
        ("broken link", '<a href="absent.html">link</a>'),
        ("broken link", '<a href="#absent">link</a>'),
        ("broken image", '<img src="absent.png" alt="A picture">'),
        ("no alt text", '<img src="../_static/file.png">'),
        ("console", "<script>undefinedFunction()</script>"),
        ("console", "<script>console.error('trouble')</script>"),
        ("network", '<script src="http://127.0.0.1:PORT/library.js"></script>'),
        ("faint text", '<span style="color: #222">dark on dark</span>'),
        ("sideways scrolling", '<div style="width: 600px">wide</div>'),
    ],
)
def test_detector_finds_each_fault(small_site, page, kind, html, request):
    faulty = small_site.with_name(f"fault-{request.node.callspec.indices['html']}.html")
    with socket.create_server(("127.0.0.1", 0)) as server:
        html = html.replace("PORT", str(server.getsockname()[1]))
        faulty.write_text(small_site.read_text("utf-8").replace("PLACE", html), "utf-8")
        kinds = {fault.split(":")[0] for fault in faults_of(page, faulty)}
    assert kind in kinds if kind else not kinds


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
