"""Tell whether code and settings are the ones that made a saved result."""
