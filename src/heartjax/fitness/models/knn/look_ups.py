"""A CPU's distances for masks: tabulate all sums of each few columns, and look them up.

That takes a quarter of a product's arithmetic. It also fixes the order of the additions, so a
subset has the same distances in a tile of any size.
"""

import functools
from collections.abc import Callable, Iterable
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import lax

from heartjax.fitness.arrays import Array, take_rows
from heartjax.fitness.models.knn.distances import every_mask, grid_terms, numbers_of, pair_terms
from heartjax.fitness.models.knn.grid import UNIT
from heartjax.fitness.models.knn.panels import Data, Panel
from heartjax.layout import Layout

TABULATED = 4  # columns whose 16 sums share a table


class Strips(NamedTuple):
    """A tile's masks, cut into equal runs of columns, so that one run's tables fit in the cache."""

    masks: Array  # (strips, subsets, columns)
    entries: Array  # (strips, subsets, tables): the sum that each subset takes from each table
    weights: Array  # (strips, columns)

    @classmethod
    def of(cls, masks: Array, weights: Array, count: int) -> "Strips":
        masks = jnp.pad(masks, ((0, 0), (0, len(weights) - masks.shape[1])))
        masks, entries = (
            each.reshape(len(masks), count, -1).swapaxes(0, 1)
            for each in (masks, numbers_of(masks, TABULATED))
        )
        return cls(masks, entries, weights.reshape(count, -1))


def masked_distances(
    data: Data, strips: Strips, panel: Panel, layout: Layout
) -> Callable[[jax.Array], jax.Array]:
    """Return a function from a block's number to its distances, as `distances.py` has them."""
    count, tile, columns = strips.masks.shape
    codes = data.codes.reshape(-1, columns, data.codes.shape[2])
    by_strip = (jnp.arange(count, dtype=jnp.int32), strips, panel.codes.reshape(count, columns, -1))

    def within_strip(block: jax.Array, number: Array, strip: Strips, queries: Array) -> jax.Array:
        rows, own = take_rows(codes, block * count + number), panel._replace(codes=queries)
        if tile == 1:
            return _directly(strip, rows, own)
        terms = layout.stored(lambda: pair_terms(rows, strip.weights, own), block)
        return _by_look_up(strip.entries, terms.reshape(columns, -1), layout)

    def to_block(block: jax.Array) -> jax.Array:
        first = jax.tree.map(lambda leaf: leaf[0], by_strip)
        if count == 1:
            return within_strip(block, *first)

        def add(total: jax.Array, strip: tuple) -> tuple[jax.Array, None]:
            return total + within_strip(block, *strip), None

        return lax.scan(add, jnp.zeros_like(jax.eval_shape(within_strip, block, *first)), by_strip)[
            0
        ]

    return to_block


def _by_look_up(entries: Array, terms: jax.Array, layout: Layout) -> jax.Array:
    """From `(columns, pairs)` to `(subsets, pairs)`."""
    pairs, patterns = terms.shape[1], every_mask(TABULATED)[None]
    groups = terms.reshape(-1, TABULATED, pairs)
    sums = layout.stored(
        lambda: _total(patterns[..., at, None] * groups[:, at, None] for at in range(TABULATED)),
        entries[0, 0],
    ).reshape(-1, pairs)
    rows = [entries[:, table, None] + table * 2**TABULATED for table in range(len(groups))]
    # `take_rows` would reshape each result, which stops XLA fusing the gathers into their sum.
    whole_rows = lax.GatherDimensionNumbers((1, 2), (), (0,))
    return _total(
        lax.gather(sums, each, whole_rows, (1, pairs), mode="promise_in_bounds") for each in rows
    )


def _directly(strip: Strips, rows: Array, panel: Panel) -> jax.Array:
    """The very sums of `_by_look_up`, in its order. For one subset, tables would not pay."""

    def term(column: int) -> jax.Array:
        gaps = rows[column, :, None] - panel.codes[column, None]
        steps = grid_terms(gaps, strip.weights[column], panel.scales[None])
        return jnp.where(strip.masks[:, column, None, None], UNIT, 0.0) * steps[None]

    starts = range(0, len(rows), TABULATED)
    return _total(_total(map(term, range(start, start + TABULATED))) for start in starts)


def _total(arrays: Iterable[jax.Array]) -> jax.Array:
    return functools.reduce(lax.add, arrays)
