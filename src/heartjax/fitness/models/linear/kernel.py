"""The kernel for L2 logistic regression and ridge regression."""

from dataclasses import dataclass
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import lax

from heartjax.fitness.arrays import Array, as_float32, map_in_batches, stack_tests, take_rows
from heartjax.fitness.kernel import Kernel
from heartjax.fitness.masks import Subsets
from heartjax.fitness.models.linear.design import Fit, design
from heartjax.fitness.models.linear.objective import FoldWeights, Loss, Objective, Rows
from heartjax.fitness.models.linear.solver import minimise
from heartjax.fitness.sample import Sample
from heartjax.fitness.tiles import Cost, cached_tile, folds_at_once, list_widths, route
from heartjax.layout import Layout

# L-BFGS does less arithmetic than Newton's method, in ten times as many operations.
_CPU_NEWTON_COLUMNS, _GPU_NEWTON_COLUMNS = 40, 128


class Data(NamedTuple):
    rows: Rows
    folds: FoldWeights  # each with a leading axis of folds
    tests: Array  # (folds, columns, tests)
    tested_in: Array | None  # (rows,); if given, `folds.rows` holds only each fold's number
    classes: Array  # (rows,)


@dataclass(frozen=True)
class Linear:
    loss: Loss
    layout: Layout
    at_once: int  # folds

    def __call__(self, data: Data, subsets: Subsets) -> jax.Array:
        """Return decision scores, or predicted values."""
        subsets = _with_intercept(subsets)
        newton = _by_newton(self.loss, data.rows, listed=subsets.columns is not None)

        def fit(start: jax.Array, fold: tuple[FoldWeights, Array]) -> tuple[jax.Array, jax.Array]:
            weights, tests = fold
            if data.tested_in is not None:
                trains = (data.tested_in >= 0) & (data.tested_in != weights.rows)
                weights = weights._replace(rows=trains.astype(jnp.float32))
            by_class = take_rows(weights.classes, data.classes.astype(jnp.int32))
            weights = weights._replace(rows=weights.rows * by_class)
            objective = Objective(self.loss, data.rows, weights, subsets)
            coefficients = minimise(objective, start, newton, self.layout)
            scores = objective.scores(coefficients, tests) + weights.offsets[None, :, None]
            return coefficients, scores

        tile, width = subsets.active.shape
        zeros = jnp.zeros((tile, len(data.rows.targets), width), jnp.float32)
        folds = (data.folds, data.tests)
        if self.at_once == 1:  # each fold starts from the one before
            scores = lax.scan(fit, zeros, folds)[1]
        else:
            scores = map_in_batches(lambda fold: fit(zeros, fold)[1], folds, self.at_once)
        scores = scores.transpose(2, 0, 3, 1).reshape(zeros.shape[1], -1, tile)
        return jnp.pad(scores, ((int(self.loss == "logistic"), 0), (0, 0), (0, 0)))


def linear_kernel(fit: Fit, sample: Sample, layout: Layout) -> Kernel | None:
    """Return the kernel, or None if the problem is beyond float32."""
    most_newton = _GPU_NEWTON_COLUMNS if layout.gpu else _CPU_NEWTON_COLUMNS
    if (scaled := design(fit, sample, most_newton)) is None:
        return None
    tests, slots = stack_tests(sample.folds)
    test_columns = scaled.matrix[tests].transpose(0, 2, 1)
    data = as_float32(
        Data(scaled.rows, scaled.folds, test_columns, scaled.tested_in, scaled.classes)
    )
    (outputs, rows), columns = data.rows.targets.shape, len(data.rows.columns)
    loss, outer = fit.loss, data.rows.outer
    cells, folds = outputs * rows, len(tests)
    widths = list_widths(columns, saving=12)
    data_bytes = sum(leaf.nbytes for leaf in jax.tree.leaves(data))

    def fold_memory(width: int | None) -> int:
        size = columns if width is None else width + 1
        newton = _by_newton(loss, data.rows, listed=width is not None)
        solver = 12 * size**2 if newton else 160 * outputs * size
        return 32 * cells + solver + 8 * rows * (width or 0)

    at_once = folds_at_once(layout, folds, max(map(fold_memory, (*widths, None))))

    def cost(width: int | None) -> Cost:
        size = columns if width is None else width + 1
        if _by_newton(loss, data.rows, listed=width is not None):
            steps, launches, solving = 5, 25, 40 * size**2
        else:
            steps, launches, solving = 30, 60, 0
        return Cost(
            memory=at_once * fold_memory(width) + 8 * tests.size * outputs,
            traffic=steps * at_once * (fold_memory(width) + solving),
            launches=steps * launches,
            group_memory=data_bytes,
        )

    list_tile = cached_tile(16 * cells, 16, 64)
    mask_tile = cached_tile(4 * cells + tests.size * outputs + 16 * outputs * columns, 16, 64)
    routes = [route(layout, width, list_tile, cost(width)) for width in widths]
    per_fold = 40 * cells * (columns + 40) if outer is None else 2 * outer.size + 200 * cells
    return Kernel(
        Linear(loss, layout, at_once),
        data,
        slots,
        routes=(*routes, route(layout, None, mask_tile, cost(None))),
        seconds=folds * per_fold * 5e-11,
    )


def _by_newton(loss: Loss, rows: Rows, listed: bool) -> bool:
    return (listed or rows.outer is not None) and loss != "softmax"


def _with_intercept(subsets: Subsets) -> Subsets:
    before = ((0, 0), (1, 0))
    index = None if subsets.columns is None else jnp.pad(subsets.columns + 1, before)
    return Subsets(jnp.pad(subsets.active, before, constant_values=True), index)
