"""The selector's search, which a folder can keep so that it never runs twice."""

from collections.abc import Sequence
from pathlib import Path

from heartjax.engine.batch import rescaled
from heartjax.engine.result import SearchResult
from heartjax.engine.search import search_many
from heartjax.engine.spec import SearchSpec
from heartjax.engine.store import Store
from heartjax.fitness.problem import Problem
from heartjax.hints import Progress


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
            [self.key] = self._store.claim([{"problem": problem.digest, **spec.describe()}])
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
    batches = [waiting] if together else [[each] for each in waiting]
    for place, batch in enumerate(batches):
        report = rescaled(progress, place / len(batches), 1 / len(batches))
        results = search_many([each.problem for each in batch], spec, progress=report)
        for selection, result in zip(batch, results, strict=True):
            selection.finish(result)
    if progress:
        progress(1.0)
    return [each.result for each in selections if each.result]
