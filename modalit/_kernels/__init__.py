"""Compiled loops.

From the chapter book/appendix/contributing.md (fingerprint 5cd48403).
"""

__all__: list[str] = []
