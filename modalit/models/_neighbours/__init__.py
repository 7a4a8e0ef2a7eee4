"""Leveraged nearest neighbours."""
