"""Each page of the guide opens with code that runs when it is pasted into an empty file."""

import sys

import pytest

from book._tools.chapters import chapters, read
from tests.tools import run

GUIDE = [page for page in chapters() if page.parent.name == "guide"]


@pytest.mark.slow
@pytest.mark.parametrize("page", GUIDE, ids=lambda page: page.stem)
def test_the_first_cell_runs_in_an_empty_file_and_prints_its_result(page, tmp_path):
    cell = next(cell for cell in read(page).cells if cell.cell_type == "code")
    assert not cell.metadata.get("tags") and "modalit._" not in cell.source
    (tmp_path / "pasted.py").write_text(cell.source, "utf-8")
    ran = run(tmp_path, sys.executable, "pasted.py")
    assert ran.returncode == 0, ran.stdout
    assert ran.stdout.strip() and "Warning" not in ran.stdout
    assert [path.name for path in tmp_path.iterdir()] == ["pasted.py"]
