"""Reading the user's tables, labels and weights."""

__all__: list[str] = []
