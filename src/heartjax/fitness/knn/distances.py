"""Keys for one block of training rows against a panel of queries, for a tile of subsets."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from heartjax import devices
from heartjax.fitness.kernel import Subsets, product, take_rows
from heartjax.fitness.knn.grid import UNIT

PART = 5  # columns whose 32 sums are tabulated together
_MOST_TABULATED = 120
_LARGEST_TERM = 2.0**100


class Panel(NamedTuple):
    group: Any  # ()
    codes: Any  # (columns, queries)
    scales: Any  # (queries,)
    marks: Any  # (queries,)


class Data(NamedTuple):
    panels: Panel  # each with a leading axis of panels
    codes: Any  # (groups * blocks, columns, block): the training rows
    marks: Any  # (groups * blocks, block); -1 for padding
    labels: Any  # (groups, rows)
    weights: Any  # (columns,)
    exponent_bits: Any  # ()


# A key array for each row of a block, given its number, its pairs' tags and what makes a key.
RowKeys = Callable[[jax.Array, Callable[[], jax.Array], Callable[..., jax.Array]], list[jax.Array]]


def keys_for(data: Data, subsets: Subsets) -> Callable[[Panel], RowKeys]:
    """Choose the quickest way to add up the distances."""
    if subsets.columns is not None:
        return functools.partial(_listed_keys, data, subsets)
    masks = jnp.pad(subsets.active, ((0, 0), (0, len(data.weights) - subsets.active.shape[1])))
    add_up = _sum_by_look_up if tabulates(len(data.weights)) else _sum_by_product
    return functools.partial(_masked_keys, data, add_up(masks))


def tabulates(columns: int) -> bool:
    """Whether look-ups are faster than one product."""
    return columns <= _MOST_TABULATED


def grid_terms(gaps: jax.Array, weights: jax.Array, scales: jax.Array) -> jax.Array:
    """Each column's part of a squared distance, in whole steps."""
    return jnp.minimum(jnp.rint(gaps * gaps * weights * scales), _LARGEST_TERM)


def _masked_keys(data: Data, add_up: Callable, panel: Panel) -> RowKeys:
    def row_keys(block: jax.Array, pair_tags: Callable, as_keys: Callable) -> list[jax.Array]:
        def pair_terms() -> jax.Array:
            gaps = take_rows(data.codes, block)[:, :, None] - panel.codes[:, None]
            return grid_terms(gaps, data.weights[:, None, None], panel.scales[None, None]) * UNIT

        terms, tags = devices.stored(lambda: (pair_terms(), pair_tags()), block)
        distances = add_up(terms.reshape(len(terms), -1))
        keys = as_keys(distances, tags.reshape(1, *distances.shape[1:]))
        keys, width = keys.reshape(len(keys), -1), tags.shape[1]
        return [keys[:, row * width : (row + 1) * width] for row in range(len(tags))]

    return row_keys


def _sum_by_product(masks: jax.Array) -> Callable[[jax.Array], jax.Array]:
    return functools.partial(product, "mc,cp->mp", masks.astype(jnp.float32))


def _sum_by_look_up(masks: jax.Array) -> Callable[[jax.Array], jax.Array]:
    """Tabulate all sums of each few columns once; a subset then adds one row per part."""
    parts = masks.shape[1] // PART
    patterns = (np.arange(2**PART)[:, None] >> np.arange(PART) & 1).astype(np.float32)
    patterns = np.tile(patterns, (parts, 1, 1))
    place_values = 2 ** jnp.arange(PART, dtype=jnp.int32)[None, None]
    numbers = jnp.where(masks.reshape(-1, parts, PART), place_values, 0).sum(2, dtype=jnp.int32)
    rows = [numbers[:, part, None] + part * 2**PART for part in range(parts)]
    # `take_rows` would reshape each result, which stops XLA fusing the gathers into their sum.
    whole_rows = lax.GatherDimensionNumbers((1, 2), (), (0,))

    def add_up(terms: jax.Array) -> jax.Array:
        pairs = terms.shape[1]
        sums = product("gsc,gcp->gsp", patterns, terms.reshape(parts, PART, pairs))
        sums = sums.reshape(-1, pairs)
        picked = [
            lax.gather(sums, r, whole_rows, (1, pairs), mode="promise_in_bounds") for r in rows
        ]
        return functools.reduce(lax.add, picked)

    return add_up


def _listed_keys(data: Data, subsets: Subsets, panel: Panel) -> RowKeys:
    """Touch only the listed columns, so that the cost does not depend on the table's width."""
    weights = jnp.where(subsets.active, subsets.pick(data.weights), 0.0)
    queries = subsets.pick(panel.codes)
    columns, block_rows = data.codes.shape[1:]

    def row_keys(block: jax.Array, pair_tags: Callable, as_keys: Callable) -> list[jax.Array]:
        codes = take_rows(data.codes.reshape(-1, block_rows), subsets.columns + block * columns)
        total: Any = 0.0
        for place in range(weights.shape[1]):
            gaps = codes[:, place, :, None] - queries[:, place, None]
            total += gaps * gaps * weights[:, place, None, None]
        keys = as_keys(jnp.rint(total * panel.scales[None, None]) * UNIT, pair_tags()[None])
        return [keys[:, row] for row in range(block_rows)]

    return row_keys
