"""A GPU's way to the k nearest: all blocks at once, then their winners, in a few operations."""

from collections.abc import Sequence
from dataclasses import dataclass

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from heartjax.fitness.arrays import even_split
from heartjax.fitness.models.knn.smallest import (
    by_looped_passes,
    by_merging,
    by_unrolled_passes,
)

_MOST_UNROLLED = 7  # a GPU's compiler takes over a second for each unrolled pass
_BLOCK = 48
_PAGE = 252  # which stays within 256 when it is rounded up to whole blocks


@dataclass(frozen=True)
class Tournament:
    """The shape of the training rows: pages of blocks."""

    k: int
    block: int
    blocks: int  # in a page
    pages: int
    place_bits: int

    @classmethod
    def over(cls, rows: int, k: int) -> "Tournament":
        place_bits = max(8, (2 * k).bit_length())  # so that most of a page's rows lose
        if k > _MOST_UNROLLED:
            pages, page = even_split(rows, 2**place_bits)
            return cls(k, max(page, k), 1, pages, place_bits)
        pages, page = even_split(rows, _PAGE)
        blocks, block = even_split(page, _BLOCK)
        return cls(k, max(block, k), blocks, pages, place_bits)

    @property
    def rows(self) -> int:
        return self.pages * self.blocks * self.block

    @property
    def unrolled(self) -> bool:
        return self.k <= _MOST_UNROLLED

    @property
    def shape(self) -> tuple[int, int, int]:
        return self.pages, self.blocks, self.block

    @property
    def pair_bytes(self) -> float:
        """Memory for one subset and one pair of rows: a distance, and a share of the winners."""
        return 4 + 8 * self.k / self.block

    def places(self, queries: int) -> jax.Array:
        """Each row's place in its page, as `(*shape, queries)`."""
        shape = (*self.shape, queries)
        block, row = (lax.broadcasted_iota(jnp.uint32, shape, axis) for axis in (1, 2))
        return block * self.block + row

    def keys(self, distance_bits: jax.Array) -> jax.Array:
        return distance_bits & ~self._place_mask | self.places(distance_bits.shape[-1])[None]

    def nearest_rows(self, keys: jax.Array) -> list[jax.Array]:
        """From `(subsets, *shape, queries)` keys to k arrays of rows, each `(subsets, queries)`."""
        page = self.blocks * self.block
        if not self.unrolled:
            return self._among_pages(list(by_looped_passes(keys[:, :, 0], self.k, 2)), page)
        # The barriers keep each round one operation with k results.
        by_block = lax.optimization_barrier(by_unrolled_passes(_slices(keys, 3), self.k))
        finalists = [each for rank in by_block for each in _slices(rank, 2)]
        by_page = lax.optimization_barrier(by_unrolled_passes(finalists, self.k))
        return self._among_pages(by_page, page)

    def _among_pages(self, winners: Sequence[jax.Array], page: int) -> list[jax.Array]:
        """From k arrays of keys, each `(subsets, pages, queries)`, to the rows that win overall."""
        k, (subsets, pages, queries) = self.k, winners[0].shape
        if pages == 1:
            return [(each[:, 0] & self._place_mask).astype(jnp.int32) for each in winners]
        # Page by page, equally near winners are still in the order of their rows.
        finalists = lax.collapse(jnp.stack(winners, axis=2), 1, 3)
        rounds, size = even_split(pages * k, 2**self.place_bits)
        padding = ((0, 0), (0, rounds * size - pages * k), (0, 0))
        keys = jnp.pad(finalists, padding, constant_values=~self._place_mask)
        keys = keys.reshape(subsets, rounds, size, queries) & ~self._place_mask
        keys |= lax.broadcasted_iota(jnp.uint32, keys.shape, 2)
        best = list((by_merging if self.unrolled else by_looped_passes)(keys, k, 2))

        def row_of(number: jax.Array) -> jax.Array:
            key = jnp.take_along_axis(finalists, number[:, None], 1, mode="promise_in_bounds")
            return number // k * page + (key[:, 0] & self._place_mask).astype(jnp.int32)

        return [row_of(number) for number in self._among_pages(best, size)]

    @property
    def _place_mask(self) -> np.uint32:
        return np.uint32(2**self.place_bits - 1)


def _slices(array: jax.Array, axis: int) -> list[jax.Array]:
    return [lax.index_in_dim(array, at, axis, keepdims=False) for at in range(array.shape[axis])]
