"""Random numbers for one step of one repeat.

Each number is a hash of a key and its position. That runs several times faster than `jax.random`
on a CPU, fuses into the arithmetic around it on a GPU, and is the same on every device.
"""

import math

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from heartjax.optimizers.fresh import salted, scramble

Shape = tuple[int, ...]

_GOLDEN = 0x9E3779B9
_LEAST_STORED = 64
# Comparing all pairs beats a sort or a binary search, but takes memory by the square.
MOST_PAIRWISE = 512


def repeat_keys(seed: int, repeats: int) -> np.ndarray:
    """Return `(repeats, 2)` keys. Each depends on the seed and its own number alone."""
    return np.random.default_rng(seed).integers(2**32, size=(repeats, 2), dtype=np.uint32)


class Draws:
    """A source of fresh numbers. No two calls share any, even in a `scan`, a loop or a `vmap`.

    The driver makes one for each phase. `fused` suits a GPU, and changes no number.
    """

    def __init__(
        self, key: jax.Array, step: jax.Array | int = 0, stream: int = 0, fused: bool = True
    ):
        self._fused = fused
        self._key = scramble(key + jnp.asarray(step, jnp.uint32) * np.uint32(_GOLDEN))
        self._calls = stream << 16

    def bits(self, shape: Shape | int = ()) -> jax.Array:
        """Uniform uint32."""
        self._calls += 1
        first, second = scramble(salted(self._key ^ np.uint32(self._calls * _GOLDEN % 2**32)))
        counters = lax.iota(jnp.uint32, int(np.prod(shape)))
        if self._fused or len(counters) < _LEAST_STORED:
            return scramble((counters.reshape(shape) + first) * (second | 1) ^ second)
        # A CPU vectorizes one long row well, and would otherwise hash again for each reader.
        bits = scramble((counters + first) * (second | 1) ^ second)
        return lax.optimization_barrier(bits).reshape(shape)

    def uniform(self, shape: Shape | int = ()) -> jax.Array:
        """Uniform on (0, 1)."""
        return ((self.bits(shape) >> 9).astype(jnp.int32).astype(jnp.float32) + 0.5) * 2.0**-23

    def normal(self, shape: Shape | int = ()) -> jax.Array:
        """Standard normal, never exactly 0."""
        return math.sqrt(2) * lax.erf_inv(2 * self.uniform(shape) - 1)

    def integers(self, shape: Shape | int, high: jax.Array | int) -> jax.Array:
        """Uniform on 0, ..., `high` - 1."""
        limit = jnp.asarray(high, jnp.int32)
        scaled = self.uniform(shape) * limit.astype(jnp.float32)
        return jnp.minimum(scaled.astype(jnp.int32), limit - 1)

    def permutation(self, size: int) -> jax.Array:
        return stable_order(self.bits((size,)))

    def levy(self, shape: Shape | int, beta: jax.Array | float = 1.5) -> jax.Array:
        """Mantegna's Levy step: `sigma * G / |G| ** (1 / beta)`."""
        numerator = levy_sigma(beta) * self.normal(shape)
        return numerator * jnp.exp(-jnp.log(jnp.abs(self.normal(shape))) / beta)


def levy_sigma(beta: jax.Array | float) -> jax.Array:
    gammas = jnp.exp(lax.lgamma(1.0 + beta) - lax.lgamma((1.0 + beta) / 2))
    return (gammas * jnp.sin(jnp.pi * beta / 2) / (beta * 2 ** ((beta - 1) / 2))) ** (1 / beta)


def stable_order(values: jax.Array) -> jax.Array:
    """A stable `argsort`."""
    if len(values) > MOST_PAIRWISE:
        return jnp.argsort(values, stable=True)
    places = jnp.arange(len(values), dtype=jnp.int32)
    rows, columns = values[:, None], values[None]
    ahead = (rows < columns) | (rows == columns) & (places[:, None] < places[None])
    ranks = ahead.sum(0, dtype=jnp.int32)
    return jnp.zeros_like(places).at[ranks].set(places, mode="promise_in_bounds")
