"""Check a benchmark's settings against each other, and fill in the defaults that depend on them."""

from dataclasses import asdict, fields, replace

from heartjax.cli.benchmark_problems import own_functions
from heartjax.cli.configured import is_dotted, listed, refuse_file_settings
from heartjax.cli.schemas import (
    BENCHMARK_EVALUATIONS,
    DATASET,
    BenchmarkTaskSettings,
    HoldoutTaskSettings,
    SeededTaskSettings,
)
from heartjax.data.datasets import DATASETS
from heartjax.errors import InputError, unknown
from heartjax.files import plain
from heartjax.fitness.classic_functions import DIMENSIONS
from heartjax.fitness.models.registry import MODELS
from heartjax.settings import MODEL


def settled(settings: BenchmarkTaskSettings) -> BenchmarkTaskSettings:
    """Spelling out a default then changes no setting, and so no folder."""
    lists = {"data": settings.data.name, "data.path": settings.data.path}
    for name, values in (lists | {"function": settings.function}).items():
        if values == []:
            raise InputError(f"{name} is empty. Give at least one.")
    if settings.evaluations is None and settings.iterations is None:
        settings = replace(settings, evaluations=BENCHMARK_EVALUATIONS)
    return _on_tables(settings) if settings.function is None else _on_functions(settings)


def _on_tables(settings: BenchmarkTaskSettings) -> BenchmarkTaskSettings:
    if settings.dimensions is not None:
        raise InputError("dimensions is for functions. Remove it, or add function=sphere.")
    if not isinstance(settings.resplit, bool):
        raise InputError(f"resplit must be true or false, not {settings.resplit!r}.")
    data = settings.data
    for name in listed(data.name or []):
        if name not in list(DATASETS):
            raise InputError(f"{unknown('data', name, DATASETS)} For files, set data.path.")
    if data.path is None:
        data = replace(data, name=data.name or DATASET)
        refuse_file_settings(data)
    return replace(settings, data=data)


def _on_functions(settings: BenchmarkTaskSettings) -> BenchmarkTaskSettings:
    if idle := _table_settings(settings):
        raise InputError(f"{idle[0]} is for tables, and a function does not use it. Remove it.")
    names: list[str] = listed(settings.function or [])
    given = settings.dimensions
    if not all(map(is_dotted, names)):
        return replace(settings, dimensions=DIMENSIONS if given is None else given)
    if given is not None:
        own = (each for name in names for each in own_functions(name))
        for other in (each for each in own if each.dimensions != given):
            raise InputError(
                f"dimensions is for the classic functions, and {other.name} has its own "
                f"{other.dimensions:,}. Remove it, or change your hj.Function."
            )
    return replace(settings, dimensions=None)


def _table_settings(settings: BenchmarkTaskSettings) -> list[str]:
    """The settings that only tables use, and that are not at their defaults."""
    model = {"name": MODEL, **MODELS[MODEL].settings}
    given, default = (plain(asdict(each)) for each in (settings, type(settings)(model=model)))
    shared = {each.name for each in fields(SeededTaskSettings)} | {"data"}
    names = [each.name for each in fields(HoldoutTaskSettings) if each.name not in shared]
    data = [name for name, value in given["data"].items() if value != default["data"][name]]
    return [
        *(f"data.{name}".removesuffix(".name") for name in data),
        *(
            name
            for name in (*names, "resplit", "table", "transfer")
            if given[name] != default[name]
        ),
    ]
