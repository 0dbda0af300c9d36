"""Figures, terminal tables and the HTML page."""

import lazy_loader

# `heartjax.plots` is looked up here, and must not import matplotlib until then.
__getattr__, _, _ = lazy_loader.attach(__name__, ["plots"])
