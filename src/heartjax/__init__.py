"""Vectorized wrapper feature selection on JAX, with certified optima and honest scores."""

import importlib

import lazy_loader

# The public names are listed in __init__.pyi, where type checkers and editors read them too.
# Each loads on first use, so that `heartjax --help` need not import JAX.
_load, _, __all__ = lazy_loader.attach_stub(__name__, __file__)


def __getattr__(name: str) -> object:
    if name == "__version__":
        return importlib.import_module("importlib.metadata").version(__name__)
    return _load(name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
