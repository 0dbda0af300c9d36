"""Rescale a sample for the linear solver, and tell whether float32 can solve it."""

from typing import NamedTuple

import numpy as np

from heartjax.fitness.arrays import padded_size
from heartjax.fitness.kernel import NEVER
from heartjax.fitness.models.linear.class_weights import class_counts
from heartjax.fitness.models.linear.objective import FoldWeights, Loss, Rows
from heartjax.fitness.sample import Sample

_MOST_OUTER_BYTES = 256 * 2**20
_MOST_NEWTON_CONDITION, _MOST_LBFGS_CONDITION = 2e5, 1e5
_LEAST_LBFGS_PENALTY = 1e-3  # per row, on scaled columns; with less, a logistic fit stalls


class Fit(NamedTuple):
    """What is minimised."""

    loss: Loss
    penalty: float
    penalise_intercept: bool
    class_weights: np.ndarray  # (folds, classes or 1)


class Design(NamedTuple):
    matrix: np.ndarray  # (samples, 1 + columns)
    rows: Rows
    folds: FoldWeights  # each with a leading axis of folds
    tested_in: np.ndarray | None  # see `_row_weights`
    classes: np.ndarray  # (rows,): each row's place in `FoldWeights.classes`


def design(fit: Fit, sample: Sample, most_newton: int) -> Design | None:
    """Return the arrays to fit on, or None if the problem is beyond float32.

    Centred columns, scaled to a Hessian with a diagonal near 1, keep float32 accurate and L-BFGS
    quick. The penalties change to match, so the solution does not. Newton's method serves up to
    `most_newton` columns.
    """
    loss, penalty, penalise_intercept, class_weights = fit
    trained, weights, tested_in = _row_weights(sample)
    targets, folds = _fold_weights(fit, sample, trained, weights)
    classes = np.zeros_like(trained) if loss == "squared" else sample.targets[trained]
    say = class_weights.mean(axis=0)[classes, None]
    typical = sample.matrix[trained]
    typical = typical.clip(*np.percentile(typical, [2, 98], axis=0))  # without outliers
    means = typical.mean(axis=0)
    matrix, typical = (np.insert(each - means, 0, 1, axis=1) for each in (sample.matrix, typical))
    penalties = np.insert(np.full(len(means), float(penalty)), 0, 0)
    curvature = 1 if loss == "squared" else 0.4 / sample.n_classes
    scales = np.sqrt(curvature * (say * matrix[trained] ** 2).sum(axis=0) + penalties)
    if len(scales) > len(trained) and scales.max() < 100 * np.median(scales):
        scales[1:] = scales[1:].max()  # one scale keeps L-BFGS within the span of the rows
    matrix, penalties = (matrix / scales).astype(np.float32), penalties / scales**2
    intercept = np.insert(-means, 0, 1) / scales * np.sqrt(penalty) * penalise_intercept

    outer = None if loss == "softmax" else _outer_products(matrix[trained], most_newton)
    factors = typical / scales * np.sqrt(curvature * say)
    factors = np.vstack([factors, intercept * folds.intercept.max()])
    condition = _condition(factors, penalties, newton=outer is not None)
    if outer is None:
        stalls = loss != "squared" and penalties[1:].min() * len(trained) < _LEAST_LBFGS_PENALTY
        solvable = condition <= _MOST_LBFGS_CONDITION and not stalls
    else:
        solvable = condition <= _MOST_NEWTON_CONDITION
    rows = Rows(matrix[trained].T, outer, targets, penalties, intercept, np.array(condition))
    return Design(matrix, rows, folds, tested_in, classes) if solvable else None


def _row_weights(sample: Sample) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
    """Return the rows that any fold trains on, padded, and how often each fold does.

    Where each fold trains on all other rows, a weight per fold and row would be quadratic under
    leave-one-out. Then a fold has only its number, and each row that of the fold that tests it.
    """
    rows, tested_in = len(sample.matrix), sample.folds.tested_in()
    if tested_in is not None:
        padding = (0, padded_size(rows) - rows)
        trained = np.pad(np.arange(rows), padding, mode="edge")
        return trained, np.arange(len(sample.folds)), np.pad(tested_in, padding, constant_values=-1)
    counts = np.empty((len(sample.folds), rows), np.float32)
    for own, (train, _) in zip(counts, sample.folds, strict=True):
        own[:] = np.bincount(train, minlength=rows)
    trained = np.flatnonzero(counts.any(axis=0))
    padding = (0, padded_size(len(trained)) - len(trained))
    weights = np.pad(counts[:, trained], ((0, 0), padding))
    return np.pad(trained, padding, mode="edge"), weights, None


def _fold_weights(
    fit: Fit, sample: Sample, trained: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, FoldWeights]:
    """Return the targets of the `trained` rows, and all that differs between the folds."""
    targets, offsets = sample.targets[None, trained], np.zeros((len(weights), 1))
    penalties, intercepts = np.ones((2, len(weights)))
    classes = fit.class_weights
    if fit.loss == "squared":
        own_targets = (sample.targets[train] for train, _ in sample.folds)
        at_zero = np.array([own @ own / 2 for own in own_targets])
        return targets, FoldWeights(weights, classes, offsets, penalties, intercepts, at_zero)
    counts = class_counts(sample)
    if fit.loss == "softmax":
        targets = targets == np.arange(sample.n_classes)[:, None]
        offsets = np.where(counts > 0, 0, NEVER)
        # With two classes left, scikit-learn fits one vector: a softmax at twice the penalty.
        two = np.count_nonzero(counts, axis=1) == 2
        penalties, intercepts = 1.0 + two, np.sqrt(2) * two
    at_zero = (counts * classes).sum(axis=1) * np.log(sample.n_classes)
    return targets, FoldWeights(weights, classes, offsets, penalties, intercepts, at_zero)


def _condition(factors: np.ndarray, penalties: np.ndarray, newton: bool) -> float:
    """The condition of `factors.T @ factors + diag(penalties)`, which bounds every subset's.

    It is large where unscaled columns nearly repeat each other and, for L-BFGS, where an outlier
    dwarfs the rest of its column.
    """
    if newton:  # Newton's method does not mind the columns' scales
        diagonal = (factors**2).sum(axis=0) + penalties
        factors, penalties = factors / np.sqrt(diagonal), penalties / diagonal
    if factors.shape[1] > len(factors):
        return (np.linalg.eigvalsh(factors @ factors.T)[-1] + 1) / penalties[1:].min()
    eigenvalues = np.linalg.eigvalsh(factors.T @ factors + np.diag(penalties))
    return eigenvalues[-1] / max(eigenvalues[0], 1e-30)


def _outer_products(rows: np.ndarray, most_columns: int) -> np.ndarray | None:
    columns = rows.shape[1]
    if columns > most_columns or 2 * rows.size * columns > _MOST_OUTER_BYTES:
        return None
    first, second = np.triu_indices(columns)
    return rows.T[first] * rows.T[second]
