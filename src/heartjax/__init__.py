"""Vectorized wrapper feature selection on JAX."""
