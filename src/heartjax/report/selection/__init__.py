"""The report of `task=select`."""
