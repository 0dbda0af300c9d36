import numpy as np
import pytest
from fitness.reference import converged, random_masks, saturating, table
from sklearn import metrics
from sklearn.model_selection import LeaveOneOut, cross_val_predict, cross_val_score
from sklearn.naive_bayes import GaussianNB

import heartjax as hj

pytestmark = pytest.mark.usefixtures("layout")

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.UndefinedMetricWarning")

SHARED = ["accuracy", "balanced_accuracy", "matthews_corrcoef", "neg_log_loss"]
BINARY = [*SHARED, "f1", "precision", "recall", "roc_auc"]
MULTICLASS = [*SHARED, "f1_macro", "precision_macro", "recall_macro", "roc_auc_ovr"]
REGRESSION = ["r2", "neg_mean_squared_error", "neg_mean_absolute_error"]
MASKS = random_masks(3, 12, 0.4)


def imbalanced(kind, rows=90):
    X, y = table(kind, 2 * rows)
    kept = np.sort(np.argsort(np.random.default_rng(0).random(len(y)) * (1 + y))[:rows])
    return X[kept], y[kept]


def assert_scores_as_scikit_learn(X, y, model, metric, cv=3):
    problem = hj.Problem(X, y, model, metric, cv)
    assert problem.on_kernel
    options = {"scoring": metric, "cv": problem.folds, "error_score": "raise"}
    expected = [
        cross_val_score(converged(problem.estimator), problem.matrix[:, mask], y, **options).mean()
        for mask in MASKS
    ]
    np.testing.assert_allclose(problem.score(MASKS), expected, rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize(
    ("kind", "metric"),
    [*(("binary", name) for name in BINARY), *(("multiclass", name) for name in MULTICLASS)],
)
def test_each_metric_is_scikit_learns_mean_over_folds(kind, metric):
    assert_scores_as_scikit_learn(*imbalanced(kind), "naive_bayes", metric)


@pytest.mark.parametrize("model", ["knn", "logistic"])
@pytest.mark.parametrize(
    ("kind", "metric"),
    [("binary", "roc_auc"), ("binary", "neg_log_loss"), ("multiclass", "roc_auc_ovr")],
)
def test_votes_and_logits_become_scikit_learns_probabilities(model, kind, metric):
    assert_scores_as_scikit_learn(*imbalanced(kind), model, metric)


@pytest.mark.parametrize("metric", REGRESSION)
def test_regression_scores_are_in_the_labels_units(metric):
    assert_scores_as_scikit_learn(*table("values"), "ridge", metric)


@pytest.mark.parametrize("metric", ["precision", "f1", "matthews_corrcoef"])
def test_predicting_one_class_scores_zero(metric):
    X, y = imbalanced("binary")
    X[:, 4] = 1
    assert hj.Problem(X, y, "naive_bayes", metric, cv=3).score(np.arange(12) == 4) == 0


@pytest.mark.parametrize(
    ("model", "metric", "method", "function"),
    [
        ("naive_bayes", "f1", "predict", metrics.f1_score),
        ("naive_bayes", "balanced_accuracy", "predict", metrics.balanced_accuracy_score),
        ("naive_bayes", "matthews_corrcoef", "predict", metrics.matthews_corrcoef),
        ("naive_bayes", "roc_auc", "predict_proba", lambda y, p: metrics.roc_auc_score(y, p[:, 1])),
        ("ridge", "r2", "predict", metrics.r2_score),
    ],
)
def test_leave_one_out_pools_its_predictions(model, metric, method, function):
    X, y = table("values", 48) if model == "ridge" else imbalanced("binary", 48)
    problem = hj.Problem(X, y, model, metric, cv="loo")
    pooled = cross_val_predict(
        problem.estimator, problem.matrix[:, MASKS[0]], y, cv=LeaveOneOut(), method=method
    )
    assert problem.score(MASKS[0]) == pytest.approx(function(y, pooled), abs=1e-4)


@pytest.mark.parametrize("metric", ["r2", "explained_variance"])
def test_r2_is_pooled_on_folds_of_a_few_rows(metric):
    X, y = table("values", 48)
    problem = hj.Problem(X, y, "ridge", metric, cv="loo", groups=np.arange(48) // 2)
    pooled = cross_val_predict(problem.estimator, problem.matrix[:, MASKS[0]], y, cv=problem.folds)
    expected = getattr(metrics, f"{metric}_score")(y, pooled)
    assert problem.score(MASKS[0]) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("model", ["knn", "naive_bayes"])
def test_auc_is_right_on_thousands_of_test_rows(model):
    fold = (np.arange(60), np.arange(60, 2300))
    assert_scores_as_scikit_learn(*table("binary", 2300), model, "roc_auc", [fold])


def test_naive_bayes_searches_the_auc_that_it_reports():
    (X, y), every = saturating(), np.ones(12, bool)
    train, test = fold = (np.arange(100), np.arange(100, 150))
    searched = hj.Problem(X, y, "naive_bayes", "roc_auc", [fold], scale=None).score(every)
    holdout = hj.Holdout(X, y, fold, model="naive_bayes", metric="roc_auc", scale=None)
    fitted = GaussianNB().fit(X[train], y[train])
    expected = metrics.roc_auc_score(y[test], fitted.predict_proba(X[test])[:, 1])
    log_odds = np.diff(fitted.predict_joint_log_proba(X[test]))
    assert metrics.roc_auc_score(y[test], log_odds) > expected + 0.1
    assert [searched, holdout.score(every)] == pytest.approx([expected] * 2, abs=1e-6)


def test_auc_on_test_rows_of_one_class_is_not_a_number():
    X, y = table("binary")
    fold = (np.arange(60), 60 + np.flatnonzero(y[60:]))
    assert np.isnan(hj.Problem(X, y, "naive_bayes", "roc_auc", [fold]).score(MASKS)).all()


@pytest.mark.parametrize(("kind", "model"), [("binary", "knn"), ("multiclass", "logistic")])
def test_auto_is_accuracy_on_balanced_labels(kind, model):
    assert hj.Problem(*table(kind), model).metric == "accuracy"


@pytest.mark.parametrize("counts", [(78, 12), (72, 9, 9)])
def test_auto_does_not_reward_predicting_the_commonest_class(counts):
    X, _ = table("binary")
    X[:, 4] = 1
    problem = hj.Problem(X, np.repeat(np.arange(len(counts)), counts), "naive_bayes", cv=3)
    assert problem.score(np.arange(12) == 4) == pytest.approx(1 / len(counts))


def test_log_loss_enters_the_fitness_as_it_is():
    problem = hj.Problem(*table("binary"), "naive_bayes", "neg_log_loss", cv=3, size_penalty=0)
    np.testing.assert_allclose(problem.fitness(MASKS), -problem.score(MASKS), rtol=1e-6)


@pytest.mark.parametrize("metric", REGRESSION)
@pytest.mark.parametrize(("factor", "shift"), [(1e-6, 0), (1e6, 0), (1, 1e8)])
def test_regression_fitness_ignores_the_labels_units(metric, factor, shift):
    X, y = table("values")
    plain, changed = (hj.Problem(X, each, "ridge", metric, 3) for each in (y, factor * y + shift))
    np.testing.assert_allclose(changed.fitness(MASKS), plain.fitness(MASKS), rtol=1e-4)


def test_regression_loss_is_relative_to_predicting_a_constant():
    X, y = table("values")
    problem = hj.Problem(X, y, "ridge", "neg_mean_squared_error", cv=3, size_penalty=0)
    np.testing.assert_allclose(problem.fitness(MASKS), -problem.score(MASKS) / y.var(), rtol=1e-5)
