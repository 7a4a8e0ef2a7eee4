"""A docstring's example must run when it is pasted into an empty file."""

import pytest


def pytest_itemcollected(item: pytest.Item) -> None:
    if isinstance(item, pytest.DoctestItem):
        item.dtest.globs = {"__name__": "__main__"}  # in place of the names of its module
