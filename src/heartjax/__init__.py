"""Vectorized wrapper feature selection on JAX, with certified optima and honest scores."""

import importlib
from typing import Any

# Names load on first use, so that `heartjax --help` need not import JAX.
_HOMES = {
    "reading.dataset": ["Dataset"],
    "reading.loading": ["load"],
    "data.preparation": ["Preparation"],
    "engine.exhaustive": ["Optimum", "exhaustive"],
    "engine.result": ["SearchResult", "stability"],
    "engine.search": ["search"],
    "engine.sweep": ["Sweep", "load_sweep", "sweep"],
    "errors": ["InputError"],
    "evaluation.assessment": ["Assessment"],
    "evaluation.cross_check": ["CrossCheck", "cross_check"],
    "evaluation.nested": ["assess"],
    "evaluation.statistics": ["Comparison", "compare"],
    "fitness.holdout": ["Holdout"],
    "fitness.problem": ["Problem"],
    "optimizers.base": ["Optimizer"],
    "optimizers.registry": ["optimizer"],
    "report.export": ["save_figure", "save_table"],
    "selector": ["FeatureSelector"],
}
_MODULES = {name: module for module, names in _HOMES.items() for name in names}
__all__ = [*sorted(_MODULES), "plots"]


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return importlib.import_module("importlib.metadata").version(__name__)
    if name == "plots":
        return importlib.import_module("heartjax.report.plots")
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
