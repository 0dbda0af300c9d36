"""Published studies, as recipes over the public API."""
