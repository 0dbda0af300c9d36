"""Search for good subsets, on the subset table or by scoring directly."""

import math
import time
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import jax
import numpy as np

from heartjax import devices
from heartjax.engine.driver import Block, Limits, Record, drive
from heartjax.engine.exhaustive import exhaustive, exhaustive_seconds
from heartjax.engine.front import Front, FrontBuilder
from heartjax.engine.generation import Settings, Shape
from heartjax.engine.plan import Plan
from heartjax.engine.result import SearchResult
from heartjax.errors import InputError
from heartjax.fitness.problem import Problem, as_problem
from heartjax.fitness.table import (
    MOST_TABLE_BITS,
    Progress,
    joined_tables,
    subset_table,
    table_seconds,
)
from heartjax.optimizers.distribution import DistributionSearch
from heartjax.optimizers.draws import repeat_keys
from heartjax.optimizers.transfer import TRANSFERS

_AFFORDABLE_SECONDS = 5.0  # `auto` enumerates what takes less than this
_TABLE_SHARE = 0.7  # of the progress bar
_LEAST_BLOCK = 10  # fewer repeats do not repay a thread
_NEW_SHARE = 0.3  # roughly how many of a search's subsets have not been scored before
_HOST_SECONDS = 1e-6  # the cost of one direct evaluation, apart from the fit
_CPU_BLOCK_CELLS, _ACCELERATOR_BLOCK_CELLS = 2**22, 2**26


def search(
    problem: Problem,
    optimizer: Any = "auto",
    population: int = 30,
    iterations: int | None = None,
    repeats: int = 20,
    seed: int = 0,
    *,
    transfer: str = "threshold",
    evaluations: int | None = None,
    patience: int | None = None,
    time_limit: float | None = None,
    table: bool | None = None,
    progress: Progress | None = None,
) -> SearchResult:
    """Run an optimizer several times on a problem.

    Args:
        problem: The problem, with its constraints.
        optimizer: A name, or a `heartjax.Optimizer`. "auto" enumerates where that is affordable.
        population: Individuals per repeat.
        iterations: Generations per repeat: 100, unless `evaluations` is given.
        repeats: Independent runs. Repeat `r` depends on `seed` and `r` alone.
        seed: Seeds the optimizer.
        transfer: "threshold", "s1" to "s4" or "v1" to "v4". Optimizers on bits ignore it.
        evaluations: The most subsets that a repeat may submit.
        patience: Stop a repeat after this many generations with no improvement.
        time_limit: Stop after about this many seconds. Results then depend on the machine.
        table: Whether to run on the subset table; by default, if that is cheaper. The subsets
            found are the same either way, but only the table gives regret and hit rate.
        progress: Called with the share of the work that is done.
    """
    plan = Plan.of(
        optimizer,
        population,
        iterations,
        repeats,
        seed,
        transfer,
        evaluations,
        patience,
        time_limit,
    )
    return search_many([problem], plan, table, progress)[0]


def search_many(
    problems: Sequence[Problem],
    plan: Plan,
    table: bool | None = None,
    progress: Progress | None = None,
) -> list[SearchResult]:
    """Follow one plan on several problems. Those of one width share batches and programs."""
    deadline = time.monotonic() + (math.inf if plan.time_limit is None else plan.time_limit)
    batches = defaultdict(list)
    for problem in problems:
        constraints = as_problem(problem).constraints
        on_table = uses_table(problem, [plan], table)
        solved = not len(constraints.free) or _enumerates(problem, plan)
        batches[solved, on_table, len(constraints.free), constraints.most_free].append(problem)

    results: dict[int, SearchResult] = {}
    for (solved, on_table, _, _), batch in batches.items():
        done, share = len(results) / len(problems), len(batch) / len(problems)
        report = _rescaled(progress, done, share)
        if solved:
            found = []
            for result in devices.in_threads(lambda problem: _solve(problem, plan), batch):
                found.append(result)
                report(len(found) / len(batch))
        else:
            found = _run_batch(batch, plan, on_table, deadline, report)
        results.update(zip(map(id, batch), found, strict=True))
    return [results[id(problem)] for problem in problems]


def uses_table(problem: Problem, plans: Sequence[Plan], table: bool | None) -> bool:
    """Choose between the table and direct scoring, unless `table` says which."""
    width = len(problem.constraints.free)
    if table and width > MOST_TABLE_BITS:
        raise InputError(
            f"A subset table holds at most {MOST_TABLE_BITS} features, and there are {width:,}. "
            "Leave table unset."
        )
    if table is not None:
        return table
    return problem.table is not None or table_pays(problem, plans)


def table_pays(problem: Problem, plans: Sequence[Plan]) -> bool:
    """Tell, from shapes alone, whether building the table costs less than all of `plans`."""
    width = len(problem.constraints.free)
    submitted = sum(plan.per_repeat * plan.repeats for plan in plans)
    fitted = min(_NEW_SHARE * submitted, 2.0 ** min(width, 64))
    direct = fitted * problem.scorer.seconds + submitted * _HOST_SECONDS
    limit = min(math.inf if plan.time_limit is None else plan.time_limit for plan in plans)
    # A second is a fair price for regret and hit rate.
    return table_seconds(problem) <= min(direct + 1.0, limit / 2)


def _enumerates(problem: Problem, plan: Plan) -> bool:
    if not isinstance(plan.optimizer, DistributionSearch):
        return False
    count, seconds = problem.constraints.count(above=plan.per_repeat), exhaustive_seconds(problem)
    if plan.time_limit is not None and seconds > plan.time_limit:
        return False
    return count <= plan.per_repeat or (plan.evaluations is None and seconds <= _AFFORDABLE_SECONDS)


def _solve(problem: Problem, plan: Plan) -> SearchResult:
    exact = exhaustive(problem)
    return SearchResult(
        problem.name,
        plan.label,
        plan.population,
        problem.metric,
        masks=np.tile(exact.mask, (plan.repeats, 1)),
        fitness=np.full(plan.repeats, exact.fitness, np.float32),
        curves=np.full((plan.repeats, plan.iterations), exact.fitness, np.float32),
        evaluations=np.full(plan.repeats, exact.evaluations),
        spent=np.full(plan.iterations, exact.evaluations),
        front=exact.front,
        optimum=exact.fitness,
    )


def _run_batch(
    problems: Sequence[Problem], plan: Plan, on_table: bool, deadline: float, progress: Progress
) -> list[SearchResult]:
    constraints = problems[0].constraints
    shape = Shape(
        TRANSFERS[plan.transfer], plan.population, len(constraints.free), constraints.limited
    )
    counts = (plan.iterations, plan.patience or 2**31 - 1, constraints.most_free)
    settings = Settings(jax.tree.map(np.float32, plan.optimizer), *map(np.int32, counts))
    tables = None
    if on_table:
        tables = joined_tables(problems, _rescaled(progress, 0, _TABLE_SHARE))
        progress = _rescaled(progress, _TABLE_SHARE, 1 - _TABLE_SHARE)

    owners = np.repeat(np.arange(len(problems)), plan.repeats)
    keys = np.tile(repeat_keys(plan.seed, plan.repeats), (len(problems), 1))
    shares = _share_out(len(owners), plan.per_generation * shape.features, on_table)
    generations = [0]

    def report(more: int) -> None:
        generations[0] += more
        progress(generations[0] / (plan.iterations * len(shares)))

    def run(share: np.ndarray) -> Record:
        block = Block(problems, owners[share], keys[share], tables)
        return drive(shape, settings, block, Limits(deadline, report))

    # Direct scoring fills the cores with its own tiles.
    records = list((devices.in_threads if on_table else map)(run, shares))
    return [
        _collect(problem, plan, on_table, place, [owners[share] for share in shares], records)
        for place, problem in enumerate(problems)
    ]


def _share_out(repeats: int, cells: int, on_table: bool) -> list[np.ndarray]:
    """Cut repeats into blocks of one size that fit in memory; the last repeat may be copied."""
    most = _CPU_BLOCK_CELLS if devices.on_cpu() else _ACCELERATOR_BLOCK_CELLS
    cores = devices.cores() if on_table and devices.on_cpu() else 1
    size = max(1, min(most // cells, max(-(-repeats // cores), _LEAST_BLOCK)))
    blocks = -(-repeats // size)
    return np.split(np.minimum(np.arange(blocks * -(-repeats // blocks)), repeats - 1), blocks)


def _collect(
    problem: Problem,
    plan: Plan,
    on_table: bool,
    place: int,
    owners: list[np.ndarray],
    records: list[Record],
) -> SearchResult:
    builder, parts = FrontBuilder(len(problem.constraints.free)), []
    longest = max(
        r.generations[own == place].max(initial=0) for own, r in zip(owners, records, strict=True)
    )
    for own, record in zip(owners, records, strict=True):
        if (mine := own == place).any():
            builder.add(*record.fronts[place].entries())
            curves = record.curves[mine].take(np.arange(longest), axis=1, mode="clip")
            parts.append((record.choices[mine], curves, record.generations[mine]))
    choices, curves, generations = (
        np.concatenate(p)[: plan.repeats] for p in zip(*parts, strict=True)
    )
    if not np.isfinite(curves[:, -1]).any():
        raise InputError(f"No subset has a finite {problem.metric}. Choose another metric or cv.")
    front_choices, front_fitness = builder.entries()
    expand = problem.constraints.expand
    return SearchResult(
        problem.name,
        plan.label,
        plan.population,
        problem.metric,
        masks=expand(choices),
        fitness=curves[:, -1].copy(),
        curves=curves,
        evaluations=plan.spent(generations),
        spent=plan.spent(np.arange(1, longest + 1)),
        front=Front(expand(front_choices), front_fitness, problem.feature_names),
        optimum=float(subset_table(problem).min()) if on_table else None,
    )


def _rescaled(progress: Progress | None, start: float, share: float) -> Progress:
    return lambda done: progress(start + share * done) if progress else None
