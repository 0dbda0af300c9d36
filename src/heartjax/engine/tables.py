"""Build the subset table: the fitness of every subset, indexed by the bits of its free features."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import jax
import jax.numpy as jnp
import numpy as np

from heartjax import devices, threads
from heartjax.engine.objectives import KernelObjective, TableObjective
from heartjax.engine.pacing import is_past, paced
from heartjax.engine.planner import Planner
from heartjax.fitness.arrays import Array
from heartjax.fitness.device_scorer import DeviceScorer
from heartjax.fitness.masks import unpack
from heartjax.fitness.problem import Problem
from heartjax.hints import Progress

_PADDED_SIZE, _PADDED_TABLES = 2**24, 16
_PIECE_BITS, _SLOW_PIECE_BITS = 14, 9


class UnfinishedTable(Exception):
    """The time ran out while a table was built. `entries` holds its beginning."""

    def __init__(self, pieces: Sequence[Array]):
        super().__init__()
        self.entries = np.concatenate([np.ravel(piece) for piece in pieces])


def subset_table(
    problem: Problem, progress: Progress | None = None, deadline: float = math.inf
) -> jax.Array:
    """Return the problem's table, on the device. It is built on first use.

    Raises:
        UnfinishedTable: If the deadline passes first.
    """
    size = 2 ** len(problem.constraints.free)

    def gathered(pieces: Iterator[Array]) -> list[Array]:
        done, filled = [], 0
        for piece in pieces:
            done.append(piece)
            filled += piece.size
            if progress:
                progress(min(1, filled / size))
            if filled < size and is_past(deadline):
                break
        if filled < size:
            raise UnfinishedTable(done)
        return done

    def build() -> jax.Array:
        if problem.evaluator.in_program is not None and size > 1:
            return _joined(gathered(_pieces_on_device(problem)), size)
        unions = Planner(problem).builds_by_unions
        pieces = _pieces_by_unions(problem) if unions else _pieces_from_host(problem, deadline)
        return jax.device_put(np.concatenate(gathered(pieces)))

    return problem.evaluator.kept_table(build)


def table_objective(
    problems: Sequence[Problem], progress: Progress, deadline: float
) -> TableObjective:
    """Look subsets up in the problems' tables.

    A few small tables are padded to one length, so that one problem and several share programs.
    """
    shares = np.zeros(len(problems))

    def build(place: int) -> jax.Array:
        def report(share: float) -> None:
            shares[place] = share
            progress(shares.mean())

        return subset_table(problems[place], report, deadline)

    tables = list(threads.in_threads(build, range(len(problems)), devices.programs_at_once()))
    count = max(len(tables), min(_PADDED_TABLES, _PADDED_SIZE // len(tables[0])))
    if not devices.on_cpu():
        return TableObjective(_joined(tables, count * len(tables[0])))
    # The host shares a CPU's memory, and needs no program compiled to copy it.
    joined = np.zeros(count * len(tables[0]), np.float32)
    np.concatenate(tables, out=joined[: len(tables) * len(tables[0])])
    return TableObjective(joined)


def least_fitness(table: jax.Array) -> float:
    return float((np.asarray(table) if devices.on_cpu() else table).min())


def choices_of(numbers: np.ndarray, width: int) -> np.ndarray:
    """Return the masks over the free features that stand at these places in a table."""
    return unpack(numbers[:, None], width)


def _joined(pieces: Sequence[Array], size: int) -> jax.Array:
    """Put arrays end to end on the device, and cut or pad them to `size`."""
    joined = jnp.concatenate([jnp.ravel(piece) for piece in devices.replicate(pieces)])[:size]
    return jnp.pad(joined, (0, size - len(joined)))


@dataclass(frozen=True)
class _Piece:
    """The fitness of `size` entries in a row. Their masks never leave the device."""

    size: int
    width: int

    def __call__(self, objective: KernelObjective, start: Array) -> jax.Array:
        numbers = start + jnp.arange(self.size, dtype=jnp.int32)
        choices = (numbers[:, None] >> jnp.arange(self.width, dtype=jnp.int32)[None]) & 1 == 1
        owners = jnp.zeros(1, jnp.int32)
        return objective.fitness.evaluate(objective.masks_of(choices[None], owners), owners)[0]


def _pieces_on_device(problem: Problem) -> Iterator[Array]:
    width = len(problem.constraints.free)
    size = min(2**width, problem.evaluator.piece)
    objective = devices.replicate(KernelObjective.of([problem], subsets=0))
    yield from devices.run_rounds(
        _Piece(size, width), objective, lambda at: np.array(at * size, np.int32), 2**width // size
    )
    problem.evaluator.count_fits(problem.constraints.count())


def _pieces_from_host(problem: Problem, deadline: float) -> Iterator[Array]:
    constraints, evaluator = problem.constraints, problem.evaluator
    width, quick = len(constraints.free), problem.on_kernel and evaluator.scorer.seconds < 1e-4
    most = 2 ** (_PIECE_BITS if quick else _SLOW_PIECE_BITS)
    for numbers in paced(2**width, Planner(problem).least_piece, most, deadline):
        masks = constraints.expand(choices_of(np.arange(numbers.start, numbers.stop), width))
        piece = np.array(evaluator.weights.penalties(masks))
        allowed = np.isfinite(piece)
        piece[allowed] = evaluator.weights.fitness(evaluator.scores(masks[allowed]), piece[allowed])
        yield piece


def _pieces_by_unions(problem: Problem) -> Iterator[Array]:
    constraints, scorer, weights = (
        problem.constraints,
        problem.evaluator.scorer,
        problem.evaluator.weights,
    )
    assert isinstance(scorer, DeviceScorer) and scorer.unions
    width, n_low = len(constraints.free), scorer.unions.low
    high = constraints.expand(choices_of(np.arange(0, 2**width, n_low), width))
    low = constraints.expand(choices_of(np.arange(n_low), width)) & ~constraints.always
    high_sizes, low_sizes = weights.sizes(high), weights.sizes(low)
    high_costs, low_costs = weights.cost(high, high_sizes), weights.cost(low, low_sizes)
    start = 0
    for scores in scorer.union_scores(problem.columns(high), problem.columns(low)):
        rows = slice(start, start := start + len(scores) // n_low)
        costs, sizes = high_costs[rows, None] + low_costs, high_sizes[rows, None] + low_sizes
        yield weights.fitness(scores, weights.penalty(costs.ravel(), sizes.ravel()))
    problem.evaluator.count_fits(constraints.count())
