import itertools

import numpy as np
import pytest
from fitness.reference import BATCH_SIZES, random_masks, table
from sklearn.model_selection import cross_val_score

import heartjax as hj
from heartjax import devices
from heartjax.data.datasets import paper_features
from heartjax.engine.tables import subset_table

pytestmark = pytest.mark.usefixtures("layout")


def assert_one_score_in_any_batch(problem):
    masks = random_masks(max(BATCH_SIZES), problem.n_features)
    together = problem.fitness(masks)
    for size in BATCH_SIZES:
        places = np.random.default_rng(size).permutation(len(masks))[:size]
        np.testing.assert_array_equal(problem.fitness(masks[places]), together[places])
    return masks, together


def numbers(masks):
    return masks @ 2 ** np.arange(masks.shape[1])


@pytest.mark.parametrize(
    ("model", "kind", "metric"),
    [
        ("knn", "tied", "accuracy"),
        ("knn", "binary", "roc_auc"),
        ("knn", "binary", "neg_log_loss"),
        ("logistic", "binary", "neg_log_loss"),
        ("logistic", "multiclass", "roc_auc_ovr"),
        ("naive_bayes", "tied", "neg_log_loss"),
        ("knn_regressor", "tied", "r2"),
        ("ridge", "values", "r2"),
    ],
)
def test_a_subset_has_one_score_in_any_batch_and_in_the_table(model, kind, metric):
    problem = hj.Problem(*table(kind), model, metric, cv=3)
    masks, fitness = assert_one_score_in_any_batch(problem)
    np.testing.assert_array_equal(np.asarray(subset_table(problem))[numbers(masks)], fitness)


def test_a_sparse_subset_has_one_score_among_sparse_or_dense_ones():
    problem = hj.Problem(*table("values", rows=60, columns=200), "ridge", cv=2)
    sparse, dense = random_masks(70, 200, 0.01), random_masks(10, 200, 0.6)
    mixed = problem.fitness(np.concatenate([dense, sparse[::-1]]))
    np.testing.assert_array_equal(mixed[10:], problem.fitness(sparse)[::-1])
    assert problem.fitness(sparse[0]) == mixed[-1]


def paper_cleveland(**options):
    data = paper_features(hj.load("cleveland"))
    return hj.Problem(data.X, data.y, cv=0.2, one_hot=["cp", "slope", "thal"], **options)


def skip_where_slow(layout):
    if layout == "gpu" and devices.on_cpu():
        pytest.skip("a CPU takes minutes over so many subsets in the GPU's shapes")


def test_the_table_of_twenty_cleveland_features_equals_direct_scoring(layout):
    skip_where_slow(layout)
    problem = paper_cleveland()
    assert problem.matrix.shape == (297, 20)
    masks, fitness = assert_one_score_in_any_batch(problem)
    listed = np.asarray(subset_table(problem))
    assert listed.shape == (2**20,)
    assert listed[0] == np.inf
    np.testing.assert_array_equal(listed[numbers(masks)], fitness)
    best = hj.exhaustive(problem)
    assert best.fitness == listed.min() == problem.fitness(best.mask)
    assert hj.cross_check(problem, best.front.masks[:5]).ok


def test_a_table_of_many_pieces_equals_direct_scoring():
    X, y = table("tied", 60, 17)
    problem = hj.Problem(X, y, cv=0.2, max_features=12, always="x16", costs={"x2": 9})
    choices = random_masks(2000, 16)
    masks = np.column_stack([choices, np.ones(2000, bool)])
    listed = np.asarray(subset_table(problem))[numbers(choices)]
    np.testing.assert_array_equal(listed, problem.fitness(masks))
    np.testing.assert_array_equal(np.isinf(listed), masks.sum(axis=1) > 12)


def test_a_large_table_honours_constraints_and_costs(layout):
    skip_where_slow(layout)
    problem = paper_cleveland(always="age", never="sex", max_features=12, costs={"ca": 9})
    choices = random_masks(2000, 18)
    masks = np.column_stack([np.ones(2000, bool), np.zeros(2000, bool), choices])
    listed = np.asarray(subset_table(problem))[numbers(choices)]
    np.testing.assert_array_equal(listed, problem.fitness(masks))
    np.testing.assert_array_equal(np.isinf(listed), masks.sum(axis=1) > 12)


@pytest.mark.parametrize("model", ["knn", "naive_bayes"])
def test_exhaustive_equals_a_scikit_learn_loop(model):
    X, y = table("binary", rows=60, columns=4)
    problem = hj.Problem(X, y, model, cv=3, size_penalty=0.05)
    masks = np.array(list(itertools.product([False, True], repeat=4)))[1:]
    scaled, sizes = (X - X.min(axis=0)) / np.ptp(X, axis=0), masks.sum(axis=1)
    accuracy = [
        cross_val_score(problem.estimator, scaled[:, mask], y, cv=problem.folds).mean()
        for mask in masks
    ]
    expected = 0.95 * (1 - np.array(accuracy)) + 0.05 * sizes / 4
    best = hj.exhaustive(problem)
    assert best.mask.tolist() == masks[expected.argmin()].tolist()
    by_size = [expected[sizes == size].min() for size in range(1, 5)]
    np.testing.assert_allclose(best.front.fitness, by_size, atol=1e-6)
