"""Bind the KNN kernel to a sample."""

from typing import Any

import numpy as np

from heartjax import devices
from heartjax.fitness.kernel import (
    Enumerator,
    Kernel,
    Sample,
    departures,
    list_widths,
    padded_size,
    stack_padded,
)
from heartjax.fitness.knn.distances import PART, Data, Panel, tabulates
from heartjax.fitness.knn.grid import lay_grid
from heartjax.fitness.knn.model import KNN, KNNUnions
from heartjax.fitness.knn.neighbours import MOST_UNROLLED, Stream
from heartjax.fitness.knn.panels import cut_panels, group_folds, neighbour_reach

_LOW_HALF = 256
_HEAVY_SECONDS = 5e-5


def build(estimator: Any, sample: Sample) -> Kernel | None:
    """Return the kernel for uniform votes by Euclidean distance; None for other settings."""
    other = departures(estimator, free=("n_neighbors", "algorithm", "leaf_size", "n_jobs"))
    if other not in ({}, {"metric": "euclidean"}):
        return None
    k = int(estimator.n_neighbors)
    # With more than 16 queries a panel's terms vectorize better, but its look-ups leave the cache.
    width = 16 if tabulates(sample.matrix.shape[1]) else 32
    width, block = (width, 16 if k <= 5 else 48) if devices.on_cpu() else (64, 48)

    groups = group_folds(sample, width)
    panels = cut_panels(groups, width)
    stream = Stream.over(padded_size(max(len(group.train) for group in groups)), k, block)
    grid = lay_grid(sample.matrix, neighbour_reach(sample.matrix, groups, k), stream.tag_bits)

    padding = -len(grid.weights) % PART
    codes, weights = np.pad(grid.codes, ((0, 0), (0, padding))), np.pad(grid.weights, (0, padding))
    train, real = stack_padded([group.train for group in groups], stream.rows)
    marks, _ = stack_padded([group.train_marks for group in groups], stream.rows)
    data = Data(
        Panel(
            panels.groups,
            codes[panels.queries].transpose(0, 2, 1),
            panels.spread(grid.query_scales),
            panels.spread(np.concatenate([group.query_marks for group in groups])),
        ),
        codes[train.reshape(-1, block)].transpose(0, 2, 1),
        np.where(real, marks, -1).reshape(-1, block),
        sample.targets.astype(np.float32)[train],
        weights,
        np.uint32(grid.exponent_bits),
    )

    model, columns = KNN(stream, sample.n_classes), len(weights)
    pairs = panels.queries.size * stream.rows
    vote_bytes = panels.queries.size * max(4, 2 * sample.n_classes)
    seconds = pairs * (1.2 * k + 3 + (0.34 if tabulates(columns) else 0.4) * columns) * 1e-11
    heavy = seconds > _HEAVY_SECONDS
    # Each width is compiled apart, which light problems do not repay.
    widths = list_widths(columns, saving=3)[0 if heavy else 1 :] if columns > 40 else ()
    enumerator = None
    # Lists round a distance once and the enumerator once per column, so only one may serve.
    if grid.exponent_bits == 1 and k <= MOST_UNROLLED and tabulates(columns) and not widths:
        most_high = devices.tile_size(64, 2 * _LOW_HALF * vote_bytes, accelerator=1024)
        enumerator = Enumerator(KNNUnions(model), most_high, _LOW_HALF, pairs * k * 1e-11)
    preferred = 256 if tabulates(columns) or not heavy else 64
    tile = devices.tile_size(preferred, 4 * vote_bytes + 16 * width * block)
    small = min(tile, 32 if heavy else 128) if devices.on_cpu() else tile
    return Kernel(
        model,
        data,
        slots=np.flatnonzero(panels.real),
        tile=tile,
        seconds=seconds,
        list_widths=widths,
        list_tile=small,
        # Look-ups add in one order whatever the tile, so a small batch may use a smaller one.
        small_tile=min(tile, 64) if heavy and tabulates(columns) else None,
        enumerator=enumerator if enumerator and enumerator.most_high >= 4 else None,
    )
