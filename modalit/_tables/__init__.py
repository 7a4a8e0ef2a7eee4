"""Reading the user's tables, labels and weights.

From the chapter book/appendix/contributing.md (fingerprint 39178cae).
"""

__all__: list[str] = []
