"""Gaussian naive Bayes. Each class's log likelihood is one product over the selected columns."""

from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from sklearn.naive_bayes import GaussianNB

from heartjax.fitness.arrays import Array, as_float32, map_in_batches, product, stack_tests
from heartjax.fitness.kernel import NEVER, Kernel
from heartjax.fitness.masks import Subsets
from heartjax.fitness.models.base import Model, departures
from heartjax.fitness.sample import Sample
from heartjax.fitness.tiles import Cost, Route, cached_tile, folds_at_once, list_widths, route
from heartjax.layout import Layout

_NEGLIGIBLE = 1e-6  # of a variance: about what float32 resolves


class FoldStatistics(NamedTuple):
    squares: Array  # (columns, classes, tests): squared deviations from each class's mean
    variances: Array  # (columns, classes)
    smoothing: Array  # (columns,): a subset adds the largest of its own to every variance
    log_priors: Array  # (classes,)


class NaiveBayes(Model):
    name, words = "naive_bayes", "naive Bayes"
    estimators = (GaussianNB,)
    settings: ClassVar = {"var_smoothing": 1e-9}

    def kernel(self, estimator: Any, sample: Sample, layout: Layout) -> Kernel | None:
        """Return the kernel, unless the estimator has priors of its own or no smoothing."""
        if departures(estimator, free=("var_smoothing",)) or not estimator.var_smoothing > 0:
            return None
        tests, slots = stack_tests(sample.folds)
        folds = [
            _statistics(sample, train, test, estimator.var_smoothing)
            for (train, _), test in zip(sample.folds, tests, strict=True)
        ]
        stacked = jax.tree.map(lambda *leaves: np.stack(leaves), *folds)
        additive = _additive_terms(stacked)
        data = as_float32(additive or stacked)
        columns, classes = sample.matrix.shape[1], sample.n_classes
        outputs = tests.size * classes
        at_once = folds_at_once(layout, len(folds), 16 * classes * (columns + tests.shape[1]))
        data_bytes = sum(leaf.nbytes for leaf in jax.tree.leaves(data))

        def route_for(width: int | None) -> Route:
            # A list copies each of its columns' terms, for the folds that are at work.
            listed = 8 * (width or 0) * (outputs if additive else outputs // len(folds) * at_once)
            memory = 16 * (outputs + (width or columns) * classes * at_once) + listed
            cost = Cost(memory, memory, 10 if additive else 25, group_memory=data_bytes)
            return route(layout, width, cached_tile(outputs + columns // 4, 64, 2048), cost)

        return Kernel(
            _predict_by_adding if additive else _PredictByFold(at_once),
            data,
            slots,
            routes=tuple(map(route_for, (*list_widths(columns, 64 if additive else 16), None))),
            seconds=(outputs * (columns + 60) + 40 * columns * len(folds)) * 2e-11,
        )


@dataclass(frozen=True)
class _PredictByFold:
    at_once: int

    def __call__(self, data: FoldStatistics, subsets: Subsets) -> jax.Array:
        scores = map_in_batches(lambda fold: _log_likelihoods(fold, subsets), data, self.at_once)
        return scores.transpose(1, 0, 2, 3).reshape(scores.shape[1], -1, len(subsets.active))


def _predict_by_adding(data: tuple[Array, Array], subsets: Subsets) -> jax.Array:
    """Where no subset's smoothing matters, a column adds the same term in every subset."""
    terms, priors = data  # against the first class: (classes - 1, slots, columns or 1)
    active = subsets.active.astype(jnp.float32)
    if subsets.columns is None:
        scores = product("ksc,cm->ksm", terms, active.T)
    else:
        scores = product("mcsk,mc->ksm", subsets.pick(terms.T), active)
    return jnp.pad(scores + priors, ((1, 0), (0, 0), (0, 0)))


def _log_likelihoods(fold: FoldStatistics, subsets: Subsets) -> jax.Array:
    def batch_last(per_column: Array) -> jax.Array:
        return subsets.pick(per_column).T

    active = subsets.active.T
    smoothing = jnp.where(active, batch_last(fold.smoothing), 0.0).max(0)
    variances = batch_last(fold.variances)
    smoothed = jnp.maximum(variances + smoothing[None, None], 1e-30)
    # A column that varies in no class has no say, but its terms would swamp the others.
    used = (active & (batch_last(fold.smoothing) > 0))[None]

    def weighted_squares(weights: jax.Array) -> jax.Array:
        if subsets.columns is None:
            return product("dct,cdm->ctm", fold.squares, weights)
        return product("mdct,cdm->ctm", subsets.pick(fold.squares), weights)

    # Terms of zero variance are near 1e9. They are summed apart, and what all classes share is
    # taken off, so that float32 still sees the rest.
    present = (fold.log_priors > NEVER)[:, None, None]
    huge = weighted_squares(jnp.where(used & (variances == 0), 1 / smoothed, 0.0))
    huge -= jnp.where(present, huge, jnp.inf).min(0, keepdims=True)
    squares = weighted_squares(jnp.where(used & (variances > 0), 1 / smoothed, 0.0))
    spreads = jnp.where(used, jnp.log(smoothed), 0.0).sum(1, keepdims=True)
    scores = fold.log_priors[:, None, None] - 0.5 * (huge + squares + spreads)
    # With only constant columns, scikit-learn predicts the lowest class.
    scores = jnp.where(smoothing[None, None] > 0, scores, 0.0)
    return jnp.where(present, scores, NEVER)


def _additive_terms(folds: FoldStatistics) -> tuple[Array, Array] | None:
    smoothing = folds.smoothing.max(axis=1)[:, None, None]
    if not (smoothing < _NEGLIGIBLE * folds.variances).all():
        return None
    variances = (folds.variances + smoothing)[..., None]
    terms = -0.5 * (folds.squares / variances + np.log(variances)).transpose(2, 0, 3, 1)
    priors = np.repeat(folds.log_priors.T, terms.shape[2], axis=1)[..., None]
    terms = terms.reshape(len(terms), -1, terms.shape[3])
    return terms[1:] - terms[:1], priors[1:] - priors[:1]


def _statistics(
    sample: Sample, train: np.ndarray, test: np.ndarray, var_smoothing: float
) -> FoldStatistics:
    rows, labels = sample.matrix[train], sample.targets[train]
    means, variances = np.zeros((2, rows.shape[1], sample.n_classes))
    log_priors = np.full(sample.n_classes, NEVER)
    for label in np.unique(labels):
        members = rows[labels == label]
        # Measured from one member, a constant column has no variance, not a rounding error.
        offsets = members - members[0]
        means[:, label], variances[:, label] = members[0] + offsets.mean(0), offsets.var(0)
        log_priors[label] = np.log(len(members) / len(rows))
    squares = (sample.matrix[test].T[:, None] - means[:, :, None]) ** 2
    return FoldStatistics(squares, variances, var_smoothing * (rows - rows[0]).var(0), log_priors)
