"""Run every search on the training rows of each inner fold, and on all rows."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from heartjax import threads
from heartjax.auto.estimators import unchecked
from heartjax.auto.neighbours import neighbour_paths
from heartjax.auto.pool import Pool
from heartjax.auto.rankings import forest_path, forward_path
from heartjax.engine.spec import SearchSpec
from heartjax.fitness.problem import Problem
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


def propose(problem: Problem, folds: list[Fold], spec: SearchSpec) -> tuple[list[Proposal], int]:
    """Return the proposals, and how many subsets the optimizer submitted."""
    every_row = np.arange(len(problem.sample.targets))
    pools = [Pool.of(problem, rows) for rows in (*(train for train, _ in folds), every_row)]
    sizes = _sizes(problem, pools[0].n_features)
    rankings: list[tuple[str, Callable[[Pool], np.ndarray]]] = []
    # Merit for cost finds cheap stand-ins, and merit alone finds what is worth any cost.
    for by_cost in (False, True) if len(np.unique(pools[-1].costs)) > 1 else (False,):
        settings = {"sizes": sizes, "by_cost": by_cost}
        rankings.append(("forward", partial(forward_path, **settings)))
        rankings.append(("forest", partial(forest_path, **settings, seed=spec.seed)))

    # The optimizer starts first, so that the others work while it compiles.
    jobs: list[Callable] = [partial(neighbour_paths, pools, sizes, spec, problem.size_penalty)]
    jobs += [partial(_ranked, rank, pool) for _, rank in rankings for pool in pools]
    (searched, submitted), *ranked = threads.in_threads(lambda job: job(), jobs)
    starts = range(0, len(ranked), len(pools))
    paths = [
        (name, ranked[at:][: len(pools)]) for (name, _), at in zip(rankings, starts, strict=True)
    ]
    paths += [("neighbours", searched)] * bool(searched)

    proposals = []
    for search, own in paths:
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


def _ranked(rank: Callable[[Pool], np.ndarray], pool: Pool) -> np.ndarray:
    with unchecked():
        return rank(pool)


def _masks(problem: Problem, pool: Pool, path: np.ndarray) -> np.ndarray:
    """Turn a path into masks over the problem's features, without those that never vary."""
    choices = np.zeros((len(path), len(problem.constraints.free)), bool)
    choices[:, pool.places] = path & pool.varies if pool.varies.any() else path
    return problem.constraints.expand(choices)
