"""Parsing, probing and tabulating a user's loss formula."""
