import numpy as np
import pytest
from fitness.reference import random_masks, table
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.metrics import (
    average_precision_score,
    fbeta_score,
    make_scorer,
    max_error,
    precision_score,
    roc_auc_score,
    root_mean_squared_error,
)
from sklearn.model_selection import LeaveOneOut, cross_val_predict, cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

import heartjax as hj

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

MASKS = random_masks(2, 12)


class ContraryNeighbours(KNeighborsClassifier):
    def predict(self, X):
        return 1 - super().predict(X)


@pytest.mark.parametrize(
    ("model", "metric"),
    [
        (KNeighborsClassifier(weights="distance", p=3), "accuracy"),
        (KNeighborsClassifier(p=1), "roc_auc"),
        (KNeighborsClassifier(metric="cosine"), "accuracy"),
        (ContraryNeighbours(), "accuracy"),
        (LogisticRegression(class_weight={0: 0, 1: 5}), "neg_log_loss"),
        (LogisticRegression(fit_intercept=False), "accuracy"),
        (LogisticRegression(solver="liblinear", intercept_scaling=10), "neg_log_loss"),
        (LogisticRegression(max_iter=2), "neg_log_loss"),
        (GaussianNB(priors=[0.9, 0.1]), "f1"),
        (SVC(kernel="poly"), "roc_auc"),
        (DecisionTreeClassifier(max_features=1), "accuracy"),
        ("knn", "average_precision"),
        ("naive_bayes", make_scorer(fbeta_score, beta=2)),
        (Ridge(positive=True), "r2"),
        (Ridge(fit_intercept=False), "neg_mean_squared_error"),
        (KNeighborsRegressor(weights="distance", p=1), "neg_mean_absolute_error"),
    ],
    ids=str,
)
def test_what_no_kernel_honours_is_fitted_by_scikit_learn_and_says_so(model, metric):
    X, y = table("values" if isinstance(model, Ridge | KNeighborsRegressor) else "binary")
    problem = hj.Problem(X, y, model, metric, cv=3)
    assert not problem.on_kernel
    assert any("Slow path" in note for note in problem.notes)
    options = {"scoring": metric, "cv": problem.folds}
    expected = [
        cross_val_score(problem.estimator, problem.matrix[:, mask], y, **options).mean()
        for mask in MASKS
    ]
    np.testing.assert_allclose(problem.score(MASKS), expected, rtol=1e-6)


@pytest.mark.parametrize(
    "model",
    [KNeighborsClassifier(algorithm="brute", n_jobs=2), LogisticRegression(max_iter=5000)],
    ids=str,
)
def test_settings_that_change_no_prediction_stay_on_the_kernel(model):
    problem = hj.Problem(*table("binary"), model)
    assert problem.on_kernel
    assert problem.notes == []


def own_precision(fitted, X, y):
    return average_precision_score(y, fitted.predict_proba(X)[:, 1])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("kind", "metric", "method", "function"),
    [
        (
            "binary",
            "average_precision",
            "predict_proba",
            lambda y, p: average_precision_score(y, p[:, 1]),
        ),
        (
            "binary",
            own_precision,
            "predict_proba",
            lambda y, p: average_precision_score(y, p[:, 1]),
        ),
        (
            "binary",
            make_scorer(fbeta_score, beta=2),
            "predict",
            lambda y, p: fbeta_score(y, p, beta=2),
        ),
        (
            "multiclass",
            "roc_auc_ovo",
            "predict_proba",
            lambda y, p: roc_auc_score(y, p, multi_class="ovo"),
        ),
        (
            "values",
            "neg_root_mean_squared_error",
            "predict",
            lambda y, p: -root_mean_squared_error(y, p),
        ),
    ],
)
def test_scorers_judge_pooled_predictions_under_leave_one_out(kind, metric, method, function):
    X, y = table(kind, 30)
    model = Ridge() if kind == "values" else GaussianNB()
    problem = hj.Problem(X, y, model, metric, "loo", scale=None)
    pooled = cross_val_predict(model, X[:, MASKS[0]], y, cv=LeaveOneOut(), method=method)
    assert problem.score(MASKS[0]) == pytest.approx(function(y, pooled))


def test_a_scorer_that_cannot_be_pooled_is_refused():
    problem = hj.Problem(*table("values", 30), "ridge", lambda fitted, X, y: fitted.coef_[0], "loo")
    with pytest.raises(hj.InputError, match="pooled"):
        problem.score(MASKS)


def test_each_distinct_subset_is_fitted_once():
    widths = []

    class Counting(GaussianNB):
        def fit(self, X, y):
            widths.append(X.shape[1])
            return super().fit(X, y)

    problem = hj.Problem(*table("binary"), Counting(), cv=0.3)
    masks = np.tri(4, 12, -1, dtype=bool)
    first = problem.fitness(masks[[1, 2, 1, 0, 2]])
    second = problem.fitness(masks[[2, 3, 1]])
    assert sorted(widths) == [1, 2, 3]
    assert (first[0], first[1], first[3]) == (second[2], second[0], np.inf)


def test_an_unseeded_model_follows_the_problems_seed():
    first, second = (
        hj.Problem(*table("binary"), DecisionTreeClassifier(max_features=1), cv=3) for _ in range(2)
    )
    np.testing.assert_array_equal(first.fitness(MASKS), second.fitness(MASKS))


@pytest.mark.parametrize(
    "metric", ["neg_root_mean_squared_error", make_scorer(max_error, greater_is_better=False)]
)
def test_regression_fitness_ignores_the_labels_units_on_the_slow_path(metric):
    X, y = table("values")
    plain, changed = (hj.Problem(X, each, "ridge", metric, cv=3) for each in (y, 1000 * y))
    np.testing.assert_allclose(changed.fitness(MASKS), plain.fitness(MASKS), rtol=1e-5)


@pytest.mark.parametrize("names", [(1, 2), ("ill", "well")])
def test_settings_that_name_a_class_mean_the_users_label(names):
    X, y = table("binary")
    y, mask = np.array(names)[y], np.ones(12, bool)
    model = LogisticRegression(class_weight={names[0]: 5, names[1]: 1})
    scorer = make_scorer(precision_score, pos_label=names[0])
    holdout = hj.Holdout(X, y, model=model, metric=scorer, cv=3, scale=None)
    train, test, folds = holdout.train, holdout.test, holdout.problem.folds
    inner = cross_val_score(model, X[train], y[train], scoring=scorer, cv=folds).mean()
    assert holdout.problem.score(mask) == pytest.approx(inner)
    outer = scorer(model.fit(X[train], y[train]), X[test], y[test])
    assert holdout.score(mask) == pytest.approx(outer)


def test_a_metric_function_is_not_taken_for_a_scorer():
    with pytest.raises(hj.InputError, match="make_scorer"):
        hj.Problem(*table("binary"), metric=precision_score)


@pytest.mark.parametrize("unit", [1e-25, 1e25])
def test_a_label_in_extreme_units_has_the_same_fitness(unit):
    (X, y), masks = table("values"), random_masks(3, 12)
    plain, extreme = (hj.Problem(X, y * each, LinearRegression(), "mse") for each in (1, unit))
    np.testing.assert_allclose(extreme.fitness(masks), plain.fitness(masks), rtol=1e-6)
