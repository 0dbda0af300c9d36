"""Search for good subsets, on the subset table or by scoring directly."""

import time
from collections import defaultdict
from collections.abc import Hashable, Sequence

import numpy as np

from heartjax import devices, settings, threads
from heartjax.engine.batch import rescaled, run_batch
from heartjax.engine.exhaustive import exhaustive
from heartjax.engine.planner import Plan, Planner
from heartjax.engine.result import SearchResult
from heartjax.engine.spec import OptimizerLike, SearchSpec
from heartjax.fitness.problem import Problem
from heartjax.hints import Progress
from heartjax.settings import SearchSettings


def search(
    problem: Problem,
    optimizer: OptimizerLike = settings.OPTIMIZER,
    population: int = SearchSettings.population,
    iterations: int | None = SearchSettings.iterations,
    repeats: int = SearchSettings.repeats,
    seed: int = SearchSettings.seed,
    *,
    transfer: str = SearchSettings.transfer,
    evaluations: int | None = SearchSettings.evaluations,
    patience: int | None = SearchSettings.patience,
    time_limit: float | None = SearchSettings.time_limit,
    table: bool | None = None,
    n_jobs: int | None = None,
    progress: Progress | None = None,
) -> SearchResult:
    """Run an optimizer several times on a problem. `plan` tells how it would run.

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
        n_jobs: The most CPU cores to use; by default all. It changes no result.
        progress: Called with the share of the work that is done.
    """
    spec = SearchSpec.of(optimizer, SearchSettings.among(locals()))
    with threads.limited_cores(n_jobs):
        return search_many([problem], spec, table, progress)[0]


def search_many(
    problems: Sequence[Problem],
    spec: SearchSpec,
    table: bool | None = None,
    progress: Progress | None = None,
) -> list[SearchResult]:
    """Run one search on each of several problems. Those of one shape share batches and programs."""
    deadline = time.monotonic() + spec.most_seconds
    batches: dict[Hashable, list[tuple[Problem, Plan]]] = defaultdict(list)
    for problem in problems:
        [plan] = Planner(problem).plans([spec], table)
        batches[_batch_of(problem, plan)].append((problem, plan))

    results: dict[int, SearchResult] = {}
    for members in batches.values():
        batch, plan = [problem for problem, _ in members], members[0][1]
        report = rescaled(progress, len(results) / len(problems), len(batch) / len(problems))
        if plan.method == "exact":
            found, most = [], devices.programs_at_once()
            for result in threads.in_threads(lambda problem: _solve(problem, spec), batch, most):
                found.append(result)
                report(len(found) / len(batch))
        else:
            found = run_batch(batch, spec, plan, deadline, report)
        results.update(zip(map(id, batch), found, strict=True))
    return [results[id(problem)] for problem in problems]


def _batch_of(problem: Problem, plan: Plan) -> Hashable:
    """Equal for problems whose repeats can run together."""
    kernel = problem.jax_fitness.signature() if plan.method == "direct" and plan.on_device else None
    constraints = problem.constraints
    return plan.method, plan.layout, len(constraints.free), constraints.most_free, kernel


def _solve(problem: Problem, spec: SearchSpec) -> SearchResult:
    exact = exhaustive(problem)
    return SearchResult(
        problem.name,
        spec.label,
        spec.population,
        problem.metric,
        masks=np.tile(exact.mask, (spec.repeats, 1)),
        fitness=np.full(spec.repeats, exact.fitness, np.float32),
        curves=np.full((spec.repeats, spec.iterations), exact.fitness, np.float32),
        evaluations=np.full(spec.repeats, exact.evaluations),
        spent=np.full(spec.iterations, exact.evaluations),
        front=exact.front,
        optimum=exact.fitness,
    )
