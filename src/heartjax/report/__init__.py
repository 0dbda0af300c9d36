"""Figures, terminal tables and the HTML page."""
