"""Reading the user's tables, labels and weights."""
