"""The order of a file decides nothing, and the final model breaks ties as the search does."""

import numpy as np
import pytest
from fitness.reference import random_masks, table, yes_or_no
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor

import heartjax as hj


@pytest.mark.parametrize(
    ("model", "options"),
    [("knn", {}), ("knn", {"max_rows": 300, "cv": 0.3}), ("logistic", {"metric": "log_loss"})],
    ids=str,
)
def test_sorting_a_table_changes_no_score(model, options):
    (X, y), masks = yes_or_no(), random_masks(6, 10)
    first, second = (
        hj.Holdout(X.iloc[rows], y[rows], model=model, **options)
        for rows in (np.arange(len(y)), np.argsort(y, kind="stable"))
    )
    np.testing.assert_array_equal(first.problem.fitness(masks), second.problem.fitness(masks))
    np.testing.assert_array_equal(first.score(masks), second.score(masks))


def test_the_order_of_groups_changes_no_score():
    (X, y), masks = yes_or_no(200), random_masks(6, 10)
    groups, moved = np.arange(200) // 4, np.random.default_rng(1).permutation(200)
    first = hj.Problem(X, y, groups=groups, max_rows=120)
    second = hj.Problem(X.iloc[moved], y[moved], groups=groups[moved], max_rows=120)
    np.testing.assert_array_equal(first.fitness(masks), second.fitness(masks))


@pytest.mark.parametrize("model", ["knn", KNeighborsClassifier(5), "knn_regressor"], ids=str)
def test_the_final_model_scores_a_fold_as_the_search_does(model):
    (X, y), masks = yes_or_no(300), random_masks(8, 10, 0.25)
    fold = (np.arange(200), np.arange(200, 300))
    searched = hj.Problem(X, y, model, cv=[fold])
    inner = [(np.arange(100), np.arange(100, 200))]
    final = hj.Holdout(X, y, fold, model=model, cv=inner)
    np.testing.assert_allclose(final.score(masks), searched.score(masks), atol=1e-5)


def test_the_searched_rows_come_first_for_the_final_model():
    problem = hj.Problem(*yes_or_no(), max_rows=100)
    np.testing.assert_array_equal(problem.matrix[problem.rows.order[:100]], problem.sample.matrix)


@pytest.mark.parametrize(("columns", "shift"), [(1, 0), (3, 0), (20, 0), (20, 1e6)])
def test_the_final_models_neighbours_are_those_of_a_stable_sort(columns, shift):
    whole = np.random.default_rng(0).integers(4, size=(400, columns))
    exact = ((whole[300:, None] - whole[:300]) ** 2).sum(axis=2)
    X = whole + shift if shift else whole / 10 + 0.1  # float64 rounds equal tenths apart
    model = hj.Problem(*table("values"), KNeighborsRegressor(5)).estimator
    found = model.fit(X[:300], np.arange(300)).kneighbors(X[300:], return_distance=False)
    np.testing.assert_array_equal(np.sort(found), np.sort(exact.argsort(kind="stable")[:, :5]))
