"""Strictly proper losses.

From the chapter book/appendix/contributing.md (fingerprint 75c627e6).
"""

__all__: list[str] = []
