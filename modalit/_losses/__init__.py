"""Strictly proper losses."""
