"""From a job's settings to the library's objects."""

import functools
import json
import os
import sys
from typing import Any

from hydra.utils import get_class
from omegaconf import DictConfig, OmegaConf

from heartjax.cli.overrides import cost_name
from heartjax.errors import InputError, unknown
from heartjax.fitness.holdout import Holdout
from heartjax.fitness.models import named_model
from heartjax.optimizers.base import Optimizer
from heartjax.optimizers.registry import optimizer
from heartjax.reading.dataset import Dataset
from heartjax.reading.loading import load
from heartjax.report.export import FIGURE_FORMATS, TABLE_FORMATS

Settings = dict[str, Any]

PROBLEM = (
    *("metric", "cv", "size_penalty", "scale", "max_rows"),
    *("max_features", "always", "never", "costs"),
)
BUDGET = ("iterations", "repeats", "evaluations", "patience", "time_limit")
READING = ("missing", "sheet", "encoding", "separator", "decimal", "header")
_ROLES = ("target", "positive", "negative", "drop", "keep", "categorical", "group")


def resolved(config: DictConfig) -> Settings:
    """Return the settings as plain values."""
    settings: Any = OmegaConf.to_container(config, resolve=True, throw_on_missing=True)
    if named := settings.pop("named_costs", None):
        costs = {cost_name(key): cost for key, cost in named.items()}
        settings["costs"] = {**(settings["costs"] or {}), **costs}
    if settings["data"]["path"] is not None:
        settings["data"]["name"] = None
    settings["export"] = listed(settings["export"])
    for kind in set(settings["export"]) - {*TABLE_FORMATS, *FIGURE_FORMATS}:
        raise unknown("export format", kind, [*TABLE_FORMATS, *FIGURE_FORMATS])
    return settings


def pick(settings: Settings, *names: str) -> Settings:
    return {name: settings[name] for name in names}


def listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def dataset(settings: Settings) -> Dataset:
    return _dataset(json.dumps(settings["data"]))


def holdout(settings: Settings) -> Holdout:
    """Jobs of one multirun share the holdout, and with it the subset table."""
    return _holdout(json.dumps(pick(settings, "data", "model", "seed", "test_size", *PROBLEM)))


def forget_data() -> None:
    """Files may change between two commands in one process."""
    _dataset.cache_clear()
    _holdout.cache_clear()


def model(settings: Settings) -> Any:
    options = dict(settings["model"])
    try:
        if "_target_" in options:
            options.pop("name", None)
            return _own_class(options.pop("_target_"))(**options)
        return named_model(options.pop("name"), settings["metric"], **options)
    except TypeError as error:
        raise InputError(f"The model does not take these settings: {error}.") from error


def optimizers(settings: Settings) -> dict[str, Optimizer]:
    chosen = {}
    for name, options in settings.get("optimizer", {}).items():
        options = dict(options)
        kind = _own_class(options.pop("_target_")) if "_target_" in options else name
        made = optimizer(kind, **options)
        chosen[made.name if name == "custom" else name] = made
    return chosen


@functools.lru_cache(maxsize=8)
def _dataset(key: str) -> Dataset:
    data = json.loads(key)
    source = data["name"] if data["path"] is None else str(data["path"])
    return load(source, **pick(data, *_ROLES, *READING))


@functools.lru_cache(maxsize=8)
def _holdout(key: str) -> Holdout:
    settings = json.loads(key)
    data = dataset(settings)
    return Holdout(
        data.X,
        data.y,
        groups=data.groups,
        model=model(settings),
        one_hot=settings["data"]["one_hot"],
        name=data.name,
        **pick(settings, "seed", "test_size", *PROBLEM),
    )


def _own_class(path: str) -> Any:
    if os.getcwd() not in sys.path:
        sys.path.append(os.getcwd())
    try:
        return get_class(path)
    except (ImportError, ValueError) as error:
        raise InputError(
            f"Cannot import {path!r} ({error.__cause__ or error}). Give module.Class, with the "
            "module installed or in the current folder."
        ) from error
