"""Figures, tables and graphs.

From the chapter book/appendix/contributing.md (fingerprint ae8910d8).
"""

__all__: list[str] = []
