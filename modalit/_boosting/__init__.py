"""The booster, which knows no architecture."""

__all__: list[str] = []
