"""What a benchmark searches: several tables, or several functions."""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from heartjax.cli import configured
from heartjax.cli.configured import listed
from heartjax.cli.schemas import BenchmarkTaskSettings
from heartjax.cli.search_tasks import scored_class_note
from heartjax.cli.table_files import no_tables, table_names, table_sources
from heartjax.cli.task import Record
from heartjax.data.dataset import Dataset
from heartjax.data.words import counted
from heartjax.engine.store import Store
from heartjax.errors import InputError
from heartjax.fitness.class_measures import positive_class
from heartjax.fitness.classic_functions import DIMENSIONS, function
from heartjax.fitness.function import Function
from heartjax.fitness.holdout import Holdout


class Entry(NamedTuple):
    """One dataset of a benchmark."""

    problem: Holdout | Function
    digest: str  # of the table as it was read, or of the function
    headline: str
    facts: Record


def tables(settings: BenchmarkTaskSettings, folder: Path) -> tuple[dict[str, Entry], list[str]]:
    """Read and split every table. Return them by name, and notes on the files passed over."""
    given = [str(each) for part in (settings.data.name, settings.data.path) for each in _all(part)]
    sources, notes = table_sources(given, folder)
    loaded: dict[str, tuple[Dataset, Holdout]] = {}
    for path, doubtful in sources:
        own = replace(settings, data=replace(settings.data, name=None, path=path))
        try:
            loaded[path] = configured.dataset(own.data), configured.holdout(own, own.resplit)
        except InputError as error:
            if not doubtful:
                cure = " Or move it out of its folder." * (path not in given)
                raise InputError(f"{path}: {error}{cure}") from error
            notes.append(f"Skipped {path}, which cannot be used as a table: {error}")
    if not loaded:
        raise no_tables(given[0])
    saved = {(each["dataset"], each["problem"]) for each in Store(folder).held().values()}
    names = table_names(list(loaded), lambda path, name: (name, loaded[path][1].digest) in saved)
    return {name: _table_entry(name, path, *loaded[path]) for name, path in names.items()}, notes


def functions(settings: BenchmarkTaskSettings) -> dict[str, Entry]:
    entries: dict[str, Entry] = {}
    for given in dict.fromkeys(map(str, _all(settings.function))):
        dimensions = DIMENSIONS if settings.dimensions is None else settings.dimensions
        own = configured.is_dotted(given)
        for each in own_functions(given) if own else [function(given, dimensions)]:
            if each.name in entries:
                raise InputError(
                    f"Two functions are called {each.name!r}. Give each its own name=."
                )
            headline = f"{each.name}: {counted(each.dimensions, 'dimension')}."
            facts = {"source": given, "dimensions": each.dimensions, "minimum": each.minimum}
            entries[each.name] = Entry(each, each.digest, headline, facts)
    return entries


def _table_entry(name: str, path: str, data: Dataset, holdout: Holdout) -> Entry:
    problem = holdout.problem
    rows, features = counted(len(data.X), "row"), counted(len(problem.feature_names), "feature")
    facts = {
        "source": path,
        "rows": len(data.X),
        "test_rows": len(holdout.test),
        "target": data.y.name,
        "candidates": problem.feature_names,
        "metric": problem.metric,
        "notes": [*data.notes, *problem.notes, *_class_notes(holdout)],
    }
    return Entry(holdout, data.digest, f"{name}: {rows} and {features}.", facts)


def _class_notes(holdout: Holdout) -> list[str]:
    if len(classes := holdout.task.classes) != 2:
        return []
    positive = classes.tolist()[positive_class(holdout.task.metric, classes)]
    return [f"Held-out F1 and sensitivity are those of {positive!r}.", *scored_class_note(holdout)]


def own_functions(path: str) -> list[Function]:
    found = listed(configured.own_object(path))
    if not found or not all(isinstance(each, Function) for each in found):
        raise InputError(
            f"function={path} must be an hj.Function, or a list of them. Give your function its "
            "bounds: hj.Function(fn, low, high, dimensions)."
        )
    return found


def _all(values: object) -> list[object]:
    return [] if values is None else listed(values)
