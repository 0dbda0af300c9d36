"""The driver, exhaustive enumeration, sweeps and their results."""
