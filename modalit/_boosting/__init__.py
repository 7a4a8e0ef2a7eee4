"""The booster, which knows no architecture."""
