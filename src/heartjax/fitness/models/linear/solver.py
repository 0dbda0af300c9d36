"""Minimise a tile of objectives at once, by Newton's method or L-BFGS.

A subset stops moving once it has converged, so its result does not depend on the others.
"""

import functools
import itertools
import math
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import lax
from jax.custom_batching import custom_vmap

from heartjax.fitness.arrays import Array
from heartjax.fitness.models.linear.objective import Objective
from heartjax.layout import Layout

_MOST_STEPS = 5000
_ROUNDING = 4e-6  # float32 cannot tell a smaller relative change from noise
_BACKTRACK = 0.3
_MOST_STRETCH = 1.8  # more would overshoot where the penalty is strong, or one class is rare
_LBFGS = optax.scale_by_lbfgs(memory_size=6)


class _Progress(NamedTuple):
    steps: jax.Array
    anchor: jax.Array  # the last point that lowered the objective
    lowest: jax.Array  # the objective there
    point: jax.Array  # the next one to try
    scores: jax.Array  # at that point
    calm: jax.Array  # small steps in a row
    history: Any


def minimise(objective: Objective, start: jax.Array, newton: bool, layout: Layout) -> jax.Array:
    """Return the best coefficients, `(subsets, outputs, width)`.

    A point that raises the objective is pulled back towards the last good one. At first that is
    zero, so a poor `start` does no harm.
    """
    # After a Newton step that moves no score by 0.02, the error is of the order of its square.
    # L-BFGS may be far from the minimum while it takes small steps, the more so the condition.
    slow_tolerance = jnp.clip(3e-3 / objective.rows.condition, 2e-6, 5e-5)
    tolerance: Any
    tolerance, calm_needed = (0.02, 1) if newton else (slow_tolerance, 3)
    if newton and objective.loss == "squared":  # one step solves it, unless float32 needs a second
        tolerance = jnp.where(objective.rows.condition < 1e3, jnp.inf, tolerance)
    columns, at_zero = objective.rows.columns, objective.fold.value_at_zero

    def advance(now: _Progress) -> _Progress:
        value, gradient, curvatures = objective.evaluate(now.point, now.scores)
        if newton:
            ascent = _solve(objective.hessians(curvatures), gradient[:, 0].T, layout).T[:, None]
            history = now.history
            if objective.loss == "logistic":
                ascent *= _stretch(now.point, gradient, ascent, at_zero)
        else:
            ascent, history = _lbfgs_ascent(gradient, now.history, now.point)
        moving, fell = now.calm < calm_needed, value <= now.lowest + _ROUNDING * at_zero
        back = now.anchor + _BACKTRACK * (now.point - now.anchor)
        point = jnp.where(fell[:, None, None], now.point - ascent, back)
        point = jnp.where(moving[:, None, None], point, now.point)
        scores = objective.scores(point, columns)
        settled = jnp.abs(scores - now.scores) < tolerance + _ROUNDING * jnp.abs(scores)
        # A count, because XLA's `max` and `all` are several times slower than its sum.
        unsettled = jnp.where(settled, 0.0, 1.0).reshape(len(scores), -1).sum(1)
        calm = jnp.where(~moving | fell & (unsettled == 0), now.calm + 1, 0)
        anchor = jnp.where(fell[:, None, None], now.point, now.anchor)
        lowest = jnp.where(fell, value, now.lowest)
        return _Progress(now.steps + 1, anchor, lowest, point, scores, calm, history)

    first = _Progress(
        jnp.int32(0),
        jnp.zeros_like(start),
        jnp.full(len(start), at_zero),
        start,
        objective.scores(start, columns),
        jnp.zeros(len(start), jnp.int32),
        () if newton else jax.vmap(_LBFGS.init, out_axes=_history_axes(start))(start),
    )
    with jax.named_scope("solver_steps"):
        return lax.while_loop(lambda now: goes_on(now, calm_needed), advance, first).point


def _stretch(point: jax.Array, gradient: jax.Array, ascent: jax.Array, at_zero: Array) -> jax.Array:
    """A factor on a logistic model's first step, which falls short: the loss curves most at zero.

    That step is a least-squares fit. Divided by the share of the variance that it leaves
    unexplained, it is the linear discriminant, which is usually close to the minimum.
    """
    explained = (gradient * ascent).sum((1, 2), keepdims=True) * math.log(2) / at_zero
    first = (point == 0).all((1, 2), keepdims=True)
    return jnp.where(first, 1 / jnp.maximum(1 - explained, 1 / _MOST_STRETCH), 1.0)


def goes_on(now: _Progress, calm_needed: int) -> jax.Array:
    return (now.steps < _MOST_STEPS) & _any_at_all(now.calm < calm_needed)


@custom_vmap
def _any_at_all(flags: jax.Array) -> jax.Array:
    """`any`, which under `vmap` spans the batch too. Folds then share one loop and its count."""
    return flags.any()


@_any_at_all.def_vmap
def _any_in_the_batch(size: int, mapped: list[bool], flags: jax.Array) -> tuple[jax.Array, bool]:
    return _any_at_all(flags), False


def _lbfgs_ascent(gradient: jax.Array, history: Any, point: jax.Array) -> tuple[jax.Array, Any]:
    axes = _history_axes(point)
    ascent, history = jax.vmap(_LBFGS.update, (0, axes, 0), (0, axes))(gradient, history, point)
    # At the limit of float32 a difference of gradients is noise, and may point uphill.
    slope = (ascent * gradient).sum((1, 2), keepdims=True)
    return jnp.where(jnp.isfinite(slope) & (slope > 0), ascent, gradient), history


def _history_axes(points: jax.Array) -> Any:
    """All subsets share one step count, which keeps the ring buffer's updates plain slices."""
    shapes = jax.eval_shape(_LBFGS.init, points[0])
    return jax.tree.map(lambda _: 0, shapes)._replace(count=None)


def _solve(matrices: jax.Array, vectors: jax.Array, layout: Layout) -> jax.Array:
    """Solve `(size, size, subsets)` systems for `(size, subsets)`."""
    eliminate = functools.partial(_by_elimination, layout=layout)
    if not layout.gpu:
        return eliminate(matrices, vectors)
    # On a CPU, jaxlib's batched LAPACK calls deadlock when as many run at once as there are cores.
    return lax.platform_dependent(matrices, vectors, cpu=eliminate, default=_by_cholesky)


def _by_cholesky(matrices: jax.Array, vectors: jax.Array) -> jax.Array:
    """A GPU's library takes all systems in a few launches; elimination needs some per column."""
    factors = lax.linalg.cholesky(matrices.transpose(2, 0, 1), symmetrize_input=False)
    solutions = jax.scipy.linalg.cho_solve((factors, True), vectors.T[..., None])[..., 0].T
    # Where float32 finds a Hessian singular, the gradient still points uphill.
    return jnp.where(jnp.isfinite(solutions).all(0, keepdims=True), solutions, vectors)


def _by_elimination(matrices: jax.Array, vectors: jax.Array, layout: Layout) -> jax.Array:
    """Gauss-Jordan elimination across the last axis. LAPACK would take one system at a time."""
    size = len(vectors)
    places = jnp.arange(size, dtype=jnp.int32)[:, None, None]

    def pivots(system: jax.Array, at: jax.Array) -> tuple[jax.Array, ...]:
        row = lax.dynamic_slice_in_dim(system, at, 1, axis=0)
        offset = at - (size + 1 - system.shape[1])
        row /= jnp.maximum(lax.dynamic_slice_in_dim(row, offset, 1, axis=1), 1e-20)
        return row, lax.dynamic_slice_in_dim(system, offset, 1, axis=1)

    def eliminate(at: jax.Array, system: jax.Array) -> jax.Array:
        # Stored apart, the pivots let XLA update the system in place.
        row, column = layout.stored(lambda: pivots(system, at), at)
        return jnp.where(places == at, row, system - column * row)

    system = jnp.concatenate([matrices, vectors[:, None]], axis=1)
    for start, stop in itertools.pairwise(
        np.linspace(0, size, 4 if size > 12 else 2, dtype=np.int32)
    ):
        # Finished columns are dropped in stages, since a loop's shapes cannot shrink.
        system = lax.fori_loop(start, stop, eliminate, system)[:, stop - start :]
    return system[:, 0]
