"""The classifier, and what it adds to the booster.

From the chapter book/appendix/contributing.md (fingerprint ab271037).
"""

__all__: list[str] = []
