"""Count, pack and list the features in `(subsets, width)` masks, on the host or in a program.

Packed masks are uint32 words. The first feature is the lowest bit of the first word, so up to 32
features a mask's word is its place in the subset table.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from heartjax.fitness.arrays import Array, take_rows

_WORD = 32


class Subsets(NamedTuple):
    """A tile of subsets: masks over all columns, or short lists of columns."""

    active: Array  # bool (subsets, width)
    columns: Array | None = None  # int (subsets, width); None where width spans all columns

    def pick(self, per_column: Array) -> jax.Array:
        """Line up `(columns, ...)` with the subsets, as `(subsets or 1, width, ...)`."""
        if self.columns is None:
            return jnp.asarray(per_column)[None]
        return take_rows(per_column, self.columns)


def as_subsets(masks: Array, width: int | None) -> Subsets:
    """Turn masks of up to `width` columns into lists. With no `width` they stay masks."""
    if width is None:
        return Subsets(masks)
    places = np.arange(width, dtype=np.int32)
    active = places[None] < sizes_of(masks)[:, None]
    if isinstance(masks, np.ndarray):
        columns = np.zeros(active.shape, np.int32)
        columns[active] = np.flatnonzero(masks) % masks.shape[1]
        return Subsets(active, columns)
    # Find each entry's word by the words' running count, and then its bit in the same way.
    words = pack_in_program(masks)
    counts = lax.population_count(words).astype(jnp.int32)
    ends = jnp.cumsum(counts, axis=1)
    word = (ends[:, None] <= places[None, :, None]).sum(2, dtype=jnp.int32)
    own, start = (
        jnp.take_along_axis(each, word, 1, mode="clip") for each in (words, ends - counts)
    )
    shifts = np.arange(_WORD - 1, -1, -1, dtype=np.uint32)[None, None]
    running = lax.population_count(own[..., None] << shifts)
    bit = (running.astype(jnp.int32) <= (places[None] - start)[..., None]).sum(2, dtype=jnp.int32)
    return Subsets(active, jnp.where(active, word * _WORD + bit, 0))


def sizes_of(masks: Array) -> Array:
    if isinstance(masks, np.ndarray):  # several times faster than `sum`
        return np.einsum("sb->s", np.bitwise_count(np.packbits(masks, axis=1)), dtype=np.int64)
    return masks.sum(-1, dtype=jnp.int32)


def words_in(width: int) -> int:
    return max(1, -(-width // _WORD))


def pack(masks: np.ndarray) -> np.ndarray:
    octets = np.zeros((len(masks), 4 * words_in(masks.shape[1])), np.uint8)
    octets[:, : -(-masks.shape[1] // 8)] = np.packbits(masks, axis=1, bitorder="little")
    return octets.view("<u4")


def unpack(words: np.ndarray, width: int) -> np.ndarray:
    octets = np.ascontiguousarray(words, "<u4").view(np.uint8)
    return np.unpackbits(octets, axis=-1, count=width, bitorder="little").view(bool)


def pack_in_program(masks: jax.Array) -> jax.Array:
    """`pack` for traced masks, with any leading axes."""
    *leading, width = masks.shape
    if width > _WORD:
        masks = jnp.pad(masks, [*[(0, 0)] * len(leading), (0, -width % _WORD)])
    bits = masks.reshape(*leading, words_in(width), -1)
    places = lax.broadcasted_iota(jnp.uint32, bits.shape, bits.ndim - 1)
    return (bits.astype(jnp.uint32) << places).sum(-1, dtype=jnp.uint32)
