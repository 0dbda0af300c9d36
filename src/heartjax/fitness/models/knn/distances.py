"""Squared distances from a panel to one block of training rows, for a tile of subsets.

They are in `UNIT`s, as `(subsets, rows, queries)` or with the last two axes as one.
"""

from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from heartjax.fitness.arrays import Array, product, take_rows
from heartjax.fitness.masks import Subsets, pack_in_program
from heartjax.fitness.models.knn.grid import UNIT, half_keys
from heartjax.fitness.models.knn.panels import Data, Panel

LARGEST_TERM = 2.0**100


def grid_terms(gaps: Array, weights: Array, scales: Array) -> jax.Array:
    """Each column's share of a squared distance, in whole steps."""
    return jnp.minimum(jnp.rint(gaps * gaps * weights * scales), LARGEST_TERM)


def pair_terms(codes: Array, weights: Array, panel: Panel) -> jax.Array:
    """Return `(columns, rows, queries)`. A mask's distances are the sum of its columns'."""
    gaps = codes[:, :, None] - panel.codes[:, None]
    return grid_terms(gaps, weights[:, None, None], panel.scales[None, None]) * UNIT


def by_product(masks: Array, terms: jax.Array) -> jax.Array:
    """From `(columns, pairs)` to `(subsets, pairs)`."""
    return product("mc,cp->mp", masks.astype(jnp.float32), terms)


def listed_distances(data: Data, subsets: Subsets, panel: Panel) -> Callable[[Array], jax.Array]:
    """Touch only the listed columns, so that the cost does not depend on the table's width."""
    assert subsets.columns is not None
    listed = subsets.columns
    weights = jnp.where(subsets.active, subsets.pick(data.weights), 0.0)
    queries = subsets.pick(panel.codes)
    columns, block_rows = data.codes.shape[1:]

    def to_block(block: Array) -> jax.Array:
        codes = take_rows(data.codes.reshape(-1, block_rows), listed + block * columns)
        total = jnp.float32(0)
        for place in range(weights.shape[1]):
            gaps = codes[:, place, :, None] - queries[:, place, None]
            total += gaps * gaps * weights[:, place, None, None]
        return jnp.rint(total * panel.scales[None, None]) * UNIT

    return to_block


def every_mask(columns: int) -> np.ndarray:
    """Every mask over a few columns, as floats, in the order of their numbers."""
    return (np.arange(2**columns)[:, None] >> np.arange(columns) & 1).astype(np.float32)


def numbers_of(masks: Array, together: int) -> jax.Array:
    """Read each few columns of the masks as a binary number."""
    return pack_in_program(jnp.reshape(masks, (len(masks), -1, together)))[..., 0].astype(jnp.int32)


def keys_by_halves(masks: Array, terms: jax.Array, places: jax.Array) -> jax.Array:
    """On an exact grid, a key is the sum of two look-ups: one for each half of the columns.

    A GPU then never stores a distance. `terms` is `(columns, *places.shape)`.
    """
    middle = -(-len(terms) // 2)
    halves = [slice(middle), slice(middle, None)]
    # Behind a barrier, XLA does not join the two tables into one that is too large for the cache.
    patterns = lax.optimization_barrier([every_mask(len(terms[half])) for half in halves])
    first, second = (
        half_keys(product("sc,c...->s...", own, terms[half]) / UNIT)
        for own, half in zip(patterns, halves, strict=True)
    )
    tables = lax.optimization_barrier((first | places[None], second))
    first, second = (
        take_rows(table, numbers_of(masks[:, half], len(terms[half]))[:, 0])
        for table, half in zip(tables, halves, strict=True)
    )
    return first + second
