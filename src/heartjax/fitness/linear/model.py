"""The kernel for L2 logistic regression and ridge regression."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from heartjax import devices
from heartjax.fitness.kernel import (
    NEVER,
    Kernel,
    Sample,
    Subsets,
    cached_tile,
    departures,
    list_widths,
    padded_size,
    stack_tests,
)
from heartjax.fitness.linear.logistic import Logistic, inverse_penalty
from heartjax.fitness.linear.objective import FoldWeights, Loss, Objective, Rows
from heartjax.fitness.linear.solver import minimise

_MOST_NEWTON_COLUMNS = 40
_MOST_OUTER_BYTES = 256 * 2**20
_PLAIN_L2 = (("penalty", "l2"), ("l1_ratio", 0), ("dual", False), ("intercept_scaling", 1))
_MOST_NEWTON_CONDITION, _MOST_LBFGS_CONDITION = 2e5, 1e5
_LEAST_LBFGS_PENALTY = 1e-3  # per row, on scaled columns; with less, a logistic fit stalls
_SOLVER_SETTINGS = ("solver", "tol", "max_iter", "random_state", "n_jobs", "verbose", "copy_X")


class Data(NamedTuple):
    rows: Rows
    folds: FoldWeights  # each with a leading axis of folds
    tests: Any  # (folds, columns, tests)


@dataclass(frozen=True)
class Linear:
    loss: Loss
    votes = 0

    def predict(self, data: Data, subsets: Subsets) -> jax.Array:
        """Return decision scores, or predicted values. Each fold starts from the one before."""
        subsets = _with_intercept(subsets)
        has_hessians = data.rows.outer is not None or subsets.columns is not None
        newton = has_hessians and self.loss != "softmax"

        def fit(start: jax.Array, fold: tuple[FoldWeights, jax.Array]) -> tuple[jax.Array, Any]:
            weights, tests = fold
            objective = Objective(self.loss, data.rows, weights, subsets)
            coefficients = minimise(objective, start, newton)
            scores = objective.scores(coefficients, tests) + weights.offsets[None, :, None]
            return coefficients, scores

        tile, width = subsets.active.shape
        zeros = jnp.zeros((tile, len(data.rows.targets), width), jnp.float32)
        scores = lax.scan(fit, zeros, (data.folds, data.tests))[1]
        scores = scores.transpose(2, 0, 3, 1).reshape(zeros.shape[1], -1, tile)
        return jnp.pad(scores, ((int(self.loss == "logistic"), 0), (0, 0), (0, 0)))


def build_logistic(estimator: Any, sample: Sample) -> Kernel | None:
    """Return the kernel for an L2 penalty solved to convergence; None for other settings."""
    other = departures(estimator, free=("C", "alpha", *_SOLVER_SETTINGS))
    plain = all(item in _PLAIN_L2 for item in other.items())
    C, binary = inverse_penalty(estimator), sample.n_classes == 2
    liblinear = getattr(estimator, "solver", "") == "liblinear"
    if not (plain and _converges(estimator) and C <= 1e4) or liblinear > binary:
        return None
    penalise_intercept = liblinear or isinstance(estimator, Logistic)
    return _build("logistic" if binary else "softmax", sample, 1 / C, penalise_intercept)


def build_ridge(estimator: Any, sample: Sample) -> Kernel | None:
    """Return the kernel for one positive `alpha`; None for other settings."""
    plain = not departures(estimator, free=("alpha", *_SOLVER_SETTINGS))
    if not (plain and _converges(estimator) and np.ndim(estimator.alpha) == 0):
        return None
    return _build("squared", sample, estimator.alpha, False) if estimator.alpha >= 1e-4 else None


def _converges(estimator: Any) -> bool:
    """A loose tolerance or a low iteration limit asks for early stopping."""
    return estimator.tol <= 1e-4 and (getattr(estimator, "max_iter", None) or 100) >= 100


def _build(loss: Loss, sample: Sample, penalty: float, penalise_intercept: bool) -> Kernel | None:
    counts = np.stack([np.bincount(t, minlength=len(sample.matrix)) for t, _ in sample.folds])
    trained = np.flatnonzero(counts.any(axis=0))
    padding = padded_size(len(trained)) - len(trained)
    weights = np.pad(counts[:, trained], ((0, 0), (0, padding)))
    trained = np.pad(trained, (0, padding), mode="edge")

    # Centred columns, scaled to a Hessian with a diagonal near 1, keep float32 accurate and
    # L-BFGS quick. The penalties change to match, so the solution does not.
    typical = sample.matrix[trained]
    typical = typical.clip(*np.percentile(typical, [2, 98], axis=0))  # without outliers
    means = typical.mean(axis=0)
    design = np.column_stack([np.ones(len(sample.matrix)), sample.matrix - means])
    penalties = np.concatenate([[0.0], np.full(len(means), penalty)])
    curvature = 1 if loss == "squared" else 0.4 / sample.n_classes
    scales = np.sqrt(curvature * (design[trained] ** 2).sum(axis=0) + penalties)
    if len(scales) > len(trained) and scales.max() < 100 * np.median(scales):
        scales[1:] = scales[1:].max()  # one scale keeps L-BFGS within the span of the rows
    design = (design / scales).astype(np.float32)
    intercept = np.concatenate([[1.0], -means]) / scales * np.sqrt(penalty) * penalise_intercept

    targets, offsets = sample.targets[None, trained], np.zeros((len(weights), 1))
    fold_penalties, fold_intercepts = np.ones((2, len(weights)))
    if loss == "softmax":
        targets = targets == np.arange(sample.n_classes)[:, None]
        present = weights @ targets.T > 0
        offsets = np.where(present, 0, NEVER)
        # With two classes left, scikit-learn fits one vector: a softmax at twice the penalty.
        two = present.sum(axis=1) == 2
        fold_penalties, fold_intercepts = 1 + two, np.sqrt(2) * two

    columns, rows = design.shape[1], design[trained]
    outer = None if loss == "softmax" else _outer_products(rows)
    typical = np.column_stack([np.ones(len(typical)), typical - means]) / scales
    factors = np.vstack([typical * np.sqrt(curvature), intercept * fold_intercepts.max()])
    condition = _condition(factors, penalties / scales**2, newton=outer is not None)
    stalls = (
        loss != "squared" and penalty * len(rows) < _LEAST_LBFGS_PENALTY * scales[1:].max() ** 2
    )
    lbfgs_fails = stalls or condition > _MOST_LBFGS_CONDITION
    if lbfgs_fails if outer is None else condition > _MOST_NEWTON_CONDITION:
        return None  # beyond float32
    row_losses = targets[0] ** 2 / 2 if loss == "squared" else np.log(sample.n_classes)
    tests, slots = stack_tests(sample.folds)
    data = Data(
        Rows(rows.T, outer, targets, penalties / scales**2, intercept, condition),
        FoldWeights(
            weights, offsets, fold_penalties, fold_intercepts, (weights * row_losses).sum(axis=1)
        ),
        design[tests].transpose(0, 2, 1),
    )
    widths, cells = list_widths(columns, saving=12), len(targets) * len(rows)
    per_fold = 40 * cells * (columns + 40) if outer is None else 2 * outer.size + 200 * cells
    workspace = 32 * cells + 8 * tests.size * len(targets) + 128 * len(targets) * columns
    return Kernel(
        Linear(loss),
        jax.tree.map(lambda leaf: np.asarray(leaf, np.float32, order="C"), data),
        slots,
        tile=devices.tile_size(
            cached_tile(workspace // 8, 16, 64), workspace + 8 * len(rows) * max(widths, default=0)
        ),
        seconds=len(weights) * per_fold * 5e-11,
        list_widths=widths,
        list_tile=devices.tile_size(cached_tile(16 * cells, 16, 64), 32 * cells + 512 * len(rows)),
    )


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


def _outer_products(rows: np.ndarray) -> np.ndarray | None:
    columns = rows.shape[1]
    if columns > _MOST_NEWTON_COLUMNS or 2 * rows.size * columns > _MOST_OUTER_BYTES:
        return None
    first, second = np.triu_indices(columns)
    return rows[:, first] * rows[:, second]


def _with_intercept(subsets: Subsets) -> Subsets:
    before = ((0, 0), (1, 0))
    index = None if subsets.columns is None else jnp.pad(subsets.columns + 1, before)
    return Subsets(jnp.pad(subsets.active, before, constant_values=True), index)
