"""Benchmarks. Run `python -m bench` in the checkout."""
