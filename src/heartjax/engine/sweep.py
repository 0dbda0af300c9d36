"""Run optimizers over populations and problems, and keep each result as it finishes."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from heartjax import devices, threads
from heartjax.digits import as_text
from heartjax.engine.cell import Cell, Searchable, Splits, problem_of
from heartjax.engine.gathering import Gathering
from heartjax.engine.growth import Description
from heartjax.engine.multirun import finished_jobs, multirun_results
from heartjax.engine.planner import Plan, Planner, planner_for
from heartjax.engine.result import SearchResult, runs_frame
from heartjax.engine.spec import OptimizerLike, SearchSpec
from heartjax.engine.store import INDEX, Store
from heartjax.engine.summary import summary_frame
from heartjax.errors import InputError, unknown
from heartjax.fitness.digest import task_code
from heartjax.fitness.function import Function
from heartjax.fitness.holdout import Holdout
from heartjax.hints import Progress, TransferLike
from heartjax.prepare.frames import unique_names
from heartjax.settings import SearchSettings

Optimizers = OptimizerLike | Iterable[OptimizerLike] | Mapping[str, OptimizerLike]
Transfers = TransferLike | Iterable[TransferLike] | Mapping[str, TransferLike]

PAPER_OPTIMIZERS = ("cs", "fpa", "woa", "hho", "mfo")
_MOST_IN_STEP = 12  # searches; a kill loses them all
_USUAL_SPLITS = 30  # not the number of repeats, so that adding some changes no plan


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


def sweep(
    problems: Searchable | Iterable[Searchable] | Mapping[str, Searchable],
    optimizers: Optimizers = PAPER_OPTIMIZERS,
    populations: int | Iterable[int] = SearchSettings.population,
    iterations: int | None = SearchSettings.iterations,
    repeats: int = SearchSettings.repeats,
    seed: int = SearchSettings.seed,
    *,
    transfers: Transfers = SearchSettings.transfer,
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
        problems: A `Problem`, a `Holdout` or a `Function`, a list of them, or a dict of them by
            name. A `Holdout` adds scores on its test rows, and may give each repeat its own split.
        optimizers: Names or `Optimizer`s, or a dict of them by label.
        populations: Population sizes.
        transfers: Transfer functions, or a dict of them by label.
        folder: Saves each search as it finishes. A later call runs only what is new: problems,
            optimizers, populations or repeats. Results of other data, settings, code or hardware
            there are refused.

    The other arguments are those of `search`, and apply to each search.
    """
    specs = sweep_specs(optimizers, populations, transfers, SearchSettings.among(locals()))
    named = _named_problems(problems)
    cells = [cell for name in named for cell in _cells(name, named[name], specs, table)]
    with threads.limited_cores(n_jobs):
        if folder is None:
            return Sweep(_run_all(cells, None, [], progress))
        store = Store(folder)
        with store.claimed([_describe(cell, table) for cell in cells]) as keys:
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
    transfers: Transfers,
    settings: SearchSettings,
) -> dict[tuple[str, int], SearchSpec]:
    """Return a sweep's searches, by label and population."""
    grid = (
        _labelled("optimizers", optimizers),
        _labelled("transfers", transfers),
        _listed("populations", populations),
    )
    specs: dict[tuple[str, int], SearchSpec] = {}
    for (name, optimizer), (suffix, transfer), population in itertools.product(*grid):
        spec = SearchSpec.of(optimizer, replace(settings, population=population, transfer=transfer))
        label = spec.label
        if suffix is not None and not spec.optimizer.on_bits:
            label = f"{spec.optimizer.name}-{suffix}"
        if name is not None:
            label = label.replace(spec.optimizer.name, name, 1)
        earlier = specs.setdefault((label, spec.population), spec)
        if earlier != spec:
            kind = "transfer functions" if earlier.optimizer == spec.optimizer else "optimizers"
            raise InputError(f"Two {kind} are called {label!r}. Pass a dict to label them.")
    return specs


def sweep_plans(source: Searchable, specs: Iterable[SearchSpec], table: bool | None) -> list[Plan]:
    """Tell how a sweep will run its searches of one dataset."""
    if not isinstance(source, Holdout) or not source.resplit:
        return planner_for(problem_of(source)).plans(list(specs), table)
    # A split's table serves one repeat of each search, and has that repeat's share of the time.
    singles = [
        replace(spec, repeats=1, time_limit=spec.time_limit and spec.time_limit / spec.repeats)
        for spec in specs
    ]
    return Planner(source.problem).plans(singles, table, afresh=True, splits=_USUAL_SPLITS)


def _cells(
    name: str, source: Searchable, specs: dict[tuple[str, int], SearchSpec], table: bool | None
) -> list[Cell]:
    source = source.named(name) if isinstance(source, Function) else source
    splits = Splits(source) if isinstance(source, Holdout) and source.resplit else None
    plans = sweep_plans(source, specs.values(), table)
    return [
        Cell(name, source, splits, label, spec, plan.method)
        for ((label, _), spec), plan in zip(specs.items(), plans, strict=True)
    ]


def _run_all(
    cells: list[Cell], store: Store | None, keys: list[str], progress: Progress | None
) -> list[SearchResult]:
    shares = np.zeros(len(cells))

    def finish(place: int) -> SearchResult:
        def report(share: float) -> None:
            shares[place] = share
            if progress:
                progress(shares.mean())

        saved = store.load(keys[place]) if store else None
        save = partial(store.save, keys[place]) if store and store.writable else None
        result = cells[place].completed(saved, save, report)
        report(1.0)
        return result

    def finish_together(places: list[int]) -> list[SearchResult]:
        if not cells[places[0]].gathers:
            return list(map(finish, places))
        with Gathering().offered():
            return list(threads.in_threads(finish, places, in_step=True))

    groups, unfinished = _groups(cells), Counter(cell.splits for cell in cells)
    results: dict[int, SearchResult] = {}
    most = 1 if any(cell.runs_alone for cell in cells) else devices.programs_at_once()
    for places, found in zip(
        groups, threads.in_threads(finish_together, groups, most), strict=True
    ):
        results.update(zip(places, found, strict=True))
        splits = cells[places[0]].splits
        unfinished[splits] -= len(places)
        if splits and not unfinished[splits]:
            splits.release()
    return [results[place] for place in range(len(cells))]


def _groups(cells: list[Cell]) -> list[list[int]]:
    """Return the places of the cells that run in step. Most run alone."""
    alike: dict[object, list[int]] = defaultdict(list)
    for place, cell in enumerate(cells):
        alike[cell.splits if cell.gathers else place].append(place)
    return [
        group.tolist()
        for places in alike.values()
        for group in np.array_split(places, -(-len(places) // _MOST_IN_STEP))
    ]


def _named_problems(
    problems: Searchable | Iterable[Searchable] | Mapping[str, Searchable],
) -> dict[str, Searchable]:
    sources = _listed("problems", problems.values() if isinstance(problems, Mapping) else problems)
    names = [problem_of(source).name for source in sources]
    if isinstance(problems, Mapping):
        return dict(zip(map(str, problems), sources, strict=True))
    counts = Counter(names)
    names = [name if counts[name] == 1 else f"{name} {at + 1}" for at, name in enumerate(names)]
    return dict(zip(unique_names(names), sources, strict=True))


def _labelled(setting: str, values: Any) -> list[tuple[str | None, Any]]:
    if isinstance(values, Mapping):
        return [(str(name), values[name]) for name in _listed(setting, values)]
    return [(None, each) for each in _listed(setting, values)]


def _listed(setting: str, values: Any) -> list[Any]:
    listed = list(values) if np.iterable(values) and not isinstance(values, str) else [values]
    if not listed:
        raise InputError(f"{setting} is empty. Give at least one.")
    return listed


def _describe(cell: Cell, table: bool | None) -> Description:
    problem = problem_of(cell.source)
    names = {"dataset": cell.dataset, "label": cell.label, "problem": cell.source.digest}
    code = {} if isinstance(problem, Function) else task_code(problem.task)
    # `table=False` changes what "auto" finds. Under a time limit, so does the machine. The plan is
    # that of one repeat, so that more can be added.
    enumerates = cell.spec.time_limit is None and cell.method == "exact"
    if enumerates:
        [plan] = sweep_plans(cell.source, [replace(cell.spec, repeats=1)], table)
        enumerates = plan.method == "exact"
    return names | code | cell.spec.describe() | {"enumeration": enumerates}
