"""A student's afternoon in real JupyterLab, started by `make lab` on a small book."""

import json
import os
import signal
import subprocess
import time

import jupytext
import nbformat
import pytest
from playwright.sync_api import expect

from book._tools.chapters import chapters, read, write
from book._tools.lab import present, restore
from tests.tools import FRONT_MATTER, code_cell, make, own_environment, run, small_book

FIGURE = """\
import matplotlib.pyplot as plt
from modalit._book.style import show

fig, ax = plt.subplots()
ax.plot([0, SHARE])
show(fig, "A line.", alt="A rising line")"""
SLIDERS = """\
from modalit._book.explorer import explorer, fit_all

explorer(fit_all(["plain"], [0.02, 0.08], [0.25], ["log"]))"""
FILLER = "\n\n".join(["A line of text."] * 80)
OTHER = f"""# Another

{FILLER}

## Far down

```{{prf:lemma}} Quarters
:label: lem-quarters
Two make a half.
```

```{{eval-rst}}
.. autoclass:: modalit.ProperLoss
```

{FILLER}
"""
BLOCKS = [
    code_cell('"""Shares."""\n\n__all__ = ["SHARE"]', "export:modalit.shares"),
    code_cell("SHARE = 0.5", "export:modalit.shares"),
    r'Let $\gamma > 0$. The share is {eval}`f"{SHARE:.0%}"` here.',
    "```{prf:theorem} Halves\n:label: thm-halves\nTwo halves make a whole.\n```",
    "By {prf:ref}`lem-quarters`, {cite:t}`savage1971` and {py:class}`~modalit.ProperLoss`.",
    "See [the other chapter](other.md#far-down), and [the end](#the-end).",
    code_cell(FIGURE),
    code_cell("# It is the secret answer.\nSHARE;", "solution", "hide-cell"),
    "## The sliders",
    code_cell(SLIDERS),
    FILLER,
    "## The end",
    "That is all.",
]


def wait_for(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "JupyterLab did not get there in time."
        time.sleep(0.2)
    return result


def server_record(folder):
    for path in folder.glob("jpserver-*.json"):
        if (text := path.read_text()).rstrip().endswith("}"):
            return json.loads(text)
    return None


@pytest.fixture(scope="module")
def lab(chromium, tmp_path_factory):
    """The page that `make lab` opens, and its chapter. Each test goes on from the last."""
    tmp_path = tmp_path_factory.mktemp("lab")
    project, home = tmp_path / "project", tmp_path / "home"
    chapter = small_book(project, *BLOCKS)
    write(chapter, read(chapter))  # as `make format` would
    chapter.with_stem("other").write_text(FRONT_MATTER + OTHER)
    with (project / "_toc.yml").open("a") as toc:
        toc.write("parts:\n  - chapters:\n      - file: book/other\n")
    assert run(project, *make("export")).returncode == 0
    folders = ["JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR"]
    options = (
        "--no-browser --allow-root --ip=127.0.0.1 --port=0 --LabApp.extension_manager=readonly"
    )
    server = subprocess.Popen(
        make("lab", f"ARGS={options}"),
        cwd=project,
        env=own_environment() | dict.fromkeys(folders, str(home)),
        start_new_session=True,
    )
    context = chromium.new_context(viewport={"width": 1280, "height": 1600})
    context.set_default_timeout(120_000)
    try:
        record = wait_for(lambda: server_record(home))
        page = context.new_page()
        page.goto(f"{record['url']}?token={record['token']}")
        yield page, chapter
    finally:
        context.close()
        os.killpg(server.pid, signal.SIGTERM)
        server.wait()


def choose(page, menu, command):
    page.get_by_role("menuitem", name=menu, exact=True).click()
    page.locator(f'.lm-Menu [data-command="{command}"]').click()


def save(page):
    with page.expect_response(lambda r: r.request.method == "PUT" and "api/contents" in r.url):
        choose(page, "File", "docmanager:save")


def open_notebook(page):
    return page.locator(".jp-Notebook").last


@pytest.mark.browser
def test_a_chapter_reads_well_before_it_is_run(lab):
    page, _ = lab
    notebook = open_notebook(page)
    notebook.locator(".katex").first.wait_for()
    box = notebook.locator("#thm-halves")
    assert "Theorem" in box.inner_text() and "Two halves make a whole." in box.inner_text()
    notebook.get_by_text("⟨run the cells above⟩").wait_for()
    notebook.get_by_text("# ▸ Solution").first.wait_for()
    text = notebook.inner_text()
    assert "By Lemma “Quarters”, Savage (1971) and ProperLoss." in text
    assert text.count("writes this cell to modalit/shares.py") == 2
    assert [word for word in ("prf:", "SHARE:.0%", "secret", "Unknown") if word in text] == []


@pytest.mark.browser
def test_folding_a_heading_and_saving_leaves_no_diff_even_after_reopening(lab):
    page, chapter = lab
    before = chapter.read_text()
    for _ in range(2):
        page.get_by_text("Python 3 (ipykernel) | Idle").wait_for()
        prose = open_notebook(page).locator("p", has_text="The share is")
        open_notebook(page).get_by_role("heading", name="A chapter").click()
        open_notebook(page).locator(".jp-collapseHeadingButton").first.click()
        prose.wait_for(state="hidden")
        save(page)
        assert chapter.with_suffix(".ipynb").exists() and chapter.read_text() == before
        page.reload()


@pytest.mark.browser
def test_an_edit_runs_and_changes_the_package(lab):
    page, chapter = lab
    before, project, notebook = chapter.read_text(), chapter.parents[1], open_notebook(page)
    page.get_by_text("Python 3 (ipykernel) | Idle").wait_for()
    notebook.locator(".jp-CodeCell .cm-line", has_text="SHARE = 0.5").click()
    page.keyboard.press("End")
    page.keyboard.press("Backspace")
    page.keyboard.type("25")
    choose(page, "Run", "runmenu:run-all")
    notebook.locator("figure.verdict").wait_for(state="attached")
    notebook.get_by_text("The share is 25% here.").wait_for(state="attached")
    figure = notebook.get_by_alt_text("A rising line")
    assert figure.evaluate("image => image.decode().then(() => image.naturalWidth)") > 0

    save(page)
    assert chapter.read_text() == before.replace("SHARE = 0.5", "SHARE = 0.25")
    assert run(project, *make("export")).returncode == 0
    module = (project / "modalit/shares.py").read_text()
    assert "SHARE = 0.25" in module and "▸" not in module


@pytest.mark.browser
def test_the_arrow_keys_move_a_slider(lab):
    figure = open_notebook(lab[0]).locator("figure.verdict")
    margin = figure.get_by_role("slider", name="margin γ")
    margin.click(position={"x": margin.bounding_box()["width"] - 5, "y": 5})
    for key, value in [("ArrowLeft", "0.02"), ("ArrowUp", "0.08"), ("ArrowDown", "0.02")]:
        lab[0].keyboard.press(key)
        assert figure.locator("[data-value=gamma]").inner_text() == value


@pytest.mark.browser
def test_links_lead_to_sections_and_the_api_is_no_unknown_directive(lab):
    page, _ = lab
    for link, heading in [("the end", "The end"), ("the other chapter", "Far down")]:
        open_notebook(page).get_by_role("link", name=link, exact=True).click()
        target = open_notebook(page).get_by_role("heading", name=heading)
        expect(target).to_be_in_viewport(timeout=60_000)
    text = open_notebook(page).inner_text()
    assert "modalit.ProperLoss" in text and "eval-rst" not in text


@pytest.mark.parametrize("chapter", chapters(), ids=lambda path: path.stem)
def test_every_chapter_is_saved_as_it_was_written(chapter):
    notebook = read(chapter)
    present(chapter, notebook)
    nbformat.validate(notebook)
    restore(chapter, notebook := nbformat.reads(nbformat.writes(notebook), 4))
    notebook.metadata.jupytext["cell_metadata_filter"] = "-user_expressions"
    body = jupytext.writes(notebook, "md:myst").split("\n---\n", 1)[1]
    assert body == chapter.read_text("utf-8").split("\n---\n", 1)[1]
