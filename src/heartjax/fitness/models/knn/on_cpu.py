"""KNN in a CPU's layout."""

from dataclasses import dataclass, replace

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from heartjax.fitness.arrays import even_split, padded_size, take_rows
from heartjax.fitness.kernel import Kernel, Unions
from heartjax.fitness.masks import Subsets
from heartjax.fitness.models.knn.distances import listed_distances
from heartjax.fitness.models.knn.grid import distance_bits, lay_grid
from heartjax.fitness.models.knn.look_ups import TABULATED, Strips, masked_distances
from heartjax.fitness.models.knn.panels import (
    Data,
    Panel,
    barred,
    lay_out,
    neighbour_bounds,
    splits_of,
)
from heartjax.fitness.models.knn.stream import Stream
from heartjax.fitness.models.knn.unions import KNNUnions
from heartjax.fitness.models.knn.votes import by_slot, vote
from heartjax.fitness.sample import Sample
from heartjax.fitness.tiles import Range, Route, Tile, list_widths, within
from heartjax.layout import Layout

_MOST_IN_ONE_STRIP = 120  # columns
_STRIP = 32  # columns at most, where there are several strips
_LOW_HALF = 256
_HEAVY_SECONDS = 5e-5


@dataclass(frozen=True)
class StreamedKNN:
    """One panel and one block at a time, which stay in its cache."""

    stream: Stream
    n_classes: int | None  # see `vote`
    strips: int  # see `Strips`
    layout: Layout

    def __call__(self, data: Data, subsets: Subsets) -> jax.Array:
        stream, tile, width = self.stream, len(subsets.active), data.panels.scales.shape[1]
        too_far = stream.distance_mask
        listed = subsets.columns is not None
        looks_up = not listed and tile > 1
        strips = None if listed else Strips.of(subsets.active, data.weights, self.strips)
        if looks_up and self.strips > 1 and stream.unrolled:
            stream, data = _in_smaller_blocks(stream, data)

        def panel_votes(panel: Panel) -> jax.Array:
            to_block = (
                listed_distances(data, subsets, panel)
                if strips is None
                else masked_distances(data, strips, panel, self.layout)
            )

            def block_keys(number: jax.Array, places: jax.Array) -> list[jax.Array]:
                block = panel.split * stream.all_blocks + number

                def low_bits() -> jax.Array:
                    out = barred(take_rows(data.folds, block)[:, None], panel.folds[None])
                    return places[:, None] | jnp.where(out, too_far, np.uint32(0))

                distances = to_block(block)
                low = self.layout.stored(low_bits, block) if looks_up else low_bits()
                high = distance_bits(distances, data.exponent_bits) & too_far
                keys = high | low.reshape(1, *distances.shape[1:])
                if not looks_up:
                    return [keys[:, row] for row in range(stream.block)]
                keys = keys.reshape(tile, -1)
                return [keys[:, row * width : (row + 1) * width] for row in range(stream.block)]

            labels = take_rows(data.labels, panel.split)
            return vote(stream.nearest_labels(labels, block_keys, (tile, width)), self.n_classes)

        return by_slot(lax.map(panel_votes, data.panels))


def _in_smaller_blocks(stream: Stream, data: Data) -> tuple[Stream, Data]:
    """A wide table's blocks suit its lists. For fewer rows, a strip's tables stay in the cache."""
    parts, columns = 4, len(data.weights)
    block = stream.block // parts
    codes = data.codes.reshape(-1, columns, parts, block).swapaxes(1, 2)
    return (
        replace(stream, block=block, blocks=stream.blocks * parts),
        data._replace(codes=codes.reshape(-1, columns, block), folds=data.folds.reshape(-1, block)),
    )


def cpu_kernel(sample: Sample, k: int, n_classes: int | None, layout: Layout) -> Kernel | None:
    tables = -(-sample.matrix.shape[1] // TABULATED)
    narrow = tables * TABULATED <= _MOST_IN_ONE_STRIP
    strips, tables = (1, tables) if narrow else even_split(tables, _STRIP // TABULATED)
    columns = strips * tables * TABULATED
    padding = columns - sample.matrix.shape[1]
    # Lists vectorize better with 32 queries. Only a short strip's tables then stay in the cache.
    width, block = 16 if narrow else 32, 16 if k <= 5 else 48
    splits = splits_of(sample, width)
    panels = padded_size(max(len(each.queries) for each in splits), width) // width
    stream = Stream.over(padded_size(max(len(each.train) for each in splits)), k, block)
    grid = lay_grid(sample.matrix, neighbour_bounds(sample.matrix, splits, k), stream.place_bits)
    if grid is None:
        return None
    grid = grid._replace(
        codes=np.pad(grid.codes, ((0, 0), (0, padding))), weights=np.pad(grid.weights, (0, padding))
    )
    data, slots = lay_out(splits, grid, sample.targets, (panels, width, stream.all_blocks, block))

    queries = data.panels.scales.size
    vote_bytes = queries * (4 * k if n_classes is None else max(4, 2 * n_classes))
    seconds = cpu_seconds(queries * stream.rows, columns, k)
    heavy = seconds > _HEAVY_SECONDS
    # Each width is compiled apart, which light problems in full tiles do not repay.
    narrowest = 0 if heavy or layout.batch else 1
    # A look-up covers four columns, and costs less than one column of a list.
    widths = list_widths(columns, saving=6)[narrowest:]
    unions = None
    most_high = within(layout.workspace, 64, 2 * _LOW_HALF * vote_bytes)
    # Lists round a distance once and unions once per column, so only one may serve.
    if grid.exact and stream.unrolled and narrow and not widths and most_high >= 4:
        predict = KNNUnions(stream, n_classes)
        unions = Unions(predict, most_high, _LOW_HALF, queries * stream.rows * k * 1e-11)
    preferred = 256 if narrow or not heavy else 128
    if layout.batch:
        preferred = min(preferred, padded_size(layout.batch) if layout.batch > 1 else 1)
    tile = within(layout.workspace, preferred, 4 * vote_bytes + 16 * width * block)
    # Lists and look-ups add in one order whatever the tile, so a small batch may get a small one.
    size = min(tile, 32 if heavy else 128)
    lists = [
        Route(each, Tile(1, size), Range(size, size, snug=(8, 32), overhead=4)) for each in widths
    ]
    exact = Range(min(tile, 64) if heavy else tile, tile, snug=(32, 64, 128), overhead=48)
    masks = Route(None, Tile(1, tile), exact)
    knn = StreamedKNN(stream, n_classes, strips, layout)
    return Kernel(knn, data, slots, (*lists, masks), seconds, unions)


def cpu_seconds(pairs: int, columns: int, k: int) -> float:
    return pairs * (1.2 * k + 3 + 0.34 * columns) * 1e-11
