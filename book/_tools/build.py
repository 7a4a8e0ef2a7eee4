"""Run every chapter and build the site. Any warning fails the build."""

import argparse
import shutil
import sys

import sphinx.builders
from joblib import cpu_count
from jupyter_book.sphinx import build_sphinx

from book._tools.chapters import ROOT, SITE, chapters

DOCTREES = SITE.parent / ".doctrees"
# Every reference to the package must resolve. The types in docstrings are only words.
OVERRIDES = {
    "external_toc_path": "_toc.yml",
    "latex_individualpages": False,
    "nitpicky": True,
    "nitpick_ignore_regex": [("py:.*", r"(?!modalit\b).*")],
}


def build(*, fresh: bool, reuse: bool) -> bool:
    """Return whether the build was clean."""
    if fresh:
        for folder in (SITE, DOCTREES):
            shutil.rmtree(folder, ignore_errors=True)
    # Sphinx deals out pages a dozen at a time, which leaves a core idle at the end.
    vars(sphinx.builders)["make_chunks"] = lambda pages, processes: [[page] for page in pages]
    failure = build_sphinx(
        ROOT,
        SITE,
        doctreedir=DOCTREES,
        noconfig=True,
        path_config=ROOT / "_config.yml",
        confoverrides=OVERRIDES | {"reuse_runs": reuse},
        jobs=min(cpu_count(), 8),
        force_all=True,
        quiet=True,
        warningiserror=True,
        keep_going=True,
    )
    return not failure


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--changed", action="store_true", help="run only the chapters edited since the last build"
    )
    parser.add_argument(
        "--reuse", action="store_true", help="take the outputs of nbval's runs that are up to date"
    )
    options = parser.parse_args()
    which = "the changed" if options.changed else f"all {len(chapters())}"
    print(f"Building {which} chapters.", flush=True)
    if not build(fresh=not options.changed, reuse=options.reuse):
        sys.exit("The book did not build cleanly. The lines above name the chapter and the cause.")


if __name__ == "__main__":
    main()
