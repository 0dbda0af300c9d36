"""Score every allowed subset, which certifies the best."""

import html
import itertools
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from heartjax import threads
from heartjax.engine.front import Front, FrontBuilder, Seen, selected_names
from heartjax.engine.planner import Planner
from heartjax.engine.tables import subset_table
from heartjax.errors import InputError
from heartjax.fitness.masks import pack
from heartjax.fitness.problem import Problem
from heartjax.hints import Progress

_PIECE_CELLS = 2**21
_TABLE_PIECE = 2**16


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
        return f"Best of {self.evaluations:,} subsets: fitness {self.fitness:.4f} with {names}"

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
    planner = Planner(problem)
    constraints = problem.constraints
    builder = FrontBuilder(len(constraints.free))
    with threads.limited_cores(n_jobs):
        planner.check_exhaustive()
        pieces = _from_table if planner.enumerates_by_table else _by_size
        for words, fitness in pieces(problem, progress):
            builder.add(Seen(np.zeros(len(words), int), words, fitness))
    choices, fitness = builder.entries()
    if not len(fitness):
        raise InputError(f"No subset has a finite {problem.metric}. Choose another metric or cv.")
    front = Front(constraints.expand(choices), fitness, problem.feature_names)
    return Optimum(front.masks[fitness.argmin()], float(fitness.min()), front, constraints.count())


def _from_table(problem: Problem, progress: Progress | None) -> Iterator[tuple[np.ndarray, ...]]:
    table = np.asarray(subset_table(problem, progress))
    for start in range(0, len(table), _TABLE_PIECE):
        fitness = table[start : start + _TABLE_PIECE]
        yield np.arange(start, start + len(fitness), dtype=np.uint32)[:, None], fitness


def _by_size(problem: Problem, progress: Progress | None) -> Iterator[tuple[np.ndarray, ...]]:
    constraints = problem.constraints
    width, count, done = len(constraints.free), constraints.count(), 0
    for size in range(constraints.most_free + 1):
        subsets = itertools.combinations(range(width), size)
        while piece := list(itertools.islice(subsets, max(256, _PIECE_CELLS // width))):
            choices = np.zeros((len(piece), width), bool)
            np.put_along_axis(choices, np.array(piece, np.intp), True, axis=1)
            yield pack(choices), problem.fitness(constraints.expand(choices))
            done += len(piece)
            if progress:
                progress(min(1, done / count))
