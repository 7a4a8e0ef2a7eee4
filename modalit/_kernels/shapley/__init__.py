"""Share a score out among the columns."""
