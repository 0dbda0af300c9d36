"""The optimizer's search with nearest neighbours, which finds features that act together."""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor

from heartjax.auto.pool import Pool
from heartjax.auto.scales import softened
from heartjax.engine.result import SearchResult
from heartjax.engine.search import search_many
from heartjax.engine.spec import SearchSpec
from heartjax.errors import InputError
from heartjax.fitness.problem import Problem
from heartjax.prepare.splits import UpTo

NEIGHBOURS = 5
_FOLDS = UpTo(5)
FEWEST_ROWS, _MOST_ROWS = 30, 600
_MOST_COLUMNS = 8  # few features interact at once, and a short list is the quickest to score
_SUBSETS_PER_FEATURE, _MOST_SUBSETS = 25, 2400


def with_budget(spec: SearchSpec, n_features: int) -> SearchSpec:
    """Shorten a search for which the user set no length: it runs once for each inner fold."""
    subsets = min(_SUBSETS_PER_FEATURE * n_features, _MOST_SUBSETS)
    return replace(spec, iterations=max(1, subsets // spec.budget(n_features).batches.generation))


def search_options(classifies: bool, fewest_rows: int = NEIGHBOURS) -> dict[str, Any]:
    """The model and the metric of the search, as arguments of a `Problem`."""
    kind = KNeighborsClassifier if classifies else KNeighborsRegressor
    return {"model": kind(min(NEIGHBOURS, fewest_rows)), "metric": default_metric(classifies)}


def default_metric(classifies: bool) -> str:
    return "roc_auc" if classifies else "r2"


def neighbour_paths(
    pools: list[Pool], sizes: list[int], spec: SearchSpec, size_penalty: float
) -> tuple[list[np.ndarray], int]:
    """Return each pool's path, or none if rows are too few, and the subsets that were submitted."""
    largest = min(max(sizes), _MOST_COLUMNS)
    if not largest or min(len(pool.lesson.targets) for pool in pools) < FEWEST_ROWS:
        return [], 0
    try:
        problems = [_problem(pool, largest, spec, size_penalty) for pool in pools]
    except InputError:  # a rare class or a few groups cannot be split once more
        return [], 0
    results = search_many(problems, spec, table=False)
    paths = [_path(pool, result, sizes) for pool, result in zip(pools, results, strict=True)]
    return paths, sum(int(result.evaluations.sum()) for result in results)


def _problem(pool: Pool, largest: int, spec: SearchSpec, size_penalty: float) -> Problem:
    """Each column is a feature here, so that pools of one shape share their programs."""
    (matrix, targets, n_classes), rows = pool.lesson, pool.lesson.evenly(_MOST_ROWS)
    required, weighted = np.flatnonzero(pool.owners < 0), np.ptp(pool.prices) > 0
    return Problem(
        softened(matrix[rows]),
        targets[rows],
        **search_options(bool(n_classes)),
        cv=_FOLDS,
        size_penalty=size_penalty,
        seed=spec.seed,
        batch=spec.population * spec.repeats,
        groups=None if pool.groups is None else pool.groups[rows],
        scale=None,
        max_features=len(required) + largest,
        always=required.tolist(),
        costs=np.append(pool.prices, 0)[pool.owners] if weighted else None,
    )


def _path(pool: Pool, result: SearchResult, sizes: list[int]) -> np.ndarray:
    """For each size, the fittest subset with no more features. It is empty if there is none."""
    fittest_first = result.front.masks[np.argsort(result.front.fitness, kind="stable")]
    choices = [pool.by_feature(mask) > 0 for mask in fittest_first]
    choices.append(np.zeros(pool.n_features, bool))
    return np.array([next(each for each in choices if each.sum() <= size) for size in sizes])
