"""`weights="distance"`: either layout finds the nearest rows, and this weighs them.

A key's distance is fine enough to choose the neighbours, but not to divide by. So the distances to
those few are measured again.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from heartjax.fitness.arrays import Array, map_in_batches, padded_size, take_rows
from heartjax.fitness.kernel import NEVER, Kernel, Predict
from heartjax.fitness.masks import Subsets
from heartjax.fitness.sample import Sample
from heartjax.layout import Layout

VOTE_TIE = 1e-5  # a class that is behind by less than this share of the leader's weight ties
_CPU_CELLS = 2**16  # gaps measured at once
_BYTES_PER_CELL = 64  # a few arrays of gaps, in a quarter of the workspace


class WeightedData(NamedTuple):
    search: object  # the data of the kernel that finds the neighbours
    slots: Array  # (tests,): where that kernel puts each test row
    tests: Array  # (tests,): their row numbers
    # Two floats hold each cell, so that the gap between close rows keeps its digits.
    rounded: Array  # (samples, columns)
    remainders: Array  # (samples, columns)
    targets: Array  # (samples,)


@dataclass(frozen=True)
class WeightedKNN:
    nearest_rows: Predict
    n_classes: int  # 0 gives the neighbours' weighted mean
    cells_at_once: int

    def __call__(self, data: WeightedData, subsets: Subsets) -> jax.Array:
        """Return the log of each class's weight, or the predicted values."""
        nearest = self.nearest_rows(data.search, subsets).astype(jnp.int32)
        nearest = take_rows(nearest.swapaxes(0, 1), data.slots)  # (tests, k, subsets)
        squares = map_in_batches(
            lambda pair: _squared_distances(data, subsets, *pair),
            (data.tests, nearest),
            max(1, self.cells_at_once // (nearest.shape[1] * subsets.active.size)),
        )
        weights, labels = _weights(squares), take_rows(data.targets, nearest)
        if not self.n_classes:
            return ((weights * labels).sum(1) / weights.sum(1))[None]
        classes = jnp.arange(self.n_classes, dtype=jnp.float32)[:, None, None, None]
        votes = jnp.where(labels[None] == classes, weights[None], 0.0).sum(2)
        most = votes.max(0, keepdims=True)
        behind = jnp.where(votes >= most * (1 - VOTE_TIE), 0.0, jnp.log(votes / most))
        return jnp.maximum(behind, NEVER)


def weighted_kernel(
    build: Callable[[Sample], Kernel | None], sample: Sample, layout: Layout
) -> Kernel | None:
    """Wrap a kernel that returns its neighbours' labels. Given row numbers, it names the rows."""
    search = build(sample._replace(targets=np.arange(len(sample.matrix))))
    if search is None:
        return None
    centred = _padded(sample.matrix - np.median(sample.matrix, axis=0))
    rounded = centred.astype(np.float32)
    data = WeightedData(
        search.data,
        _padded(search.slots).astype(np.int32),
        _padded(sample.test_rows).astype(np.int32),
        rounded,
        (centred - rounded).astype(np.float32),
        _padded(sample.targets).astype(np.float32),
    )
    groups = max(each.tile.groups for each in search.routes)
    cells = layout.workspace // (_BYTES_PER_CELL * groups) if layout.gpu else _CPU_CELLS
    return Kernel(
        WeightedKNN(search.predict, sample.n_classes, cells),
        data,
        np.arange(len(search.slots)),
        # Weights are no whole numbers, so each route keeps to one tile.
        tuple(replace(each, exact=None) for each in search.routes),
        2 * search.seconds,
    )


def _padded(rows: np.ndarray) -> np.ndarray:
    """Repeat the last row, so that similar samples share a program."""
    return rows.take(np.arange(padded_size(len(rows))), axis=0, mode="clip")


def _squared_distances(
    data: WeightedData, subsets: Subsets, test: Array, nearest: jax.Array
) -> jax.Array:
    """From one test row to `(k, subsets)` rows, each over its subset's columns."""

    def cells(matrix: Array, rows: Array) -> jax.Array:
        if subsets.columns is None:
            return take_rows(matrix, rows)
        return take_rows(matrix.ravel(), rows[..., None] * matrix.shape[1] + subsets.columns[None])

    rough, fine = (
        cells(part, nearest) - cells(part, test[None, None])
        for part in (data.rounded, data.remainders)
    )
    return jnp.where(subsets.active[None], (rough + fine) ** 2, 0.0).sum(2)


def _weights(squares: jax.Array) -> jax.Array:
    """One over the distance, with the nearest at 1. Any rows at no distance share the whole say."""
    least = squares.min(1, keepdims=True)
    return jnp.where(squares == least, 1.0, jnp.sqrt(least) / jnp.sqrt(squares))
