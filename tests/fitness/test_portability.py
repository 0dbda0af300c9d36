import pickle

import jax
import numpy as np
import pytest
from fitness.reference import assert_matches_reference, random_masks, table

import heartjax as hj
from heartjax import devices


@pytest.mark.parametrize(("model", "kind"), [("knn", "binary"), ("ridge", "values")])
def test_a_pickled_holdout_gives_the_same_scores(model, kind):
    holdout, masks = hj.Holdout(*table(kind), model=model, cv=3), random_masks(8, 12)
    copy = pickle.loads(pickle.dumps(holdout))
    assert copy.digest == holdout.digest
    np.testing.assert_array_equal(copy.problem.fitness(masks), holdout.problem.fitness(masks))
    np.testing.assert_array_equal(copy.score(masks), holdout.score(masks))


@pytest.mark.parametrize("model", ["knn", "logistic", "naive_bayes"])
def test_the_tiles_and_panels_of_an_accelerator_are_right_too(monkeypatch, model):
    monkeypatch.setattr(devices, "on_cpu", lambda: False)
    problem = hj.Problem(*table("tied", rows=70), model, cv=2)
    assert problem.scorer.kernel.tile >= 1024
    assert_matches_reference(problem, random_masks(16, 12))
    result = hj.search(problem, "woa", 5, 3, repeats=3, table=True)
    np.testing.assert_array_equal(result.fitness, problem.fitness(result.masks))


def test_a_small_batch_of_a_heavy_problem_scores_as_in_a_large_one():
    problem, masks = hj.Problem(*table("binary", rows=1000)), random_masks(600, 12)
    assert problem.scorer.kernel.small_tile < problem.scorer.kernel.tile
    np.testing.assert_array_equal(problem.fitness(masks[:20]), problem.fitness(masks)[:20])


def test_masks_may_be_jax_arrays():
    problem, masks = hj.Problem(*table("binary"), cv=3), random_masks(8, 12)
    np.testing.assert_array_equal(problem.fitness(jax.numpy.array(masks)), problem.fitness(masks))
