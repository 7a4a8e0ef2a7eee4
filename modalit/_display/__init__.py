"""Figures, tables and graphs."""

__all__: list[str] = []
