"""A program's memory of the subsets that it has scored: a hash table on the device.

A new subset replaces the one in its slot, and whole keys are compared. So a subset may be fitted
again, but never gets another's fitness.
"""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import lax

from heartjax.fitness.arrays import take_rows
from heartjax.fitness.tiles import within
from heartjax.optimizers.draws import scramble

_MOST_SLOTS = 2**21


class Known(NamedTuple):
    entries: jax.Array  # uint32 (slots, key words + 1): a key, and the bits of its fitness
    claims: jax.Array  # (slots,): which of the latest batch's subsets writes to each slot

    @classmethod
    def empty(cls, words: int, most_bytes: float) -> "Known":
        """No key may be all zeros."""
        slots = within(most_bytes, _MOST_SLOTS, 4 * (words + 2))
        return cls(jnp.zeros((slots, words + 1), jnp.uint32), jnp.zeros(slots, jnp.int32))

    def fitness(
        self, keys: jax.Array, wanted: jax.Array, compute: Callable[[jax.Array], jax.Array]
    ) -> tuple[jax.Array, jax.Array, "Known"]:
        """Return the fitness of each wanted key, which of them were fitted, and the new memory.

        Args:
            keys: uint32 (subsets, key words).
            wanted: bool (subsets,).
            compute: Given bool (subsets,), the fitness of all those that it marks.
        """
        size, numbers = len(self.claims), jnp.arange(len(keys), dtype=jnp.int32)
        salts = scramble(lax.broadcasted_iota(jnp.uint32, keys.shape, 1) + 1)
        hashes = scramble(keys ^ salts).sum(1, dtype=jnp.uint32)
        slots = (hashes & (size - 1)).astype(jnp.int32)
        entries = take_rows(self.entries, slots)
        found = (entries[:, :-1] == keys).all(1)
        missing = wanted & ~found

        # Equal subsets share a slot. One of them claims it, and the others copy its fitness.
        claims = self.claims.at[jnp.where(missing, slots, size)].set(numbers, mode="drop")
        holders = jnp.where(missing, take_rows(claims, slots), numbers)
        sources = jnp.where((take_rows(keys, holders) == keys).all(1), holders, numbers)
        fitted = missing & (sources == numbers)
        computed = take_rows(compute(fitted), sources)

        fresh = jnp.concatenate([keys, lax.bitcast_convert_type(computed, jnp.uint32)[:, None]], 1)
        written = jnp.where(missing & (holders == numbers), slots, size)
        known = Known(self.entries.at[written].set(fresh, mode="drop"), claims)
        remembered = lax.bitcast_convert_type(entries[:, -1], jnp.float32)
        return jnp.where(found, remembered, computed), fitted, known
