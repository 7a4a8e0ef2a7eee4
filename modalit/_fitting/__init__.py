"""From a table and its labels to a fitted classifier. Start at `fit.py`."""
