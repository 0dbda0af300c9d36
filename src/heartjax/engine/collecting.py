"""Turn what the driver found into a result."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from heartjax.engine.driver import Found
from heartjax.engine.front import Front, FrontBuilder, Seen
from heartjax.engine.pareto import ParetoFronts
from heartjax.engine.result import SearchResult
from heartjax.engine.spec import Budget, SearchSpec
from heartjax.errors import InputError
from heartjax.fitness.function import Function
from heartjax.fitness.masks import unpack
from heartjax.fitness.problem import Problem

_MOST_UNPACKED = 2**24  # bits at a time


def collect(
    problem: Problem | Function, spec: SearchSpec, budget: Budget, found: Found
) -> SearchResult:
    """`found` holds this problem's repeats alone."""
    count, fitness = len(found.spent), found.curves[:, -1].copy()
    result = SearchResult(
        problem.name,
        spec.label,
        spec.population,
        metric="value",
        masks=np.zeros((count, 0), bool),
        fitness=fitness,
        curves=found.curves,
        evaluations=found.spent,
        spent=budget.spent(np.arange(1, found.curves.shape[1] + 1)),
        front=Front(np.zeros((0, 0), bool), fitness[:0], []),
        diversity=found.diversity,
        settings=spec.facts(),
    )
    if isinstance(problem, Function):
        if (fitness == np.inf).all():
            raise InputError(f"{problem.name} gave only NaN or infinity. Check it and its bounds.")
        curves = found.curves.astype(np.float64) + problem.offset
        points, least = found.bests.astype(np.float64), problem.minimum
        return replace(
            result, fitness=curves[:, -1], curves=curves, positions=points, optimum=least
        )
    if not np.isfinite(fitness).any():
        raise InputError(f"No subset has a finite {problem.metric}. Choose another metric or cv.")
    builder, expand = FrontBuilder(len(problem.constraints.free)), problem.constraints.expand
    builder.add(found.seen._replace(owners=np.zeros_like(found.seen.owners)))
    choices, front_fitness = builder.entries()
    return replace(
        result,
        metric=problem.metric,
        masks=expand(found.bests),
        front=Front(expand(choices), front_fitness, problem.feature_names),
        pareto=_pareto(problem, found.seen),
    )


def solved(problem: Problem, spec: SearchSpec, front: Front, count: int) -> SearchResult:
    """The result of scoring all `count` subsets: each repeat has the optimum from the start."""
    least, repeats = float(front.fitness.min()), spec.repeats
    iterations = spec.budget(len(problem.constraints.free)).iterations
    losses = problem.evaluator.losses(front.masks, front.fitness)
    one = ParetoFronts.among(np.zeros(len(front), int), front.masks, losses)
    return SearchResult(
        problem.name,
        spec.label,
        spec.population,
        problem.metric,
        masks=np.tile(front.masks[front.fitness.argmin()], (repeats, 1)),
        fitness=np.full(repeats, least, np.float32),
        curves=np.full((repeats, iterations), least, np.float32),
        evaluations=np.full(repeats, count),
        spent=np.full(iterations, count),
        front=front,
        optimum=least,
        pareto=ParetoFronts(
            np.arange(repeats).repeat(len(one.losses)),
            np.tile(one.masks, (repeats, 1)),
            np.tile(one.losses, repeats),
        ),
        settings=spec.facts(),
    )


def _pareto(problem: Problem, seen: Seen) -> ParetoFronts:
    def pieces() -> Iterator[tuple[np.ndarray, ...]]:
        size = max(1, _MOST_UNPACKED // problem.n_features)
        for start in range(0, len(seen.fitness), size):
            repeats, words, fitness = (np.asarray(each[start:][:size]) for each in seen)
            masks = problem.constraints.expand(unpack(words, len(problem.constraints.free)))
            kept = ParetoFronts.among(repeats, masks, problem.evaluator.losses(masks, fitness))
            yield kept.repeats, kept.masks, kept.losses

    return ParetoFronts.among(*map(np.concatenate, zip(*pieces(), strict=True)))
