"""Neighbours for short lists of columns on a GPU, from one product of the rows.

`|a - b|**2 = |a|**2 - 2 a.b + |b|**2` is several times cheaper there than taking differences, but
it rounds equal distances apart. So all rows within the rounding error of the k-th distance count as
tied, and the earliest win. That serves only where the error is within the margin of a tie.
"""

import math
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from heartjax.fitness.arrays import product, take_rows
from heartjax.fitness.masks import Subsets
from heartjax.fitness.models.knn.grid import DISTANCE_TIE, Grid
from heartjax.fitness.models.knn.panels import Data, Panel, barred
from heartjax.fitness.models.knn.smallest import by_merging

MOST_NEIGHBOURS = 8
_BLOCK = 32
_FAR = 1e30
_RANK_SHIFT = 28  # a key is "surely near", "tied" or "far", above the row's number


def relative_error(width: int) -> float:
    """Bounds the gap between two equal distances, as a share of `|a|**2` plus the distance.

    Rounding errors add up as the root of their number. This is at least eight standard deviations.
    """
    return 4 * math.sqrt(width) * 2.0**-24


def is_precise(matrix: np.ndarray, grid: Grid, width: int) -> bool:
    """Whether the error stays within a tie's margin, for any row and any `width` columns."""
    squares = (matrix - grid.centre) ** 2

    def largest_sum(squares: np.ndarray) -> float:
        return np.partition(squares, -width)[:, -width:].sum(1).max()

    error = relative_error(width)
    if 20 * error * largest_sum(squares) < grid.spacing:  # no other distance is that near
        return True
    # The margin shrinks with the span of a subset's widest column. Both sums bound the worst case.
    spans = np.ptp(matrix, axis=0)
    units, order = np.where(spans > 0, np.minimum(spans, 1), 1) ** 2, spans.argsort()
    among_narrower = (squares[:, order].cumsum(axis=1) / units[order]).max()
    return 1.25 * error * min(largest_sum(squares / units), among_narrower) <= DISTANCE_TIE


class Gram(NamedTuple):
    k: int
    widths: tuple[int, ...]  # the lists for which it is precise enough
    rows: int  # the most training rows in a split
    shared: bool  # whether all folds share one split, whose training rows hold the queries too


def nearest_rows(gram: Gram, data: Data, subsets: Subsets, panel: Panel) -> list[jax.Array]:
    """Return k arrays of rows, each `(subsets, queries)`."""
    assert subsets.columns is not None
    k, (columns, rows) = gram.k, data.codes.shape[1:]
    padding = (0, max(k * _BLOCK - gram.rows, -gram.rows % _BLOCK))
    train = take_rows(data.codes.reshape(-1, rows), subsets.columns + panel.split * columns)
    train = jnp.pad(train[..., : gram.rows], ((0, 0), (0, 0), padding))
    folds = jnp.pad(take_rows(data.folds, panel.split)[: gram.rows], padding, constant_values=-1)
    weights = jnp.where(subsets.active, subsets.pick(data.weights), 0.0)[..., None]
    queries = subsets.pick(panel.codes)

    # `|a|**2` is the same for all of a query's rows, so it is left out.
    train_norms = jnp.where(folds[None, None] < 0, _FAR, (weights * train**2).sum(1, keepdims=True))
    query_norms = (weights * queries**2).sum(1)[..., None]
    distances = product(
        "mcq,mcr->mqr",
        jnp.pad(-2 * weights * queries, ((0, 0), (0, 1), (0, 0)), constant_values=1),
        jnp.concatenate([train, train_norms], axis=1),
    )
    if gram.shared:
        distances = jnp.where(
            barred(folds[None, None], panel.folds[None, :, None]), _FAR, distances
        )

    def earliest(distances: jax.Array, numbers: jax.Array) -> list[jax.Array]:
        kth = by_merging(distances, k, 2)[-1][..., None]
        error = relative_error(train.shape[1]) * (query_norms + jnp.abs(kth + query_norms))
        ranks = jnp.where(distances < kth - error, 0, jnp.where(distances <= kth + error, 1, 2))
        keys = ranks.astype(jnp.int32) << _RANK_SHIFT | numbers
        return [key & 2**_RANK_SHIFT - 1 for key in by_merging(keys, k, 2)]

    # The k nearest rows lie in the k blocks whose own nearest rows are the nearest.
    blocks = distances.reshape(*distances.shape[:2], -1, _BLOCK)
    minima = blocks.min(3)
    chosen = jnp.stack(earliest(minima, lax.broadcasted_iota(jnp.int32, minima.shape, 2)), 2)
    candidates = jax.vmap(jax.vmap(take_rows))(blocks, chosen)
    numbers = chosen[..., None] * _BLOCK + lax.broadcasted_iota(jnp.int32, candidates.shape, 3)
    return earliest(lax.collapse(candidates, 2), lax.collapse(numbers, 2))
