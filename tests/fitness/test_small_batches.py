"""A subset has one score, whichever tile a small batch gives it."""

import jax
import numpy as np
import pytest

import heartjax as hj
from heartjax.fitness.masks import as_subsets
from heartjax.fitness.models.knn import distances

WIDTH = 48
MASKS = np.random.default_rng(0).random((40, WIDTH)) < 0.6


@pytest.fixture(scope="module")
def problem():
    rng = np.random.default_rng(1)
    return hj.Problem(rng.lognormal(size=(70, WIDTH)), np.arange(70) % 2, cv=3)


def test_masks_score_alike_alone_and_together(problem):
    alone = [problem.fitness(mask) for mask in MASKS]
    np.testing.assert_array_equal(alone, problem.fitness(MASKS))


def test_distances_are_equal_to_the_last_bit(problem):
    data = jax.tree.map(lambda leaf: leaf[0], problem.evaluator.scorer.arrays.data)
    panel, layout = jax.tree.map(lambda leaf: leaf[0], data.panels), problem.evaluator.layout

    @jax.jit
    def each_way(data, panel, masks, lists):
        terms = distances.pair_terms(data, panel, 1).reshape(WIDTH, -1)
        return (
            distances.by_look_up(masks, 4, layout)(terms)[0].ravel(),
            distances.masked_distances(data, masks[:1], 4, panel)(1).ravel(),
            [distances.listed_distances(data, each, panel)(1)[0] for each in lists],
        )

    short = MASKS & (np.arange(WIDTH) < 16)
    lists = [as_subsets(short[:count], 16) for count in (1, 8, 32)]
    looked_up, masked, listed = each_way(data, panel, MASKS, lists)
    np.testing.assert_array_equal(looked_up, masked)
    np.testing.assert_array_equal(listed[1:], [listed[0]] * 2)
