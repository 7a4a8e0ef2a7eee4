"""What the tests in a browser share."""

import re
from functools import cache
from pathlib import Path
from urllib.parse import unquote, urlsplit

from bs4 import BeautifulSoup

DETECTOR = Path(__file__).with_name("page_faults.js").read_text(encoding="utf-8")
LAYOUT = Path(__file__).with_name("layout_faults.js").read_text(encoding="utf-8")
WIDTHS = [360, 390, 1280]


def watch(page):
    """A list that collects the page's console errors and its attempts to use the network."""
    faults = []
    page.on("pageerror", lambda error: faults.append(f"console: {error}"))
    page.on("console", lambda m: m.type == "error" and faults.append(f"console: {m.text}"))
    page.on("request", lambda r: r.url.startswith("http") and faults.append(f"network: {r.url}"))
    return faults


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
    for width in WIDTHS:
        page.set_viewport_size({"width": width, "height": 800})
        faults += page.evaluate(LAYOUT)
    return faults + found["faults"] + broken


@cache
def parse(path):
    return BeautifulSoup(path.read_text(encoding="utf-8"), "html.parser")
