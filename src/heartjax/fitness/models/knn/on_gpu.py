"""KNN in a GPU's layout."""

import math
from dataclasses import dataclass

import jax
import jax.numpy as jnp
import numpy as np

from heartjax.fitness.arrays import even_split, map_in_batches, padded_size, take_rows
from heartjax.fitness.kernel import Kernel
from heartjax.fitness.masks import Subsets
from heartjax.fitness.models.knn.distances import (
    LARGEST_TERM,
    by_product,
    keys_by_halves,
    listed_distances,
    pair_terms,
)
from heartjax.fitness.models.knn.gram import MOST_NEIGHBOURS, Gram, is_precise, nearest_rows
from heartjax.fitness.models.knn.grid import Grid, distance_bits, lay_grid
from heartjax.fitness.models.knn.on_cpu import cpu_seconds
from heartjax.fitness.models.knn.panels import (
    Data,
    Panel,
    barred,
    lay_out,
    neighbour_bounds,
    splits_of,
)
from heartjax.fitness.models.knn.tournament import Tournament
from heartjax.fitness.models.knn.votes import by_slot, vote
from heartjax.fitness.sample import Sample
from heartjax.fitness.tiles import Cost, gpu_route
from heartjax.layout import Layout

_WIDTHS = (16, 32, 64)
_TALL_PAIRS = 2**20
_PAIR_TRAFFIC = 9  # bytes: a distance is written and read, and a few go on to the next round
_PRODUCTS_PER_BYTE = 10  # multiplications in the time that a GPU moves one byte
_DIFFERENCES_SAVING = 24  # a list's differences beat a product of this many times its columns
_MOST_HALF = 11  # columns in each of two look-up tables
_SUBSETS_PER_ENTRY = 16  # so many repay building those tables
_CACHED_BYTES = 2**25


@dataclass(frozen=True)
class ParallelKNN:
    """All training rows at once, and as many panels as fit in the workspace."""

    tournament: Tournament
    n_classes: int | None  # see `vote`
    gram: Gram
    least_looked_up: float  # from this many subsets on, `keys_by_halves` repays its tables
    layout: Layout

    def __call__(self, data: Data, subsets: Subsets) -> jax.Array:
        (tile, width), (columns, rows) = subsets.active.shape, data.codes.shape[1:]
        listed, queries = subsets.columns is not None, data.panels.scales.shape[1]
        looks_up = not listed and tile >= self.least_looked_up
        tournament, shape = self.tournament, (*self.tournament.shape, queries)

        def keys(panel: Panel) -> jax.Array:
            out = barred(take_rows(data.folds, panel.split)[:, None], panel.folds[None])[None]
            if listed:
                distances = listed_distances(data, subsets, panel)(panel.split)
                distances = jnp.where(out, LARGEST_TERM, distances)
            else:
                terms = pair_terms(take_rows(data.codes, panel.split), data.weights, panel)
                terms = jnp.where(out, LARGEST_TERM, terms)
                if looks_up:
                    terms = terms.reshape(columns, *shape)
                    return keys_by_halves(subsets.active, terms, tournament.places(queries))
                distances = by_product(subsets.active, terms.reshape(columns, -1))
            return tournament.keys(
                distance_bits(distances.reshape(tile, *shape), data.exponent_bits)
            )

        def panel_votes(panel: Panel) -> jax.Array:
            if listed and width in self.gram.widths:
                nearest = nearest_rows(self.gram, data, subsets, panel)
            else:
                nearest = tournament.nearest_rows(keys(panel))
            labels = take_rows(data.labels, panel.split)
            return vote([take_rows(labels, rows) for rows in nearest], self.n_classes)

        each = queries * rows * (tournament.pair_bytes * tile + (0 if listed else 4 * columns))
        at_once = 1 if looks_up else max(1, int(self.layout.workspace // each))
        return by_slot(map_in_batches(panel_votes, data.panels, at_once))


def gpu_kernel(sample: Sample, k: int, n_classes: int | None, layout: Layout) -> Kernel | None:
    columns, splits = sample.matrix.shape[1], splits_of(sample, 4)
    most_queries = padded_size(max(len(each.queries) for each in splits), step=4, share=64)
    most_rows = padded_size(max(len(each.train) for each in splits), step=4, share=64)
    tournament = Tournament.over(most_rows, k)
    rows, half = tournament.rows, -(-columns // 2)
    bounds = neighbour_bounds(sample.matrix, splits, k)
    grid = lay_grid(sample.matrix, bounds, tournament.place_bits)
    if grid is None:
        return None

    # A product of masks reads each pair's terms once for a group, which must outweigh them.
    group = int(np.clip(2 ** (2 * columns).bit_length(), 64, 256))
    widest = layout.workspace / 2 // (rows * (tournament.pair_bytes * group + 4 * columns))
    least_looked_up = math.inf
    if grid.exact and tournament.unrolled and columns > 1 and half <= _MOST_HALF:
        least_looked_up = _SUBSETS_PER_ENTRY * 2**half
        widest = min(widest, max(32, _CACHED_BYTES // (4 * rows * 2**half)))
    panels, width = even_split(most_queries, max(1, int(widest)))
    data, slots = lay_out(splits, grid, sample.targets, (panels, width, 1, rows))
    queries = data.panels.scales.size
    pairs = queries * rows

    gram_widths = _gram_widths(sample.matrix, grid, k, pairs)
    gram = Gram(k, gram_widths, most_rows, shared=len(splits) < len(sample.folds))
    outputs = 2 * k + sample.n_classes if n_classes is None else n_classes
    memory = width * rows * tournament.pair_bytes + 8 * queries * (k + outputs)
    codes = data.codes.nbytes + data.panels.codes.nbytes
    lists = {
        each: Cost(memory + 8 * each * rows, _PAIR_TRAFFIC * pairs, launches=28, group_memory=codes)
        for each in _WIDTHS
        if each in gram_widths or columns >= _DIFFERENCES_SAVING * each
    }
    traffic = pairs * max(_PAIR_TRAFFIC, columns / _PRODUCTS_PER_BYTE)
    masks = Cost(
        memory, traffic, launches=24, group=group, group_memory=codes + 4 * columns * pairs
    )
    routes = [gpu_route(layout, each, cost) for each, cost in lists.items()]
    return Kernel(
        ParallelKNN(tournament, n_classes, gram, least_looked_up, layout),
        data,
        slots,
        routes=(*routes, gpu_route(layout, None, masks, grid.exact)),
        seconds=cpu_seconds(pairs, columns, k),
    )


def _gram_widths(matrix: np.ndarray, grid: Grid, k: int, pairs: int) -> tuple[int, ...]:
    """Each list is compiled and padded apart, which a narrow table repays only if it is tall."""
    widest = matrix.shape[1] / (1.5 if pairs >= _TALL_PAIRS else 4) if k <= MOST_NEIGHBOURS else 0
    return tuple(each for each in _WIDTHS if each <= widest and is_precise(matrix, grid, each))
