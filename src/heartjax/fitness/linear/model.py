"""The kernel for L2 logistic regression and ridge regression."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from heartjax import devices
from heartjax.fitness.kernel import (
    Kernel,
    Sample,
    Subsets,
    cached_tile,
    departures,
    list_widths,
    stack_tests,
)
from heartjax.fitness.linear.design import design
from heartjax.fitness.linear.logistic import Logistic, inverse_penalty
from heartjax.fitness.linear.objective import FoldWeights, Loss, Objective, Rows
from heartjax.fitness.linear.solver import minimise

_PLAIN_L2 = (("penalty", "l2"), ("l1_ratio", 0), ("dual", False), ("intercept_scaling", 1))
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
    if (scaled := design(loss, sample, penalty, penalise_intercept)) is None:
        return None
    tests, slots = stack_tests(sample.folds)
    data = Data(scaled.rows, scaled.folds, scaled.matrix[tests].transpose(0, 2, 1))
    (outputs, rows), columns, outer = (
        data.rows.targets.shape,
        scaled.matrix.shape[1],
        data.rows.outer,
    )
    cells = outputs * rows
    per_fold = 40 * cells * (columns + 40) if outer is None else 2 * outer.size + 200 * cells
    workspace = 32 * cells + 8 * tests.size * outputs + 128 * outputs * columns
    return Kernel(
        Linear(loss),
        jax.tree.map(lambda leaf: np.asarray(leaf, np.float32, order="C"), data),
        slots,
        tile=devices.tile_size(cached_tile(workspace // 8, 16, 64), workspace),
        seconds=len(tests) * per_fold * 5e-11,
        list_widths=list_widths(columns, saving=12),
        list_tile=devices.tile_size(cached_tile(16 * cells, 16, 64), 32 * cells + 512 * rows),
    )


def _with_intercept(subsets: Subsets) -> Subsets:
    before = ((0, 0), (1, 0))
    index = None if subsets.columns is None else jnp.pad(subsets.columns + 1, before)
    return Subsets(jnp.pad(subsets.active, before, constant_values=True), index)
