"""Run one search on several problems that share programs, in blocks of repeats."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from heartjax import devices, threads
from heartjax.clock import Stopwatch
from heartjax.engine.collecting import collect
from heartjax.engine.driver import Found, Limits, drive
from heartjax.engine.objectives import FunctionObjective, KernelObjective, Objective
from heartjax.engine.pacing import enumeration_deadline
from heartjax.engine.planner import Plan, planner_for
from heartjax.engine.program import program_inputs
from heartjax.engine.result import SearchResult
from heartjax.engine.spec import SearchSpec
from heartjax.engine.steppers import Block
from heartjax.engine.tables import least_fitness, subset_table, table_objective
from heartjax.fitness.arrays import even_split
from heartjax.hints import Progress
from heartjax.optimizers.draws import repeat_keys

_TABLE_SHARE = 0.7  # of the progress bar
_LEAST_BLOCK = 10  # fewer repeats do not repay a thread
_BYTES_PER_CELL = 64  # for one feature of one candidate: its position, its draws and its history


def run_batch(
    problems: Sequence[Any],
    firsts: Sequence[int],
    spec: SearchSpec,
    plan: Plan,
    deadline: float,
    progress: Progress,
) -> list[SearchResult]:
    """Return a result for each `Problem`, or for one `Function`.

    `firsts` holds the number of each one's first repeat.

    Raises:
        UnfinishedTable: If a table takes more than its share of the time.
    """
    program, inputs = program_inputs(problems[0], spec)
    budget = spec.budget(program.width)
    owners = np.repeat(np.arange(len(problems), dtype=np.int32), spec.repeats)
    numbers = np.add.outer(firsts, np.arange(spec.repeats)).ravel()
    streams = np.array([problem.stream for problem in problems], np.uint32)
    keys = repeat_keys(spec.seed, int(numbers.max()) + 1)[numbers] ^ streams[owners, None]
    # On a CPU a block keeps one core busy, unless the host spreads its tiles.
    side_by_side = threads.cores() if plan.on_device and not program.layout.gpu else 1
    candidates = max(budget.batches.first, budget.batches.generation)
    most = program.layout.workspace // (_BYTES_PER_CELL * candidates * program.width)
    shares = _share_out(len(owners), most, side_by_side)
    subsets = len(shares[0]) * budget.batches.generation

    objective: Objective | None = None
    if plan.method == "table":
        report_table = rescaled(progress, 0, _TABLE_SHARE)
        objective = table_objective(problems, report_table, enumeration_deadline(deadline))
        progress = rescaled(progress, _TABLE_SHARE, 1 - _TABLE_SHARE)
    elif plan.on_device and program.continuous:
        objective = FunctionObjective.of(problems[0])
    elif plan.on_device:
        objective = KernelObjective.of(problems, subsets)
    objective, done = devices.replicate(objective), np.zeros(len(shares))
    chunk = planner_for(problems[0]).chunk(plan, subsets)

    def run(place: int) -> Found:
        def report(share: float) -> None:
            done[place] = share
            progress(done.mean())

        block = Block(problems, owners[shares[place]], keys[shares[place]], objective)
        return drive(program, inputs, block, Limits(budget, chunk, deadline, report))

    with Stopwatch() as watch:
        found = Found.joined(list(threads.in_threads(run, range(len(shares)), side_by_side)))
    results = []
    for place, problem in enumerate(problems):
        own = found.part(place * spec.repeats, spec.repeats)
        result = collect(problem, spec, budget, own)
        result = replace(result, seconds=np.full(spec.repeats, watch.seconds / len(owners)))
        if plan.method == "table":
            result = replace(result, optimum=least_fitness(subset_table(problem)))
        results.append(result)
    return results


def rescaled(progress: Progress | None, start: float, share: float) -> Progress:
    """Report into one stretch of a progress bar."""
    return lambda done: progress(start + share * done) if progress else None


def _share_out(repeats: int, most: int, side_by_side: int) -> list[np.ndarray]:
    """Cut repeats into blocks of one size, of up to `most`; the last repeat may be copied."""
    largest = max(1, min(most, max(-(-repeats // side_by_side), _LEAST_BLOCK)))
    blocks, size = even_split(repeats, largest)
    return np.split(np.minimum(np.arange(blocks * size), repeats - 1), blocks)
