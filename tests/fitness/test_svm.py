"""The SVM's kernel against scikit-learn's `SVC`, solved tightly."""

import dataclasses
from unittest import mock

import jax
import numpy as np
import pytest
from cli.command import heartjax, patients
from fitness.reference import outputs, random_masks, table
from sklearn.base import clone
from sklearn.model_selection import cross_val_score
from sklearn.svm import SVC

import heartjax as hj
from heartjax.fitness.models.registry import MODELS
from heartjax.layout import Layout

MASKS = random_masks(4, 12, seed=1)
SMALL_GPU = Layout(gpu=True, memory=2**24)  # its tiles are small enough for a CPU to run quickly


def problem_on(layout, *arguments, **options):
    with mock.patch("heartjax.fitness.problem.current_layout", lambda: layout):
        return hj.Problem(*arguments, **options)


def assert_decides_as_scikit_learn(problem, y, masks=MASKS):
    """Compare `decision_function`. A vote that hangs on a decision near 0 may go either way."""
    for mask, ours in zip(masks, outputs(problem, masks), strict=True):
        X, theirs, clear = problem.matrix[:, mask], [], []
        for train, test in problem.folds:
            fitted = clone(problem.estimator).set_params(tol=1e-8).fit(X[train], y[train])
            theirs.append(fitted.decision_function(X[test]))
            by_pair = fitted.set_params(decision_function_shape="ovo").decision_function(X[test])
            clear.append(np.abs(by_pair).reshape(len(test), -1).min(axis=1) > 5e-3)
        theirs, clear = np.concatenate(theirs), np.concatenate(clear)
        assert clear.mean() > 0.8
        ours = ours[:, 1] if theirs.ndim == 1 else ours
        np.testing.assert_allclose(ours[clear], theirs[clear], atol=5e-3)


@pytest.mark.parametrize(
    "model",
    [SVC(), SVC(C=20), SVC(C=0.3), SVC(class_weight="balanced"), SVC(class_weight={"ill": 3})],
    ids=str,
)
def test_two_classes_with_any_c_and_class_weights(model):
    X, y = table("multiclass")
    y = np.where(y == 0, "ill", "well")
    # Columns far apart, and unscaled, make gamma="scale" depend on their means.
    problem = hj.Problem(X + np.arange(12) / 3 + 50, y, model, "roc_auc", cv=3, scale=None)
    assert_decides_as_scikit_learn(problem, y)
    assert hj.cross_check(problem, MASKS).ok


def test_a_fixed_gamma_on_short_lists_of_columns_and_folds_that_repeat_rows():
    X, y = table("binary", rows=40, columns=256)
    drawn = np.random.default_rng(0).integers(30, size=30)
    problem = hj.Problem(X, y, SVC(gamma=2.0), cv=[(drawn, np.arange(30, 40))])
    assert problem.jax_fitness.tiles.routes[0].width == 64
    assert_decides_as_scikit_learn(problem, y, random_masks(3, 256, share=0.02))


def test_the_gpus_layout_with_the_linear_kernel_gives_a_subset_one_score():
    X, y = table("multiclass", rows=60)
    y[:8] = 3
    problem = problem_on(SMALL_GPU, X, y, SVC(C=5, kernel="linear"), "accuracy", cv=2)
    assert_decides_as_scikit_learn(problem, y)
    masks = random_masks(40, 12)
    found = outputs(problem, masks)
    np.testing.assert_array_equal(outputs(problem, masks[:2:-1]), found[:2:-1])
    np.testing.assert_array_equal(outputs(problem, masks[7:8]), found[7:8])


def test_a_subset_has_one_fitness_in_any_batch_and_under_jit():
    problem, masks = hj.Problem(*table("binary"), "svm", "roc_auc", cv=3), random_masks(50, 12)
    masks[0] = False
    fitness = problem.fitness(masks)
    assert fitness[0] == np.inf and np.isfinite(fitness[1:]).all()
    np.testing.assert_array_equal(problem.fitness(masks[:2:-1]), fitness[:2:-1])
    np.testing.assert_array_equal(jax.jit(jax.vmap(problem.jax_fitness))(masks), fitness)


def test_several_classes_vote_as_in_libsvm():
    X, y = np.random.default_rng(0).normal(size=(90, 12)), np.arange(90) % 4
    model = SVC(C=5, gamma="auto", tol=1e-8)
    problem = hj.Problem(X, y, model, "accuracy", cv=3, scale=None)
    assert_decides_as_scikit_learn(problem, y)
    # Equal votes go to the first class, although `decision_function` may favour another.
    scores = outputs(problem, MASKS)
    assert (np.rint(scores).argmax(axis=2) != scores.argmax(axis=2)).sum() > 3
    expected = [cross_val_score(model, X[:, mask], y, cv=problem.folds) for mask in MASKS]
    np.testing.assert_allclose(problem.score(MASKS), np.mean(expected, axis=1), atol=1e-6)
    assert hj.cross_check(problem, MASKS).ok
    assert hj.cross_check(hj.Problem(X, y, model, "roc_auc_ovr", cv=3, scale=None), MASKS).ok


def test_constant_columns_and_an_intercept_that_is_not_unique_pass_the_cross_check():
    X, y = table("binary")
    X[:, 0], X[:, 1] = 0, np.arange(90) == 0
    masks = np.vstack([np.eye(12, dtype=bool)[:2], MASKS])
    for model in (SVC(), SVC(C=0.01, class_weight="balanced")):
        assert hj.cross_check(hj.Problem(X, y, model, "roc_auc", cv=3), masks).ok


def test_the_cross_check_catches_a_wrong_gamma(monkeypatch):
    build = MODELS["svm"].kernel

    def build_wrongly(*arguments):
        kernel = build(*arguments)
        spread = kernel.data.spread._replace(variances=1.5 * kernel.data.spread.variances)
        return dataclasses.replace(kernel, data=kernel.data._replace(spread=spread))

    monkeypatch.setattr(MODELS["svm"], "kernel", build_wrongly)
    assert hj.cross_check(hj.Problem(*table("binary"), "svm", "roc_auc", cv=3), MASKS).mismatches


@pytest.mark.parametrize(
    "model",
    [
        SVC(kernel="poly"),
        SVC(C=1e5),
        SVC(kernel="linear", C=1000),
        SVC(gamma=1e4),
        SVC(tol=0.1),
        SVC(max_iter=5),
        SVC(class_weight={0: 0}),
        SVC(decision_function_shape="ovo"),
        SVC(probability=True),
    ],
    ids=str,
)
@pytest.mark.filterwarnings("ignore:The `probability` parameter")
def test_other_settings_take_the_slow_path(model):
    assert not hj.Problem(*table("multiclass"), model).on_kernel


def test_a_tall_table_or_a_fold_without_some_class_takes_the_slow_path():
    assert not problem_on(SMALL_GPU, *table("binary", rows=600), "svm").on_kernel
    X, y = table("multiclass")
    assert not hj.Problem(
        X, y, "svm", cv=[(np.flatnonzero(y < 2), np.flatnonzero(y == 2))]
    ).on_kernel


def test_it_has_no_probabilities_and_says_so():
    with pytest.raises(hj.InputError, match="neg_log_loss needs probabilities"):
        hj.Problem(*table("binary"), "svm", "neg_log_loss")
    assert not hasattr(hj.FeatureSelector("svm"), "predict_proba")


@pytest.mark.usefixtures("no_figures")
def test_the_command_selects_assesses_and_predicts(tmp_path):
    patients().to_csv(file := tmp_path / "patients.csv", index=False)
    model = ("model=svm", "model.C=10", "model.kernel=linear", "cv=2")
    assess = ("assess.folds=2", "assess.repeats=1", "assess.classifiers=false")
    selected = heartjax("task=select", f"data.path={file}", *model, *assess, folder=tmp_path / "a")
    assert "Cross-check passed" in selected.out, selected.err
    predicted = heartjax(
        "task=predict", f"model_path={tmp_path / 'a'}", f"data.path={file}", folder=tmp_path / "b"
    )
    assert len(predicted.table("predictions.csv")) == len(patients()), predicted.err
