"""The booster, which knows no architecture.

From the chapter book/appendix/contributing.md (fingerprint 55bd8bdb).
"""

__all__: list[str] = []
