"""Small tables, and float64 references that share no code with the kernels."""

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor

from heartjax.fitness.models.linear.logistic import Logistic

BATCH_SIZES = (1, 16, 64, 100, 2000)


def table(kind, rows=90, columns=12, seed=0):
    """Return "binary", "multiclass", "tied" (three levels, three classes) or "values" data."""
    rng = np.random.default_rng(seed)
    shape = (rows, columns)
    X = rng.integers(3, size=shape).astype(float) if kind == "tied" else rng.normal(size=shape)
    signal = X[:, 0] - X[:, 1] + 0.5 * X[:, 2] + 0.7 * rng.normal(size=rows)
    if kind == "values":
        return X, 40 + 7 * signal
    return X, signal.argsort().argsort() * (2 if kind == "binary" else 3) // rows


def yes_or_no(rows=750):
    """Ten yes/no columns, of which the first three matter."""
    rng = np.random.default_rng(0)
    X = rng.integers(2, size=(rows, 10))
    return pd.DataFrame(X), (X[:, :3].sum(axis=1) >= 2) ^ (rng.random(rows) < 0.1)


def saturating(rows=150, seed=0):
    """Rare signs that one class never shows, on which naive Bayes is certain, and often wrongly."""
    rng = np.random.default_rng(seed)
    y = np.arange(rows) % 2
    signs = (rng.random((rows, 10)) < 0.02) & (y == 0)[:, None]
    return np.column_stack([rng.normal(size=(rows, 2)) + y[:, None], signs]), y


def random_masks(count, features, share=None, seed=0):
    """Return masks that are never empty, of all densities unless `share` fixes one."""
    rng = np.random.default_rng(seed)
    shares = rng.uniform(0.05, 0.95, (count, 1)) if share is None else share
    masks = rng.random((count, features)) < shares
    masks[np.arange(count), rng.integers(features, size=count)] = True
    return masks


def outputs(problem, masks):
    """Return the kernel's scores as (subsets, test rows, classes or 1)."""
    assert problem.on_kernel
    found = dict(problem.evaluator.scorer.outputs(problem.columns(masks)))
    return np.stack([found[place].T for place in range(len(masks))]).astype(np.float64)


def assert_matches_reference(problem, masks, checked=4):
    """Run all `masks` as one batch, and compare a spread of them with the reference."""
    found = outputs(problem, masks)
    for place in np.unique(np.linspace(0, len(masks) - 1, checked).astype(int)):
        matrix = problem.sample.matrix[:, problem.columns(masks[place])]
        if isinstance(problem.estimator, KNeighborsClassifier | KNeighborsRegressor):
            _assert_neighbours(problem, matrix, found[place])
        else:
            _assert_fitted(problem, matrix, found[place])


def _assert_neighbours(problem, matrix, found):
    sample, k = problem.sample, problem.estimator.n_neighbors
    expected, decided = [], []
    for train, test in sample.folds:
        distances = ((matrix[test, None] - matrix[train]) ** 2).sum(axis=2)
        order = np.argsort(distances, axis=1, kind="stable")
        nearest = sample.targets[train][order[:, :k]]
        if sample.n_classes:
            expected.append((nearest[..., None] == np.arange(sample.n_classes)).sum(axis=1))
        else:
            expected.append(nearest.mean(axis=1, keepdims=True))
        # Exact ties must follow the rule. Only distances that almost tie may go either way.
        kth = np.take_along_axis(distances, order[:, k - 1 : k], axis=1)
        gaps = np.abs(distances - kth)
        decided.append(~((gaps > 0) & (gaps <= 1e-5 * np.maximum(kth, 1))).any(axis=1))
    expected, decided = np.concatenate(expected), np.concatenate(decided)
    assert decided.any()
    np.testing.assert_allclose(found[decided], expected[decided], atol=1e-4)


def _assert_fitted(problem, matrix, found):
    sample, start = problem.sample, 0
    for train, test in sample.folds:
        ours, start = found[start : start + len(test)], start + len(test)
        fitted = converged(problem.estimator).fit(matrix[train], sample.targets[train])
        if not sample.n_classes:
            _assert_close(ours[:, 0], fitted.predict(matrix[test]))
            continue
        assert np.isin(ours.argmax(axis=1), fitted.classes_).all()
        scores = getattr(fitted, "decision_function", None) or fitted.predict_joint_log_proba
        theirs = scores(matrix[test])
        if theirs.ndim == 1:
            theirs = np.column_stack([np.zeros(len(test)), theirs])
        _assert_close(_behind_best(ours[:, fitted.classes_]), _behind_best(theirs))


def _assert_close(ours, theirs):
    """Within 1e-3, or to a few digits where an outlier's score is large."""
    np.testing.assert_array_less(np.abs(ours - theirs), np.maximum(1e-3, 3e-4 * np.abs(theirs)))


def _behind_best(scores):
    """A shift shared by all classes changes no prediction or probability."""
    return scores - scores.max(axis=1, keepdims=True)


def converged(estimator):
    """Return a copy that scikit-learn solves to the optimum."""
    estimator = clone(estimator)
    if isinstance(estimator, Logistic):
        estimator.set_params(tol=1e-10)
    if isinstance(estimator, LogisticRegression):
        solver = "liblinear" if estimator.solver == "liblinear" else "newton-cg"
        estimator.set_params(solver=solver, tol=1e-10, max_iter=10_000)
    return estimator
