"""The k smallest of many keys, with no sort.

`lax.top_k` is several times slower, and jaxlib 0.10.2 gets it wrong on some fused inputs.
"""

import functools
from collections.abc import Sequence

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

# A pass finds the next key above `previous` as a plain minimum: adding `~previous` wraps the keys
# up to `previous` round to the top of the range. It has one output, so XLA fuses it whole.


def by_unrolled_passes(
    rows: Sequence[jax.Array], k: int, best: Sequence[jax.Array] = ()
) -> tuple[jax.Array, ...]:
    """Return the k smallest among arrays of distinct keys, and the `best` so far, in order."""
    found = [_least([*rows, *best[:1]])]
    for rank in range(1, k):
        wrap = ~found[-1]
        found.append(_least([lax.add(key, wrap) for key in (*rows, *best[: rank + 1])]) - wrap)
    return tuple(found)


def by_looped_passes(keys: jax.Array, k: int, axis: int) -> jax.Array:
    """Return the k smallest distinct keys along an axis, in order on a new first axis."""

    def next_key(wrap: jax.Array, _: None) -> tuple[jax.Array, jax.Array]:
        key = (keys + jnp.expand_dims(wrap, axis)).min(axis) - wrap
        return ~key, key

    none = jnp.zeros_like(lax.index_in_dim(keys, 0, axis, keepdims=False))
    return lax.scan(next_key, none, length=k)[1]


def by_merging(values: jax.Array, k: int, axis: int) -> tuple[jax.Array, ...]:
    """Return the k smallest values along an axis, in one reduction. They need not be distinct."""
    kind = values.dtype
    top = np.array(np.inf if kind.kind == "f" else np.iinfo(kind).max, kind)

    def merge(a: Sequence[jax.Array], b: Sequence[jax.Array]) -> tuple[jax.Array, ...]:
        # Take `rank + 1` values from the fronts of two sorted lists, with the least largest one.
        return tuple(
            _least([a[rank], b[rank], *(lax.max(a[i], b[rank - 1 - i]) for i in range(rank))])
            for rank in range(k)
        )

    lists = (values, *[jnp.full_like(values, top)] * (k - 1))
    return lax.reduce(lists, (top,) * k, merge, (axis,))


def _least(keys: Sequence[jax.Array]) -> jax.Array:
    # Four short chains keep the vector units busier than one long one.
    chains = [functools.reduce(lax.min, keys[start::4]) for start in range(min(4, len(keys)))]
    return functools.reduce(lax.min, chains)
