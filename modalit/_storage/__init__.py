"""The JSON model file."""
