"""All that a selector does with training rows. `fit` does it once, and `assess` in each fold."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.dummy import DummyClassifier, DummyRegressor

from heartjax import settings
from heartjax.auto.choose import choose
from heartjax.auto.families import PENALTY, WEAK_PENALTY
from heartjax.auto.neighbours import (
    FEWEST_ROWS,
    NEIGHBOURS,
    default_metric,
    search_options,
    with_budget,
)
from heartjax.auto.pool import MOST_FEATURES
from heartjax.auto.proposals import SIZES
from heartjax.engine.batch import rescaled
from heartjax.engine.choice import Choice
from heartjax.engine.result import SearchResult
from heartjax.engine.selection import Selection, run_selections
from heartjax.engine.spec import OptimizerLike, SearchSpec
from heartjax.fitness.metrics import named_metric
from heartjax.fitness.models.registry import in_words, is_auto
from heartjax.fitness.positive_metric import for_positive_class
from heartjax.fitness.problem import Problem
from heartjax.fitness.targets import is_continuous
from heartjax.hints import Estimator, Progress
from heartjax.prepare.splits import UpTo
from heartjax.settings import ProblemSettings, SearchSettings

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

    def searched(self, problem: Problem, make: Callable[..., Problem]) -> Problem:
        """Return the problem that the optimizer works on. `make` takes its arguments."""
        return problem

    def describe(self, features: int) -> str:
        """Say what is done with that many features, for the methods section of a paper."""
        spec = self.spec
        optimizer = "heartjax's default search" if spec.label == "auto" else spec.label
        return (
            f"Subsets of the features were searched with {optimizer} ({spec.repeats} runs of up to "
            f"{spec.budget(features).total:,} subsets, or all subsets where they were few), and "
            "the subset with the best cross-validated score, less a small penalty on its size, "
            "was kept."
        )

    def _choice(self, problem: Problem, result: SearchResult) -> Choice:
        spec, notes = self.spec, problem.notes.copy()
        ran, stops_itself = result.curves.shape[1], spec.patience or spec.evaluations
        if spec.time_limit is not None and ran < (spec.iterations or 0) and not stops_itself:
            notes.append(
                f"time_limit stopped the search after {ran:,} of {spec.iterations:,} iterations."
            )
        estimator = problem.estimator
        family = in_words(estimator)
        return Choice(result, estimator, family, problem.score, result.masks, None, notes)


@dataclass(frozen=True)
class AutoProcedure(Procedure):
    """Choose the model too. The one in `options` only tells classes from values.

    Attributes:
        budgeted: Whether the user set the length of the optimizer's search.
    """

    budgeted: bool

    def choose(
        self, problems: Sequence[Problem], folders: Sequence[Folder], progress: Progress | None
    ) -> list[Choice]:
        choices = []
        for done, (problem, folder) in enumerate(zip(problems, folders, strict=True)):
            width = len(problem.constraints.free)
            spec = self.spec if self.budgeted else with_budget(self.spec, width)
            report = rescaled(progress, done / len(problems), 1 / len(problems))
            choices.append(choose(problem, spec, folder, report))
        return choices

    def searched(self, problem: Problem, make: Callable[..., Problem]) -> Problem:
        fewest = min(len(train) for train, _ in problem.sample.folds)
        neighbours = search_options(problem.task.target.categorical, fewest)
        return make(**self.options | neighbours | {"scale": "standard"})

    def describe(self, features: int) -> str:
        classifies = isinstance(self.options["model"], DummyClassifier)
        screening = f"The {MOST_FEATURES} features that did best singly were kept. "
        return screening * (features > MOST_FEATURES) + (
            "Three searches proposed subsets of several sizes"
            f"{f', up to {SIZES[-1]}' * (features > SIZES[-1])}: forward steps by least squares, "
            "recursive elimination with extremely randomised trees, and a wrapper search with "
            f"{NEIGHBOURS} nearest neighbours (on {FEWEST_ROWS} rows or more). They were repeated "
            "in inner folds, whose held-out rows scored the subsets with "
            f"{'L2-penalised logistic' if classifies else 'ridge'} regression "
            f"(a penalty of {PENALTY:g}, or a weak one of {WEAK_PENALTY:g}), kernel ridge "
            "regression, and the mean of that and a forest. The best model and size were kept, "
            "with a preference for the simpler and the smaller. The same held-out predictions "
            f"calibrated it, by {'Platt scaling' if classifies else 'a straight line'}."
        )


def procedure_of(
    model: str | Estimator, optimizer: OptimizerLike, given: dict[str, Any], labels: np.ndarray
) -> Procedure:
    """Return the procedure for a selector's settings, `given` by name, on such labels."""
    automatic = is_auto(model)
    search, problem = SearchSettings.among(given), ProblemSettings.among(given)
    if search.repeats is None:
        search = replace(search, repeats=1 if automatic else settings.SELECTOR_REPEATS)
    if isinstance(problem.cv, Integral) and problem.cv == ProblemSettings.cv:
        problem = replace(problem, cv=UpTo(problem.cv))
    spec = SearchSpec.of(optimizer, search)
    options = {"model": model, "seed": spec.seed, **vars(problem)}
    options["metric"] = for_positive_class(problem.metric, labels)
    if not automatic:
        return Procedure(options, spec)

    metric = named_metric(problem.metric)
    told = None if metric is None else metric.judges_values
    values = is_continuous(labels) if told is None else told
    options["model"] = DummyRegressor() if values else DummyClassifier()
    if metric is None:
        options["metric"] = default_metric(not values)
    return AutoProcedure(options, spec, (search.iterations, search.evaluations) != (None, None))
