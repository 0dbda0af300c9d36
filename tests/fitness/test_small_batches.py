"""A subset has one score, whichever tile a small batch gives it."""

import jax
import numpy as np
import pytest

import heartjax as hj
from heartjax.fitness.masks import as_subsets
from heartjax.fitness.models.knn import distances, look_ups

WIDTH = 48
MASKS = np.random.default_rng(0).random((40, WIDTH)) < 0.6


@pytest.fixture(scope="module")
def problem():
    rng = np.random.default_rng(1)
    return hj.Problem(rng.lognormal(size=(70, WIDTH)), np.arange(70) % 2, cv=3)


def test_masks_score_alike_alone_and_together(problem):
    alone = [problem.fitness(mask) for mask in MASKS]
    np.testing.assert_array_equal(alone, problem.fitness(MASKS))


def test_masks_of_a_wide_table_score_alike_alone_and_together():
    rng = np.random.default_rng(2)
    wide = hj.Problem(rng.lognormal(size=(70, 130)), np.arange(70) % 2, cv=3)
    masks = rng.random((40, 130)) < 0.6
    np.testing.assert_array_equal([wide.fitness(mask) for mask in masks], wide.fitness(masks))


@pytest.mark.parametrize("strips", [1, 4])
def test_distances_are_equal_to_the_last_bit(problem, strips):
    data = jax.tree.map(lambda leaf: leaf[0], problem.evaluator.scorer.arrays.data)
    panel, layout = jax.tree.map(lambda leaf: leaf[0], data.panels), problem.evaluator.layout

    @jax.jit
    def each_way(data, panel, masks, lists):
        tiles = (look_ups.Strips.of(each, data.weights, strips) for each in (masks, masks[:1]))
        return (
            *(look_ups.masked_distances(data, each, panel, layout)(1)[0].ravel() for each in tiles),
            [distances.listed_distances(data, each, panel)(1)[0] for each in lists],
        )

    short = MASKS & (np.arange(WIDTH) < 16)
    lists = [as_subsets(short[:count], 16) for count in (1, 8, 32)]
    looked_up, masked, listed = each_way(data, panel, MASKS, lists)
    np.testing.assert_array_equal(looked_up, masked)
    np.testing.assert_array_equal(listed[1:], [listed[0]] * 2)
