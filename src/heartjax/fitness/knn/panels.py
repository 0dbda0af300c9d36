"""Arrange test rows in panels, and the training rows that each panel is compared with."""

from typing import NamedTuple

import numpy as np

from heartjax.fitness.kernel import Sample, padded_size, stack_padded
from heartjax.hints import Fold

_BOUND_ROWS = 256
_BOUND_QUERIES = 4096


class Group(NamedTuple):
    """Queries that share a list of training rows. A pair with equal marks is left out."""

    train: np.ndarray
    queries: np.ndarray
    train_marks: np.ndarray
    query_marks: np.ndarray


class Panels(NamedTuple):
    queries: np.ndarray  # (panels, width) row numbers
    groups: np.ndarray  # (panels,)
    real: np.ndarray  # bool (panels, width)

    def spread(self, per_query: np.ndarray) -> np.ndarray:
        """Lay one value per real query out in panels."""
        values = np.zeros(self.real.shape, per_query.dtype)
        values[self.real] = per_query
        return values


def group_folds(sample: Sample, width: int) -> list[Group]:
    """Give each fold a group, or all folds one group where small folds would waste panels."""
    folds, rows = sample.folds, len(sample.matrix)
    longest = max(len(test) for _, test in folds)
    apart = len(folds) * padded_size(longest, width) * max(len(train) for train, _ in folds)
    if apart > 1.25 * rows * padded_size(rows, width) and _is_partition(folds, rows):
        queries = sample.test_rows
        fold_numbers = np.repeat(np.arange(len(folds)), [len(test) for _, test in folds])
        marks = np.empty(rows, np.int32)
        marks[queries] = fold_numbers
        return [Group(np.arange(rows), queries, marks, marks[queries])]
    return [
        Group(train, test, np.ones(len(train), np.int32), np.zeros(len(test), np.int32))
        for train, test in folds
    ]


def cut_panels(groups: list[Group], width: int) -> Panels:
    length = padded_size(max(len(group.queries) for group in groups), width)
    queries, real = stack_padded([group.queries for group in groups], length)
    numbers = np.repeat(np.arange(len(groups), dtype=np.int32), length // width)
    return Panels(queries.reshape(-1, width), numbers, real.reshape(-1, width))


def neighbour_reach(matrix: np.ndarray, groups: list[Group], k: int) -> np.ndarray:
    """Bound each query's squared distance to its k-th neighbour, under any mask.

    Dropping columns only shortens distances, and dropping training rows only lengthens the k-th,
    so the full distance among a few training rows is such a bound.
    """
    centred = matrix - matrix.mean(axis=0)
    norms = np.einsum("ij,ij->i", centred, centred)
    bounds = []
    for group in groups:
        left_out = np.bincount(group.train_marks)[group.query_marks].max()
        count = k + left_out + _BOUND_ROWS
        chosen = np.unique(np.linspace(0, len(group.train) - 1, count).astype(int))
        train = group.train[chosen]
        for start in range(0, len(group.queries), _BOUND_QUERIES):
            part = slice(start, start + _BOUND_QUERIES)
            queries = group.queries[part]
            sums = norms[queries, None] + norms[train]
            distances = sums * (1 + 1e-12) - 2 * centred[queries] @ centred[train].T
            distances[group.query_marks[part, None] == group.train_marks[chosen]] = np.inf
            bounds.append(np.partition(distances, k - 1, axis=1)[:, k - 1])
    return np.concatenate(bounds)


def _is_partition(folds: list[Fold], rows: int) -> bool:
    """Whether each row is tested once, against all rows of the other folds, in order."""
    tested = np.sort(np.concatenate([test for _, test in folds]))
    every_row = np.arange(rows)
    return np.array_equal(tested, every_row) and all(
        np.array_equal(train, np.delete(every_row, test)) for train, test in folds
    )
