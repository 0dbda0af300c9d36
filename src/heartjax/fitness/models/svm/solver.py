"""Sequential minimal optimization, for all folds side by side.

Each step moves weight from one row to another, chosen as libsvm chooses them: Fan, Chen and Lin
(2005), "Working set selection using second order information for training support vector machines".
Arrays are `(folds, rows)`, and no fold's result depends on the others.
"""

import functools
from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import lax

from heartjax.fitness.arrays import Array
from heartjax.layout import Layout

# Steps between two tests for convergence. A GPU waits for the host at each test.
CPU_STEPS, GPU_STEPS = 16, 32
USUAL_TOLERANCE = 1e-3  # scikit-learn's default
_STRICT_STEPS, _MOST_STEPS = 2**13, 2**20
_LEAST_CURVATURE = 1e-12  # equal rows have none
_RESIDUE = 1e-5  # of the largest coefficient: what rounding may leave between one and its bound


class Fit(NamedTuple):
    coefficients: jax.Array
    residuals: jax.Array  # the sign of each row's limit, less its decision
    intercepts: jax.Array  # (folds,)
    unsolved: jax.Array  # bool (folds,)

    def shifted(self, shifts: jax.Array) -> "Fit":
        """Add to the intercepts."""
        residuals = self.residuals - shifts[:, None]
        return self._replace(residuals=residuals, intercepts=self.intercepts + shifts)


class Bounds(NamedTuple):
    lower: jax.Array
    upper: jax.Array


# From one row of each fold, to its similarity with all rows.
Similarities = Callable[[jax.Array], jax.Array]


def solve(similarities: Similarities, limits: Array, tolerance: Array, layout: Layout) -> Fit:
    """Fit each fold. The rows must be a multiple of 16; one with a limit of 0 takes no part.

    A fold is solved once no residual of a row that can rise is `tolerance` above that of a row
    that can fall. This is libsvm's rule.
    """
    bounds = Bounds(jnp.minimum(limits, 0), jnp.maximum(limits, 0))
    steps = GPU_STEPS if layout.gpu else CPU_STEPS

    def advance(state: tuple[int, Fit]) -> tuple[int, Fit]:
        taken, before = state
        fit = lax.fori_loop(
            0, steps, lambda _, fit: _step(fit, bounds, similarities, layout), before
        )
        highest, lowest = _extremes(fit, bounds)
        # Keeping the deciding residuals near 0 leaves them the most digits.
        fit = fit.shifted(jnp.where(fit.unsolved, (highest + lowest) / 2, 0.0))
        moved = (fit.coefficients != before.coefficients).any(1)  # or float32 can do no better
        # On a slow fit, a tighter tolerance can take ten times as many steps.
        allowed = jnp.where(taken < _STRICT_STEPS, tolerance, USUAL_TOLERANCE)
        unsolved = fit.unsolved & moved & (highest - lowest >= allowed)
        return taken + steps, fit._replace(unsolved=unsolved)

    zeros = jnp.zeros_like(limits)
    start = Fit(zeros, jnp.sign(limits), zeros[:, 0], jnp.ones(len(limits), bool))
    with jax.named_scope("solver_steps"):
        _, fit = lax.while_loop(goes_on, advance, (0, start))
    # If every coefficient is at a bound, a range of intercepts fits. libsvm takes its middle.
    residue = _RESIDUE * jnp.abs(fit.coefficients).max(1, keepdims=True)
    residue = jnp.minimum(residue, jnp.abs(limits) / 4)
    highest, lowest = _extremes(fit, Bounds(bounds.lower + residue, bounds.upper - residue))
    return fit.shifted((highest + lowest) / 2)


def goes_on(state: tuple[int, Fit]) -> jax.Array:
    taken, fit = state
    return fit.unsolved.any() & (taken < _MOST_STEPS)


def _step(fit: Fit, bounds: Bounds, similarities: Similarities, layout: Layout) -> Fit:
    """Raise the row with the highest residual, and lower the one with which that gains most."""
    coefficients, residuals = fit.coefficients, fit.residuals
    rising = _best(residuals, coefficients < bounds.upper, layout)
    to_rising = similarities(rising)
    gaps = _at(residuals, rising) - residuals
    curvatures = jnp.maximum(-2 * to_rising, _LEAST_CURVATURE)
    falling = _best(gaps * jnp.abs(gaps) / curvatures, coefficients > bounds.lower, layout)

    gap = _at(residuals, rising) - _at(residuals, falling)
    wanted = gap / jnp.maximum(-2 * _at(to_rising, falling), _LEAST_CURVATURE)
    low, ceiling = _at(coefficients, rising), _at(bounds.upper, rising)
    high, floor = _at(coefficients, falling), _at(bounds.lower, falling)
    size = jnp.minimum(wanted, jnp.minimum(ceiling - low, high - floor))
    size = jnp.where(fit.unsolved[:, None] & (gap > 0), size, 0.0)
    raised = jnp.where(size >= ceiling - low, ceiling, low + size)
    lowered = jnp.where(size >= high - floor, floor, high - size)

    rows = lax.broadcasted_iota(jnp.int32, residuals.shape, 1)
    coefficients = jnp.where(rows == rising[:, None], raised, coefficients)
    coefficients = jnp.where(rows == falling[:, None], lowered, coefficients)
    # By the changes as they were rounded, so that the residuals stay true to the coefficients.
    change = (raised - low) * to_rising + (lowered - high) * similarities(falling)
    return fit._replace(coefficients=coefficients, residuals=residuals - change)


def _extremes(fit: Fit, bounds: Bounds) -> tuple[jax.Array, jax.Array]:
    """The highest residual of the rows that can rise, and the lowest of those that can fall."""
    return (
        jnp.where(fit.coefficients < bounds.upper, fit.residuals, -jnp.inf).max(1),
        jnp.where(fit.coefficients > bounds.lower, fit.residuals, jnp.inf).min(1),
    )


def _best(values: jax.Array, allowed: jax.Array, layout: Layout) -> jax.Array:
    """The allowed row with about the highest value.

    The row's number replaces the value's last bits, since a maximum is far quicker than `argmax`.
    """
    last_bits = 2 ** (values.shape[1] - 1).bit_length() - 1
    bits = lax.bitcast_convert_type(values, jnp.int32)
    rows = lax.broadcasted_iota(jnp.int32, values.shape, 1)
    ordered = bits ^ ((bits >> 31) & 0x7FFFFFFF)  # negative floats sort backwards as integers
    keys = jnp.where(allowed, (ordered & ~last_bits) | rows, -(2**31))
    if not layout.gpu:  # XLA vectorizes this, but not a long reduction
        pieces = max(count for count in range(1, 33) if keys.shape[1] % (16 * count) == 0)
        keys = functools.reduce(jnp.maximum, jnp.split(keys, pieces, axis=1))
    return keys.max(1) & last_bits


def _at(values: jax.Array, rows: jax.Array) -> jax.Array:
    """One row's value for each fold, as `(folds, 1)`."""
    return jnp.take_along_axis(
        values, rows[:, None], 1, mode="promise_in_bounds", wrap_negative_indices=False
    )
