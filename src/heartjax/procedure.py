"""All that a selector does with training rows. `fit` does it once, and `assess` in each fold."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from heartjax.engine.choice import Choice
from heartjax.engine.result import SearchResult
from heartjax.engine.selection import Selection, run_selections
from heartjax.engine.spec import SearchSpec
from heartjax.fitness.models.registry import in_words
from heartjax.fitness.problem import Problem
from heartjax.hints import Progress

Folder = str | Path | None


@dataclass(frozen=True)
class Procedure:
    """Search with one named model.

    Attributes:
        options: The arguments of each `Problem`, apart from its rows.
        spec: The search.
    """

    options: dict[str, Any]
    spec: SearchSpec

    def choose(
        self, problems: Sequence[Problem], folders: Sequence[Folder], progress: Progress | None
    ) -> list[Choice]:
        """Choose for each problem. Its folder keeps the choice, so that it is not made twice."""
        results = self.search(problems, folders, progress)
        return [self._choice(*each) for each in zip(problems, results, strict=True)]

    def search(
        self, problems: Sequence[Problem], folders: Sequence[Folder], progress: Progress | None
    ) -> list[SearchResult]:
        pairs = zip(problems, folders, strict=True)
        selections = [Selection(problem, self.spec, folder) for problem, folder in pairs]
        return run_selections(selections, self.spec, progress)

    def describe(self) -> str:
        """Say what is done, for the methods section of a paper."""
        spec = self.spec
        optimizer = "heartjax's default search" if spec.label == "auto" else spec.label
        return (
            f"Subsets of the features were searched with {optimizer} ({spec.repeats} runs of up to "
            f"{spec.per_repeat:,} subsets, or all subsets where they were few), and the subset "
            "with the best cross-validated score, less a small penalty on its size, was kept."
        )

    def _choice(self, problem: Problem, result: SearchResult) -> Choice:
        spec, notes = self.spec, problem.notes.copy()
        ran, stops_itself = result.curves.shape[1], spec.patience or spec.evaluations
        if spec.time_limit is not None and ran < spec.iterations and not stops_itself:
            notes.append(
                f"time_limit stopped the search after {ran:,} of {spec.iterations:,} iterations."
            )
        estimator = problem.estimator
        family = in_words(estimator)
        return Choice(result, estimator, family, problem.score, result.masks, None, notes)
