"""The subset table: the fitness of every subset, indexed by the bits of its free features."""

from collections.abc import Callable, Iterator, Sequence

import jax
import numpy as np

from heartjax import devices
from heartjax.fitness.device_scorer import DeviceScorer
from heartjax.fitness.problem import Problem

MOST_TABLE_BITS = 26  # 256 MB
_PADDED_SIZE = 2**24
_PIECE_BITS = 14
_LEAST_ENUMERATED_BITS = 10
_LEAST_ENUMERATED_SECONDS = 0.5  # less work than this cannot repay a second compilation

Progress = Callable[[float], None]


def bits_of(numbers: np.ndarray, width: int) -> np.ndarray:
    """Return the low `width` bits of each number, as bool `(..., width)`."""
    octets = np.asarray(numbers, "<u4")[..., None].view(np.uint8)
    return np.unpackbits(octets, axis=-1, count=width, bitorder="little").view(bool)


def table_seconds(problem: Problem) -> float:
    """Estimate the time to build the table, from shapes alone."""
    width = len(problem.constraints.free)
    if width > MOST_TABLE_BITS:
        return np.inf
    direct = problem.constraints.count() * problem.scorer.seconds
    enumerator = problem.scorer.enumerator
    if enumerator and width >= _LEAST_ENUMERATED_BITS and direct > _LEAST_ENUMERATED_SECONDS:
        return min(direct, 2**width * enumerator.seconds)
    return direct


def subset_table(problem: Problem, progress: Progress | None = None) -> np.ndarray:
    """Return the problem's table, building it on first use."""
    with problem.table_lock:
        if problem.table is None:
            table, filled = np.empty(2 ** len(problem.constraints.free), np.float32), 0
            direct = table_seconds(problem) >= problem.constraints.count() * problem.scorer.seconds
            for piece in (_direct_pieces if direct else _enumerated_pieces)(problem):
                table[filled : filled + len(piece)] = piece
                filled += len(piece)
                if progress:
                    progress(filled / len(table))
            table.flags.writeable = False
            problem.table = table
    return problem.table


def joined_tables(problems: Sequence[Problem], progress: Progress) -> jax.Array:
    """Return the problems' tables end to end, on the device.

    Small tables are padded to one length, so that one problem and several share their programs.
    """
    shares = np.zeros(len(problems))

    def build(place: int) -> np.ndarray:
        def report(share: float) -> None:
            shares[place] = share
            progress(shares.mean())

        return subset_table(problems[place], report)

    tables = list(devices.in_threads(build, range(len(problems))))
    with problems[0].table_lock:
        if list(map(id, problems[0].joined[0])) != list(map(id, tables)):
            size = len(tables[0])
            joined = np.zeros(max(len(tables) * size, min(16 * size, _PADDED_SIZE)), np.float32)
            np.concatenate(tables, out=joined[: len(tables) * size])
            problems[0].joined = (tables, devices.replicate(joined))
        return problems[0].joined[1]


def _direct_pieces(problem: Problem) -> Iterator[np.ndarray]:
    constraints = problem.constraints
    width = len(constraints.free)
    size = 2 ** min(width, _PIECE_BITS if problem.scorer.seconds < 1e-4 else 9)
    for start in range(0, 2**width, size):
        masks = constraints.expand(bits_of(np.arange(start, start + size), width))
        allowed, piece = constraints.allows(masks), np.full(size, np.inf, np.float32)
        piece[allowed] = problem.fitness(masks[allowed])
        yield piece


def _enumerated_pieces(problem: Problem) -> Iterator[np.ndarray]:
    constraints, scorer = problem.constraints, problem.scorer
    assert isinstance(scorer, DeviceScorer) and scorer.enumerator
    width, n_low = len(constraints.free), scorer.enumerator.low
    high = constraints.expand(bits_of(np.arange(0, 2**width, n_low), width))
    low = constraints.expand(bits_of(np.arange(n_low), width)) & ~constraints.always
    high_costs, low_costs = constraints.cost(high), constraints.cost(low)
    start = 0
    for scores in scorer.union_scores(problem.columns(high), problem.columns(low)):
        costs = high_costs[start // n_low :][: len(scores) // n_low, None] + low_costs
        piece = problem.fitness_of(scores, costs.ravel())
        if constraints.limited:
            sizes = np.bitwise_count(np.arange(start, start + len(piece)))
            piece[sizes > constraints.most_free] = np.inf
        if start == 0 and not constraints.always.any():
            piece[0] = np.inf
        start += len(piece)
        yield piece
    problem.fits += constraints.count()
