"""The selector's search: an optimizer, then each subset size. A folder can keep the result."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from heartjax import devices, threads
from heartjax.engine.batch import rescaled
from heartjax.engine.exhaustive import enumerate_front
from heartjax.engine.planner import Planner
from heartjax.engine.result import SearchResult
from heartjax.engine.search import search_many, with_front
from heartjax.engine.sizes import search_sizes
from heartjax.engine.spec import SearchSpec
from heartjax.engine.store import Store
from heartjax.fitness.digest import task_code
from heartjax.fitness.problem import Problem
from heartjax.hints import Progress

_SIZES_SHARE = 0.2  # of the subsets, of the time limit and of the progress bar


class Selection:
    """One problem's search. With a folder, its `result` is saved there, or found there.

    Attributes:
        key: A hash of all that decides the result; empty without a folder.
        result: None until the search has finished.
    """

    def __init__(self, problem: Problem, spec: SearchSpec, folder: str | Path | None):
        self.problem, self.key = problem, ""
        self.result: SearchResult | None = None
        self._store = None if folder is None else Store(folder)
        if self._store:
            described = {"problem": problem.digest} | task_code(problem.task) | spec.describe()
            [self.key] = self._store.claim([described])
            self.result = self._store.load(self.key)

    def finish(self, result: SearchResult) -> None:
        self.result = result
        if self._store:
            self._store.save(self.key, result)


def run_selections(
    selections: Sequence[Selection], spec: SearchSpec, progress: Progress | None
) -> list[SearchResult]:
    """Run the searches that have not finished, and return the results of all."""
    waiting = [each for each in selections if each.result is None]
    # Searches that ran together would share one time limit, and scikit-learn gains nothing by it.
    together = spec.time_limit is None and all(each.problem.on_kernel for each in waiting)
    batches = [waiting] if together and waiting else [[each] for each in waiting]
    for place, batch in enumerate(batches):
        report = rescaled(progress, place / len(batches), 1 / len(batches))
        results = _select([each.problem for each in batch], spec, report)
        for selection, result in zip(batch, results, strict=True):
            selection.finish(result)
    if progress:
        progress(1.0)
    return [each.result for each in selections if each.result]


def _select(
    problems: list[Problem], spec: SearchSpec, progress: Progress
) -> Iterator[SearchResult]:
    deadline = time.monotonic() + spec.most_seconds
    exact = [Planner(each).plans([spec], None)[0].method == "exact" for each in problems]
    first_part = spec if all(exact) else _leaving_room(spec, len(problems[0].constraints.free))
    results = search_many(problems, first_part, progress=rescaled(progress, 0, 1 - _SIZES_SHARE))
    # The sizes keep their share of the time, even if compiling has overrun the optimizer's.
    deadline = max(deadline, time.monotonic() + _SIZES_SHARE * spec.most_seconds)

    def complete(place: int) -> SearchResult:
        problem, result = problems[place], results[place]
        if result.optimum is not None and exact[place]:
            return result
        if result.optimum is not None and spec.evaluations is None:  # the table holds every size
            return with_front(result, enumerate_front(problem)[0], evaluations=0)
        allowance = _allowance(problem, spec, result)
        return with_front(result, *search_sizes(problem, result, allowance, deadline))

    completed = threads.in_threads(complete, range(len(problems)), devices.programs_at_once())
    for done, result in enumerate(completed, 1):
        yield result
        progress(1 - _SIZES_SHARE + _SIZES_SHARE * done / len(problems))


def _leaving_room(spec: SearchSpec, width: int) -> SearchSpec:
    """Return the optimizer's part of the user's limits."""
    if spec.time_limit is not None:
        spec = replace(spec, time_limit=(1 - _SIZES_SHARE) * spec.time_limit)
    if spec.evaluations is not None:
        least = spec.budget(width).batches.first + 1
        spec = replace(spec, evaluations=max(least, int((1 - _SIZES_SHARE) * spec.evaluations)))
    return spec


def _allowance(problem: Problem, spec: SearchSpec, result: SearchResult) -> int:
    """How many subsets the search of sizes may score."""
    submitted, singles = int(result.evaluations.sum()), len(problem.constraints.free)
    allowance = max(int(_SIZES_SHARE * submitted), Planner(problem).negligible_subsets)
    if problem.on_kernel or singles <= submitted:  # every size builds on the single features
        allowance += singles
    if spec.evaluations is not None:
        return min(allowance, spec.repeats * (spec.evaluations - int(result.evaluations.max())))
    return allowance
