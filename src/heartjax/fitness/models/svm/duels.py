"""Which rows each pair of classes trains on, and how much weight each row may get."""

from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
from sklearn.utils.class_weight import compute_class_weight

from heartjax.fitness.arrays import Array, padded_size, stack_padded
from heartjax.fitness.sample import Sample


class Duels(NamedTuple):
    """One duel for each pair of classes. All folds share its members."""

    members: Array  # int (pairs, width): all rows of the two classes, in order
    limits: Array  # (pairs, folds, width): 0 for padding, and for rows that a fold leaves out
    places: Array  # int (pairs, rows): each row's place among the members; `width` if it has none


def class_pairs(classes: int) -> np.ndarray:
    """Return `(pairs, 2)`: the earlier and the later class, in scikit-learn's order."""
    return np.array(list(combinations(range(classes), 2)))


def duel_width(sample: Sample) -> int:
    """How many members the largest duel has, with padding."""
    sizes = np.bincount(sample.targets)
    return padded_size(int(np.sort(sizes)[-2:].sum()))


def class_limits(estimator: Any, sample: Sample) -> np.ndarray | None:
    """Return C for each fold and class, or None if some fold cannot train on every class."""
    # A dict of weights names the user's own labels.
    names = np.arange(sample.n_classes) if sample.labels is None else sample.labels
    weights = []
    for train, _ in sample.folds:
        labels = names[sample.targets[train]]
        if len(np.unique(labels)) < len(names):
            return None
        try:
            weights.append(compute_class_weight(estimator.class_weight, classes=names, y=labels))
        except ValueError:  # the slow path reports it
            return None
    limits = estimator.C * np.array(weights)
    return limits if (limits > 0).all() else None


def duels_of(sample: Sample, limits: np.ndarray) -> Duels:
    """Lay out the duels, given `class_limits`."""
    targets, width = sample.targets, duel_width(sample)
    pairs = class_pairs(sample.n_classes)
    members, real = stack_padded([np.flatnonzero(np.isin(targets, pair)) for pair in pairs], width)
    signs = np.where(targets[members] == pairs[:, 1:], 1, -1) * real
    # A row that a fold lists twice acts as one row with twice the limit.
    counts = np.stack([np.bincount(train, minlength=len(targets)) for train, _ in sample.folds])
    by_row = (counts * limits[:, targets]).astype(np.float32)
    places = np.full((len(pairs), len(targets)), width, np.int32)
    pair, place = np.nonzero(real)
    places[pair, members[pair, place]] = place
    signed = by_row[:, members].swapaxes(0, 1) * signs[:, None]
    return Duels(members, signed.astype(np.float32, order="C"), places)
