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
    departures,
    list_widths,
    padded_size,
    stack_tests,
)
from heartjax.fitness.linear.objective import FoldWeights, Loss, Objective, Rows
from heartjax.fitness.linear.solver import minimise

_MOST_NEWTON_COLUMNS = 40
_MOST_OUTER_BYTES = 256 * 2**20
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
    other = departures(estimator, free=("C", *_SOLVER_SETTINGS))
    liblinear, binary = estimator.solver == "liblinear", sample.n_classes == 2
    plain = all(item in (("penalty", "l2"), ("l1_ratio", 0)) for item in other.items())
    if not (plain and _converges(estimator) and 0 < estimator.C <= 1e4) or liblinear > binary:
        return None
    return _build("logistic" if binary else "softmax", sample, 1 / estimator.C, liblinear)


def build_ridge(estimator: Any, sample: Sample) -> Kernel | None:
    """Return the kernel for one positive `alpha`; None for other settings."""
    plain = not departures(estimator, free=("alpha", *_SOLVER_SETTINGS))
    if not (plain and _converges(estimator) and np.ndim(estimator.alpha) == 0):
        return None
    return _build("squared", sample, estimator.alpha, False) if estimator.alpha >= 1e-4 else None


def _converges(estimator: Any) -> bool:
    """A loose tolerance or a low iteration limit asks for early stopping."""
    return estimator.tol <= 1e-4 and (estimator.max_iter or 100) >= 100


def _build(loss: Loss, sample: Sample, penalty: float, penalise_intercept: bool) -> Kernel:
    counts = np.stack([np.bincount(t, minlength=len(sample.matrix)) for t, _ in sample.folds])
    trained = np.flatnonzero(counts.any(axis=0))
    padding = padded_size(len(trained)) - len(trained)
    weights = np.pad(counts[:, trained], ((0, 0), (0, padding)))
    trained = np.pad(trained, (0, padding), mode="edge")

    # Centred columns, scaled to a Hessian with a diagonal near 1, keep float32 accurate and
    # L-BFGS quick. The penalties change to match, so the solution does not.
    means = sample.matrix[trained].mean(axis=0)
    design = np.column_stack([np.ones(len(sample.matrix)), sample.matrix - means])
    penalties = np.concatenate([[0.0], np.full(len(means), penalty)])
    curvature = 1 if loss == "squared" else 0.4 / sample.n_classes
    scales = np.sqrt(curvature * (design[trained] ** 2).sum(axis=0) + penalties)
    design = (design / scales).astype(np.float32)
    intercept = np.concatenate([[1.0], -means]) / scales * np.sqrt(penalty) * penalise_intercept

    targets, offsets = sample.targets[None, trained], np.zeros((len(weights), 1))
    fold_penalties = np.ones(len(weights))
    if loss == "softmax":
        targets = targets == np.arange(sample.n_classes)[:, None]
        present = weights @ targets.T > 0
        offsets = np.where(present, 0, NEVER)
        # With two classes left, scikit-learn fits one vector: a softmax at twice the penalty.
        fold_penalties[present.sum(axis=1) == 2] = 2

    columns, rows = design.shape[1], design[trained]
    outer = None if loss == "softmax" else _outer_products(rows)
    tests, slots = stack_tests(sample.folds)
    data = Data(
        Rows(rows.T, outer, targets, penalties / scales**2, intercept),
        FoldWeights(weights, offsets, fold_penalties),
        design[tests].transpose(0, 2, 1),
    )
    widths, cells = list_widths(columns, saving=12), len(targets) * len(rows)
    per_fold = 40 * cells * (columns + 40) if outer is None else 2 * outer.size + 200 * cells
    workspace = 32 * cells + 8 * tests.size * len(targets) + 128 * len(targets) * columns
    return Kernel(
        Linear(loss),
        jax.tree.map(lambda leaf: np.asarray(leaf, np.float32), data),
        slots,
        tile=devices.tile_size(64, workspace + 8 * len(rows) * max(widths, default=0)),
        seconds=len(weights) * per_fold * 5e-11,
        list_widths=widths,
    )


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
