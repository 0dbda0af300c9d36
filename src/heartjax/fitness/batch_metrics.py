"""Metrics for a tile of subsets at once, each averaged over the folds.

Scores are `(classes or 1, folds, rows, subsets)`, and each metric returns `(subsets,)`. Those
built on counts add whole numbers only, so they do not depend on the shape of the tile.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from heartjax.fitness.arrays import Array, map_in_batches
from heartjax.fitness.outputs import ClassOutput, Decisions, Numbers, Output, Votes
from heartjax.layout import Layout

_LEAST_LOG_PROBABILITY = float(np.log(np.finfo(np.float64).eps))  # scikit-learn's clip
_MOST_PAIRED_ROWS = 2048
_GPU_LEVELS = 16  # counted at once


class Truth(NamedTuple):
    values: Array  # (folds, rows): class numbers or values
    real: Array  # bool (folds, rows); False for padding


class Predictions(NamedTuple):
    scores: jax.Array
    output: Output
    layout: Layout

    def classes(self) -> jax.Array:
        """The class with the highest score, or the lowest of those tied."""
        scores: Array = self.scores
        if isinstance(self.output, Decisions):
            scores = self.output.standings(scores)
        best, chosen = scores[0], jnp.zeros(scores.shape[1:], jnp.float32)
        for label in range(1, len(scores)):
            chosen = jnp.where(scores[label] > best, label, chosen)
            best = jnp.maximum(best, scores[label])
        return chosen

    @property
    def class_output(self) -> ClassOutput | Decisions:
        assert not isinstance(self.output, Numbers), "only a classifier meets this metric"
        return self.output


class Counts(NamedTuple):
    """Rows per class and fold, `(classes, folds, subsets or 1)`."""

    hits: jax.Array
    predicted: jax.Array
    actual: jax.Array

    @classmethod
    def of(cls, predictions: Predictions, truth: Truth) -> "Counts":
        labels = jnp.arange(len(predictions.scores), dtype=jnp.float32)[:, None, None, None]
        real = truth.real[None, ..., None]
        predicted = (predictions.classes()[None] == labels) & real
        actual = (truth.values[None, ..., None] == labels) & real
        return cls(_count(predicted & actual), _count(predicted), _count(actual))


BatchMetric = Callable[[Predictions, Truth], jax.Array]


def accuracy(predictions: Predictions, truth: Truth) -> jax.Array:
    real = truth.real[..., None]
    right = (predictions.classes() == truth.values[..., None]) & real
    return _mean(_count(right) / _count(real))


def balanced_accuracy(predictions: Predictions, truth: Truth) -> jax.Array:
    counts = Counts.of(predictions, truth)
    return _mean(_mean(recall(counts), counts.actual > 0))


def precision(counts: Counts) -> jax.Array:
    return counts.hits / jnp.maximum(counts.predicted, 1)


def recall(counts: Counts) -> jax.Array:
    return counts.hits / jnp.maximum(counts.actual, 1)


def f1(counts: Counts) -> jax.Array:
    return 2 * counts.hits / jnp.maximum(counts.predicted + counts.actual, 1)


@dataclass(frozen=True)
class PerClass:
    """A ratio for the second class, or its mean over the classes that occur or are predicted."""

    ratio: Callable[[Counts], jax.Array]
    macro: bool

    def __call__(self, predictions: Predictions, truth: Truth) -> jax.Array:
        counts = Counts.of(predictions, truth)
        ratios = self.ratio(counts)
        seen = counts.actual + counts.predicted > 0
        return _mean(_mean(ratios, seen) if self.macro else ratios[1])


def matthews(predictions: Predictions, truth: Truth) -> jax.Array:
    hits, predicted, actual = Counts.of(predictions, truth)
    rows = actual.sum(0, keepdims=True)
    covariance = sum(hits * rows - predicted * actual)
    spreads = sum(predicted * (rows - predicted)) * sum(actual * (rows - actual))
    return _mean(covariance / jnp.sqrt(jnp.maximum(spreads, 1)))


def roc_auc(predictions: Predictions, truth: Truth) -> jax.Array:
    """The area for the second class, or the mean area of each class against the rest."""
    output, gpu = predictions.class_output, predictions.layout.gpu
    ranking = jnp.asarray(output.ranking(predictions.scores))
    labels = jnp.arange(len(predictions.scores), dtype=jnp.float32)[-len(ranking) :]
    members = (truth.values[None] == labels[:, None, None])[..., None]
    real = truth.real[None, ..., None]
    positive, negative = members & real, ~members & real
    if isinstance(output, Votes):
        wins = _wins_by_level(ranking, positive, negative, output.total, _GPU_LEVELS if gpu else 1)
    elif ranking.shape[2] > _MOST_PAIRED_ROWS:
        wins = _wins_by_sorting(ranking, positive, negative)
    else:
        wins = (_wins_at_once if gpu else _wins_by_pair)(ranking, positive, negative)
    pairs = _count(positive) * _count(negative)
    areas = _mean(_mean(wins / jnp.maximum(pairs, 1), pairs > 0))
    return jnp.where(pairs.max(0).min() > 0, areas, jnp.nan)


def neg_log_loss(predictions: Predictions, truth: Truth) -> jax.Array:
    output = predictions.class_output
    assert not isinstance(output, Decisions), "`define_task` refuses a model with no probabilities"
    logs = output.log_probabilities(predictions.scores)
    labels = jnp.arange(len(logs), dtype=jnp.float32)[:, None, None]
    logs = jnp.where((truth.values[None] == labels)[..., None], logs, 0.0).sum(0)
    return _row_mean(jnp.maximum(logs, _LEAST_LOG_PROBABILITY), truth).mean(0)


def neg_squared_error(predictions: Predictions, truth: Truth) -> jax.Array:
    return -_row_mean(_errors(predictions, truth) ** 2, truth).mean(0)


def neg_absolute_error(predictions: Predictions, truth: Truth) -> jax.Array:
    return -_row_mean(jnp.abs(_errors(predictions, truth)), truth).mean(0)


def r2(predictions: Predictions, truth: Truth) -> jax.Array:
    values = truth.values[..., None]
    variances = _row_mean((values - _row_mean(values, truth)[:, None]) ** 2, truth)
    return 1 - (_row_mean(_errors(predictions, truth) ** 2, truth) / variances).mean(0)


def _errors(predictions: Predictions, truth: Truth) -> jax.Array:
    return predictions.scores[0] - truth.values[..., None]


def _count(flags: Array) -> jax.Array:
    """Count over the rows. Adding slices as bytes first spares a large array of floats."""
    flags = jnp.asarray(flags, jnp.int8)
    if flags.shape[-2] % 8 == 0:
        flags = sum(jnp.split(flags, 8, axis=-2))  # type: ignore[assignment]
    return flags.astype(jnp.float32).sum(-2)


def _row_mean(values: Array, truth: Truth) -> jax.Array:
    real = truth.real[..., None]
    return jnp.where(real, values, 0.0).sum(-2) / _count(real)


def _mean(shares: jax.Array, included: jax.Array | None = None) -> jax.Array:
    """Average values within [-1, 1] over the first axis, in fixed point."""
    scale = 2.0 ** (30 - (len(shares) - 1).bit_length())
    total = jnp.rint(shares * scale).astype(jnp.int32).sum(0, dtype=jnp.int32)
    count = len(shares) if included is None else included.astype(jnp.float32).sum(0)
    return total.astype(jnp.float32) / (count * scale)


# Each of these counts the (positive, negative) pairs in the right order, with a tie as a half.


def _wins_by_level(
    ranking: jax.Array, positive: jax.Array, negative: jax.Array, votes: int, at_once: int
) -> jax.Array:
    def count_level(level: Array) -> jax.Array:
        return _count(jnp.stack([positive, negative]) & (ranking == level)[None])

    counts = map_in_batches(count_level, np.arange(votes + 1, dtype=ranking.dtype), at_once)
    positives, negatives = counts[:, 0], counts[:, 1]
    return (positives * (jnp.cumsum(negatives, axis=0) - negatives / 2)).sum(0)


def _win(positive: jax.Array, negative: jax.Array) -> jax.Array:
    return jnp.where(positive > negative, 1.0, jnp.where(positive == negative, 0.5, 0.0))


def _wins_at_once(ranking: jax.Array, positive: jax.Array, negative: jax.Array) -> jax.Array:
    positives = jnp.where(positive, ranking, -jnp.inf)
    negatives = jnp.where(negative, ranking, jnp.inf)
    return _win(positives[:, :, :, None], negatives[:, :, None]).sum((2, 3))


def _wins_by_pair(ranking: jax.Array, positive: jax.Array, negative: jax.Array) -> jax.Array:
    order = jnp.argsort(~positive[..., 0], axis=2)[..., None]
    positives = jnp.take_along_axis(jnp.where(positive, ranking, -jnp.inf), order, axis=2)
    positives = jnp.pad(positives, ((0, 0), (0, 0), (0, 8), (0, 0)), constant_values=-jnp.inf)
    negatives = jnp.where(negative, ranking, jnp.inf)

    def add_rows(block: jax.Array, wins: jax.Array) -> jax.Array:
        rows = lax.dynamic_slice_in_dim(positives, 8 * block, 8, axis=2)
        for place in range(8):
            wins += _win(rows[:, :, place, None], negatives)
        return wins

    blocks = (positive.sum(2, dtype=jnp.int32).max() + 7) // 8
    return lax.fori_loop(jnp.int32(0), blocks, add_rows, jnp.zeros_like(ranking)).sum(2)


def _wins_by_sorting(ranking: jax.Array, positive: jax.Array, negative: jax.Array) -> jax.Array:
    def doubled_wins(scores: jax.Array, positive: jax.Array, negative: jax.Array) -> jax.Array:
        ordered = jnp.sort(jnp.where(negative, scores, jnp.inf))
        ranks = sum(jnp.searchsorted(ordered, scores, side=side) for side in ("left", "right"))
        return jnp.where(positive, ranks, 0).astype(jnp.float32).sum()

    rows_last = (each.swapaxes(2, 3) for each in (ranking, positive, negative))
    return jnp.vectorize(doubled_wins, signature="(r),(r),(r)->()")(*rows_last) / 2
