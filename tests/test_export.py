"""The chapters and the package stay the same, and no edit to either is lost."""

import ast
import sys
import tomllib
from importlib.metadata import packages_distributions

import nbformat
import pytest
from packaging.requirements import Requirement

from book._tools import chapters as pages
from book._tools import export as exporter
from book._tools import modules
from book._tools.chapters import ROOT, chapters, read
from book._tools.downloads import other_installs
from book._tools.export import carry_back, export, strays
from book._tools.modules import ORIGIN, defined_names, join, modules_of
from tests.tools import code_cell, make, run, small_book

SHAPES, PRICES = "export:modalit.shapes", "export:modalit.prices"
BLOCKS = [
    code_cell('"""Shapes."""\n\nimport math\n\n__all__ = ["area"]', SHAPES, "hide-input"),
    "A circle has an area.",
    code_cell("def area(r):\n    return math.pi * r**2", SHAPES),
    code_cell("assert area(1) > 3"),
    code_cell("def side(r):\n    return 2 * r", SHAPES),
    code_cell('"""Prices."""\n\n__all__ = ["price"]', PRICES),
    code_cell("def price(r):\n    return 3 * area(r)", PRICES),
]


@pytest.fixture
def chapter(tmp_path, monkeypatch):
    """An exported chapter, in a project of its own."""
    chapter = small_book(tmp_path, *BLOCKS)
    for tool in (pages, modules, exporter):
        monkeypatch.setattr(tool, "ROOT", tmp_path)
    assert export(chapter) == []
    return chapter


@pytest.fixture
def shapes(chapter, tmp_path):
    return tmp_path / "modalit/shapes.py"


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new, 1))


def body(path):
    return ORIGIN.sub("", path.read_text())


def test_a_module_names_its_chapter_and_imports_its_sibling(shapes):
    text = shapes.with_name("prices.py").read_text()
    assert "From the chapter book/index.md" in ast.get_docstring(ast.parse(text))
    assert "from modalit.shapes import area\n" in text
    assert "assert" not in shapes.read_text()


def test_a_changed_chapter_is_drift_until_exported(chapter, shapes):
    edit(chapter, "2 * r", "4 * r")
    [problem] = export(chapter, check=True)
    assert "modalit/shapes.py is behind book/index.md" in problem
    assert "4 * r" not in shapes.read_text()
    assert export(chapter) == export(chapter, check=True) == []
    assert "4 * r" in shapes.read_text()


def test_a_hand_edit_is_red_and_survives_until_forced(shapes, tmp_path):
    edit(shapes, "2 * r", "4 * r")
    for target in ("lint", "export"):
        result = run(tmp_path, *make(target))
        assert result.returncode != 0
        assert "modalit/shapes.py was edited by hand" in result.stdout
        assert "4 * r" in shapes.read_text()
    assert run(tmp_path, *make("export", "FORCE=1")).returncode == 0
    assert "2 * r" in shapes.read_text()


@pytest.mark.parametrize(
    ("name", "edits"),
    [
        ("shapes", {"2 * r": "4 * r"}),
        ("shapes", {"import math\n": "import cmath\nimport math\n", "math.pi": "cmath.pi"}),
        ("shapes", {"def side": "def volume(r):\n    return r**3\n\n\ndef side"}),
        ("shapes", {"def area": "# The first.\nUNIT = 1\n\n\ndef area"}),
        ("shapes", {"2 * r\n": "2 * r\n\n\ndef last():\n    return 0\n"}),
        ("shapes", {"def side": "@staticmethod\ndef side"}),
        ("shapes", {"\n\ndef side(r):\n    return 2 * r\n": ""}),
        ("shapes", {"Shapes.": "Round shapes."}),
        ("prices", {"import area": "import area, side", "3 * area(r)": "area(r) + side(r)"}),
        ("prices", {"from modalit.shapes import area\n\n": "", "3 * area(r)": "3"}),
    ],
)
def test_carry_back_round_trips(chapter, shapes, name, edits):
    path = shapes.with_name(f"{name}.py")
    for old, new in edits.items():
        edit(path, old, new)
    wanted = body(path)
    assert carry_back(chapter) == export(chapter, check=True) == []
    assert body(path) == wanted
    text = chapter.read_text()
    assert "A circle has an area." in text and "assert area(1) > 3" in text
    assert "from modalit.shapes" not in text


def test_carry_back_changes_only_the_edited_line(chapter, shapes):
    pages.write(chapter, read(chapter))
    before = chapter.read_text()
    edit(shapes, "2 * r", "4 * r")
    assert carry_back(chapter) == []
    assert chapter.read_text() == before.replace("2 * r", "4 * r")


def test_carry_back_refuses_a_conflict(chapter, shapes):
    edit(shapes, "2 * r", "4 * r")
    edit(chapter, "r**2", "r * r")
    before = chapter.read_text(), shapes.read_text()
    [problem] = carry_back(chapter)
    assert "have both changed" in problem
    assert (chapter.read_text(), shapes.read_text()) == before


@pytest.mark.parametrize(
    ("old", "new"),
    [("def price(r):", "def price(r:"), ("import area", "import area as size"), ("__all__", "al")],
)
def test_carry_back_refuses_an_edit_that_cells_cannot_hold(chapter, shapes, old, new):
    prices = shapes.with_name("prices.py")
    edit(prices, old, new)
    before = chapter.read_text(), prices.read_text()
    [problem] = carry_back(chapter)
    assert "modalit/prices.py" in problem
    assert (chapter.read_text(), prices.read_text()) == before


def test_a_cell_that_is_not_python_is_named(chapter):
    edit(chapter, "return 2 * r", "return 2 *")
    [problem] = export(chapter)
    assert "book/index.md" in problem and "return 2 *" in problem


def test_a_module_needs_exactly_one_chapter(chapter, shapes, tmp_path):
    edit(chapter, PRICES, "export:modalit.shop.prices")
    edit(chapter, PRICES, "export:modalit.shop.prices")
    assert export(chapter) == []
    shapes.with_name("ordinary.py").touch()
    (tmp_path / "modalit/shop/loose.py").touch()
    assert strays() == ["modalit/prices.py is exported by 0 chapters. It needs one."]
    chapter.with_name("copy.md").write_text(chapter.read_text())
    with (tmp_path / "_toc.yml").open("a") as toc:
        toc.write("parts:\n  - chapters:\n      - file: book/copy\n")
    assert "modalit/shapes.py is exported by 2 chapters. It needs one." in strays()


def test_a_broken_assertion_fails_and_names_its_chapter_and_cell(chapter, tmp_path):
    nbformat.write(read(chapter), chapter.with_suffix(".ipynb"))  # a paired copy, to be ignored
    edit(chapter, "area(1) > 3", "area(1) > 4")
    result = run(tmp_path, sys.executable, "-m", "pytest", "book")
    assert result.returncode == 1
    assert "FAILED book/index.md::Cell 2" in result.stdout
    assert "1 failed, 5 passed" in result.stdout


# The remaining tests are about the real book.

CHAPTERS = pytest.mark.parametrize("page", chapters(), ids=lambda path: path.stem)


def imports(nodes):
    """(module, name) for each import among these nodes."""
    for node in nodes:
        if isinstance(node, ast.ImportFrom):
            yield from ((node.module, alias.name) for alias in node.names)
        elif isinstance(node, ast.Import):
            yield from ((alias.name, None) for alias in node.names)


def statements(notebook):
    cells = [cell for cell in notebook.cells if cell.cell_type == "code"]
    return [node for cell in cells for node in ast.parse(cell.source).body]


@CHAPTERS
def test_the_package_is_what_the_chapter_says(page):
    assert export(page, check=True) == []


def test_each_exported_module_has_one_chapter():
    assert strays() == []


@CHAPTERS
def test_no_chapter_imports_a_name_that_it_defines(page):
    """Such an import would undo a student's edit."""
    notebook = read(page)
    own = {name for m in modules_of(page, notebook) for name in defined_names(join(m.cells))}
    taken = [alias for node in statements(notebook) if is_ours(node) for alias in node.names]
    assert own & {alias.asname or alias.name for alias in taken} == set()


def is_ours(node):
    return isinstance(node, ast.ImportFrom) and node.module.startswith("modalit")


def test_a_chapter_needs_only_the_package_and_what_it_says_to_install():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    owners, always = packages_distributions(), {*sys.stdlib_module_names, "modalit", "IPython"}
    for page in chapters():
        asked = [word for words in other_installs(read(page)) for word in words.split()]
        lines = project["dependencies"] + [word for word in asked if not word.startswith("-")]
        installed = {Requirement(line).name for line in lines}
        used = {module.split(".")[0] for module, _ in imports(statements(read(page)))} - always
        assert [m for m in used if not installed & set(owners.get(m, [m]))] == [], page.name


def test_fitting_imports_neither_sympy_nor_matplotlib():
    program = """
import sys
import numpy as np
from modalit import ModaBoostClassifier

X = np.random.default_rng(0).normal(size=(60, 2))
for model in ["linear", "tree", "adt", "knn", "lbp", "forest", "auto"]:
    ModaBoostClassifier(model).fit(X, X[:, 0] > 0).predict_proba(X)
for loss in ["square", "matusita", "asymmetric"]:
    ModaBoostClassifier("tree", loss).fit(X, X[:, 0] > 0).predict_proba(X)
print(sorted({"sympy", "matplotlib"} & set(sys.modules)))
"""
    assert run(ROOT, sys.executable, "-c", program).stdout == "[]\n"
