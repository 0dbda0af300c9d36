"""Run every search on the training rows of each inner fold, and on all rows."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from heartjax import threads
from heartjax.auto.neighbours import neighbour_paths
from heartjax.auto.pool import Pool
from heartjax.auto.rankings import forest_path, forward_path
from heartjax.engine.spec import SearchSpec
from heartjax.fitness.fitting import unchecked
from heartjax.fitness.problem import Problem
from heartjax.fitness.sample import Sample
from heartjax.hints import Fold

SIZES = (1, 2, 3, 4, 5, 6, 8, 10, 13, 17, 22, 30, 40)


class Proposal(NamedTuple):
    """What one search proposes for one size.

    Attributes:
        search: "forward", "forest" or "neighbours".
        step: The place of the size among those tried.
        by_fold: bool (inner folds, features): each fold's subset, from its training rows.
        mask: bool (features,): the subset from all rows.
    """

    search: str
    step: int
    by_fold: np.ndarray
    mask: np.ndarray


def propose(
    problem: Problem, sample: Sample, folds: list[Fold], spec: SearchSpec
) -> tuple[list[Proposal], int]:
    """Return the proposals, and how many subsets the optimizer submitted."""
    every_row = np.arange(len(sample.targets))
    pools = [Pool.of(problem, sample, rows) for rows in (*(train for train, _ in folds), every_row)]
    sizes = _sizes(problem, pools[0].n_features)

    def by_ranking() -> dict[str, list[np.ndarray]]:
        with unchecked():
            return {
                "forward": [forward_path(pool, sizes) for pool in pools],
                "forest": [forest_path(pool, sizes, spec.seed) for pool in pools],
            }

    # The rankings are made while the optimizer compiles.
    by_optimizer = partial(neighbour_paths, pools, sizes, spec, problem.size_penalty)
    jobs: list[Callable[[], Any]] = [by_optimizer, by_ranking]
    (searched, submitted), paths = threads.in_threads(lambda job: job(), jobs)
    if searched:
        paths["neighbours"] = searched

    proposals = []
    for search, own in paths.items():
        masks = np.stack([_masks(problem, *each) for each in zip(pools, own, strict=True)], axis=1)
        proposals += [
            Proposal(search, step, each[:-1], each[-1])
            for step, each in enumerate(masks)
            if each.any(axis=1).all()
        ]
    return proposals, submitted


def _sizes(problem: Problem, n_features: int) -> list[int]:
    """How many free features to try. Larger subsets are tried at wider steps."""
    largest = min(problem.constraints.most_free, n_features, SIZES[-1])
    none = [0] if problem.constraints.always.any() else []
    return sorted({*none, *(size for size in SIZES if size < largest), largest})


def _masks(problem: Problem, pool: Pool, path: np.ndarray) -> np.ndarray:
    """Turn a path into masks over the problem's features, without those that never vary."""
    choices = np.zeros((len(path), len(problem.constraints.free)), bool)
    varies = pool.varies
    choices[:, pool.places] = path & varies if varies.any() else path
    return problem.constraints.expand(choices)
