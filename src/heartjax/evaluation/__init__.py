"""Checks and estimates that do not trust the search's own score."""
