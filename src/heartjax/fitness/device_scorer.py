"""Score column masks on a JAX kernel, in tiles of one fixed shape."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import jax
import numpy as np

from heartjax import devices
from heartjax.fitness.batch_metrics import BatchMetric, Predictions, Truth
from heartjax.fitness.kernel import (
    Kernel,
    Model,
    Sample,
    Subsets,
    padded_size,
    sizes_of,
    stack_padded,
    take_rows,
)
from heartjax.fitness.metrics import Metric


class _Arrays(NamedTuple):
    model: Any
    slots: Any  # (folds, rows): where the model puts each test row
    truth: Truth


@dataclass(frozen=True)
class _Program:
    """One tile's scores. Equal programs share their compilation."""

    model: Model
    metric: BatchMetric | None  # None returns the model's own output
    unions: Callable[[Any, jax.Array, jax.Array], jax.Array] | None = None

    def __call__(self, arrays: _Arrays, tile: Any) -> jax.Array:
        if self.unions:
            scores = self.unions(arrays.model, *tile)
        else:
            scores = self.model.predict(arrays.model, tile)
        scores = jax.vmap(take_rows, (0, None))(scores, arrays.slots)
        if self.metric is None:
            return scores
        return self.metric(Predictions(scores, self.model.votes), arrays.truth)


class DeviceScorer:
    """A kernel and a metric, bound to a sample."""

    def __init__(self, kernel: Kernel, metric: Metric, sample: Sample):
        self.kernel, self.seconds = kernel, kernel.seconds
        self._metric = metric
        # Sums of floats depend on the tile's shape, so other metrics keep to one shape.
        self._counts_only = (
            metric.needs in ("class", "ranking") and metric.name != "matthews_corrcoef"
        )
        self.enumerator = kernel.enumerator if self._counts_only else None
        truths = [sample.targets[test] for _, test in sample.folds]
        sizes = [len(kernel.slots)] if metric.pools(truths) else [len(each) for each in truths]
        width = max(sizes) if max(sizes) < 4 else padded_size(max(sizes))
        slots, self._real = stack_padded(np.split(kernel.slots, np.cumsum(sizes)[:-1]), width)
        values = np.zeros(slots.shape, np.float32)
        values[self._real] = np.concatenate(truths)
        self._arrays = devices.replicate(_Arrays(kernel.data, slots, Truth(values, self._real)))

    def scores(self, columns: np.ndarray) -> np.ndarray:
        """Return the metric for each of `(subsets, columns)` masks."""
        scores = np.empty(len(columns), np.float32)
        for places, values in self._run(self._metric.batched, columns):
            scores[places] = values
        return scores

    def outputs(self, columns: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
        """Yield each mask's number and its scores for the test rows, `(classes or 1, rows)`."""
        for places, values in self._run(None, columns):
            yield from zip(places.tolist(), np.moveaxis(values[:, self._real], 2, 0), strict=True)

    def union_scores(self, high: np.ndarray, low: np.ndarray) -> Iterator[np.ndarray]:
        """Yield the metric for all unions of `high` and `low` masks, by `high`, in pieces."""
        assert self.enumerator is not None
        size = max(1, min(self.enumerator.most_high, len(high) // 2))
        program = _Program(self.kernel.model, self._metric.batched, self.enumerator.predict)
        return devices.run_tiles(
            program, self._arrays, lambda at: (high[at * size :][:size], low), len(high) // size
        )

    def _run(
        self, metric: BatchMetric | None, columns: np.ndarray
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """A subset's size alone decides which program scores it, so it has one score."""
        widths = self.kernel.list_widths
        if not widths:
            yield from self._run_route(metric, columns, np.arange(len(columns)), None)
            return
        routes = np.searchsorted(widths, sizes_of(columns))
        for route in np.unique(routes):
            width = widths[route] if route < len(widths) else None
            yield from self._run_route(metric, columns, np.flatnonzero(routes == route), width)

    def _run_route(
        self, metric: BatchMetric | None, columns: np.ndarray, places: np.ndarray, width: int | None
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        size = self._tile(len(places), width is not None)

        def tile_at(number: int) -> Subsets:
            masks = columns.take(places.take(np.arange(size) + number * size, mode="clip"), axis=0)
            return Subsets(masks) if width is None else _as_lists(masks, width)

        program = _Program(self.kernel.model, metric)
        tiles = devices.run_tiles(program, self._arrays, tile_at, -(-len(places) // size))
        for number, values in enumerate(tiles):
            filled = places[number * size :][:size]
            yield filled, values[..., : len(filled)]

    def _tile(self, count: int, listed: bool) -> int:
        kernel = self.kernel
        if listed:
            return kernel.list_tile or kernel.tile
        few = self._counts_only and count <= kernel.tile * 3 // 4 * devices.cores()
        return (few and kernel.small_tile) or kernel.tile


def _as_lists(masks: np.ndarray, width: int) -> Subsets:
    active = np.arange(width) < sizes_of(masks)[:, None]
    index = np.zeros(active.shape, np.int32)
    index[active] = np.flatnonzero(masks) % masks.shape[1]
    return Subsets(active, index)
