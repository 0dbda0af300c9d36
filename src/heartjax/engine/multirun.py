"""The searches of all jobs in a multirun's folder, labelled by the settings that differ."""

import json
import os
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from heartjax.engine.result import SearchResult
from heartjax.engine.store import INDEX, Store
from heartjax.files import read_json
from heartjax.prepare.frames import unique_names

Record = dict[str, Any]  # what result.json holds, or a part of it

RESULT = "result.json"
SWEEPING_TASKS = ("search", "benchmark")
_BUDGET = ("iterations", "evaluations", "patience", "time_limit")
_NOT_OF_THE_PROBLEM = (*_BUDGET, "optimizer", "repeats", "table", "control")
_IN_THE_NAME = ("data.name", "population", "transfer", "export")


class _Search(NamedTuple):
    result: SearchResult
    described: Record  # by the job's sweep.json
    job: Record
    place: str  # the job's folder, within the multirun's

    @property
    def problem(self) -> Hashable:
        return self.result.dataset, self.described["problem"], self.described["seed"]


def finished_jobs(folder: Path) -> dict[Path, Record]:
    """The `result.json` of each job at any depth, by its folder. Job 2 comes before job 10."""
    paths = sorted(folder.rglob(f"*/{RESULT}"), key=lambda path: (len(str(path)), path))
    return {path.parent: read_json(path) for path in paths}


def varied_settings(settings: Sequence[Record]) -> list[dict[str, str]]:
    """For each job, its values of the settings that differ between the jobs that have them."""
    flat = [pd.json_normalize(each).map(str).iloc[0].to_dict() for each in settings]
    return _varied([{n: v for n, v in each.items() if n not in _IN_THE_NAME} for each in flat])


def multirun_results(folder: Path, jobs: Mapping[Path, Record]) -> list[SearchResult]:
    """Return the searches of those jobs that ran a sweep.

    A setting that differs joins the name of the optimizer, if it is the optimizer's or a budget,
    and otherwise that of the dataset. Problems made from one table share a `base_table`.
    """
    searches = _distinct_searches(folder, jobs)
    names = zip(_dataset_names(searches), _optimizer_names(searches), strict=True)
    results: dict[Hashable, SearchResult] = {}
    for search, (dataset, label), table in zip(
        searches, names, _base_tables(searches), strict=True
    ):
        population = search.result.population
        if (dataset, label, population) in results:  # only their code differs
            label += f" job={search.place}"
        results[dataset, label, population] = replace(
            search.result, dataset=dataset, optimizer=label, base_table=table
        )
    return list(results.values())


def _distinct_searches(folder: Path, jobs: Mapping[Path, Record]) -> list[_Search]:
    """A search that several jobs ran counts once, with the most repeats that any has."""
    searches: dict[str, _Search] = {}
    for path, job in jobs.items():
        if job["settings"]["task"] not in SWEEPING_TASKS or not (path / INDEX).exists():
            continue
        for described, result in Store(path).results():
            key = json.dumps(described | {"repeats": None}, sort_keys=True)
            if key not in searches or len(result.fitness) > len(searches[key].result.fitness):
                searches[key] = _Search(result, described, job, path.relative_to(folder).as_posix())
    return list(searches.values())


def _dataset_names(searches: list[_Search]) -> list[str]:
    problems = {search.problem: search for search in searches}
    names: dict[Hashable, str] = {}
    for dataset in dict.fromkeys(search.result.dataset for search in searches):
        namesakes = [each for each in problems.values() if each.result.dataset == dataset]
        settings = [
            {n: v for n, v in each.job["settings"].items() if n not in _NOT_OF_THE_PROBLEM}
            for each in namesakes
        ]
        one_table = len({_rows_key(each) for each in namesakes}) == 1
        for search, changes in zip(namesakes, varied_settings(settings), strict=True):
            if one_table:  # whatever other files its job listed
                changes.pop("data.path", None)
            names[search.problem] = _labelled(dataset, changes)
    # A file that changed between two jobs is two problems, though no setting says so.
    names = dict(zip(names, unique_names(names.values()), strict=True))
    return [names[search.problem] for search in searches]


def _optimizer_names(searches: list[_Search]) -> list[str]:
    budgets = _varied([{n: str(each.job["settings"].get(n)) for n in _BUDGET} for each in searches])
    names = [search.result.optimizer for search in searches]
    for label in set(names):
        places = [at for at, search in enumerate(searches) if search.result.optimizer == label]
        settings = _varied([_own_settings(searches[at].described) for at in places])
        for at, changes in zip(places, settings, strict=True):
            names[at] = _labelled(label, changes | budgets[at])
    return names


def _own_settings(described: Record) -> dict[str, str]:
    return {
        name: str(value).removesuffix(".0") if isinstance(value, float) else str(value)
        for name, value in described["optimizer"].items()
    }


def _base_tables(searches: list[_Search]) -> list[str]:
    """Name each search's table: its file and sheet, or an earlier file with the same rows."""
    known: dict[Hashable, str] = {}
    tables = []
    for search in searches:
        data = search.job["settings"].get("data", {})
        path = data.get("path")
        file = os.path.abspath(path) if isinstance(path, str) else str(path)
        keys = ((file, search.result.dataset, str(data.get("sheet"))), _rows_key(search))
        tables.append(next((known[key] for key in keys if key in known), _rows_key(search)))
        known |= dict.fromkeys(keys, tables[-1])
    return tables


def _rows_key(search: _Search) -> str:
    return search.result.base_table or search.job["data_hash"]  # release 0.1.0 has only the second


def _varied(values: list[dict[str, str]]) -> list[dict[str, str]]:
    counts = pd.DataFrame(values).nunique()
    return [{name: text for name, text in each.items() if counts[name] > 1} for each in values]


def _labelled(name: str, changes: Mapping[str, str]) -> str:
    short = (key.removesuffix(".name").rpartition(".")[2] for key in changes)
    return " ".join([name, *map("{}={}".format, short, changes.values())])
