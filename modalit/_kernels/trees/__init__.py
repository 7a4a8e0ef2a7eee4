"""Bin a table, grow trees on its bins, and replay them. The `wide` ones have vector leaves."""
