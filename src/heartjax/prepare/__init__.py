"""From a table to what the engine needs: a numeric matrix, and splits of its rows."""
