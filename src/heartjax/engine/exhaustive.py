"""Score every allowed subset, which certifies the best."""

import html
import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from heartjax import threads
from heartjax.digits import number
from heartjax.engine.front import Front, FrontBuilder, Seen, selected_names
from heartjax.engine.pacing import is_past, paced
from heartjax.engine.planner import Planner
from heartjax.engine.tables import UnfinishedTable, subset_table
from heartjax.errors import InputError
from heartjax.fitness.masks import pack
from heartjax.fitness.problem import Problem
from heartjax.hints import Progress

_PIECE_CELLS = 2**21
_TABLE_PIECE = 2**16

_Pieces = Iterator[tuple[np.ndarray, np.ndarray]]  # packed masks, and their fitness


@dataclass(frozen=True, eq=False)
class Optimum:
    """The certified best subset.

    Attributes:
        mask: bool (features,). Among equally fit subsets it is one of the smallest.
        fitness: Its fitness.
        front: The best subset of each size.
        evaluations: How many subsets are allowed, all of which were scored.
    """

    mask: np.ndarray
    fitness: float
    front: Front
    evaluations: int

    @property
    def selected(self) -> list[str]:
        return [self.front.feature_names[at] for at in np.flatnonzero(self.mask)]

    def __repr__(self) -> str:
        names = selected_names(self.mask, self.front.feature_names)
        return f"Best of {self.evaluations:,} subsets: fitness {number(self.fitness)} with {names}"

    def _repr_html_(self) -> str:
        return f"<p><strong>{html.escape(repr(self))}</strong></p>{self.front._repr_html_()}"


def exhaustive(
    problem: Problem, *, n_jobs: int | None = None, progress: Progress | None = None
) -> Optimum:
    """Return the best of all allowed subsets, and the best of each size.

    Args:
        problem: The problem. Its constraints shrink the space.
        n_jobs: The most CPU cores to use; by default all.
        progress: Called with the share of the work that is done.

    Raises:
        InputError: If there are more than 2**26 subsets, or they would take many hours.
    """
    with threads.limited_cores(n_jobs):
        Planner(problem).check_exhaustive()
        front, count = enumerate_front(problem, progress)
    return Optimum(front.masks[front.fitness.argmin()], float(front.fitness.min()), front, count)


def enumerate_front(
    problem: Problem, progress: Progress | None = None, deadline: float = math.inf
) -> tuple[Front, int]:
    """Score allowed subsets until the deadline. Return the best of each size, and their count."""
    constraints = problem.constraints
    builder, count = FrontBuilder(len(constraints.free)), 0
    by_table = problem.evaluator.table is not None or Planner(problem).enumerates_by_table
    for words, fitness in (_from_table if by_table else _by_size)(problem, progress, deadline):
        builder.add(Seen(np.zeros(len(words), int), words, fitness))
        count += int(np.sum(np.bitwise_count(words).sum(axis=1) <= constraints.most_free))
    count -= not constraints.always.any()  # the first of all was the empty subset
    choices, fitness = builder.entries()
    if not len(fitness) and count == constraints.count():
        raise InputError(f"No subset has a finite {problem.metric}. Choose another metric or cv.")
    return Front(constraints.expand(choices), fitness, problem.feature_names), count


def subsets_of_size(problem: Problem, size: int, deadline: float) -> Iterator[np.ndarray]:
    """Yield all masks of `size` free features in pieces, until the deadline."""
    width = len(problem.constraints.free)
    subsets = itertools.combinations(range(width), size)
    for piece in paced(math.comb(width, size), *piece_limits(problem), deadline):
        places = np.array(list(itertools.islice(subsets, len(piece))), np.intp)
        choices = np.zeros((len(piece), width), bool)
        np.put_along_axis(choices, places, True, axis=1)
        yield choices


def piece_limits(problem: Problem) -> tuple[int, int]:
    """The fewest and the most masks to score at once."""
    return Planner(problem).least_piece, max(256, _PIECE_CELLS // problem.n_features)


def _from_table(problem: Problem, progress: Progress | None, deadline: float) -> _Pieces:
    try:
        table = np.asarray(subset_table(problem, progress, deadline))
    except UnfinishedTable as unfinished:
        table = unfinished.entries
    for start in range(0, len(table), _TABLE_PIECE):
        fitness = table[start : start + _TABLE_PIECE]
        yield np.arange(start, start + len(fitness), dtype=np.uint32)[:, None], fitness


def _by_size(problem: Problem, progress: Progress | None, deadline: float) -> _Pieces:
    constraints = problem.constraints
    count, done = constraints.count(), 0
    for size in range(constraints.most_free + 1):
        for choices in subsets_of_size(problem, size, deadline):
            yield pack(choices), problem.evaluator.fitness(constraints.expand(choices))
            done += len(choices)
            if progress:
                progress(min(1, done / count))
        if is_past(deadline):
            return
