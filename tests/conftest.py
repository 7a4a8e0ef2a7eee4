import shutil

import pytest

from tests.tools import require

# `make quick` leaves these out, beside the tests that carry the mark `slow` themselves.
SLOW = (
    "tests/mutations/",
    "tests/test_benchmarks.py",
    "tests/test_export.py",
    "tests/test_hard_inputs.py",
    "tests/test_lopsided.py",
    "tests/test_process.py",
    "tests/test_sklearn.py",
    "tests/test_edited_files.py",
)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if item.nodeid.startswith(SLOW) or item.get_closest_marker("browser"):
            item.add_marker("slow")


@pytest.fixture(scope="module")  # Playwright holds the event loop, so it must not outlive a file
def chromium():
    path = next(filter(None, map(shutil.which, ["chromium", "chromium-browser"])), None)
    require(path, "The browser tests need Chromium on PATH.")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=["--disable-quic"])
        yield browser
        browser.close()


def phone(chromium):
    """A phone in the dark theme, which is where a page is likeliest to go wrong."""
    context = chromium.new_context(
        offline=True, viewport={"width": 360, "height": 800}, color_scheme="dark"
    )
    context.set_default_timeout(60_000)
    yield context.new_page()
    context.close()


page = pytest.fixture(phone, name="page")
# One tab for many pages, as a reader has. It parses MathJax once.
tab = pytest.fixture(phone, name="tab", scope="module")
