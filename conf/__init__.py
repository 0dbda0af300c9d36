"""Hydra configs for the `heartjax` command."""
