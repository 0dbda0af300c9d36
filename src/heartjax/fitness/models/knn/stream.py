"""A CPU's way to the k nearest: block after block, keeping the best keys so far.

Between pages the kept keys take the lowest places and their labels travel beside them, so a key's
precision does not depend on the number of rows.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from heartjax.fitness.arrays import take_rows
from heartjax.fitness.models.knn.smallest import (
    by_looped_passes,
    by_unrolled_passes,
)

_MOST_UNROLLED = 16  # above this k, a loop of passes compiles far faster than their unrolling

BlockKeys = Callable[[jax.Array, jax.Array], Sequence[jax.Array]]


@dataclass(frozen=True)
class Stream:
    """The shape of a pass over the training rows."""

    k: int
    block: int  # rows merged at a time
    blocks: int  # blocks in a page
    pages: int
    place_bits: int

    @classmethod
    def over(cls, rows: int, k: int, block: int) -> "Stream":
        place_bits = max(8, (k + block - 1).bit_length())
        blocks = -(-rows // block)
        pages = -(-blocks // ((2**place_bits - k) // block))
        return cls(k, block, -(-blocks // pages), pages, place_bits)

    @property
    def unrolled(self) -> bool:
        return self.k <= _MOST_UNROLLED

    @property
    def all_blocks(self) -> int:
        return self.pages * self.blocks

    @property
    def rows(self) -> int:
        return self.all_blocks * self.block

    @property
    def distance_mask(self) -> np.uint32:
        """The bits of a key that hold its distance. All set, they mean "too far"."""
        return np.uint32(2**32 - 2**self.place_bits)

    def nearest_labels(
        self, labels: jax.Array, block_keys: BlockKeys, shape: tuple[int, ...]
    ) -> list[jax.Array]:
        """Return the labels of the nearest rows, the second nearest, and so on.

        Args:
            labels: One per training row, padded to `rows`.
            block_keys: Given a block's number and its rows' places, a key array for each row.
            shape: The shape of one key array.
        """
        ranks = lax.broadcasted_iota(jnp.uint32, (self.k, *shape), 0)

        def scan_page(kept: tuple[jax.Array, jax.Array], page: jax.Array) -> tuple[tuple, None]:
            keys, kept_labels = kept
            keys = self._merge_page(keys, page, block_keys)
            places = (keys & ~self.distance_mask).astype(jnp.int32)
            page_labels = take_rows(labels.reshape(self.pages, -1), page)
            found = take_rows(jnp.pad(page_labels, (self.k, 0)), places)
            if self.pages > 1:
                found = self._carry_labels(kept_labels, places, found)
            return (keys & self.distance_mask | ranks, found), None

        start = (ranks | self.distance_mask, jnp.zeros(ranks.shape, labels.dtype))
        return list(lax.scan(scan_page, start, jnp.arange(self.pages, dtype=jnp.int32))[0][1])

    def _merge_page(self, keys: jax.Array, page: jax.Array, block_keys: BlockKeys) -> jax.Array:

        def merge(best: Any, block: tuple[jax.Array, jax.Array]) -> tuple[Any, None]:
            rows = block_keys(*block)
            if self.unrolled:
                return by_unrolled_passes(rows, self.k, best), None
            return by_looped_passes(jnp.concatenate([best, jnp.stack(rows)]), self.k, 0), None

        places = np.arange(self.k, self.k + self.blocks * self.block, dtype=np.uint32)
        numbers = page * self.blocks + jnp.arange(self.blocks, dtype=jnp.int32)
        blocks = (numbers, jnp.asarray(places.reshape(self.blocks, -1)))
        merged: Any
        merged, _ = lax.scan(merge, tuple(keys) if self.unrolled else keys, blocks)
        return jnp.stack(merged) if self.unrolled else merged

    def _carry_labels(self, kept: jax.Array, places: jax.Array, found: jax.Array) -> jax.Array:
        if not self.unrolled:
            carried = jnp.take_along_axis(kept, places, axis=0, mode="clip")
            return jnp.where(places < self.k, carried, found)
        for rank in range(self.k):
            found = jnp.where(places == rank, kept[rank][None], found)
        return found
