"""Stream over training rows and keep the k nearest, with no sort.

A key is an unsigned integer: a distance in its high bits and a tag in its low bits. Tags count
rows within a page, so the earlier row wins a tie and no two keys are equal. Between pages the
kept keys take the lowest tags and their labels travel beside them, so a key's precision does not
depend on the number of rows.
"""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from heartjax.fitness.kernel import take_rows

MOST_UNROLLED = 16  # above this k, a loop of passes compiles far faster than their unrolling

BlockKeys = Callable[[jax.Array, jax.Array], Sequence[jax.Array]]


@dataclass(frozen=True)
class Stream:
    """The shape of a pass over the training rows."""

    k: int
    block: int  # rows merged at a time
    blocks: int  # blocks in a page
    pages: int
    tag_bits: int

    @classmethod
    def over(cls, rows: int, k: int, block: int) -> "Stream":
        tag_bits = max(8, (k + block - 1).bit_length())
        blocks = -(-rows // block)
        pages = -(-blocks // ((2**tag_bits - k) // block))
        return cls(k, block, -(-blocks // pages), pages, tag_bits)

    @property
    def rows(self) -> int:
        return self.pages * self.blocks * self.block

    @property
    def distance_mask(self) -> np.uint32:
        """The bits of a key that hold its distance. All set, they mean "too far"."""
        return np.uint32(2**32 - 2**self.tag_bits)

    def nearest_labels(
        self, labels: jax.Array, block_keys: BlockKeys, shape: tuple[int, ...]
    ) -> jax.Array:
        """Return the labels of the k nearest rows, as `(k, *shape)`.

        Args:
            labels: One per training row, padded to `rows`.
            block_keys: Given a block's number and its rows' tags, a key array for each row.
            shape: The shape of one key array.
        """
        ranks = lax.broadcasted_iota(jnp.uint32, (self.k, *shape), 0)

        def scan_page(kept: tuple[jax.Array, jax.Array], page: jax.Array) -> tuple[tuple, None]:
            keys, kept_labels = kept
            keys = self._merge_page(keys, page, block_keys)
            tags = (keys & ~self.distance_mask).astype(jnp.int32)
            page_labels = take_rows(labels.reshape(self.pages, -1), page)
            found = take_rows(jnp.pad(page_labels, (self.k, 0)), tags)
            if self.pages > 1:
                found = self._carry_labels(kept_labels, tags, found)
            return (keys & self.distance_mask | ranks, found), None

        start = (ranks | self.distance_mask, jnp.zeros(ranks.shape, labels.dtype))
        return lax.scan(scan_page, start, jnp.arange(self.pages, dtype=jnp.int32))[0][1]

    def _merge_page(self, keys: jax.Array, page: jax.Array, block_keys: BlockKeys) -> jax.Array:
        unrolled = self.k <= MOST_UNROLLED
        merge: Callable = _merge_unrolled if unrolled else _merge_looped
        tags: Any = np.arange(self.k, self.k + self.blocks * self.block, dtype=np.uint32)
        numbers = page * self.blocks + jnp.arange(self.blocks, dtype=jnp.int32)
        merged: Any
        merged, _ = lax.scan(
            lambda best, block: (merge(best, block_keys(*block)), None),
            tuple(keys) if unrolled else keys,
            (numbers, tags.reshape(self.blocks, -1)),
        )
        return jnp.stack(merged) if unrolled else merged

    def _carry_labels(self, kept: jax.Array, tags: jax.Array, found: jax.Array) -> jax.Array:
        if self.k > MOST_UNROLLED:
            carried = jnp.take_along_axis(kept, tags, axis=0, mode="clip")
            return jnp.where(tags < self.k, carried, found)
        for rank in range(self.k):
            found = jnp.where(tags == rank, kept[rank][None], found)
        return found


# Both merges find the next key above `previous` as a plain minimum: adding `~previous` wraps the
# keys up to `previous` round to the top of the range. A pass has one output, so XLA fuses it whole.


def _merge_unrolled(best: tuple[jax.Array, ...], rows: Sequence[jax.Array]) -> tuple:
    merged = [_smallest([*rows, best[0]])]
    for rank in range(1, len(best)):
        wrap = ~merged[-1]
        merged.append(_smallest([lax.add(key, wrap) for key in (*rows, *best[: rank + 1])]) - wrap)
    return tuple(merged)


def _merge_looped(best: jax.Array, rows: Sequence[jax.Array]) -> jax.Array:
    keys = jnp.concatenate([best, jnp.stack(rows)])

    def next_key(wrap: jax.Array, _: None) -> tuple[jax.Array, jax.Array]:
        key = (keys + wrap[None]).min(0) - wrap
        return ~key, key

    return lax.scan(next_key, jnp.zeros_like(best[0]), length=len(best))[1]


def _smallest(keys: Sequence[jax.Array]) -> jax.Array:
    # Four short chains keep the vector units busier than one long one.
    chains = [functools.reduce(lax.min, keys[start::4]) for start in range(4)]
    return functools.reduce(lax.min, chains)
