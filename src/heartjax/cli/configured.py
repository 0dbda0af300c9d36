"""From a job's settings to the library's objects."""

import functools
import json
import os
import sys
from collections.abc import Collection, Mapping, Sequence
from dataclasses import fields
from typing import Any, TypeVar, cast

from hydra.utils import get_class

from heartjax.cli.schemas import (
    Arguments,
    DataSettings,
    FormatSettings,
    HoldoutTaskSettings,
    Names,
    RoleSettings,
    TableTaskSettings,
    TaskSettings,
)
from heartjax.data.dataset import Dataset
from heartjax.data.loading import load
from heartjax.errors import InputError
from heartjax.fingerprint.values import fingerprint
from heartjax.fitness.holdout import Holdout
from heartjax.fitness.models.registry import named_model
from heartjax.hints import Estimator, Scorer
from heartjax.optimizers.base import Optimizer
from heartjax.optimizers.registry import optimizer
from heartjax.settings import SELECTOR_MODEL, ProblemSettings, SearchSettings

T = TypeVar("T")


def arguments(settings: object, *kinds: type) -> dict[str, Any]:
    """Return the settings that are fields of the dataclasses `kinds`, to pass on by keyword."""
    return {each.name: getattr(settings, each.name) for kind in kinds for each in fields(kind)}


def listed(value: T | Sequence[T]) -> list[T]:
    return list(value) if isinstance(value, list | tuple) else [cast(T, value)]


def dataset(data: DataSettings) -> Dataset:
    return _dataset(_data_key(data))


def problem_options(settings: TableTaskSettings) -> dict[str, Any]:
    """Return the problem's settings. A column that was left out needs no ban and no cost."""
    data, options = dataset(settings.data), arguments(settings, ProblemSettings)
    gone = {name.casefold() for name in data.left_out} - {name.casefold() for name in data.X}
    for name in listed(options["always"] or []):
        if str(name).casefold() in gone:
            raise InputError(
                f"always names {name!r}, which was left out of the data. Add it to data.keep, or "
                "take it from data.drop."
            )
    if never := options["never"]:
        options["never"] = [name for name in listed(never) if str(name).casefold() not in gone]
    if together := options["together"]:
        sets = together if isinstance(listed(together)[0], list | tuple) else [together]
        kept = [
            [name for name in listed(each) if str(name).casefold() not in gone] for each in sets
        ]
        options["together"] = [each for each in kept if each]
    if isinstance(costs := options["costs"], dict):
        options["costs"] = {name: costs[name] for name in costs if str(name).casefold() not in gone}
    return options


def holdout(settings: HoldoutTaskSettings) -> Holdout:
    """Jobs of one multirun share the holdout, and with it the subset table."""
    options = problem_options(settings) | {
        "model": settings.model,
        "one_hot": settings.data.one_hot,
        "seed": settings.seed,
        "test_size": settings.test_size,
    }
    return _holdout(_data_key(settings.data), json.dumps(options))


def forget_data() -> None:
    """Files may change between two commands in one process."""
    _dataset.cache_clear()
    _holdout.cache_clear()


def model(settings: Arguments, metric: str | Scorer) -> str | Estimator:
    options = dict(settings)
    if options == {"name": SELECTOR_MODEL}:
        return SELECTOR_MODEL
    try:
        if "_target_" in options:
            options.pop("name", None)
            return _own_class(options.pop("_target_"))(**options)
        return named_model(options.pop("name"), metric, **options)
    except TypeError as error:
        raise InputError(f"The model does not take these settings: {error}.") from error


def optimizers(settings: Mapping[str, Arguments]) -> dict[str, Optimizer]:
    chosen = {}
    for name, given in settings.items():
        options = dict(given)
        kind = _own_class(options.pop("_target_")) if "_target_" in options else name
        made = optimizer(kind, **options)
        chosen[made.name if name == "custom" else name] = made
    return chosen


def refuse_unused_transfer(chosen: Collection[Optimizer], transfer: Names) -> None:
    bits = [each.name for each in chosen if each.on_bits]
    names: Sequence[str] = listed(transfer)
    asked = [each for each in names if str(each).lower() != SearchSettings.transfer]
    if asked and len(bits) == len(chosen):
        raise InputError(
            f"transfer={asked[0]} is not used by an optimizer on bits ({', '.join(bits)}). "
            "Remove it, or choose another optimizer."
        )


def code_fingerprints(settings: TaskSettings) -> dict[str, str]:
    """Fingerprint each class that the settings name by its `_target_`."""
    configs = [getattr(settings, "model", {}), *getattr(settings, "optimizer", {}).values()]
    paths = [each["_target_"] for each in configs if "_target_" in each]
    return {path: fingerprint(_own_class(path)) for path in paths}


def import_from_current_folder() -> None:
    """Let the user's own modules be found there."""
    if os.getcwd() not in sys.path:
        sys.path.append(os.getcwd())


def _data_key(data: DataSettings) -> str:
    """Settings hold lists, which cannot be hashed, so the caches take them as JSON."""
    source = data.name if data.path is None else str(data.path)
    return json.dumps({"source": source, **arguments(data, RoleSettings, FormatSettings)})


@functools.lru_cache(maxsize=8)
def _dataset(key: str) -> Dataset:
    return load(**json.loads(key))


@functools.lru_cache(maxsize=8)
def _holdout(data_key: str, options_key: str) -> Holdout:
    data, options = _dataset(data_key), json.loads(options_key)
    own = json.loads(options_key, object_hook=_with_number_keys)["model"]
    options["model"] = model(own, options["metric"])
    return Holdout(data.X, data.y, groups=data.groups, name=data.name, **options)


def _with_number_keys(mapping: dict[str, Any]) -> dict[str | int, Any]:
    """JSON turns keys into text, such as the classes in a model's `class_weight`."""
    return {
        int(key) if key.removeprefix("-").isdecimal() else key: value
        for key, value in mapping.items()
    }


def _own_class(path: str) -> type:
    import_from_current_folder()
    try:
        return get_class(path)
    except (ImportError, ValueError) as error:
        raise InputError(
            f"Cannot import {path!r} ({error.__cause__ or error}). Give module.Class, with the "
            "module installed or in the current folder."
        ) from error
