"""Tell a released library's code, which its name identifies, from the user's."""

import functools
import importlib.metadata
import sys
import sysconfig
from pathlib import Path

# Their versions do not count, so that a folder outlives an update of the notebook's machine.
_OUR_LIBRARIES = ("heartjax", "jax", "jaxlib", "numpy", "optax", "pandas", "scipy", "sklearn")
_HEAP_TYPE = 1 << 9  # a flag of every class that is written in Python


def library_name(value: object) -> str | None:
    """The name under which a released library holds this very function or class."""
    if not callable(value):
        return None
    module = getattr(value, "__module__", None)
    name = getattr(value, "__qualname__", None) or getattr(value, "__name__", None)
    if not isinstance(module, str) or not isinstance(name, str):
        return None
    found: object = sys.modules.get(module)
    for part in name.split("."):
        found = getattr(found, part, None)
    compiled = isinstance(value, type) and not value.__flags__ & _HEAP_TYPE
    release = (found is value or compiled) and release_of(module)
    return f"{release} {name}" if release else None


def release_of(module: str) -> str | None:
    """Name the released library that a module is part of, or return None for the user's code."""
    package = module.partition(".")[0]
    if package in _OUR_LIBRARIES or package in sys.builtin_module_names:
        return module
    file = getattr(sys.modules.get(module), "__file__", None)
    if file is None or package == "__main__":
        return None
    if {"site-packages", "dist-packages"} & set(Path(file).parts):
        version = _released_version(package)
        return version and f"{module} {version}"
    in_python = Path(file).is_relative_to(Path(sysconfig.get_path("stdlib")).parent)
    return module if in_python and package in sys.stdlib_module_names else None


@functools.cache
def _released_version(package: str) -> str | None:
    """A package installed from a folder or a repository can change and keep its version."""
    names = _distributions().get(package, [])
    found = [importlib.metadata.distribution(name) for name in names]
    if not found or any(each.read_text("direct_url.json") for each in found):
        return None
    return found[0].version


_distributions = functools.cache(importlib.metadata.packages_distributions)
