from dataclasses import replace

import numpy as np
import pytest
from fitness.reference import random_masks, saturating, table
from sklearn.base import clone
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC

import heartjax as hj
from heartjax.engine.tables import subset_table
from heartjax.evaluation.cross_check import CrossCheckError
from heartjax.fitness.models.registry import MODELS
from heartjax.fitness.outputs import Logits
from heartjax.prepare.folds import Folds

MASKS = random_masks(4, 12, 0.3)


@pytest.mark.parametrize(
    ("model", "kind", "metric"),
    [
        ("knn", "binary", "roc_auc"),
        ("knn", "tied", "accuracy"),
        ("logistic", "binary", "neg_log_loss"),
        ("logistic", "multiclass", "roc_auc_ovr"),
        ("naive_bayes", "tied", "neg_log_loss"),
        ("knn_regressor", "tied", "r2"),
        ("ridge", "values", "neg_mean_squared_error"),
    ],
)
def test_right_kernels_pass(model, kind, metric):
    check = hj.cross_check(hj.Problem(*table(kind), model, metric, cv=3), MASKS)
    assert check.ok
    assert (check.subsets, check.predictions) == (4, 4 * 90)
    assert check.tied < check.predictions
    assert "passed" in str(check)
    check.require()


def test_repeated_and_empty_subsets_are_not_checked():
    masks = np.concatenate([MASKS, MASKS, np.zeros((1, 12), bool)]).reshape(3, 3, 12)
    assert hj.cross_check(hj.Problem(*table("binary"), cv=3), masks).subsets == 4


def test_only_ties_that_could_change_the_vote_are_counted():
    # The test row at 1 lies between two classes, that at 5 within one, and that at 9 on a row.
    X, y = [[0.0], [2], [4], [6], [9], [1], [5], [9]], [0, 1, 1, 1, 0, 1, 1, 1]
    fold = ([0, 1, 2, 3, 4], [5, 6, 7])
    problem = hj.Problem(X, y, KNeighborsClassifier(1), "accuracy", [fold])
    assert hj.cross_check(problem, [True]) == hj.CrossCheck(subsets=1, predictions=3, tied=1)


@pytest.mark.parametrize(
    ("model", "kind", "wrong_settings"),
    [
        ("knn", "binary", {"n_neighbors": 5}),
        ("knn", "tied", {"n_neighbors": 5}),
        ("logistic", "binary", {"C": 0.05}),
        ("naive_bayes", "multiclass", {"var_smoothing": 1.0}),
        ("knn_regressor", "values", {"n_neighbors": 1}),
        ("ridge", "values", {"alpha": 1.1}),
    ],
)
def test_a_wrong_kernel_fails(monkeypatch, model, kind, wrong_settings):
    X, y = table(kind)
    build = MODELS[model].kernel

    def build_wrongly(estimator, *rest):
        return build(clone(estimator).set_params(**wrong_settings), *rest)

    monkeypatch.setattr(MODELS[model], "kernel", build_wrongly)
    check = hj.cross_check(hj.Problem(X, y, model, cv=3), MASKS)
    assert check.mismatches > 0
    assert check.to_dict()["ok"] is False
    with pytest.raises(CrossCheckError, match="FAILED"):
        check.require()


def test_wrong_probabilities_fail_where_the_metric_uses_them(monkeypatch):
    problem = hj.Problem(*table("binary"), "logistic", "neg_log_loss", cv=3)
    build = MODELS["logistic"].kernel

    def build_overconfident(*arguments):
        kernel = build(*arguments)
        return replace(kernel, predict=lambda data, subsets: 3 * kernel.predict(data, subsets))

    monkeypatch.setattr(MODELS["logistic"], "kernel", build_overconfident)
    wrong = hj.Problem(*table("binary"), "logistic", "neg_log_loss", cv=3)
    assert np.abs(wrong.score(MASKS) - problem.score(MASKS)).max() > 0.05
    assert not hj.cross_check(wrong, MASKS).ok


def test_a_wrong_metric_fails(monkeypatch):
    problem = hj.Problem(*table("binary"), cv=3)
    scores = problem.evaluator.scorer.scores
    monkeypatch.setattr(
        problem.evaluator.scorer, "scores", lambda columns: scores(columns) + 1 / 90
    )
    check = hj.cross_check(problem, MASKS)
    assert (check.ok, check.mismatches, check.wrong_fitness) == (False, 0, 4)


def test_a_kernel_that_ranks_rows_in_a_way_of_its_own_fails(monkeypatch):
    def check():
        problem = hj.Problem(*saturating(), "naive_bayes", "roc_auc", cv=3)
        return hj.cross_check(problem, np.ones(12, bool))

    assert check().ok
    monkeypatch.setattr(MODELS["naive_bayes"], "output", lambda _: Logits(decides=True))
    assert (check().mismatches, check().wrong_fitness) == (0, 1)


@pytest.mark.parametrize("model", ["knn", "knn_regressor"])
def test_tied_rows_are_checked_against_the_rule_for_ties(monkeypatch, model):
    X, y = np.arange(120)[:, None] % 2, np.random.default_rng(0).integers(2, size=120)
    right = hj.cross_check(hj.Problem(X, y, model, cv=3), [True])
    assert (right.ok, right.tied, right.rounded) == (True, 120, 0)
    assert "120 of 120 predictions" in str(right)
    build = MODELS[model].kernel

    def later_row_wins(estimator, sample, layout):
        folds = Folds(((train[::-1], test) for train, test in sample.folds), 120)
        return build(estimator, sample._replace(folds=folds), layout)

    monkeypatch.setattr(MODELS[model], "kernel", later_row_wins)
    assert hj.cross_check(hj.Problem(X, y, model, cv=3), [True]).mismatches


def test_a_check_that_confirms_no_prediction_does_not_say_that_it_passed():
    assert "inconclusive" in str(hj.CrossCheck(subsets=1, predictions=5, tied=5, rounded=5))


def test_a_wrong_table_entry_fails():
    problem = hj.Problem(*table("binary"), cv=3)
    listed = np.array(subset_table(problem))
    assert hj.cross_check(problem, MASKS).ok
    listed[MASKS[0] @ 2 ** np.arange(12)] -= 0.01
    problem.evaluator.table = listed
    assert hj.cross_check(problem, MASKS).wrong_fitness == 1


def test_the_slow_path_needs_no_check():
    check = hj.cross_check(hj.Problem(*table("binary"), SVC(kernel="poly")), MASKS)
    assert check.ok
    assert "not needed" in str(check)
