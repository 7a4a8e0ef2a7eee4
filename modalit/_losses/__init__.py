"""Strictly proper losses."""

__all__: list[str] = []
