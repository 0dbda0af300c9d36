"""Run optimizers over populations and problems, and keep each result as it finishes."""

import itertools
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from heartjax import devices, threads
from heartjax.digits import as_text
from heartjax.engine.exhaustive import exhaustive
from heartjax.engine.multirun import finished_jobs, multirun_results
from heartjax.engine.planner import Method, Planner
from heartjax.engine.result import SearchResult, runs_frame
from heartjax.engine.search import search_many
from heartjax.engine.spec import OptimizerLike, SearchSpec
from heartjax.engine.store import INDEX, Store
from heartjax.engine.summary import summary_frame
from heartjax.errors import InputError, unknown
from heartjax.fitness.digest import task_code
from heartjax.fitness.holdout import Holdout
from heartjax.fitness.problem import Problem, as_problem
from heartjax.hints import Progress
from heartjax.prepare.frames import unique_names
from heartjax.settings import SearchSettings

Searchable = Problem | Holdout
Optimizers = OptimizerLike | Iterable[OptimizerLike] | Mapping[str, OptimizerLike]

PAPER_OPTIMIZERS = ("cs", "fpa", "woa", "hho", "mfo")


@dataclass(frozen=True, eq=False)
class Sweep:
    """The results of a sweep: one per dataset, optimizer and population."""

    results: list[SearchResult]

    def to_frame(self, timed: bool | None = None) -> pd.DataFrame:
        """Return a row per repeat.

        `timed` adds `seconds`, which no rerun repeats: by default, where repeats have own splits.
        """
        return runs_frame(self.results, timed)

    def summary(self, timed: bool | None = None) -> pd.DataFrame:
        """Return a row per dataset, optimizer and population. `timed` is as for `to_frame`."""
        return summary_frame(self.results, timed)

    def only(self, **wanted: str | int) -> "Sweep":
        """Keep the results with a given `dataset`, `optimizer` or `population`."""
        results = self.results
        for name, value in wanted.items():
            if not (kept := [each for each in results if getattr(each, name) == value]):
                raise unknown(name, value, dict.fromkeys(getattr(each, name) for each in results))
            results = kept
        return Sweep(results)

    def __repr__(self) -> str:
        return as_text(self.summary()).to_string(index=False)

    def _repr_html_(self) -> str:
        return as_text(self.summary()).to_html(index=False)


class _Cell(NamedTuple):
    name: str
    source: Searchable
    label: str
    spec: SearchSpec
    method: Method


def sweep(
    problems: Searchable | Iterable[Searchable] | Mapping[str, Searchable],
    optimizers: Optimizers = PAPER_OPTIMIZERS,
    populations: int | Iterable[int] = SearchSettings.population,
    iterations: int | None = SearchSettings.iterations,
    repeats: int = SearchSettings.repeats,
    seed: int = SearchSettings.seed,
    *,
    transfers: str | Iterable[str] = SearchSettings.transfer,
    evaluations: int | None = SearchSettings.evaluations,
    patience: int | None = SearchSettings.patience,
    time_limit: float | None = SearchSettings.time_limit,
    table: bool | None = None,
    n_jobs: int | None = None,
    folder: str | Path | None = None,
    progress: Progress | None = None,
) -> Sweep:
    """Search each problem with each optimizer, population and transfer function.

    Args:
        problems: A `Problem` or a `Holdout`, a list of them, or a dict of them by name. A
            `Holdout` adds each subset's score on its test rows.
        optimizers: Names or `Optimizer`s, or a dict of them by label.
        populations: Population sizes.
        transfers: Transfer functions.
        folder: Saves each search as it finishes. The same call then skips finished ones.
            Results of other data, settings, code or hardware there are refused.

    The other arguments are those of `search`, and apply to each search.
    """
    specs = sweep_specs(optimizers, populations, transfers, SearchSettings.among(locals()))
    cells = []
    for name, source in _named_problems(problems).items():
        plans = Planner(_problem(source)).plans(list(specs.values()), table)
        cells += [
            _Cell(name, source, label, spec, plan.method)
            for ((label, _), spec), plan in zip(specs.items(), plans, strict=True)
        ]
    with threads.limited_cores(n_jobs):
        if folder is None:
            return Sweep(_run_all(cells, None, [], progress))
        store = Store(folder)
        with store.claimed([_describe(cell) for cell in cells]) as keys:
            return Sweep(_run_all(cells, store, keys, progress))


def load_sweep(folder: str | Path) -> Sweep:
    """Return the finished searches in the folder of a sweep, of a job or of a multirun.

    A multirun's finished jobs count, and the settings that differ between them join the names.
    """
    path = Path(folder).expanduser()
    if (path / INDEX).exists():
        results = [result for _, result in Store(path).results()]
    elif not (results := multirun_results(path, finished_jobs(path))):
        raise InputError(
            f"Cannot read {folder}: it has no {INDEX}, and no finished job of task=search or "
            "task=benchmark. Give the folder of a sweep, of such a job or of their multirun."
        )
    if not results:
        raise InputError(f"No search in {folder} has finished. Run the sweep again to resume it.")
    return Sweep(results)


def sweep_specs(
    optimizers: Optimizers,
    populations: int | Iterable[int],
    transfers: str | Iterable[str],
    settings: SearchSettings,
) -> dict[tuple[str, int], SearchSpec]:
    """Return a sweep's searches, by label and population."""
    labelled = list(optimizers.items()) if isinstance(optimizers, Mapping) else []
    named = labelled or [(None, each) for each in _listed("optimizers", optimizers)]
    grid = (named, _listed("transfers", transfers), _listed("populations", populations))
    specs: dict[tuple[str, int], SearchSpec] = {}
    for (name, optimizer), transfer, population in itertools.product(*grid):
        spec = SearchSpec.of(optimizer, replace(settings, population=population, transfer=transfer))
        label = (
            spec.label if name is None else spec.label.replace(spec.optimizer.name, str(name), 1)
        )
        if specs.setdefault((label, spec.population), spec) != spec:
            raise InputError(f"Two optimizers are called {label!r}. Pass a dict to label them.")
    return specs


def _run_all(
    cells: list[_Cell], store: Store | None, keys: list[str], progress: Progress | None
) -> list[SearchResult]:
    shares = np.zeros(len(cells))

    def finish(place: int) -> SearchResult:
        def report(share: float) -> None:
            shares[place] = share
            if progress:
                progress(shares.mean())

        result, cell = store.load(keys[place]) if store else None, cells[place]
        whole_table = cell.method == "table" and cell.spec.time_limit is None
        if result and whole_table and result.optimum is None:
            result = _with_optimum(result, _problem(cell.source))
        if result is None:
            result = _run(cell, report)
            if store:
                store.save(keys[place], result)
        report(1.0)
        return result

    # Under a time limit, searches that ran side by side would each get half of the machine.
    most = devices.programs_at_once() if cells[0].spec.time_limit is None else 1
    return list(threads.in_threads(finish, range(len(cells)), most))


def _with_optimum(saved: SearchResult, problem: Problem) -> SearchResult:
    """Another release of JAX may round the same subset's fitness in its last digit."""
    optimum = exhaustive(problem).fitness
    hits = problem.fitness(saved.masks) == optimum
    return replace(saved, optimum=float(saved.fitness[hits].min()) if hits.any() else optimum)


def _run(cell: _Cell, progress: Progress) -> SearchResult:
    table = None if cell.method == "exact" else cell.method == "table"
    [result] = search_many([_problem(cell.source)], cell.spec, table, progress)
    scores = cell.source.score(result.masks) if isinstance(cell.source, Holdout) else None
    return replace(
        result,
        dataset=cell.name,
        optimizer=cell.label,
        test_scores=scores,
        base_table=cell.source.table_key,
    )


def _named_problems(
    problems: Searchable | Iterable[Searchable] | Mapping[str, Searchable],
) -> dict[str, Searchable]:
    sources = _listed("problems", problems.values() if isinstance(problems, Mapping) else problems)
    names = [_problem(source).name for source in sources]
    if isinstance(problems, Mapping):
        return dict(zip(map(str, problems), sources, strict=True))
    counts = Counter(names)
    names = [name if counts[name] == 1 else f"{name} {at + 1}" for at, name in enumerate(names)]
    return dict(zip(unique_names(names), sources, strict=True))


def _problem(source: Searchable) -> Problem:
    return source.problem if isinstance(source, Holdout) else as_problem(source)


def _listed(setting: str, values: Any) -> list[Any]:
    listed = list(values) if np.iterable(values) and not isinstance(values, str) else [values]
    if not listed:
        raise InputError(f"{setting} is empty. Give at least one.")
    return listed


def _describe(cell: _Cell) -> dict[str, Any]:
    names = {"dataset": cell.name, "label": cell.label, "problem": cell.source.digest}
    # `table=False` changes what "auto" finds. Under a time limit, so does the machine.
    enumerates = {"enumeration": cell.method == "exact" and cell.spec.time_limit is None}
    return names | task_code(_problem(cell.source).task) | cell.spec.describe() | enumerates
