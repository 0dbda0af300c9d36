"""Run optimizers over populations and problems, and keep each result as it finishes."""

import itertools
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from heartjax import devices
from heartjax.data.frames import unique_names
from heartjax.engine.exhaustive import exhaustive
from heartjax.engine.plan import Plan
from heartjax.engine.result import SearchResult
from heartjax.engine.search import search_many, uses_table
from heartjax.engine.store import Store
from heartjax.errors import InputError, unknown
from heartjax.fitness.holdout import Holdout
from heartjax.fitness.problem import Problem, as_problem
from heartjax.hints import Progress

PAPER_OPTIMIZERS = ("cs", "fpa", "woa", "hho", "mfo")


@dataclass(frozen=True, eq=False)
class Sweep:
    """The results of a sweep: one per dataset, optimizer and population."""

    results: list[SearchResult]

    def to_frame(self) -> pd.DataFrame:
        """Return a row per repeat."""
        return pd.concat([result.to_frame() for result in self.results], ignore_index=True)

    def summary(self) -> pd.DataFrame:
        """Return a row per dataset, optimizer and population."""
        return pd.DataFrame([_summary_row(result) for result in self.results])

    def only(self, **wanted: Any) -> "Sweep":
        """Keep the results with a given `dataset`, `optimizer` or `population`."""
        results = self.results
        for name, value in wanted.items():
            if not (kept := [each for each in results if getattr(each, name) == value]):
                raise unknown(name, value, dict.fromkeys(getattr(each, name) for each in results))
            results = kept
        return Sweep(results)

    def __repr__(self) -> str:
        return self.summary().to_string(index=False, float_format="{:.4f}".format)

    def _repr_html_(self) -> str:
        return self.summary().to_html(index=False, float_format="{:.4f}".format)


class _Cell(NamedTuple):
    name: str
    source: Problem | Holdout
    label: str
    plan: Plan
    on_table: bool


def sweep(
    problems: Any,
    optimizers: Any = PAPER_OPTIMIZERS,
    populations: Any = (30,),
    iterations: int | None = None,
    repeats: int = 20,
    seed: int = 0,
    *,
    transfers: Any = ("threshold",),
    evaluations: int | None = None,
    patience: int | None = None,
    time_limit: float | None = None,
    table: bool | None = None,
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

    The other arguments are those of `search`, and apply to each search.
    """
    budget = {"evaluations": evaluations, "patience": patience, "time_limit": time_limit}
    plans = _plans(optimizers, populations, transfers, iterations, repeats, seed, budget)
    cells = []
    for name, source in _named_problems(problems).items():
        on_table = uses_table(_problem(source), list(plans.values()), table)
        cells += [_Cell(name, source, label, plan, on_table) for (label, _), plan in plans.items()]
    store = None if folder is None else Store(folder)
    keys = store.claim([_describe(cell) for cell in cells]) if store else []
    shares = np.zeros(len(cells))

    def finish(place: int) -> SearchResult:
        def report(share: float) -> None:
            shares[place] = share
            if progress:
                progress(shares.mean())

        result = store.load(keys[place]) if store else None
        if result and cells[place].on_table and result.optimum is None:
            result = replace(result, optimum=exhaustive(_problem(cells[place].source)).fitness)
        if result is None:
            result = _run(cells[place], report)
            if store:
                store.save(keys[place], result)
        report(1.0)
        return result

    # Under a time limit, searches that ran side by side would each get half of the machine.
    each = devices.in_threads if time_limit is None else map
    return Sweep(list(each(finish, range(len(cells)))))


def load_sweep(folder: str | Path) -> Sweep:
    """Return the finished searches in the folder of a sweep or of a `task=search` job."""
    store = Store(folder)
    results = [result for key in store.searches() if (result := store.load(key))]
    if not results:
        raise InputError(f"No search in {folder} has finished. Run the sweep again to resume it.")
    return Sweep(results)


def _run(cell: _Cell, progress: Progress) -> SearchResult:
    [result] = search_many([_problem(cell.source)], cell.plan, cell.on_table, progress)
    scores = cell.source.score(result.masks) if isinstance(cell.source, Holdout) else None
    return replace(result, dataset=cell.name, optimizer=cell.label, test_scores=scores)


def _plans(
    optimizers: Any,
    populations: Any,
    transfers: Any,
    iterations: int | None,
    repeats: int,
    seed: int,
    budget: dict[str, Any],
) -> dict[tuple[str, int], Plan]:
    labelled = list(optimizers.items()) if isinstance(optimizers, Mapping) else None
    labelled = labelled or [(None, each) for each in _listed("optimizers", optimizers)]
    grid = (labelled, _listed("transfers", transfers), _listed("populations", populations))
    plans: dict[tuple[str, int], Plan] = {}
    for (name, optimizer), transfer, population in itertools.product(*grid):
        plan = Plan.of(optimizer, population, iterations, repeats, seed, transfer, **budget)
        label = (
            plan.label if name is None else plan.label.replace(plan.optimizer.name, str(name), 1)
        )
        if plans.setdefault((label, plan.population), plan) != plan:
            raise InputError(f"Two optimizers are called {label!r}. Pass a dict to label them.")
    return plans


def _named_problems(problems: Any) -> dict[str, Problem | Holdout]:
    sources = _listed("problems", problems.values() if isinstance(problems, Mapping) else problems)
    names = [_problem(source).name for source in sources]
    if isinstance(problems, Mapping):
        return dict(zip(map(str, problems), sources, strict=True))
    counts = Counter(names)
    names = [name if counts[name] == 1 else f"{name} {at + 1}" for at, name in enumerate(names)]
    return dict(zip(unique_names(names), sources, strict=True))


def _problem(source: Any) -> Problem:
    return source.problem if isinstance(source, Holdout) else as_problem(source)


def _listed(setting: str, values: Any) -> Sequence[Any]:
    listed = list(values) if np.iterable(values) and not isinstance(values, str) else [values]
    if not listed:
        raise InputError(f"{setting} is empty. Give at least one.")
    return listed


def _describe(cell: _Cell) -> dict[str, Any]:
    names = {"dataset": cell.name, "label": cell.label, "problem": cell.source.digest}
    return names | cell.plan.describe()


def _summary_row(result: SearchResult) -> dict[str, Any]:
    runs = result.to_frame()
    row = {
        "dataset": result.dataset,
        "optimizer": result.optimizer,
        "population": result.population,
        "repeats": len(runs),
        "evaluations": runs["evaluations"].mean(),
        **{f"fitness_{name}": runs["fitness"].agg(name) for name in ("min", "max", "mean", "std")},
        "n_selected": runs["n_selected"].mean(),
        "stability": result.stability,
        "metric": result.metric,
    }
    if result.test_scores is not None:
        row["test_score"] = runs["test_score"].mean()
    if result.optimum is not None:
        reached = runs["evaluations_to_optimum"].dropna()
        row["regret"], row["hit_rate"] = runs["regret"].mean(), result.hit_rate
        row["evaluations_to_optimum"] = reached.median() if len(reached) else np.nan
    return row | {"best_subset": runs["selected"][result.best_repeat]}
