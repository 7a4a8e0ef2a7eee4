"""What the processor can do and numba has no word for."""
