"""The classifier, and what it adds to the booster."""

__all__: list[str] = []
