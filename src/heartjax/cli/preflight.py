"""Find a setting that a task lacks, before any job starts or any folder is made."""

import re

from hydra._internal.hydra import Hydra
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import IntervalSweep, Override
from hydra.errors import ConfigCompositionException
from hydra.types import RunMode
from omegaconf import DictConfig

from heartjax.cli.settings import refusal, refuse_strangers
from heartjax.cli.tasks import TASKS
from heartjax.data.datasets import DATASETS
from heartjax.errors import InputError


def first_jobs(app: Hydra, name: str, overrides: list[str]) -> list[DictConfig]:
    """Compose and check the first job of each task. Every job would slow a multirun down."""
    tasks: list[str] = []
    others: list[str] = []
    for each in _parsed(app, overrides):
        if each.get_key_element() == "task":
            tasks = _choices(each)
        else:
            others += _choices(each)[:1]
    return [_checked(app, name, job) for job in [[task, *others] for task in tasks] or [others]]


def first_overrides(app: Hydra, overrides: list[str]) -> list[str]:
    return [first for each in _parsed(app, overrides) for first in _choices(each)[:1]]


def swept(app: Hydra, overrides: list[str]) -> list[str]:
    return [str(each.input_line) for each in _parsed(app, overrides) if each.is_sweep_override()]


def with_first_task(app: Hydra, overrides: list[str]) -> list[str]:
    """Put `task=a` before `task=a,b`, which outranks it in each job.

    Hydra composes the multirun's own config without the swept settings, and so would hold the
    rest against the default task.
    """
    result = []
    for each in _parsed(app, overrides):
        if each.get_key_element() == "task" and each.is_sweep_override():
            result += _choices(each)[:1]
        result.append(str(each.input_line))
    return result


def missing_key(error: ConfigCompositionException) -> str | None:
    """Return the key, if the error is about overriding one that the config lacks."""
    found = re.match(r"Could not override '(.*?)'", str(error))
    return found[1] if found else None


def _parsed(app: Hydra, overrides: list[str]) -> list[Override]:
    return OverridesParser.create(app.config_loader).parse_overrides(overrides)


def _choices(override: Override) -> list[str]:
    """The override as each job gets it."""
    if not override.is_sweep_override():
        return [str(override.input_line)]
    if isinstance(interval := override.value(), IntervalSweep):  # a sweeper picks from it
        return [f"{override.get_key_element()}={interval.start}"]
    values = override.sweep_string_iterator()
    return [f"{override.get_key_element()}={value}" for value in values]


def _checked(app: Hydra, name: str, overrides: list[str]) -> DictConfig:
    try:
        config = app.compose_config(name, overrides, RunMode.RUN)
    except ConfigCompositionException as error:
        key = missing_key(error)
        rest = [each for each in overrides if each.partition("=")[0] != key]
        if key is None or rest == overrides:
            raise
        # Without the key, the config tells which task and which settings there are.
        raise refusal(key, _checked(app, name, rest)) from error
    chosen, written = config.hydra.runtime.choices.get("task"), config.get("task")
    if chosen in TASKS and written != chosen:
        raise InputError(
            f"A config file cannot set `task: {written}` as a value. List `override task: "
            f"{written}` under its `defaults`, or give task={written} on the command line."
        )
    refuse_strangers(config)
    if "data" in config and "data" not in config.hydra.runtime.choices:
        _refuse_merged_datasets(app, name, overrides)
    return config


def _refuse_merged_datasets(app: Hydra, name: str, overrides: list[str]) -> None:
    """Hydra merges the configs of a list, and only the last dataset would be left."""
    defaults = app.config_loader.compute_defaults_list(name, overrides, RunMode.RUN).defaults
    paths = [each.config_path for each in defaults]
    if len(names := [each for each in DATASETS if f"data/{each}" in paths]) > 1:
        raise InputError(
            "A config file cannot list several datasets under `defaults`. Write "
            f"`data: {{name: [{', '.join(names)}]}}` in it."
        )
