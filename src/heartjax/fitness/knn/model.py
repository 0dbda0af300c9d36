"""The KNN kernel: squared distances for a tile of subsets, streamed into the k nearest.

The earlier training row wins a tied distance, and the lowest class a tied vote.
"""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from heartjax.fitness.kernel import Subsets, product, take_rows
from heartjax.fitness.knn.grid import EXACT_BITS, UNIT, distance_bits
from heartjax.fitness.knn.neighbours import Stream

PART = 5  # columns whose 32 sums are tabulated together
MOST_TABULATED = 120  # above this many columns, one product is faster than look-ups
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


BlockDistances = Callable[[jax.Array], jax.Array]


@dataclass(frozen=True)
class KNN:
    stream: Stream
    n_classes: int

    def predict(self, data: Data, subsets: Subsets) -> jax.Array:
        """Return the votes for each class, or the neighbours' mean value."""
        padding = len(data.weights) - subsets.active.shape[1]
        if subsets.columns is not None:
            distances = functools.partial(_listed_distances, data, subsets)
        else:
            masks = jnp.pad(subsets.active, ((0, 0), (0, padding)))
            narrow = len(data.weights) <= MOST_TABULATED
            add_up = _sum_by_look_up(masks) if narrow else _sum_by_product(masks)
            distances = functools.partial(_masked_distances, data, add_up)
        tile = len(subsets.active)
        votes = lax.map(lambda panel: self._panel(data, panel, distances(panel), tile), data.panels)
        return votes.transpose(1, 0, 3, 2).reshape(votes.shape[1], -1, tile)

    @property
    def votes(self) -> int:
        return self.stream.k

    def _panel(self, data: Data, panel: Panel, distances: BlockDistances, tile: int) -> jax.Array:
        width = len(panel.scales)

        def block_keys(number: jax.Array, tags: jax.Array) -> list[jax.Array]:
            block = self._block(panel, number)
            barred = _barred(take_rows(data.marks, block)[:, None], panel.marks[None])
            tags = tags[:, None] | jnp.where(barred, self.stream.distance_mask, np.uint32(0))
            bits = distance_bits(distances(block), data.exponent_bits)
            keys = bits & self.stream.distance_mask | tags.reshape(1, *bits.shape[1:])
            keys = keys.reshape(tile, -1)
            return [keys[:, row * width : (row + 1) * width] for row in range(len(tags))]

        labels = take_rows(data.labels, panel.group)
        return self._vote(self.stream.nearest_labels(labels, block_keys, (tile, width)))

    def _block(self, panel: Panel, number: jax.Array) -> jax.Array:
        return panel.group * (self.stream.pages * self.stream.blocks) + number

    def _vote(self, labels: jax.Array) -> jax.Array:
        if not self.n_classes:
            return functools.reduce(jnp.add, labels)[None] / self.stream.k
        classes = lax.broadcasted_iota(labels.dtype, (self.n_classes, *labels.shape[1:]), 0)
        votes = [(label[None] == classes).astype(jnp.float32) for label in labels]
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
            terms = _terms(gaps, data.weights[None, None], query.scales)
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


def _terms(gaps: jax.Array, weights: jax.Array, scales: jax.Array) -> jax.Array:
    return jnp.minimum(jnp.rint(gaps * gaps * weights * scales), _LARGEST_TERM)


def _masked_distances(data: Data, add_up: Callable, panel: Panel) -> BlockDistances:
    def distances(block: jax.Array) -> jax.Array:
        gaps = take_rows(data.codes, block)[:, :, None] - panel.codes[:, None]
        terms = _terms(gaps, data.weights[:, None, None], panel.scales[None, None]) * UNIT
        return add_up(terms.reshape(len(terms), -1))

    return distances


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


def _listed_distances(data: Data, subsets: Subsets, panel: Panel) -> BlockDistances:
    """Touch only the listed columns, so that the cost does not depend on the table's width."""
    weights = jnp.where(subsets.active, subsets.pick(data.weights), 0.0)
    queries = subsets.pick(panel.codes)
    columns, block_rows = data.codes.shape[1:]

    def distances(block: jax.Array) -> jax.Array:
        codes = take_rows(data.codes.reshape(-1, block_rows), subsets.columns + block * columns)
        total: Any = 0.0
        for place in range(weights.shape[1]):
            gaps = codes[:, place, :, None] - queries[:, place, None]
            total += gaps * gaps * weights[:, place, None, None]
        return jnp.rint(total * panel.scales[None, None]) * UNIT

    return distances
