"""A job's settings: from Hydra's config to the task's schema, and on to `result.json`."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, is_dataclass, replace
from typing import Any, cast

from omegaconf import DictConfig, OmegaConf

from heartjax.cli.benchmark_settings import settled
from heartjax.cli.configured import listed, refuse_file_settings
from heartjax.cli.groups import GROUPS
from heartjax.cli.overrides import BY_NAME, mapped_settings, restore_mappings
from heartjax.cli.schemas import (
    DATASET,
    BenchmarkTaskSettings,
    DataSettings,
    TableTaskSettings,
    TaskSettings,
)
from heartjax.cli.task import Record
from heartjax.cli.tasks import TASKS
from heartjax.data.datasets import DATASETS
from heartjax.errors import InputError, look_up, unknown
from heartjax.files import plain
from heartjax.fitness.models.registry import MODELS
from heartjax.optimizers.registry import OPTIMIZERS
from heartjax.report.export import FIGURE_FORMATS, TABLE_FORMATS
from heartjax.settings import SELECTOR_MODEL, SELECTOR_REPEATS


def task_settings(config: DictConfig) -> TaskSettings:
    """Return a job's config as an object of its task's schema."""
    refuse_strangers(config)
    own = OmegaConf.masked_copy(config, [str(key) for key in config if key != "hydra"])
    values = cast(Record, OmegaConf.to_container(own, resolve=True, throw_on_missing=True))
    restore_mappings(values)
    settings = _filled(TASKS[values["task"]].schema(), values)
    if isinstance(settings, BenchmarkTaskSettings):
        settings = settled(settings)
    elif isinstance(settings, TableTaskSettings):
        settings = replace(settings, data=_with_one_source(settings.data))
    settings = replace(settings, export=listed(settings.export))
    for kind in settings.export:
        if kind not in (formats := [*TABLE_FORMATS, *FIGURE_FORMATS]):
            raise unknown("export format", kind, formats)
    return settings


def refuse_strangers(config: DictConfig) -> None:
    """Refuse a key that the task lacks. A config file, a group or `+key=` can bring one in."""
    values = _unresolved(config)
    values.pop("hydra", None)
    for setting in mapped_settings(values):
        if setting.partition(".")[0] not in values:
            raise refusal(setting, config)
    values.pop(BY_NAME, None)
    defaults = asdict(look_up("task", values.get("task"), TASKS).schema())
    for name, value in values.items():
        if name not in defaults:
            raise refusal(str(name), config)
        if not isinstance(defaults[name], dict):
            continue
        if not isinstance(value, dict):
            hint = f", or choose with `override {name}: NAME` under `defaults`"
            hint = hint if name in GROUPS else ""
            raise InputError(f"{name} cannot be {value!r}. Set {name}.SETTING{hint}.")
        for inner in value:
            if defaults[name] and inner not in defaults[name]:  # a model or optimizer takes any
                raise refusal(f"{name}.{inner}", config)


def refusal(key: str, config: DictConfig) -> InputError:
    """Build the error for a key that the job lacks: another task's setting, or a typo."""
    defaults = {name: asdict(task.schema()) for name, task in TASKS.items()}
    own = defaults[config.task]
    foreign = {each for other in defaults.values() for each in _keys(other)} - set(_keys(own))
    if key in foreign or key.partition(".")[0] in foreign:
        return InputError(f"task={config.task} does not use {key}. Remove it.")
    group, _, rest = key.partition(".")
    name = rest.partition(".")[0]
    if group == "optimizer" and name in OPTIMIZERS and name not in config.optimizer:
        return InputError(
            f"{key} is a setting of {name}, which is not among the optimizers chosen."
        )
    own_class = "_target_" in _unresolved(config).get("optimizer", {}).get(name, {})
    if group == "optimizer" and (own_class or key.endswith("._target_")):
        return InputError(f"{key} is not among the packaged settings. Add it with +{key}=VALUE.")
    if group == "model" and (owners := [n for n in MODELS if name in MODELS[n].settings]):
        return InputError(
            f"{key} is a setting of model={owners[0]}, not of the chosen model. Add "
            f"model={owners[0]}, or remove it."
        )
    known = [each for each in _keys(_unresolved(config)) if each != key]
    message = str(unknown("setting", key, known)).partition(" Choose from")[0]
    return InputError(f"{message} --cfg job lists the settings.")


def record(settings: TaskSettings) -> Record:
    """Return a job's settings, as format 1 of `result.json` has them."""
    values = plain(asdict(settings))
    del values["n_jobs"]
    if model := MODELS.get(values.get("model", {}).get("name")):
        # A setting that an earlier job did not list has its default.
        values["model"] |= {
            n: each for n, each in model.settings.items() if n not in values["model"]
        }
    if "data" in values and values["data"]["missing"] is None:
        values["data"]["missing"] = []
    if values.get("repeats", 0) is None and values["model"].get("name") != SELECTOR_MODEL:
        values["repeats"] = SELECTOR_REPEATS  # so that giving the default changes no setting
    return values | {name: [] for name in ("always", "never") if values.get(name, []) is None}


def upgraded(saved: Record) -> Record:
    """Return saved settings as `record` would give them now.

    Release 0.1.0 also saved those that the task ignored. One added since then has its default.
    """
    task = TASKS.get(saved.get("task", ""))
    return record(_filled(task.schema(), saved)) if task else saved


def _with_one_source(data: DataSettings) -> DataSettings:
    """A path replaces the default dataset. A named one is read in its own way."""
    names, paths = (listed(each) for each in (data.name, data.path))
    if len(names) != 1 or len(paths) != 1:
        raise InputError("This task takes one table. For several, use task=benchmark, or -m.")
    data = replace(data, name=names[0], path=paths[0])
    if data.path is not None:
        if data.name in DATASETS and data.name != DATASET:
            raise InputError(f"data={data.name} and data.path name two tables. Give one.")
        return replace(data, name=None)
    if data.name in DATASETS and getattr(data, "test_path", None) is None:
        refuse_file_settings(data)
    return data


def _filled[S](defaults: S, values: Mapping[str, Any]) -> S:
    """Return a dataclass with those of `values` that it has a field for."""
    changes = {
        name: _filled(default, values[name]) if is_dataclass(default) else values[name]
        for name, default in vars(defaults).items()
        if name in values
    }
    return type(defaults)(**changes)


def _unresolved(config: DictConfig) -> Record:
    return cast(Record, OmegaConf.to_container(config))


def _keys(values: Mapping[str, object], prefix: str = "") -> Iterator[str]:
    for key, value in values.items():
        yield f"{prefix}{key}"
        if isinstance(value, dict):
            yield from _keys(value, f"{prefix}{key}.")
