"""The JSON model file.

From the chapter book/appendix/contributing.md (fingerprint 28e07bb6).
"""

__all__: list[str] = []
