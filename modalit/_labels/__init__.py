"""What was seen of each row, as evidence of its class."""
