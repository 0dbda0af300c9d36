"""Join the repeats of one search that ran apart, and take the first of them."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from operator import attrgetter
from typing import Any

import numpy as np

from heartjax.engine.front import Front
from heartjax.engine.pareto import ParetoFronts
from heartjax.engine.result import SearchResult
from heartjax.fitness.masks import pack

_PER_REPEAT = (
    *("masks", "offered", "fitness", "curves", "diversity", "evaluations", "optima"),
    *("test_scores", "positions", "seconds", "splits"),
)


def joined(parts: Sequence[SearchResult], free: np.ndarray | None = None) -> SearchResult:
    """Return the repeats of all parts in order, as if they had run in one search.

    `free` lists the features that the front counts, where all parts are of one problem.
    """
    names = _all_names(parts)
    spent = max((part.spent for part in parts), key=lambda each: (len(each), each[-1]))
    parts = [_lengthened(_widened(part, names), len(spent)) for part in parts]
    first, starts = parts[0], np.cumsum([0, *(len(part.fitness) for part in parts)])

    def end_to_end(array_of: Callable[[SearchResult], Any]) -> Any:
        arrays = [array_of(part) for part in parts]
        return None if any(each is None for each in arrays) else np.concatenate(arrays)

    fronts = [part.pareto for part in parts if part.pareto is not None]
    masks, fitness = end_to_end(lambda p: p.front.masks), end_to_end(lambda p: p.front.fitness)
    return replace(
        first,
        **{name: end_to_end(attrgetter(name)) for name in _PER_REPEAT},
        spent=spent,
        front=_front_among(masks, fitness, names, free),
        optimum=next((part.optimum for part in parts if part.optimum is not None), None),
        pareto=ParetoFronts.joined(fronts, starts[:-1]) if len(fronts) == len(parts) else None,
        test_measures={
            name: np.concatenate([part.test_measures[name] for part in parts])
            for name in first.test_measures
        },
    )


def first_repeats(result: SearchResult, count: int, free: np.ndarray | None = None) -> SearchResult:
    """Return the first `count` repeats. The front keeps what they are known to have visited."""
    if count >= len(result.fitness):
        return result
    arrays = {name: getattr(result, name) for name in _PER_REPEAT}
    cut = replace(
        result,
        **{name: each[:count] for name, each in arrays.items() if each is not None},
        pareto=result.pareto and result.pareto.first(count),
        test_measures={name: each[:count] for name, each in result.test_measures.items()},
    )
    end = cut.spent.take(np.searchsorted(cut.spent, cut.evaluations.max()), mode="clip")
    length = int(np.sum(cut.spent <= end))
    cut = replace(_lengthened(cut, length), spent=cut.spent[:length], front=_visited(cut, free))
    if cut.offered is None:
        return cut
    return _widened(cut, [cut.feature_names[at] for at in np.flatnonzero(cut.offered.any(axis=0))])


def _all_names(parts: Sequence[SearchResult]) -> list[str]:
    """A feature that earlier parts lack goes after the one that it follows in its own."""
    names = list(parts[0].feature_names)
    for part in parts:
        known, own = set(names), part.feature_names
        for at, name in enumerate(own):
            if name not in known:
                names.insert(names.index(own[at - 1]) + 1 if at else 0, name)
    return names


def _widened(result: SearchResult, names: list[str]) -> SearchResult:
    """Put the masks over other features. Those that the result lacks are in no subset."""
    if result.feature_names == names:
        return result
    places = {name: at for at, name in enumerate(result.feature_names)}
    columns = [places.get(name, -1) for name in names]

    def moved(masks: np.ndarray) -> np.ndarray:
        return np.pad(masks, ((0, 0), (0, 1)))[:, columns]

    return replace(
        result,
        masks=moved(result.masks),
        offered=None if result.offered is None else moved(result.offered),
        front=Front(moved(result.front.masks), result.front.fitness, names),
        pareto=result.pareto and replace(result.pareto, masks=moved(result.pareto.masks)),
    )


def _lengthened(result: SearchResult, length: int) -> SearchResult:
    """A repeat that has stopped stays where it ended."""
    steps, diversity = np.arange(length), result.diversity
    return replace(
        result,
        curves=result.curves.take(steps, axis=1, mode="clip"),
        diversity=None if diversity is None else diversity.take(steps, axis=1, mode="clip"),
    )


def _visited(cut: SearchResult, free: np.ndarray | None) -> Front:
    """The repeats' best subsets, and the entries of the whole front that are on their own."""
    front, known = cut.front, np.zeros(len(cut.front), bool)
    if cut.positions is not None:
        return front
    if cut.pareto is not None and cut.splits is None:
        own = {mask.tobytes() for mask in cut.pareto.masks}
        known[:] = [mask.tobytes() in own for mask in front.masks]
    masks = np.concatenate([cut.masks, front.masks[known]])
    fitness = np.concatenate([cut.fitness, front.fitness[known]])
    return _front_among(masks, fitness, front.feature_names, free)


def _front_among(
    masks: np.ndarray, fitness: np.ndarray, names: list[str], free: np.ndarray | None
) -> Front:
    """Keep the fittest mask of each size, and break ties as a search does."""
    masks, fitness = masks[np.isfinite(fitness)], fitness[np.isfinite(fitness)]
    if len(masks):
        choices = masks if free is None else masks[:, free]
        sizes = choices.sum(axis=1)
        order = np.lexsort((*pack(choices).T, fitness, sizes))
        best = order[np.diff(sizes[order], prepend=-1) != 0]
        masks, fitness = masks[best], fitness[best]
    return Front(masks, fitness, names)
