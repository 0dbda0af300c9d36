"""With `scale=None`, columns may differ in size by more than float32 can hold."""

import numpy as np
import pytest
from fitness.reference import table
from sklearn.linear_model import LogisticRegression

import heartjax as hj

MASKS = np.array([[1, 1, 0, 0], [0, 1, 1, 0], [1, 1, 1, 1]], bool)


def with_last_column(factor, shift=0, kind="binary"):
    X, y = table(kind, columns=4)
    X[:, 3] = (X[:, 3] + X[:, 0]) * factor + shift
    return X, y


@pytest.mark.parametrize("factor", [1e-25, 1e12, 1e25])
@pytest.mark.parametrize("model", ["knn", "knn_regressor", "naive_bayes"])
def test_an_unselected_column_changes_no_score(model, factor):
    metric = "r2" if model == "knn_regressor" else "roc_auc"
    plain, extreme = (
        hj.Problem(*with_last_column(each), model, metric, 3, scale=None) for each in (1, factor)
    )
    np.testing.assert_allclose(extreme.score(MASKS[:2]), plain.score(MASKS[:2]), atol=1e-6)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("factor", "shift"), [(1e8, 0), (1e12, 0), (1, 1e8)])
@pytest.mark.parametrize("model", ["logistic", LogisticRegression()], ids=str)
def test_logistic_regression_passes_its_cross_check_in_silence(model, factor, shift):
    problem = hj.Problem(*with_last_column(factor, shift), model, "roc_auc", 3, scale=None)
    assert problem.on_kernel
    assert hj.cross_check(problem, MASKS).ok


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", ["binary", "multiclass"])
def test_the_final_logistic_model_reaches_its_minimum(kind):
    """From a factor of 1,000 on, the penalty no longer notices that column's coefficient."""
    (large, y), (huge, _) = (with_last_column(each, kind=kind) for each in (1e3, 1e12))
    model = hj.Problem(large, y, "logistic").estimator
    expected = model.fit(large, y).predict_proba(large)
    np.testing.assert_allclose(model.fit(huge, y).predict_proba(huge), expected, atol=1e-4)


@pytest.mark.filterwarnings("error")
def test_the_final_logistic_model_converges_on_many_classes_and_columns_of_mixed_units():
    X, _ = table("binary", 200, 45)
    y, X = np.arange(200) % 10, (X + 3) * np.geomspace(1, 100, 45)
    model = hj.Problem(X, y, "logistic").estimator.fit(X, y)
    gradient = X.T @ (model.predict_proba(X) - np.eye(10)[y]) + model.model_.coef_.T
    assert np.abs(gradient).max() < 1e-2
