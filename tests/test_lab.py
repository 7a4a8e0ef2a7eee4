"""A student's afternoon in real JupyterLab, started by `make lab` on a small book."""

import json
import os
import signal
import subprocess
import time

import pytest

from tests.tools import code_cell, make, own_environment, run, small_book

pytestmark = pytest.mark.browser

FIGURE = """\
import matplotlib.pyplot as plt
from modalit._book.style import show

fig, ax = plt.subplots()
ax.plot([0, SHARE])
show(fig, "A line.", alt="A rising line")"""
BLOCKS = [
    code_cell('"""Shares."""\n\n__all__ = ["SHARE"]', "export:modalit.shares"),
    code_cell("SHARE = 0.5", "export:modalit.shares"),
    r'Let $\gamma > 0$. The share is {eval}`f"{SHARE:.0%}"` here.',
    "```{prf:theorem} Halves\n:label: thm-halves\nTwo halves make a whole.\n```",
    code_cell(FIGURE),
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


@pytest.fixture
def lab(chromium, tmp_path):
    """The page that `make lab` opens, and the chapter behind it."""
    project, home = tmp_path / "project", tmp_path / "home"
    chapter = small_book(project, *BLOCKS)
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


def test_a_chapter_renders_runs_and_changes_the_package(lab):
    page, chapter = lab
    before, project = chapter.read_text(), chapter.parents[1]
    notebook = page.locator(".jp-Notebook")
    notebook.locator(".katex").first.wait_for()
    box = notebook.locator("#thm-halves")
    assert "Theorem" in box.inner_text() and "Two halves make a whole." in box.inner_text()
    assert "prf:" not in notebook.inner_text()

    page.get_by_text("Python 3 (ipykernel) | Idle").wait_for()
    notebook.locator(".jp-CodeCell .cm-content").nth(1).fill("SHARE = 0.25")
    choose(page, "Run", "runmenu:run-all")
    figure = notebook.get_by_alt_text("A rising line")
    figure.wait_for()
    assert figure.evaluate("image => image.decode().then(() => image.naturalWidth)") > 0
    notebook.get_by_text("The share is 25% here.").wait_for()

    choose(page, "File", "docmanager:save")
    wait_for(lambda: "SHARE = 0.25" in chapter.read_text())
    assert chapter.with_suffix(".ipynb").exists()
    assert chapter.read_text() == before.replace("SHARE = 0.5", "SHARE = 0.25")
    assert run(project, *make("export")).returncode == 0
    assert "SHARE = 0.25" in (project / "modalit/shares.py").read_text()
