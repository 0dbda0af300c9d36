"""Score every allowed subset, which certifies the best."""

import html
import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from heartjax.engine.front import Front, FrontBuilder, selected_names
from heartjax.errors import InputError
from heartjax.fitness.problem import Problem, as_problem
from heartjax.fitness.table import (
    MOST_TABLE_BITS,
    Progress,
    bits_of,
    subset_table,
    table_seconds,
)

MOST_SUBSETS = 2**MOST_TABLE_BITS
_MOST_SECONDS = 6 * 3600
_PIECE_CELLS = 2**21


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


def exhaustive(problem: Problem, *, progress: Progress | None = None) -> Optimum:
    """Return the best of all allowed subsets, and the best of each size.

    Args:
        problem: The problem. Its constraints shrink the space.
        progress: Called with the share of the work that is done.

    Raises:
        InputError: If there are more than 2**26 subsets, or they would take many hours.
    """
    constraints = as_problem(problem).constraints
    count, width = constraints.count(above=MOST_SUBSETS), len(constraints.free)
    seconds = exhaustive_seconds(problem)
    if seconds > _MOST_SECONDS:
        size = f"{count:,}" if count <= MOST_SUBSETS else f"more than {MOST_SUBSETS:,}"
        if not constraints.limited:
            size = f"2^{width} = {2**width:,}" if width <= 64 else f"2^{width}"
        hours = f", about {seconds / 3600:.0f} hours' work" if math.isfinite(seconds) else ""
        raise InputError(
            f"{width:,} features give {size} subsets{hours}: too many to enumerate. "
            "Use search with optimizer='auto', or narrow the space with max_features or never."
        )
    builder = FrontBuilder(width)
    for choices, fitness in (_from_table if _uses_table(problem) else _by_size)(problem, progress):
        builder.add(choices, fitness)
    choices, fitness = builder.entries()
    if not len(fitness):
        raise InputError(f"No subset has a finite {problem.metric}. Choose another metric or cv.")
    front = Front(constraints.expand(choices), fitness, problem.feature_names)
    return Optimum(front.masks[fitness.argmin()], float(fitness.min()), front, count)


def exhaustive_seconds(problem: Problem) -> float:
    """Estimate the time to certify the optimum, from shapes alone."""
    if _uses_table(problem):
        return table_seconds(problem)
    count = problem.constraints.count(above=MOST_SUBSETS)
    return count * problem.scorer.seconds if count <= MOST_SUBSETS else math.inf


def table_leaders(table: np.ndarray, numbers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the masks and fitness of the best entry of each size among sorted `numbers`."""
    width, sizes, fitness = len(table).bit_length() - 1, np.bitwise_count(numbers), table[numbers]
    bounds = np.full(width + 1, np.inf, np.float32)
    np.minimum.at(bounds, sizes, fitness)
    leading = np.flatnonzero(fitness == bounds[sizes])
    leading = leading[np.unique(sizes[leading], return_index=True)[1]]
    return bits_of(numbers[leading], width), fitness[leading]


def _uses_table(problem: Problem) -> bool:
    """A table is wasted where `max_features` rules nearly all of it out."""
    width = len(problem.constraints.free)
    return width <= MOST_TABLE_BITS and 2**width <= max(2**16, 16 * problem.constraints.count())


def _from_table(problem: Problem, progress: Progress | None) -> Iterator[tuple]:
    table = subset_table(problem, progress)
    for start in range(0, len(table), _PIECE_CELLS):
        yield table_leaders(table, np.arange(start, min(start + _PIECE_CELLS, len(table))))


def _by_size(problem: Problem, progress: Progress | None) -> Iterator[tuple]:
    constraints = problem.constraints
    width, count, done = len(constraints.free), constraints.count(), 0
    for size in range(constraints.most_free + 1):
        subsets = itertools.combinations(range(width), size)
        while piece := list(itertools.islice(subsets, max(256, _PIECE_CELLS // width))):
            choices = np.zeros((len(piece), width), bool)
            np.put_along_axis(choices, np.array(piece, np.intp), True, axis=1)
            yield choices, problem.fitness(constraints.expand(choices))
            done += len(piece)
            if progress:
                progress(min(1, done / count))
