"""`class_weight` and `weights="distance"` run on the kernels, and mean what scikit-learn's do."""

import numpy as np
import pytest
from fitness.reference import converged, outputs, random_masks, table
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor

import heartjax as hj
from heartjax.fitness.models.linear.logistic import Logistic
from heartjax.fitness.models.registry import model_of

NAMES = np.array(["well", "ill", "worse"])


def on_folds(problem, mask, estimator, labels, method="predict_proba"):
    """Fit on each fold, with the labels as the user gave them, and join the answers."""
    X, y = problem.sample.matrix[:, mask], labels[problem.rows.searched]
    answers = [
        getattr(estimator.fit(X[train], y[train]), method)(X[test])
        for train, test in problem.sample.folds
    ]
    return np.concatenate(answers, axis=-2)


@pytest.mark.parametrize(
    ("model", "classes", "cv", "layout_name"),
    [
        (Logistic(class_weight="balanced"), 2, "loo", "cpu"),
        (LogisticRegression(class_weight={"ill": 20, "well": 0.5}), 2, 3, "gpu"),
        (Logistic(class_weight={"worse": 6}), 3, 3, "cpu"),
    ],
    ids=str,
)
def test_class_weights_are_those_of_each_fold(model, classes, cv, layout_name, monkeypatch):
    monkeypatch.setenv("HEARTJAX_LAYOUT", layout_name)
    X, values = table("values", rows=24, columns=5)
    y = NAMES[np.digitize(values.argsort().argsort(), [16, 21][: classes - 1])]
    problem, masks = hj.Problem(X, y, model, "neg_log_loss", cv=cv), random_masks(2, 5)
    expected = [on_folds(problem, mask, converged(model), y) for mask in masks]
    np.testing.assert_allclose(softmax(outputs(problem, masks), axis=2), expected, atol=5e-4)
    if cv == "loo":  # once, since it compiles another program
        assert hj.cross_check(problem, masks).ok


def test_a_weight_for_a_class_that_does_not_exist_is_refused():
    with pytest.raises(hj.InputError, match="class_weight"):
        hj.Problem(*table("binary"), Logistic(class_weight={"ill": 2})).fitness(np.ones(12, bool))


def test_near_rows_weigh_more_in_any_batch(layout):
    X, y = table("multiclass", rows=60, columns=100)
    X[:10] = X[10:20] + 1e-6 * X[20:30]  # closer than a key can tell
    X[30:40] = X[10:20] + 2e-6 * X[40:50]
    model = KNeighborsClassifier(4, weights="distance", algorithm="kd_tree")
    problem = hj.Problem(X, y, model, cv=3)
    masks = np.arange(100) >= np.array([[88], [10]])  # a list of columns, and a mask
    for mask, found in zip(masks, softmax(outputs(problem, masks), axis=2), strict=True):
        squares = on_folds(problem, mask, KNeighborsClassifier(5), y, "kneighbors")[0] ** 2
        decided = squares[:, 4] - squares[:, 3] > 1e-4
        assert decided[squares[:, 1] < 1e-9].any()
        expected = on_folds(problem, mask, model, y)
        np.testing.assert_allclose(found[decided], expected[decided], atol=2e-5)
    crowd = np.vstack([random_masks(70, 100, 0.9), masks])
    np.testing.assert_array_equal(outputs(problem, crowd)[-1:], outputs(problem, masks[-1:]))


@pytest.mark.parametrize(
    ("estimator", "metric", "layout_name"),
    [(KNeighborsClassifier, "roc_auc_ovr", "cpu"), (KNeighborsRegressor, "r2", "gpu")],
)
def test_the_final_model_agrees_where_distances_tie_or_are_zero(
    estimator, metric, layout_name, monkeypatch
):
    monkeypatch.setenv("HEARTJAX_LAYOUT", layout_name)
    X, y = table("tied", columns=8)
    problem = hj.Problem(X * 0.1, y, estimator(4, weights="distance"), metric, cv=3)
    masks = np.arange(8) < np.array([[2], [4], [8]])
    options = {"scoring": metric, "cv": problem.folds}
    expected = [
        cross_val_score(problem.estimator, problem.matrix[:, mask], y, **options).mean()
        for mask in masks
    ]
    np.testing.assert_allclose(problem.score(masks), expected, rtol=1e-5)
    check = hj.cross_check(problem, masks)
    assert (check.ok, check.subsets, check.rounded) == (True, 3, 0)

    # The margins for ties must not be so wide that uniform votes would pass too.
    uniform = type(problem.estimator)(4)
    monkeypatch.setattr(type(model_of(uniform)), "reference", lambda *_: uniform)
    assert hj.cross_check(problem, masks).mismatches > 0


def test_the_lowest_class_wins_a_vote_that_only_rounding_decides():
    model = KNeighborsClassifier(2, weights="distance")
    final = model_of(model).adopt(model).fit([[0.1], [0.3]], [0, 1])
    assert final.predict([[0.2]]) == 0
