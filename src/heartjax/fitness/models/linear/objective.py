"""The penalised loss of a linear model, and its derivatives, for a tile of subsets.

Coefficients are `(subsets, outputs, width)`. The first column is the intercept's.
"""

import functools
from collections.abc import Callable
from typing import Literal, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from heartjax.fitness.arrays import Array, product, take_rows
from heartjax.fitness.masks import Subsets

Loss = Literal["logistic", "softmax", "squared"]


class Rows(NamedTuple):
    columns: Array  # (columns, rows): every row that some fold trains on
    outer: Array | None  # (pairs of columns, rows), if Hessians of full width are used
    targets: Array  # (outputs, rows)
    penalties: Array  # (columns,)
    intercept: Array  # (columns,): the penalised intercept, as a sum over coefficients
    condition: Array  # (): of the Hessian


class FoldWeights(NamedTuple):
    rows: Array  # (rows,): how often each row is among the fold's training rows
    classes: Array  # (classes or 1,): a factor on each class's rows
    offsets: Array  # (outputs,): `NEVER` for a class that they lack
    penalty: Array  # (): a factor on the penalties
    intercept: Array  # (): a factor on `Rows.intercept`
    value_at_zero: Array  # ()


class Objective(NamedTuple):
    loss: Loss
    rows: Rows
    fold: FoldWeights
    subsets: Subsets

    def scores(self, coefficients: jax.Array, columns: Array) -> jax.Array:
        """Apply coefficients to `(columns, rows)`, giving `(subsets, outputs, rows)`."""
        if self.subsets.columns is None:
            return product("moc,cr->mor", coefficients, columns)
        return product("moc,mcr->mor", coefficients, self.subsets.pick(columns))

    def evaluate(
        self, coefficients: jax.Array, scores: jax.Array
    ) -> tuple[jax.Array, jax.Array, jax.Array]:
        """Return the value, the gradient and the rows' curvatures."""
        weights = self.fold.rows[None, None]
        losses, residuals, curvatures = self._row_terms(scores)
        if self.subsets.columns is None:
            gradient = product("mor,cr->moc", residuals * weights, self.rows.columns)
        else:
            listed = self.subsets.pick(self.rows.columns)
            gradient = product("mor,mcr->moc", residuals * weights, listed)
        penalties, direction = (each[:, None] for each in self._penalties())
        intercepts = (direction * coefficients).sum(2, keepdims=True)
        pull = penalties * coefficients + direction * intercepts
        value = (losses * weights).sum((1, 2)) + 0.5 * (pull * coefficients).sum((1, 2))
        gradient = jnp.where(self.subsets.active[:, None], gradient + pull, 0.0)
        return value, gradient, (curvatures * weights)[:, 0]

    def hessians(self, curvatures: jax.Array) -> jax.Array:
        """Return `(width, width, subsets)` for one output; unused columns get the identity."""
        width = self.subsets.active.shape[1]
        if self.subsets.columns is None:
            assert self.rows.outer is not None
            places = np.zeros((width, width), np.int32)
            places[np.triu_indices(width)] = np.arange(len(self.rows.outer))
            # With the rows last in both, a CPU need not transpose the larger array at each step.
            sums = product("pr,mr->pm", self.rows.outer, curvatures)
            sums = take_rows(sums, np.maximum(places, places.T))
        else:
            listed = self.subsets.pick(self.rows.columns)
            sums = product("mar,mbr->mab", listed * curvatures[:, None], listed).transpose(1, 2, 0)
        penalties, direction = (each.T for each in self._penalties())
        identity, active = np.eye(width, dtype=np.float32)[..., None], self.subsets.active.T
        sums += identity * penalties[None] + direction[None] * direction[:, None]
        return jnp.where(active[None] & active[:, None], sums, identity)

    def _penalties(self) -> tuple[jax.Array, jax.Array]:
        pick, rows, fold = self.subsets.pick, self.rows, self.fold
        return pick(rows.penalties * fold.penalty), pick(rows.intercept * fold.intercept)

    def _row_terms(self, scores: jax.Array) -> tuple[jax.Array, jax.Array, jax.Array]:
        targets = jnp.asarray(self.rows.targets)[None]
        if self.loss == "squared":
            return 0.5 * (scores - targets) ** 2, scores - targets, jnp.ones_like(targets)
        if self.loss == "softmax":
            scores += self.fold.offsets[None, :, None]
            gaps = scores - _over_classes(jnp.maximum, scores)
            odds = jnp.exp(gaps)
            total = _over_classes(jnp.add, odds)
            losses = jnp.log(total) - _over_classes(jnp.add, gaps * targets)
            return losses, odds * (1 / total) - targets, jnp.ones_like(targets)
        signs = 1 - 2 * targets
        wrong, tail = scores * signs, jnp.exp(-jnp.abs(scores))
        likelier = 1 / (1 + tail)
        losses = jnp.maximum(wrong, 0) - jnp.log(likelier)
        return losses, signs * jnp.where(wrong > 0, 1, tail) * likelier, tail * likelier**2


def _over_classes(
    combine: Callable[[jax.Array, jax.Array], jax.Array], values: jax.Array
) -> jax.Array:
    """Reduce the second axis slice by slice, which fuses where a reduction does not."""
    return functools.reduce(combine, jnp.split(values, values.shape[1], axis=1))
