"""The KNN kernel: from a tile of subsets to each test row's votes."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from heartjax.fitness.arrays import Array, map_in_batches, take_rows
from heartjax.fitness.masks import Subsets
from heartjax.fitness.models.knn.distances import (
    LARGEST_TERM,
    AddUp,
    by_look_up,
    by_product,
    keys_by_halves,
    listed_distances,
    pair_terms,
)
from heartjax.fitness.models.knn.gram import Gram, nearest_rows
from heartjax.fitness.models.knn.grid import distance_bits
from heartjax.fitness.models.knn.panels import Data, Panel, barred
from heartjax.fitness.models.knn.stream import Stream
from heartjax.fitness.models.knn.tournament import Tournament
from heartjax.layout import Layout


@dataclass(frozen=True)
class StreamedKNN:
    """For a CPU: one panel and one block at a time, which stay in its cache."""

    stream: Stream
    n_classes: int  # 0 gives the neighbours' mean value
    tabulated: int | None
    layout: Layout

    def __call__(self, data: Data, subsets: Subsets) -> jax.Array:
        stream, tile, width = self.stream, len(subsets.active), data.panels.scales.shape[1]
        too_far = stream.distance_mask
        listed = subsets.columns is not None
        add_up = None if listed else self._adder(subsets.active, len(data.weights))

        def panel_votes(panel: Panel) -> jax.Array:
            to_block = listed_distances(data, subsets, panel) if listed else None

            def block_keys(number: jax.Array, places: jax.Array) -> list[jax.Array]:
                block = panel.split * stream.all_blocks + number

                def low_bits() -> jax.Array:
                    out = barred(take_rows(data.folds, block)[:, None], panel.folds[None])
                    return places[:, None] | jnp.where(out, too_far, np.uint32(0))

                def as_keys(distances: jax.Array, low: jax.Array) -> jax.Array:
                    high = distance_bits(distances, data.exponent_bits) & too_far
                    return high | low.reshape(1, *distances.shape[1:])

                if to_block:
                    keys = as_keys(to_block(block), low_bits())
                    return [keys[:, row] for row in range(stream.block)]
                assert add_up
                terms, low = self.layout.stored(
                    lambda: (pair_terms(data, panel, block), low_bits()), block
                )
                keys = as_keys(add_up(terms.reshape(len(terms), -1)), low).reshape(tile, -1)
                return [keys[:, row * width : (row + 1) * width] for row in range(stream.block)]

            labels = take_rows(data.labels, panel.split)
            return vote(stream.nearest_labels(labels, block_keys, (tile, width)), self.n_classes)

        return _by_slot(lax.map(panel_votes, data.panels))

    def _adder(self, masks: Array, columns: int) -> AddUp:
        masks = jnp.pad(masks, ((0, 0), (0, columns - masks.shape[1])))
        return by_look_up(masks, self.tabulated) if self.tabulated else by_product(masks)


@dataclass(frozen=True)
class ParallelKNN:
    """For a GPU: all training rows at once, and as many panels as fit in the workspace."""

    tournament: Tournament
    n_classes: int
    gram: Gram
    least_looked_up: float  # from this many subsets on, `keys_by_halves` repays its tables
    layout: Layout

    def __call__(self, data: Data, subsets: Subsets) -> jax.Array:
        (tile, width), (columns, rows) = subsets.active.shape, data.codes.shape[1:]
        listed, queries = subsets.columns is not None, data.panels.scales.shape[1]
        looks_up = not listed and tile >= self.least_looked_up
        tournament, shape = self.tournament, (*self.tournament.shape, queries)

        def keys(panel: Panel) -> jax.Array:
            out = barred(take_rows(data.folds, panel.split)[:, None], panel.folds[None])[None]
            if listed:
                distances = listed_distances(data, subsets, panel)(panel.split)
                distances = jnp.where(out, LARGEST_TERM, distances)
            else:
                terms = jnp.where(out, LARGEST_TERM, pair_terms(data, panel, panel.split))
                if looks_up:
                    terms = terms.reshape(columns, *shape)
                    return keys_by_halves(subsets.active, terms, tournament.places(queries))
                distances = by_product(subsets.active)(terms.reshape(columns, -1))
            return tournament.keys(
                distance_bits(distances.reshape(tile, *shape), data.exponent_bits)
            )

        def panel_votes(panel: Panel) -> jax.Array:
            if listed and width in self.gram.widths:
                nearest = nearest_rows(self.gram, data, subsets, panel)
            else:
                nearest = tournament.nearest_rows(keys(panel))
            labels = take_rows(data.labels, panel.split)
            return vote([take_rows(labels, rows) for rows in nearest], self.n_classes)

        each = queries * rows * (tournament.pair_bytes * tile + (0 if listed else 4 * columns))
        at_once = 1 if looks_up else max(1, int(self.layout.workspace // each))
        return _by_slot(map_in_batches(panel_votes, data.panels, at_once))


def vote(labels: Sequence[jax.Array], n_classes: int) -> jax.Array:
    """From the labels of each rank to `(classes, ...)` votes or, with no classes, to their mean."""
    if not n_classes:
        return functools.reduce(jnp.add, labels)[None] / len(labels)
    classes = lax.broadcasted_iota(labels[0].dtype, (n_classes, *labels[0].shape), 0)
    counter = jnp.int8 if len(labels) < 128 else jnp.float32
    return functools.reduce(jnp.add, [(label[None] == classes).astype(counter) for label in labels])


def _by_slot(votes: jax.Array) -> jax.Array:
    """From `(panels, classes, subsets, queries)` to `(classes, slots, subsets)`."""
    return votes.transpose(1, 0, 3, 2).reshape(votes.shape[1], -1, votes.shape[2])
