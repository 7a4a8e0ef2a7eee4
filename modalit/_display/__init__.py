"""Figures, tables and graphs."""
