"""From a job's settings to the library's objects."""

import functools
import itertools
import json
import os
import sys
from collections.abc import Collection, Mapping, Sequence
from dataclasses import fields
from typing import Any, TypeGuard, cast

from hydra.utils import get_object

from heartjax.cli.schemas import (
    Arguments,
    DataSettings,
    FormatSettings,
    HoldoutTaskSettings,
    RoleSettings,
    SearchTaskSettings,
    TableTaskSettings,
    TaskSettings,
)
from heartjax.data.clinical import SPLIT
from heartjax.data.dataset import Dataset
from heartjax.data.loading import load
from heartjax.engine.spec import SearchSpec
from heartjax.engine.sweep import sweep_specs
from heartjax.errors import InputError, unknown
from heartjax.fingerprint.values import fingerprint
from heartjax.fitness.holdout import Holdout
from heartjax.fitness.models.registry import named_model
from heartjax.hints import Estimator, Scorer
from heartjax.optimizers.base import Optimizer
from heartjax.optimizers.registry import optimizer
from heartjax.settings import SELECTOR_MODEL, ProblemSettings, SearchSettings

_OF_A_FILE = ("sheet", "encoding", "separator", "decimal", "header", "transpose")


def arguments(settings: object, *kinds: type) -> dict[str, Any]:
    """Return the settings that are fields of the dataclasses `kinds`, to pass on by keyword."""
    return {each.name: getattr(settings, each.name) for kind in kinds for each in fields(kind)}


def listed[T](value: T | Sequence[T]) -> list[T]:
    return list(value) if isinstance(value, list | tuple) else [cast(T, value)]


def dataset(data: DataSettings) -> Dataset:
    return _dataset(_data_key(data))


def problem_options(settings: TableTaskSettings) -> dict[str, Any]:
    """Return the problem's settings. A column that was left out needs no ban and no cost."""
    data, options = dataset(settings.data), arguments(settings, ProblemSettings)
    gone = {name.casefold() for name, reason in data.left_out.items() if reason != SPLIT}
    gone -= {name.casefold() for name in data.X}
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


def holdout(settings: HoldoutTaskSettings, resplit: bool = False) -> Holdout:
    """Jobs of one multirun share the holdout, and with it the subset table."""
    options = problem_options(settings) | {
        "model": settings.model,
        "one_hot": settings.data.one_hot,
        "seed": settings.seed,
        "test_size": settings.test_size,
        "resplit": resplit,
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
    """Return the optimizers by label. A setting that is a list gives one for each value."""
    chosen = {}
    for key, given in settings.items():
        for variant in variants(given):
            varied = [f"{n}={_spelled(variant[n])}" for n in given if isinstance(given[n], list)]
            label = " ".join([optimizer_name(key, given), *varied])
            if label in chosen:
                raise InputError(
                    f"Two optimizers are called {label!r}. List each value once, and give your own "
                    "class a name of its own."
                )
            variant.pop("_target_", None)
            chosen[label] = optimizer(_optimizer_kind(key, given), **variant)
    return chosen


def variants(given: Arguments) -> list[dict[str, Any]]:
    """Return an optimizer's settings for each mix of the values that are lists."""
    if empty := [name for name, value in given.items() if value == []]:
        raise InputError(f"The optimizer's {empty[0]} is an empty list. Give at least one value.")
    mixes = itertools.product(*map(listed, given.values()))
    return [dict(zip(given, mix, strict=True)) for mix in mixes]


def optimizer_name(key: str, given: Arguments) -> str:
    """An optimizer goes by its key in the settings, but `custom` by its class's name."""
    return getattr(_optimizer_kind(key, given), "name", key) if key == "custom" else key


def specs(
    settings: SearchTaskSettings, chosen: Mapping[str, Optimizer]
) -> dict[tuple[str, int], SearchSpec]:
    budget = SearchSettings(**settings.budget())
    return sweep_specs(chosen, listed(settings.population), transfers(settings.transfer), budget)


def transfers(names: Any) -> list[Any]:
    return [own_object(each) if is_dotted(each) else each for each in listed(names)]


def formula(path: object) -> Any:
    if path is not None and not is_dotted(path):
        raise InputError(f"formula must be your function's path, as module.name, not {path!r}.")
    return None if path is None else own_object(str(path))


def refuse_unused_transfer(chosen: Collection[Optimizer], transfer: Any) -> None:
    bits = [each.name for each in chosen if each.on_bits]
    names: Sequence[str] = listed(transfer)
    asked = [each for each in names if str(each).lower() != SearchSettings.transfer]
    if asked and len(bits) == len(chosen):
        raise InputError(
            f"transfer={asked[0]} is not used by an optimizer on bits ({', '.join(bits)}). "
            "Remove it, or choose another optimizer."
        )


def refuse_file_settings(data: DataSettings) -> None:
    """A named dataset is read in its own way."""
    if given := [name for name in _OF_A_FILE if getattr(data, name) is not None]:
        raise InputError(
            f"data.{given[0]} is for reading a file, and data={data.name} does not use it. "
            "Remove it, or set data.path."
        )


def code_fingerprints(settings: TaskSettings) -> dict[str, str]:
    """Fingerprint each class, transfer function and formula that the settings name by its path."""
    configs = [getattr(settings, "model", {}), *getattr(settings, "optimizer", {}).values()]
    named = [each.get("_target_") for each in configs]
    named += [*listed(getattr(settings, "transfer", None)), getattr(settings, "formula", None)]
    return {path: fingerprint(own_object(path)) for path in named if is_dotted(path)}


def is_dotted(name: object) -> TypeGuard[str]:
    """Whether a setting names an object of the user's, and none of heartjax's."""
    return isinstance(name, str) and "." in name


def own_object(path: str) -> Any:
    import_from_current_folder()
    try:
        return get_object(path)
    except (ImportError, ValueError) as error:
        module, _, name = path.rpartition(".")
        if module in sys.modules:
            names = (each for each in vars(sys.modules[module]) if not each.startswith("_"))
            raise unknown(f"name in {module}:", name, names) from error
        raise InputError(
            f"Cannot import {path!r} ({error.__cause__ or error}). Give module.name, with the "
            "module installed or in the current folder."
        ) from error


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
    options["formula"] = formula(options["formula"])
    return Holdout(data.X, data.y, groups=data.groups, name=data.name, **options)


def _with_number_keys(mapping: dict[str, Any]) -> dict[str | int, Any]:
    """JSON turns keys into text, such as the classes in a model's `class_weight`."""
    return {
        int(key) if key.removeprefix("-").isdecimal() else key: value
        for key, value in mapping.items()
    }


def _own_class(path: object) -> type:
    if not isinstance(kind := own_object(str(path)), type):
        raise InputError(f"{path} is no class. Set _target_ to module.Class.")
    return kind


def _optimizer_kind(key: str, given: Arguments) -> Any:
    """`_target_` may also be one of heartjax's names, to run that optimizer under two keys."""
    target = given.get("_target_", key)
    return _own_class(target) if is_dotted(target) else target


def _spelled(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)
