"""One tile's scores: a kernel's predictions, and the metric of them."""

import dataclasses
from dataclasses import dataclass
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from heartjax.fitness.arrays import Array, padded_size, stack_padded, take_rows
from heartjax.fitness.batch_metrics import BatchMetric, Predictions, Truth
from heartjax.fitness.kernel import Kernel, Predict
from heartjax.fitness.masks import Subsets
from heartjax.fitness.metrics import Metric
from heartjax.fitness.outputs import Output
from heartjax.fitness.sample import Sample
from heartjax.fitness.tiles import Route, Tile
from heartjax.layout import Layout


class ScorerArrays(NamedTuple):
    """One problem's data. With a leading axis on each array, it holds several problems."""

    data: object  # `Kernel.data`
    slots: Array  # (folds, rows): where the kernel puts each test row
    truth: Truth


@dataclass(frozen=True)
class TileScorer:
    """All that decides the program. Problems with equal ones and equal shapes share it."""

    predict: Predict
    output: Output
    metric: BatchMetric | None  # None gives the predictions, `(classes or 1, folds, rows, subsets)`
    routes: tuple[Route, ...]
    layout: Layout

    def measure(self, scores: jax.Array, arrays: ScorerArrays) -> jax.Array:
        """Apply the metric to what the kernel predicted."""
        scores = jax.vmap(take_rows, (0, None))(scores, arrays.slots)
        if self.metric is None:
            return scores
        # Only for two subsets or more does XLA divide by way of a reciprocal, which rounds apart.
        if lone := scores.shape[-1] == 1:
            scores = jnp.pad(scores, [(0, 0)] * 3 + [(0, 1)])
        values = self.metric(Predictions(scores, self.output, self.layout), arrays.truth)
        return lax.optimization_barrier(values)[:1] if lone else values

    def __call__(self, problems: ScorerArrays, owners: jax.Array, tile: Subsets) -> jax.Array:
        """Score `(groups, size, ...)` subsets, each group on the problem that `owners` names.

        The last axis of the result is the subsets, one group after another. The barriers keep the
        code around a tile from changing how XLA fuses it, and so how it rounds.
        """
        if len(owners) == 1:
            arrays = jax.tree.map(lambda leaf: _one_of(leaf, owners[0]), problems)
            inputs = lax.optimization_barrier((arrays, jax.tree.map(lambda leaf: leaf[0], tile)))
            return lax.optimization_barrier(self._score(*inputs))
        inputs = lax.optimization_barrier(
            (jax.tree.map(lambda leaf: take_rows(leaf, owners), problems), tile)
        )
        scores = lax.optimization_barrier(jax.vmap(self._score, out_axes=-2)(*inputs))
        return scores.reshape(*scores.shape[:-2], -1)

    def alone(self, tile: Tile, problem: ScorerArrays, subsets: Subsets) -> jax.Array:
        """Score one tile's worth of `(subsets, ...)`, all on a stack of one problem."""
        grouped = jax.tree.map(lambda leaf: leaf.reshape(*tile, -1), subsets)
        return self(problem, jnp.zeros(tile.groups, jnp.int32), grouped)

    def _score(self, arrays: ScorerArrays, subsets: Subsets) -> jax.Array:
        return self.measure(self.predict(arrays.data, subsets), arrays)


def bind(
    kernel: Kernel, output: Output, metric: Metric, sample: Sample, layout: Layout
) -> tuple[TileScorer, ScorerArrays]:
    """Join a kernel and a metric. Folds too small for the metric become one."""
    truths = sample.truths
    sizes = [len(kernel.slots)] if metric.pools(truths) else [len(each) for each in truths]
    width = max(sizes) if max(sizes) < 4 else padded_size(max(sizes))
    slots, real = stack_padded(np.split(kernel.slots, np.cumsum(sizes)[:-1]), width)
    values = np.zeros(slots.shape, np.float32)
    values[real] = np.concatenate(truths)
    routes = kernel.routes
    if not metric.counted:
        routes = tuple(dataclasses.replace(each, exact=None) for each in routes)
    scorer = TileScorer(kernel.predict, output, metric.batched, routes, layout)
    return scorer, ScorerArrays(kernel.data, slots, Truth(values, real))


def _one_of(stacked: jax.Array, place: jax.Array) -> jax.Array:
    return stacked[0] if len(stacked) == 1 else take_rows(stacked, place)
