"""Bind KNN to a sample, in the shapes that suit a CPU or a GPU."""

import math

import numpy as np

from heartjax.fitness.arrays import even_split, padded_size
from heartjax.fitness.kernel import Kernel, Unions
from heartjax.fitness.models.knn import gram
from heartjax.fitness.models.knn.grid import lay_grid
from heartjax.fitness.models.knn.panels import lay_out, neighbour_bounds, splits_of
from heartjax.fitness.models.knn.predict import ParallelKNN, StreamedKNN
from heartjax.fitness.models.knn.stream import Stream
from heartjax.fitness.models.knn.tournament import Tournament
from heartjax.fitness.models.knn.unions import KNNUnions
from heartjax.fitness.sample import Sample
from heartjax.fitness.tiles import Cost, Range, Route, Tile, list_widths, route, within
from heartjax.layout import Layout

_TABULATED = 5  # columns whose 32 sums a CPU tabulates together
_MOST_TABULATED = 120  # with more columns, one product is faster
_LOW_HALF = 256
_HEAVY_SECONDS = 5e-5
_GPU_WIDTHS = (16, 32, 64)
_TALL_PAIRS = 2**20
_MOST_HALF = 11  # columns in each of a GPU's two look-up tables
_CACHED_BYTES = 2**25


def knn_kernel(sample: Sample, k: int, layout: Layout) -> Kernel:
    return (_for_gpu if layout.gpu else _for_cpu)(sample, k, layout)


def _for_cpu(sample: Sample, k: int, layout: Layout) -> Kernel:
    padding = -sample.matrix.shape[1] % _TABULATED
    columns = sample.matrix.shape[1] + padding
    tabulates = columns <= _MOST_TABULATED
    # With more than 16 queries a panel's terms vectorize better, but its look-ups leave the cache.
    width, block = 16 if tabulates else 32, 16 if k <= 5 else 48
    splits = splits_of(sample, width)
    panels = padded_size(max(len(each.queries) for each in splits), width) // width
    stream = Stream.over(padded_size(max(len(each.train) for each in splits)), k, block)
    grid = lay_grid(sample.matrix, neighbour_bounds(sample.matrix, splits, k), stream.place_bits)
    grid = grid._replace(
        codes=np.pad(grid.codes, ((0, 0), (0, padding))), weights=np.pad(grid.weights, (0, padding))
    )
    data, slots = lay_out(splits, grid, sample.targets, (panels, width, stream.all_blocks, block))

    queries = data.panels.scales.size
    vote_bytes = queries * max(4, 2 * sample.n_classes)
    seconds = _cpu_seconds(queries * stream.rows, columns, k)
    heavy = seconds > _HEAVY_SECONDS
    # Each width is compiled apart, which light problems do not repay.
    widths = list_widths(columns, saving=3)[0 if heavy else 1 :] if columns > 40 else ()
    unions = None
    most_high = within(layout.workspace, 64, 2 * _LOW_HALF * vote_bytes)
    # Lists round a distance once and unions once per column, so only one may serve.
    if grid.exact and stream.unrolled and tabulates and not widths and most_high >= 4:
        predict = KNNUnions(stream, sample.n_classes)
        unions = Unions(predict, most_high, _LOW_HALF, queries * stream.rows * k * 1e-11)
    preferred = 256 if tabulates or not heavy else 64
    tile = within(layout.workspace, preferred, 4 * vote_bytes + 16 * width * block)
    lists = [Route(each, Tile(1, min(tile, 32 if heavy else 128))) for each in widths]
    # Look-ups add in one order whatever the tile, so a small batch may use a smaller one.
    masks = Route(None, Tile(1, tile), Range(min(tile, 64), tile) if heavy and tabulates else None)
    knn = StreamedKNN(stream, sample.n_classes, _TABULATED if tabulates else None, layout)
    return Kernel(knn, data, slots, (*lists, masks), seconds, unions)


def _for_gpu(sample: Sample, k: int, layout: Layout) -> Kernel:
    columns, splits = sample.matrix.shape[1], splits_of(sample, 4)
    longest, most_rows = (
        padded_size(max(map(len, side)), 4, 64)
        for side in ([each.queries for each in splits], [each.train for each in splits])
    )
    tournament = Tournament.over(most_rows, k)
    rows, half = tournament.rows, -(-columns // 2)
    grid = lay_grid(
        sample.matrix, neighbour_bounds(sample.matrix, splits, k), tournament.place_bits
    )

    # A product of masks reads each pair's terms once for a group, which must outweigh them.
    group = int(np.clip(2 ** (2 * columns).bit_length(), 64, 256))
    widest = layout.workspace / 2 // (rows * (tournament.pair_bytes * group + 4 * columns))
    looks_up = grid.exact and tournament.unrolled and columns > 1 and half <= _MOST_HALF
    if looks_up:
        widest = min(widest, max(32, _CACHED_BYTES // (4 * rows << half)))
    panels, width = even_split(longest, max(1, int(widest)))
    data, slots = lay_out(splits, grid, sample.targets, (panels, width, 1, rows))
    queries = data.panels.scales.size

    # Each list is compiled and padded apart, which a narrow table repays only if it is tall.
    saving = 1.5 if queries * rows >= _TALL_PAIRS else 4
    grams = [each for each in _GPU_WIDTHS if columns >= saving * each and k <= gram.MOST_NEIGHBOURS]
    grams = [each for each in grams if gram.is_precise(sample.matrix, grid, each)]
    widths = [each for each in _GPU_WIDTHS if each in grams or columns >= 24 * each]

    memory = width * rows * tournament.pair_bytes + 8 * queries * (k + sample.n_classes)
    traffic, data_bytes = 9 * queries * rows, data.codes.nbytes + data.panels.codes.nbytes
    lists = [
        route(layout, each, 0, Cost(memory + 8 * each * rows, traffic, 28, 64, data_bytes))
        for each in widths
    ]
    arithmetic = queries * rows * columns / 10  # a GPU multiplies ten times for each byte it moves
    cost = Cost(
        memory, max(traffic, arithmetic), 24, group, data_bytes + 4 * columns * queries * rows
    )
    by_gram = gram.Gram(k, tuple(grams), most_rows, shared=len(splits) < len(sample.folds))
    return Kernel(
        ParallelKNN(
            tournament, sample.n_classes, by_gram, 16 << half if looks_up else math.inf, layout
        ),
        data,
        slots,
        routes=(*lists, route(layout, None, 0, cost, grid.exact)),
        seconds=_cpu_seconds(queries * rows, columns, k),
    )


def _cpu_seconds(pairs: int, columns: int, k: int) -> float:
    return pairs * (1.2 * k + 3 + (0.34 if columns <= _MOST_TABULATED else 0.4) * columns) * 1e-11
