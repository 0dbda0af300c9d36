"""Arrange test rows in panels, and the training rows that each panel is compared with."""

from typing import NamedTuple

import numpy as np

from heartjax.fitness.arrays import Array, padded_size, stack_padded
from heartjax.fitness.models.knn.grid import Grid
from heartjax.fitness.sample import Sample

_BOUND_ROWS = 256
_BOUND_QUERIES = 4096


class Split(NamedTuple):
    """Test rows that share a list of training rows. Two rows of one fold never meet."""

    train: np.ndarray
    queries: np.ndarray
    train_folds: np.ndarray
    query_folds: np.ndarray


class Panel(NamedTuple):
    split: Array  # ()
    codes: Array  # (columns, queries)
    scales: Array  # (queries,)
    folds: Array  # (queries,)


class Data(NamedTuple):
    panels: Panel  # each with a leading axis of panels
    codes: Array  # (splits * blocks, columns, block): the training rows
    folds: Array  # (splits * blocks, block); -1 for padding
    labels: Array  # (splits, rows)
    weights: Array  # (columns,)
    exponent_bits: Array  # ()


def barred(train_folds: Array, query_folds: Array) -> Array:
    return (train_folds < 0) | (train_folds == query_folds)


def splits_of(sample: Sample, width: int) -> list[Split]:
    """Give each fold a split, or all folds one split where small folds would waste panels."""
    folds, rows = sample.folds, len(sample.matrix)
    sizes = list(map(len, folds.tests))
    apart = len(folds) * padded_size(max(sizes), width) * (rows - min(sizes))
    if (
        apart > 1.25 * rows * padded_size(rows, width)
        and (numbers := folds.tested_in()) is not None
    ):
        queries = sample.test_rows
        return [Split(np.arange(rows), queries, numbers, numbers[queries])]
    return [
        Split(train, test, np.ones(len(train), np.int32), np.zeros(len(test), np.int32))
        for train, test in folds
    ]


def lay_out(
    splits: list[Split], grid: Grid, targets: np.ndarray, shape: tuple[int, int, int, int]
) -> tuple[Data, np.ndarray]:
    """Return the kernel's arrays, and the slots of the real test rows.

    `shape` holds a split's panels and their width, and its blocks and their rows.
    """
    panels, width, blocks, block = shape
    queries, real_queries = stack_padded([each.queries for each in splits], panels * width)
    train, real = stack_padded([each.train for each in splits], blocks * block)
    train_folds, _ = stack_padded([each.train_folds for each in splits], blocks * block)

    def in_panels(per_query: np.ndarray) -> np.ndarray:
        values = np.zeros(real_queries.shape, per_query.dtype)
        values[real_queries] = per_query
        return values.reshape(-1, width)

    data = Data(
        Panel(
            np.repeat(np.arange(len(splits), dtype=np.int32), panels),
            grid.codes[queries.reshape(-1, width)].transpose(0, 2, 1),
            in_panels(grid.query_scales),
            in_panels(np.concatenate([each.query_folds for each in splits])),
        ),
        grid.codes[train.reshape(-1, block)].transpose(0, 2, 1),
        np.where(real, train_folds, -1).reshape(-1, block),
        targets.astype(np.float32)[train],
        grid.weights,
        np.array(grid.exponent_bits, np.uint32),
    )
    return data, np.flatnonzero(real_queries)


def neighbour_bounds(matrix: np.ndarray, splits: list[Split], k: int) -> np.ndarray:
    """Bound each query's squared distance to its k-th neighbour, under any mask.

    Dropping columns only shortens distances, and dropping training rows only lengthens the k-th,
    so the full distance among a few training rows is such a bound.
    """
    centred = matrix - matrix.mean(axis=0)
    norms = np.einsum("ij,ij->i", centred, centred)
    bounds = []
    for split in splits:
        left_out = np.bincount(split.train_folds)[split.query_folds].max()
        count = k + left_out + _BOUND_ROWS
        chosen = np.unique(np.linspace(0, len(split.train) - 1, count).astype(int))
        train = split.train[chosen]
        for start in range(0, len(split.queries), _BOUND_QUERIES):
            part = slice(start, start + _BOUND_QUERIES)
            queries = split.queries[part]
            sums = norms[queries, None] + norms[train]
            distances = sums * (1 + 1e-12) - 2 * centred[queries] @ centred[train].T
            distances[split.query_folds[part, None] == split.train_folds[chosen]] = np.inf
            bounds.append(np.partition(distances, k - 1, axis=1)[:, k - 1])
    return np.concatenate(bounds)
