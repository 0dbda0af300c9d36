"""Search for good subsets, on the subset table or by scoring directly."""

import time
from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import replace

import numpy as np

from heartjax import devices, settings, threads
from heartjax.engine.batch import rescaled, run_batch
from heartjax.engine.exhaustive import enumerate_front
from heartjax.engine.front import Front
from heartjax.engine.pacing import enumeration_deadline
from heartjax.engine.planner import Plan, Planner
from heartjax.engine.result import SearchResult
from heartjax.engine.spec import OptimizerLike, SearchSpec
from heartjax.engine.tables import UnfinishedTable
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
            Scoring every subset gets half of them. If that is too few, the optimizer gets the rest
            and nothing is certified.
        table: Whether to run on the subset table; by default, if that is cheaper. An optimizer
            finds the same subsets either way, but only the table gives regret and hit rate. False
            also keeps "auto" from enumerating.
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
    """Run one search on each of several problems. Those of one shape share batches and programs.

    They share the time limit too.
    """
    deadline = time.monotonic() + spec.most_seconds
    batches: dict[Hashable, list[tuple[Problem, Plan]]] = defaultdict(list)
    for problem in problems:
        [plan] = Planner(problem).plans([spec], table)
        batches[_batch_of(problem, plan)].append((problem, plan))

    results: dict[int, SearchResult] = {}
    for members in batches.values():
        batch, plan = [problem for problem, _ in members], members[0][1]
        report = rescaled(progress, len(results) / len(problems), len(batch) / len(problems))
        found = _on_plan(batch, spec, plan, deadline, report)
        results.update(zip(map(id, batch), found, strict=True))
    return [results[id(problem)] for problem in problems]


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


def _batch_of(problem: Problem, plan: Plan) -> Hashable:
    """Equal for problems whose repeats can run together."""
    kernel = problem.jax_fitness.signature() if plan.method == "direct" and plan.on_device else None
    constraints = problem.constraints
    return plan.method, plan.layout, len(constraints.free), constraints.most_free, kernel


def _on_plan(
    problems: list[Problem], spec: SearchSpec, plan: Plan, deadline: float, progress: Progress
) -> list[SearchResult]:
    if plan.method != "exact":
        try:
            return run_batch(problems, spec, plan, deadline, progress)
        except UnfinishedTable:
            return _directly(problems, spec, deadline, progress)
    results, most = [], devices.programs_at_once()
    for result in threads.in_threads(lambda each: _solve(each, spec, deadline), problems, most):
        results.append(result)
        progress(len(results) / len(problems))
    return results


def _directly(
    problems: list[Problem], spec: SearchSpec, deadline: float, progress: Progress
) -> list[SearchResult]:
    """Spend the rest of the time on the optimizer, where scoring every subset took too long."""
    [plan] = Planner(problems[0]).plans([spec], table=False)
    return [run_batch([problem], spec, plan, deadline, progress)[0] for problem in problems]


def _solve(problem: Problem, spec: SearchSpec, deadline: float) -> SearchResult:
    front, count = enumerate_front(problem, deadline=enumeration_deadline(deadline))
    if count < problem.constraints.count():
        [result] = _directly([problem], spec, deadline, lambda share: None)
        return with_front(result, front.merged(result.front), count)
    least = float(front.fitness.min())
    return SearchResult(
        problem.name,
        spec.label,
        spec.population,
        problem.metric,
        masks=np.tile(front.masks[front.fitness.argmin()], (spec.repeats, 1)),
        fitness=np.full(spec.repeats, least, np.float32),
        curves=np.full((spec.repeats, spec.iterations), least, np.float32),
        evaluations=np.full(spec.repeats, count),
        spent=np.full(spec.iterations, count),
        front=front,
        optimum=least,
    )
