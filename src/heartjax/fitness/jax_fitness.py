"""A problem's fitness as a pytree and a pure function."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field

import jax
import jax.numpy as jnp
from jax.custom_batching import custom_vmap
from jax.typing import ArrayLike

from heartjax.errors import InputError
from heartjax.fitness.arrays import Array, take_rows
from heartjax.fitness.schedule import score_wanted
from heartjax.fitness.tile_scorer import ScorerArrays, TileScorer
from heartjax.fitness.weights import Weights


@jax.tree_util.register_dataclass
@dataclass(frozen=True, eq=False)
class JaxFitness:
    """`Problem.fitness` for use inside `jax.jit`, `jax.vmap` and `jax.lax.scan`.

    Pass it to a jitted function as an argument. Its arrays are then not compiled into the program,
    and other problems of the same shape share that program.

    Every array has a first axis of problems. It has length 1, except in the engine's `stack`.
    """

    arrays: ScorerArrays
    weights: Weights
    column_features: Array | None  # the feature that owns each column, unless they are the same
    tiles: TileScorer = field(metadata={"static": True})
    n_features: int = field(metadata={"static": True})

    def __call__(self, masks: ArrayLike) -> jax.Array:
        """Score bool `(..., features)` as float32. An empty or forbidden subset scores infinity."""
        masks = jnp.asarray(masks)
        check_width(masks.shape, self.n_features)
        if jnp.issubdtype(masks.dtype, jnp.inexact):
            raise InputError("masks must be bool. For positions, pass `positions > 0.5`.")
        if not masks.size:
            return jnp.zeros(masks.shape[:-1], jnp.float32)
        rows = masks.astype(bool).reshape(1, math.prod(masks.shape[:-1]), self.n_features)
        return _compiled_rows(self, rows).reshape(masks.shape[:-1])

    @property
    def problems(self) -> int:
        return len(self.arrays.slots)

    def signature(self) -> Hashable:
        """Equal for the problems that `stack` can join."""
        leaves, structure = jax.tree.flatten(self)
        return structure, tuple(leaf.shape for leaf in leaves)

    def evaluate(
        self, masks: jax.Array, owners: jax.Array, wanted: jax.Array | None = None
    ) -> jax.Array:
        """Score `(rows, subsets, features)`, each row on the problem that `owners` names.

        `owners` must ascend. Only masks that are `wanted` get their true fitness.
        """
        weights, features = jax.tree.map(
            lambda leaf: take_rows(leaf, owners), (self.weights, self.column_features)
        )
        penalties = jax.vmap(Weights.penalties)(weights, masks)
        if features is not None:
            masks = jax.vmap(lambda own, places: take_rows(own.T, places).T)(masks, features)
        allowed = jnp.isfinite(penalties)
        scores = score_wanted(
            self.tiles,
            self.arrays,
            masks.reshape(-1, masks.shape[2]),
            jnp.repeat(owners, masks.shape[1]),
            (allowed if wanted is None else allowed & wanted).ravel(),
            skipping=wanted is not None,
        )
        return jnp.asarray(
            jax.vmap(Weights.fitness)(weights, scores.reshape(allowed.shape), penalties)
        )

    def __repr__(self) -> str:
        return f"JaxFitness({self.n_features:,} features)"


def stack(fitnesses: Sequence[JaxFitness]) -> JaxFitness:
    """Join problems of one `signature`, such as the outer folds of one table."""
    return fitnesses[0] if len(fitnesses) == 1 else _concatenated(fitnesses)


def check_width(shape: tuple[int, ...], n_features: int) -> None:
    if shape[-1:] != (n_features,):
        raise InputError(
            f"masks has shape {shape}, but the problem has {n_features} features. "
            "Give one True or False per feature, on the last axis."
        )


@jax.jit
def _concatenated(fitnesses: Sequence[JaxFitness]) -> JaxFitness:
    return jax.tree.map(lambda *leaves: jnp.concatenate(leaves), *fitnesses)


@custom_vmap
def _rows(fitness: JaxFitness, masks: jax.Array) -> jax.Array:
    """Score a row of masks for each problem."""
    return fitness.evaluate(masks, jnp.arange(len(masks), dtype=jnp.int32))


@_rows.def_vmap
def _rows_of_a_batch(
    size: int, mapped: list[JaxFitness | bool], fitness: JaxFitness, masks: jax.Array
) -> tuple[jax.Array, bool]:
    """Under `vmap`, all masks share tiles. By default, each one would be padded to a whole tile."""

    def with_axis(is_mapped: bool, array: jax.Array) -> jax.Array:
        return array if is_mapped else jnp.broadcast_to(array, (size, *array.shape))

    masks = with_axis(bool(mapped[1]), masks)
    if any(jax.tree.leaves(mapped[0])):
        fitness = jax.tree.map(with_axis, mapped[0], fitness)
        merged = jax.tree.map(lambda leaf: jax.lax.collapse(leaf, 0, 2), (fitness, masks))
        return _rows(*merged).reshape(masks.shape[:3]), True
    by_problem = masks.swapaxes(0, 1)
    values = _rows(fitness, jax.lax.collapse(by_problem, 1, 3))
    return values.reshape(by_problem.shape[:3]).swapaxes(0, 1), True


_compiled_rows = jax.jit(_rows)
