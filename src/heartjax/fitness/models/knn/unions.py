"""KNN for all unions of two lists of disjoint masks, which fills a subset table on a CPU."""

from dataclasses import dataclass

import jax
import jax.numpy as jnp
from jax import lax

from heartjax.fitness.arrays import product, take_rows
from heartjax.fitness.models.knn.distances import LARGEST_TERM, grid_terms
from heartjax.fitness.models.knn.grid import half_keys
from heartjax.fitness.models.knn.panels import Data, Panel, barred
from heartjax.fitness.models.knn.stream import Stream
from heartjax.fitness.models.knn.votes import vote


@dataclass(frozen=True)
class KNNUnions:
    """On an exact grid a union's distance is the sum of its halves', so a key is one addition."""

    stream: Stream
    n_classes: int | None

    def __call__(self, data: Data, high: jax.Array, low: jax.Array) -> jax.Array:
        stream = self.stream
        padding = ((0, 0), (0, len(data.weights) - high.shape[1]))
        halves = [jnp.pad(half, padding).astype(jnp.float32).T for half in (high, low)]

        def query_votes(query: Panel) -> jax.Array:
            codes, folds = (
                lax.dynamic_slice_in_dim(each, query.split * stream.all_blocks, stream.all_blocks)
                for each in (data.codes, data.folds)
            )
            gaps = codes.transpose(0, 2, 1) - query.codes[None, None]
            terms = grid_terms(gaps, data.weights[None, None], query.scales)
            highs, lows = (product("brc,cm->brm", terms, half) for half in halves)
            highs = jnp.where(barred(folds, query.folds)[..., None], LARGEST_TERM, highs)
            highs, lows = half_keys(highs), half_keys(lows)

            def block_keys(number: jax.Array, places: jax.Array) -> list[jax.Array]:
                placed, plain = take_rows(highs, number) | places[:, None], take_rows(lows, number)
                return [placed[row, :, None] + plain[row, None] for row in range(stream.block)]

            labels, shape = take_rows(data.labels, query.split), (len(high), len(low))
            return vote(stream.nearest_labels(labels, block_keys, shape), self.n_classes)

        panels = data.panels
        queries = Panel(
            jnp.repeat(panels.split, panels.scales.shape[1]),
            panels.codes.transpose(0, 2, 1).reshape(-1, len(data.weights)),
            panels.scales.ravel(),
            panels.folds.ravel(),
        )
        votes = lax.map(query_votes, queries)
        return votes.reshape(*votes.shape[:2], -1).transpose(1, 0, 2)
