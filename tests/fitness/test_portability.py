import pickle

import jax
import numpy as np
import pytest
from fitness.reference import random_masks, table

import heartjax as hj

pytestmark = pytest.mark.usefixtures("layout")


@pytest.mark.parametrize(("model", "kind"), [("knn", "binary"), ("ridge", "values")])
def test_a_pickled_holdout_gives_the_same_scores(model, kind):
    holdout, masks = hj.Holdout(*table(kind), model=model, cv=3), random_masks(8, 12)
    copy = pickle.loads(pickle.dumps(holdout))
    assert copy.digest == holdout.digest
    np.testing.assert_array_equal(copy.problem.fitness(masks), holdout.problem.fitness(masks))
    np.testing.assert_array_equal(copy.score(masks), holdout.score(masks))


def test_a_small_batch_of_a_heavy_problem_scores_as_in_a_large_one():
    problem, masks = hj.Problem(*table("binary", rows=1000)), random_masks(600, 12)
    [route] = problem.jax_fitness.tiles.routes
    assert route.fitted(1, 20) < route.fitted(1, 600)
    np.testing.assert_array_equal(problem.fitness(masks[:20]), problem.fitness(masks)[:20])


def test_masks_may_be_jax_arrays():
    problem, masks = hj.Problem(*table("binary"), cv=3), random_masks(8, 12)
    np.testing.assert_array_equal(problem.fitness(jax.numpy.array(masks)), problem.fitness(masks))
