"""The KNN kernel: squared distances for a tile of subsets, streamed into the k nearest.

The earlier training row wins a tied distance, and the lowest class a tied vote.
"""

import functools
from dataclasses import dataclass

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from heartjax.fitness.kernel import Subsets, product, take_rows
from heartjax.fitness.knn.distances import Data, Panel, RowKeys, grid_terms, keys_for
from heartjax.fitness.knn.grid import EXACT_BITS, distance_bits
from heartjax.fitness.knn.neighbours import Stream


@dataclass(frozen=True)
class KNN:
    stream: Stream
    n_classes: int

    @property
    def votes(self) -> int:
        return self.stream.k

    def predict(self, data: Data, subsets: Subsets) -> jax.Array:
        """Return the votes for each class, or the neighbours' mean value."""
        keys = keys_for(data, subsets)
        tile = len(subsets.active)
        votes = lax.map(lambda panel: self._panel(data, panel, keys(panel), tile), data.panels)
        return votes.transpose(1, 0, 3, 2).reshape(votes.shape[1], -1, tile)

    def _panel(self, data: Data, panel: Panel, row_keys: RowKeys, tile: int) -> jax.Array:
        too_far = self.stream.distance_mask

        def as_keys(distances: jax.Array, tags: jax.Array) -> jax.Array:
            return distance_bits(distances, data.exponent_bits) & too_far | tags

        def block_keys(number: jax.Array, tags: jax.Array) -> list[jax.Array]:
            block = self._block(panel, number)

            def pair_tags() -> jax.Array:
                barred = _barred(take_rows(data.marks, block)[:, None], panel.marks[None])
                return tags[:, None] | jnp.where(barred, too_far, np.uint32(0))

            return row_keys(block, pair_tags, as_keys)

        labels, shape = take_rows(data.labels, panel.group), (tile, len(panel.scales))
        return self._vote(self.stream.nearest_labels(labels, block_keys, shape))

    def _block(self, panel: Panel, number: jax.Array) -> jax.Array:
        return panel.group * (self.stream.pages * self.stream.blocks) + number

    def _vote(self, labels: jax.Array) -> jax.Array:
        if not self.n_classes:
            return functools.reduce(jnp.add, labels)[None] / self.stream.k
        classes = lax.broadcasted_iota(labels.dtype, (self.n_classes, *labels.shape[1:]), 0)
        counter = jnp.int8 if self.stream.k < 128 else jnp.float32
        votes = [(label[None] == classes).astype(counter) for label in labels]
        return functools.reduce(jnp.add, votes)


@dataclass(frozen=True)
class KNNUnions:
    """`KNN.predict` for all unions of two lists of disjoint masks, on an exact grid.

    A union's distance is the sum of its halves', so a key costs one integer addition.
    """

    knn: KNN

    def __call__(self, data: Data, high: jax.Array, low: jax.Array) -> jax.Array:
        stream = self.knn.stream
        padding = ((0, 0), (0, len(data.weights) - high.shape[1]))
        halves = [jnp.pad(half, padding).astype(jnp.float32).T for half in (high, low)]
        furthest = 2.0**EXACT_BITS - 1

        def query_votes(query: Panel) -> jax.Array:
            first = self.knn._block(query, jnp.int32(0))
            codes, marks = (
                lax.dynamic_slice_in_dim(each, first, stream.pages * stream.blocks)
                for each in (data.codes, data.marks)
            )
            gaps = codes.transpose(0, 2, 1) - query.codes[None, None]
            terms = grid_terms(gaps, data.weights[None, None], query.scales)
            highs, lows = (jnp.minimum(product("brc,cm->brm", terms, h), furthest) for h in halves)
            highs = jnp.where(_barred(marks, query.marks)[..., None], furthest, highs)
            # Adding 2**23 leaves a whole number in the mantissa, and the shift drops the rest.
            highs, lows = (
                lax.bitcast_convert_type(half + 2.0**EXACT_BITS, jnp.uint32) << 9 >> 1
                for half in (highs, lows)
            )

            def block_keys(number: jax.Array, tags: jax.Array) -> list[jax.Array]:
                tagged, plain = take_rows(highs, number) | tags[:, None], take_rows(lows, number)
                return [tagged[row, :, None] + plain[row, None] for row in range(stream.block)]

            labels = take_rows(data.labels, query.group)
            return self.knn._vote(stream.nearest_labels(labels, block_keys, (len(high), len(low))))

        panels = data.panels
        queries = Panel(
            jnp.repeat(panels.group, panels.scales.shape[1]),
            panels.codes.transpose(0, 2, 1).reshape(-1, len(data.weights)),
            panels.scales.ravel(),
            panels.marks.ravel(),
        )
        votes = lax.map(query_votes, queries)
        return votes.reshape(*votes.shape[:2], -1).transpose(1, 0, 2)


def _barred(train_marks: jax.Array, query_marks: jax.Array) -> jax.Array:
    return (train_marks < 0) | (train_marks == query_marks)
