"""Schedules, differences and means that several optimizers share."""

import jax
import jax.numpy as jnp

from heartjax.optimizers.base import State


def time_share(state: State, first: int) -> jax.Array:
    """`t / T` in code whose `T` counts the first population, and whose `t` starts at `first`."""
    steps = jnp.float32(state.steps)
    return jnp.minimum((state.progress * steps + first) / (steps + 1), 1)


def excess(worse: jax.Array, better: jax.Array) -> jax.Array:
    """`worse - better`, or 0 where it is not worse. Equal infinities give 0, not NaN."""
    return jnp.where(worse > better, worse - better, 0)


def shares_of_largest(gaps: jax.Array) -> jax.Array:
    """Divide gaps by the largest finite one. An infinite gap's share is 1."""
    largest = jnp.where(jnp.isinf(gaps), 0, gaps).max()
    return jnp.where(gaps < largest, gaps / largest, (gaps > 0).astype(gaps.dtype))


def exact_mean(positions: jax.Array) -> jax.Array:
    """Sum in fixed point: a float sum's order, and so its rounding, varies with the repeats."""
    unit = jnp.maximum(jnp.abs(positions).max(0, keepdims=True), 1e-28) * len(positions) / 2**30
    total = jnp.rint(positions / unit).astype(jnp.int32).sum(0, keepdims=True, dtype=jnp.int32)
    return total.astype(jnp.float32) * unit / len(positions)
