import numpy as np
import pytest
from fitness.reference import BATCH_SIZES, assert_matches_reference, outputs, random_masks, table
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor

import heartjax as hj

pytestmark = pytest.mark.usefixtures("layout")

CLASSIFIERS = ["knn", "logistic", "naive_bayes"]
REGRESSORS = ["knn_regressor", "ridge"]


def assert_matches_in_every_batch(problem):
    for size in BATCH_SIZES:
        assert_matches_reference(problem, random_masks(size, problem.n_features, seed=size), 3)


@pytest.mark.parametrize("k", [1, 3, 5, 15, 21])
@pytest.mark.parametrize("kind", ["binary", "multiclass", "tied"])
def test_knn_votes_equal_numpy_in_every_batch(kind, k):
    assert_matches_in_every_batch(hj.Problem(*table(kind), KNeighborsClassifier(k), cv=3))


@pytest.mark.parametrize("kind", ["binary", "multiclass", "tied"])
@pytest.mark.parametrize("model", ["logistic", "naive_bayes"])
def test_decision_scores_equal_scikit_learn_in_every_batch(model, kind):
    assert_matches_in_every_batch(hj.Problem(*table(kind), model, cv=3))


@pytest.mark.parametrize("kind", ["values", "tied"])
@pytest.mark.parametrize("model", REGRESSORS)
def test_regressors_equal_the_reference_in_every_batch(model, kind):
    assert_matches_in_every_batch(hj.Problem(*table(kind), model, cv=3))


@pytest.mark.parametrize(
    ("model", "kind"),
    [
        (LogisticRegression(), "binary"),
        (LogisticRegression(C=100), "binary"),
        (LogisticRegression(C=0.01, solver="liblinear"), "binary"),
        (LogisticRegression(C=30), "multiclass"),
        (GaussianNB(var_smoothing=0.1), "multiclass"),
        (Ridge(alpha=0.001), "values"),
        (Ridge(alpha=50), "values"),
        (KNeighborsRegressor(7), "values"),
    ],
    ids=str,
)
def test_kernels_honour_the_estimators_settings(model, kind):
    assert_matches_reference(hj.Problem(*table(kind), model, cv=3), random_masks(16, 12))


@pytest.mark.parametrize(
    ("model", "kind"),
    [
        ("knn", "tied"),
        ("logistic", "binary"),
        (LogisticRegression(), "binary"),
        ("logistic", "multiclass"),
        ("naive_bayes", "multiclass"),
        ("ridge", "values"),
    ],
    ids=str,
)
def test_sparse_and_dense_masks_are_right_on_a_wide_table(model, kind):
    problem = hj.Problem(*table(kind, rows=60, columns=200), model, cv=2)
    masks = np.concatenate([random_masks(3, 200, 0.01), random_masks(3, 200, 0.6)])
    assert_matches_reference(problem, masks[[0, 3, 1, 4, 2, 5]], 6)


def test_ridge_converges_with_far_more_columns_than_rows(public_data):
    genes = hj.load(public_data / "bench" / "colon.csv").X.to_numpy(float)
    problem = hj.Problem(genes[:, 1:], genes[:, 0], "ridge", cv=0.25, scale="standard")
    assert_matches_reference(problem, random_masks(3, problem.n_features, 0.5))


@pytest.mark.skipif(not hasattr(LogisticRegression(), "alpha"), reason="needs scikit-learn 1.10")
def test_the_logistic_penalty_may_be_given_as_alpha():
    problem = hj.Problem(*table("binary"), LogisticRegression(alpha=5), cv=3)
    assert_matches_reference(problem, random_masks(16, 12))


def test_subsets_of_every_size_are_right_on_a_wide_table():
    problem = hj.Problem(*table("tied", rows=60, columns=200), cv=2)
    sizes = np.array([1, 7, 8, 9, 16, 17, 32, 33, 200])
    order = np.random.default_rng(0).permutation(200)
    assert_matches_reference(problem, order < sizes[:, None], len(sizes))


@pytest.mark.parametrize("kind", ["binary", "tied"])
@pytest.mark.parametrize("model", CLASSIFIERS)
def test_kernels_are_right_on_many_training_rows(model, kind):
    problem = hj.Problem(*table(kind, rows=900), model, cv=0.2)
    assert len(problem.sample.folds[0][0]) > 600
    assert_matches_reference(problem, random_masks(16, 12))


@pytest.mark.parametrize("scale", ["minmax", "standard", None])
@pytest.mark.parametrize("model", CLASSIFIERS + REGRESSORS)
def test_kernels_are_right_with_outliers_and_mixed_units(model, scale):
    X, y = table("values" if model in REGRESSORS else "binary")
    X = X * np.geomspace(0.1, 30, 12) + np.linspace(0, 200, 12)
    X[[5, 40], 3] = 16_020, -150
    assert_matches_reference(hj.Problem(X, y, model, cv=3, scale=scale), random_masks(16, 12), 6)


@pytest.mark.parametrize(("model", "kind"), [("logistic", "binary"), ("ridge", "values")])
def test_linear_models_survive_a_missing_value_code_in_an_unscaled_column(model, kind):
    X, y = table(kind)
    X[5, 3] = 999_999
    problem = hj.Problem(X, y, model, cv=3, scale=None)
    assert_matches_reference(problem, np.tri(12, dtype=bool)[[3, 11]])


@pytest.mark.parametrize(("model", "kind"), [("logistic", "binary"), ("ridge", "values")])
def test_what_float32_cannot_solve_goes_to_scikit_learn(model, kind):
    X, y = table(kind)
    X[:, 0] = X[:, 3] = 10_000 * X[:, 0]
    problem = hj.Problem(X, y, model, cv=3, scale=None)
    assert not problem.on_kernel
    assert "Slow path" in problem.notes[0]
    assert hj.Problem(X, y, model, cv=3).on_kernel


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_the_named_logistic_model_has_liblinears_objective():
    X, y = table("binary")
    ours = hj.Problem(X, y, "logistic").estimator.fit(X + 1, y)
    theirs = LogisticRegression(solver="liblinear", tol=1e-10).fit(X + 1, y)
    np.testing.assert_allclose(ours.decision_function(X), theirs.decision_function(X), atol=1e-4)


@pytest.mark.parametrize("model", CLASSIFIERS + REGRESSORS)
def test_constant_columns_change_no_prediction(model):
    X, y = table("values" if model in REGRESSORS else "binary")
    X[:, [4, 7]] = 3.3
    problem = hj.Problem(X, y, model, cv=3)
    masks = random_masks(8, 12)
    masks[:, [0, 4, 7]] = True
    assert_matches_reference(problem, masks)
    without = masks & ~np.isin(np.arange(12), [4, 7])
    np.testing.assert_allclose(problem.score(masks), problem.score(without), atol=1e-4)


@pytest.mark.parametrize("model", CLASSIFIERS)
def test_only_constant_columns_score_as_chance(model):
    X, y = table("binary")
    X[:, 4] = 3.3
    assert hj.Problem(X, y, model, cv=3).score(np.arange(12) == 4) == pytest.approx(0.5)


def test_naive_bayes_is_right_where_a_column_is_constant_within_a_class():
    X, y = table("multiclass")
    X[:, 4] = (X[:, 4] > 0) & (y > 0)
    masks = random_masks(8, 12)
    masks[:, 4] = True
    assert_matches_reference(hj.Problem(X, y, "naive_bayes", cv=3), masks)


@pytest.mark.parametrize("lone_class", [0, 2])
@pytest.mark.parametrize("model", CLASSIFIERS)
def test_a_class_missing_from_a_fold_is_never_predicted(model, lone_class):
    X, y = table("binary")
    y = y + (lone_class == 0)
    y[0] = lone_class
    problem = hj.Problem(X, y, model, cv=3)
    assert any(lone_class not in y[train] for train, _ in problem.folds)
    assert_matches_reference(problem, random_masks(16, 12))


@pytest.mark.parametrize(("first", "second"), [(0, 1), (1, 0)])
def test_the_earlier_of_two_equally_near_rows_wins(first, second):
    X, y = [[0.0], [2.0], [1.0], [1.0]], [first, second, 0, 1]
    problem = hj.Problem(X, y, KNeighborsClassifier(1), cv=[([0, 1], [2, 3])])
    assert outputs(problem, np.ones((1, 1), bool)).argmax(axis=2).tolist() == [[first, first]]


@pytest.mark.parametrize(("truth", "accuracy"), [(0, 1), (1, 0)])
def test_a_tied_vote_goes_to_the_lowest_class(truth, accuracy):
    X, y = [[0.0], [4.0], [0.5]], [1, 0, truth]
    problem = hj.Problem(X, y, KNeighborsClassifier(2), "accuracy", cv=[([0, 1], [2])])
    assert problem.score([True]) == accuracy
