"""Search for good subsets, on the subset table or by scoring directly."""

import time
from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from heartjax import devices, settings, threads
from heartjax.clock import Stopwatch
from heartjax.engine.batch import rescaled, run_batch
from heartjax.engine.collecting import solved
from heartjax.engine.exhaustive import enumerate_front
from heartjax.engine.front import Front
from heartjax.engine.pacing import enumeration_deadline, part_of
from heartjax.engine.planner import Plan, Planner, default_optimizer, planner_for
from heartjax.engine.program import prices_of
from heartjax.engine.result import SearchResult
from heartjax.engine.spec import OptimizerLike, SearchSpec
from heartjax.engine.tables import UnfinishedTable
from heartjax.fitness.function import Function
from heartjax.fitness.problem import Problem
from heartjax.hints import Progress, TransferLike
from heartjax.settings import SearchSettings


def search(
    problem: Problem | Function,
    optimizer: OptimizerLike = settings.OPTIMIZER,
    population: int = SearchSettings.population,
    iterations: int | None = SearchSettings.iterations,
    repeats: int = SearchSettings.repeats,
    seed: int = SearchSettings.seed,
    *,
    transfer: TransferLike = SearchSettings.transfer,
    evaluations: int | None = SearchSettings.evaluations,
    patience: int | None = SearchSettings.patience,
    time_limit: float | None = SearchSettings.time_limit,
    table: bool | None = None,
    n_jobs: int | None = None,
    progress: Progress | None = None,
) -> SearchResult:
    """Run an optimizer several times on a problem. `plan` tells how it would run.

    Args:
        problem: The problem, with its constraints, or a `Function`.
        optimizer: A name, or a `heartjax.Optimizer`. "auto" enumerates where that is affordable.
            For a `Function` it is L-SHADE.
        population: Individuals per repeat.
        iterations: Generations per repeat: 100, unless `evaluations` is given.
        repeats: Independent runs. Repeat `r` depends on `seed` and `r` alone.
        seed: Seeds the optimizer.
        transfer: "threshold", "s1" to "s4" or "v1" to "v4", or a function that gives a chance:
            `curve(z)` or `curve(z, progress)`. Optimizers on bits ignore it.
        evaluations: How many candidates a repeat submits. The last generation ends with them.
        patience: Stop a repeat after this many generations with no improvement.
        time_limit: Stop after about this many seconds. Results then depend on the machine.
            Scoring every subset gets half of them. If that is too few, the optimizer gets the rest
            and nothing is certified.
        table: Whether to run on the subset table; by default, if that is cheaper. An optimizer
            finds the same subsets either way, but only the table gives regret and hit rate. False
            also keeps "auto" from enumerating.
        n_jobs: The most CPU cores to use; by default all. It changes no result.
        progress: Called with the share of the work that is done.
    """
    spec = SearchSpec.of(default_optimizer(problem, optimizer), SearchSettings.among(locals()))
    with threads.limited_cores(n_jobs):
        return search_many([problem], spec, table, progress)[0]


def search_many(
    problems: Sequence[Problem | Function],
    spec: SearchSpec,
    table: bool | None = None,
    progress: Progress | None = None,
    firsts: Sequence[int] | None = None,
) -> list[SearchResult]:
    """Run one search on each of several problems. Those of one shape share batches and programs.

    They share the time limit too. `firsts` holds the number of each one's first repeat.
    """
    deadline = time.monotonic() + spec.most_seconds
    plans = [planner_for(problem).plans([spec], table)[0] for problem in problems]
    batches: dict[Hashable, list[int]] = defaultdict(list)
    for place, (problem, plan) in enumerate(zip(problems, plans, strict=True)):
        batches[_batch_of(problem, plan)].append(place)

    results: dict[int, SearchResult] = {}
    for places in batches.values():
        batch = [problems[at] for at in places]
        numbers = [0 if firsts is None else firsts[at] for at in places]
        report = rescaled(progress, len(results) / len(problems), len(batch) / len(problems))
        own_deadline = part_of(deadline, len(batch) / (len(problems) - len(results)))
        found = _on_plan(batch, numbers, spec, plans[places[0]], own_deadline, report)
        results.update(zip(places, found, strict=True))
    return [results[place] for place in range(len(problems))]


def with_front(result: SearchResult, front: Front, evaluations: int) -> SearchResult:
    """Add what more `evaluations` found to a result, as a part of its last iteration.

    If the front has a better subset, the repeats that ended on the result's best move to it.
    """
    masks, fitness, curves = result.masks.copy(), result.fitness.copy(), result.curves.copy()
    best = front.fitness.argmin()
    if (front.fitness[best], front.sizes[best]) < (fitness.min(), result.best_mask.sum()):
        leading = (masks == result.best_mask).all(axis=1)
        masks[leading] = front.masks[best]
        fitness[leading] = curves[leading, -1] = front.fitness[best]
    per_repeat = -(-evaluations // len(masks))
    return replace(
        result,
        masks=masks,
        fitness=fitness,
        curves=curves,
        evaluations=result.evaluations + per_repeat,
        spent=np.append(result.spent[:-1], result.spent[-1] + per_repeat),
        front=front,
    )


def _batch_of(problem: Problem | Function, plan: Plan) -> Hashable:
    """Equal for problems whose repeats can run together."""
    if isinstance(problem, Function):
        return problem
    kernel = problem.jax_fitness.signature() if plan.method == "direct" and plan.on_device else None
    prices = tuple(np.asarray(each).tobytes() for each in prices_of(problem))
    return plan.method, plan.layout, prices, problem.constraints.most_free, kernel


def _on_plan(
    problems: list[Any],
    firsts: list[int],
    spec: SearchSpec,
    plan: Plan,
    deadline: float,
    progress: Progress,
) -> list[SearchResult]:
    pairs = list(zip(problems, firsts, strict=True))
    if plan.method != "exact":
        try:
            return run_batch(problems, firsts, spec, plan, deadline, progress)
        except UnfinishedTable:
            return [
                _directly(*pair, spec, part_of(deadline, 1 / (len(pairs) - done)), progress)
                for done, pair in enumerate(pairs)
            ]
    results, most = [], devices.programs_at_once()
    for result in threads.in_threads(lambda pair: _solve(*pair, spec, deadline), pairs, most):
        results.append(result)
        progress(len(results) / len(problems))
    return results


def _directly(
    problem: Problem, first: int, spec: SearchSpec, deadline: float, progress: Progress
) -> SearchResult:
    """Spend the rest of the time on the optimizer, where scoring every subset took too long."""
    [plan] = Planner(problem).plans([spec], table=False)
    return run_batch([problem], [first], spec, plan, deadline, progress)[0]


def _solve(problem: Problem, first: int, spec: SearchSpec, deadline: float) -> SearchResult:
    with Stopwatch() as watch:
        front, count = enumerate_front(problem, deadline=enumeration_deadline(deadline))
    if count < problem.constraints.count():
        result = _directly(problem, first, spec, deadline, lambda share: None)
        return with_front(result, front.merged(result.front), count)
    seconds = np.full(spec.repeats, watch.seconds / spec.repeats)
    return replace(solved(problem, spec, front, count), seconds=seconds)
