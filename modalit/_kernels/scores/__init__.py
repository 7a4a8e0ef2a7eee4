"""The boosters' passes over the rows."""
