"""The JSON model file."""

__all__: list[str] = []
