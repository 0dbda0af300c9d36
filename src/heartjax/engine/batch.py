"""Run one search on several problems that share programs, in blocks of repeats."""

from collections.abc import Sequence

import jax
import numpy as np

from heartjax import devices, threads
from heartjax.engine.driver import Block, Found, Limits, drive
from heartjax.engine.front import Front, FrontBuilder
from heartjax.engine.generation import Inputs, Program
from heartjax.engine.objectives import KernelObjective, Objective
from heartjax.engine.pacing import enumeration_deadline
from heartjax.engine.planner import Plan, Planner
from heartjax.engine.result import SearchResult
from heartjax.engine.spec import SearchSpec
from heartjax.engine.tables import least_fitness, subset_table, table_objective
from heartjax.errors import InputError
from heartjax.fitness.arrays import even_split
from heartjax.fitness.problem import Problem
from heartjax.hints import Progress
from heartjax.optimizers.draws import repeat_keys
from heartjax.optimizers.transfer import TRANSFERS

_TABLE_SHARE = 0.7  # of the progress bar
_NEVER = 2**31 - 1
_LEAST_BLOCK = 10  # fewer repeats do not repay a thread
_BYTES_PER_CELL = 64  # for one feature of one candidate: its position, its draws and its history


def run_batch(
    problems: Sequence[Problem], spec: SearchSpec, plan: Plan, deadline: float, progress: Progress
) -> list[SearchResult]:
    """Return a result for each problem.

    Raises:
        UnfinishedTable: If a table takes more than its share of the time.
    """
    program, inputs = program_inputs(problems[0], spec)
    owners = np.repeat(np.arange(len(problems), dtype=np.int32), spec.repeats)
    keys = np.tile(repeat_keys(spec.seed, spec.repeats), (len(problems), 1))
    # On a CPU a block keeps one core busy, unless the host spreads its tiles.
    side_by_side = threads.cores() if plan.method == "table" and not program.layout.gpu else 1
    most = program.layout.workspace // (_BYTES_PER_CELL * spec.per_generation * program.features)
    shares = _share_out(len(owners), most, side_by_side)
    subsets = len(shares[0]) * spec.per_generation

    objective: Objective | None = None
    if plan.method == "table":
        report_table = rescaled(progress, 0, _TABLE_SHARE)
        objective = table_objective(problems, report_table, enumeration_deadline(deadline))
        progress = rescaled(progress, _TABLE_SHARE, 1 - _TABLE_SHARE)
    elif plan.on_device:
        objective = KernelObjective.of(problems, subsets)
    objective, generations = devices.replicate(objective), [0]

    def report(more: int) -> None:
        generations[0] += more
        progress(generations[0] / (spec.iterations * len(shares)))

    limits = Limits(Planner(problems[0]).chunk(plan, subsets), deadline, report)

    def run(share: np.ndarray) -> Found:
        return drive(
            program, inputs, Block(problems, owners[share], keys[share], objective), limits
        )

    records = list(threads.in_threads(run, shares, side_by_side))
    return [
        _collect(problem, spec, plan, place, [owners[share] for share in shares], records)
        for place, problem in enumerate(problems)
    ]


def program_inputs(problem: Problem, spec: SearchSpec) -> tuple[Program, Inputs]:
    """Split a search into what decides its program, and what is only data."""
    constraints, transfer = problem.constraints, TRANSFERS[spec.transfer]
    features, layout = len(constraints.free), problem.evaluator.layout
    counts = np.array(
        [spec.iterations, min(spec.patience or _NEVER, _NEVER), constraints.most_free], np.int32
    )
    inputs = Inputs(jax.tree.map(np.float32, spec.optimizer), *counts)
    return Program(transfer, spec.population, features, constraints.limited, layout), inputs


def rescaled(progress: Progress | None, start: float, share: float) -> Progress:
    """Report into one stretch of a progress bar."""
    return lambda done: progress(start + share * done) if progress else None


def _share_out(repeats: int, most: int, side_by_side: int) -> list[np.ndarray]:
    """Cut repeats into blocks of one size, of up to `most`; the last repeat may be copied."""
    largest = max(1, min(most, max(-(-repeats // side_by_side), _LEAST_BLOCK)))
    blocks, size = even_split(repeats, largest)
    return np.split(np.minimum(np.arange(blocks * size), repeats - 1), blocks)


def _collect(
    problem: Problem,
    spec: SearchSpec,
    plan: Plan,
    place: int,
    owners: list[np.ndarray],
    records: list[Found],
) -> SearchResult:
    builder, parts = FrontBuilder(len(problem.constraints.free)), []
    longest = max(
        r.generations[own == place].max(initial=0) for own, r in zip(owners, records, strict=True)
    )
    for own, record in zip(owners, records, strict=True):
        if (mine := own == place).any():
            builder.add_masks(*record.front.entries(place))
            curves = record.curves[mine].take(np.arange(longest), axis=1, mode="clip")
            parts.append((record.choices[mine], curves, record.generations[mine]))
    choices, curves, generations = (
        np.concatenate(p)[: spec.repeats] for p in zip(*parts, strict=True)
    )
    if not np.isfinite(curves[:, -1]).any():
        raise InputError(f"No subset has a finite {problem.metric}. Choose another metric or cv.")
    front_choices, front_fitness = builder.entries()
    expand = problem.constraints.expand
    return SearchResult(
        problem.name,
        spec.label,
        spec.population,
        problem.metric,
        masks=expand(choices),
        fitness=curves[:, -1].copy(),
        curves=curves,
        evaluations=spec.spent(generations),
        spent=spec.spent(np.arange(1, longest + 1)),
        front=Front(expand(front_choices), front_fitness, problem.feature_names),
        optimum=least_fitness(subset_table(problem)) if plan.method == "table" else None,
    )
