"""Results made up for the tests of figures and pages, so that nothing compiles."""

from dataclasses import replace

import numpy as np

from heartjax.engine.front import Front
from heartjax.engine.pareto import ParetoFronts
from heartjax.engine.result import SearchResult
from heartjax.engine.sweep import Sweep

FEATURES = [f"feature {at}" for at in range(12)]


def searched(dataset="clinic", optimizer="woa", level=0.2, repeats=5, steps=8, **fields):
    """A search whose fitness falls to about `level`."""
    rng = np.random.default_rng(list(f"{dataset}{optimizer}{level}".encode()))
    falls = 0.2 * np.exp(-np.linspace(0, 6, steps) * rng.uniform(0.5, 2))
    curves = np.minimum.accumulate(level + falls + 0.02 * rng.random((repeats, 1)), axis=1)
    masks = rng.random((repeats, len(FEATURES))) < 0.4
    visited = rng.random((8 * repeats, len(FEATURES))) < rng.random((8 * repeats, 1))
    losses = level + 0.3 / (1 + visited.sum(axis=1)) + 0.02 * rng.random(len(visited))
    result = SearchResult(
        *(dataset, optimizer, 10, "accuracy", masks, curves[:, -1], curves),
        evaluations=np.full(repeats, 10 + 10 * steps),
        spent=10 + 10 * np.arange(1, steps + 1),
        front=Front(masks[:1], curves[:1, -1], FEATURES),
        test_scores=1 - level - 0.1 * rng.random(repeats),
        seconds=rng.random(repeats),
        diversity=2 * falls + 0.02 * rng.random((repeats, steps)),
        pareto=ParetoFronts.among(np.arange(repeats).repeat(8), visited, losses),
        settings={"name": optimizer, "transfer": "threshold"},
        splits=np.array([f"{dataset} {at}" for at in range(repeats)]),
    )
    return replace(result, **fields)


def minimized(dataset, optimizer, curves, optimum=None):
    """A search of a `Function`."""
    curves = np.array(curves, float)
    return replace(
        searched(dataset, optimizer, repeats=len(curves), steps=curves.shape[1]),
        metric="value",
        masks=np.zeros((len(curves), 0), bool),
        front=Front(np.zeros((0, 0), bool), np.zeros(0), []),
        positions=np.zeros((len(curves), 2)),
        curves=curves,
        fitness=curves[:, -1],
        optimum=optimum,
        **dict.fromkeys(["test_scores", "pareto", "splits"]),
    )


def study(datasets, optimizers, **options):
    """Each optimizer is clearly worse than the one before it."""
    return Sweep(
        [
            searched(dataset, optimizer, 0.1 + 0.03 * at, **options)
            for dataset in datasets
            for at, optimizer in enumerate(optimizers)
        ]
    )
