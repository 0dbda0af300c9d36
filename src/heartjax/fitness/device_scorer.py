"""Score the host's column masks on a kernel: the host cuts the tiles, and spreads them out."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import jax
import numpy as np

from heartjax import devices, threads
from heartjax.fitness.kernel import Kernel
from heartjax.fitness.masks import Subsets, as_subsets, sizes_of
from heartjax.fitness.metrics import Metric
from heartjax.fitness.outputs import Output
from heartjax.fitness.sample import Sample
from heartjax.fitness.tile_scorer import ScorerArrays, TileScorer, bind
from heartjax.fitness.tiles import Range, Route, Tile
from heartjax.layout import Layout


class DeviceScorer:
    """A kernel and a metric, bound to a sample.

    Attributes:
        tiles: The program.
        arrays: Its data on the device, as a stack of one problem.
        seconds: `Kernel.seconds`.
        unions: The kernel's shortcut for tables, if the metric can use it.
    """

    def __init__(
        self, kernel: Kernel, output: Output, metric: Metric, sample: Sample, layout: Layout
    ):
        self.tiles, arrays = bind(kernel, output, metric, sample, layout)
        self.arrays = jax.device_put(jax.tree.map(lambda leaf: np.asarray(leaf)[None], arrays))
        self.seconds, self.unions = kernel.seconds, kernel.unions if metric.counted else None
        self._everywhere, self._real = devices.replicate(self.arrays), arrays.truth.real

    def scores(self, columns: np.ndarray, snug: bool = False) -> np.ndarray:
        """Return the metric for each of `(subsets, columns)` masks."""
        scores = np.empty(len(columns), np.float32)
        for places, values in self._run(self.tiles, columns, snug):
            scores[places] = values
        return scores

    def outputs(self, columns: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
        """Yield each mask's number and its scores for the test rows, `(classes or 1, rows)`."""
        for places, values in self._run(replace(self.tiles, metric=None), columns):
            yield from zip(places.tolist(), np.moveaxis(values[:, self._real], 2, 0), strict=True)

    def union_scores(self, high: np.ndarray, low: np.ndarray) -> Iterator[np.ndarray]:
        """Yield the metric for all unions of `high` and `low` masks, by `high`, in pieces."""
        assert self.unions is not None
        size = max(1, min(self.unions.most_high, len(high) // 2))
        program = _UnionsTile(self.tiles, self.unions.predict)
        return devices.run_tiles(
            program, self._everywhere, lambda at: (high[at * size :][:size], low), len(high) // size
        )

    def _run(
        self, tiles: TileScorer, columns: np.ndarray, snug: bool = False
    ) -> Iterator[tuple[np.ndarray, ...]]:
        widths = [route.width for route in tiles.routes if route.width]
        numbers = np.searchsorted(widths, sizes_of(columns)) if widths else np.zeros(len(columns))
        for number, route in enumerate(tiles.routes):
            if len(places := np.flatnonzero(numbers == number)):
                tile = _tile_for(route, len(places), tiles.layout)
                if snug and route.exact and route.exact.snug:
                    tile = Tile(1, 1 if len(columns) == 1 else _snug_size(route.exact, len(places)))
                yield from self._run_route(tiles, route, tile, columns, places)

    def _run_route(
        self, tiles: TileScorer, route: Route, tile: Tile, columns: np.ndarray, places: np.ndarray
    ) -> Iterator[tuple[np.ndarray, ...]]:
        size = tile.subsets

        def tile_at(number: int) -> Subsets:
            masks = columns.take(places.take(np.arange(size) + number * size, mode="clip"), axis=0)
            return as_subsets(masks, route.width)

        program, count = _OneTile(tiles, tile), -(-len(places) // size)
        for number, values in enumerate(
            devices.run_tiles(program, self._everywhere, tile_at, count)
        ):
            filled = places[number * size :][:size]
            yield filled, values[..., : len(filled)]


@dataclass(frozen=True)
class _OneTile:
    tiles: TileScorer
    tile: Tile

    def __call__(self, arrays: ScorerArrays, subsets: Subsets) -> jax.Array:
        return self.tiles.alone(self.tile, arrays, subsets)


@dataclass(frozen=True)
class _UnionsTile:
    tiles: TileScorer
    predict: Callable[[Any, jax.Array, jax.Array], jax.Array]

    def __call__(self, problems: ScorerArrays, halves: tuple[Any, Any]) -> jax.Array:
        arrays = jax.tree.map(lambda leaf: leaf[0], problems)
        return self.tiles.measure(self.predict(arrays.data, *halves), arrays)


def _snug_size(exact: Range, count: int) -> int:
    sizes = [exact.most, *(size for size in exact.snug if size < exact.most)]
    return min(sizes, key=lambda size: -(-count // size) * (size + exact.overhead))


def _tile_for(route: Route, count: int, layout: Layout) -> Tile:
    """Each size is compiled apart, so there are only two: one for a few subsets, and the usual."""
    if route.exact is None:
        return route.tile
    least = route.exact.least
    few = 8 * least if layout.gpu else route.tile.subsets * 3 // 4 * threads.cores()
    return Tile(1, least if count <= few else route.tile.subsets)
