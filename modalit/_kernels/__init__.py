"""Compiled loops."""

__all__: list[str] = []
