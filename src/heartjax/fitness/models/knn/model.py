"""KNN: the settings that its kernel honours, and the predictions that a tie can change."""

from typing import Any, ClassVar

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor

from heartjax.errors import InputError, whole_number
from heartjax.fitness.kernel import Kernel
from heartjax.fitness.models.base import Model, Ties, departures
from heartjax.fitness.models.knn.estimators import (
    StableKNeighborsClassifier,
    StableKNeighborsRegressor,
)
from heartjax.fitness.models.knn.grid import DISTANCE_TIE
from heartjax.fitness.models.knn.on_cpu import cpu_kernel
from heartjax.fitness.models.knn.on_gpu import gpu_kernel
from heartjax.fitness.models.knn.weighted import VOTE_TIE, weighted_kernel
from heartjax.fitness.outputs import Output, Votes, WeightedVotes
from heartjax.fitness.sample import Sample
from heartjax.hints import Estimator
from heartjax.layout import Layout

_TIED_CELLS = 2**22
_LEAST_DISTANCE = 1e-9  # as a share of a row's size; a weight needs this much to keep its digits


class _Neighbours(Model):
    words = "nearest neighbours"
    settings: ClassVar = {"n_neighbors": 3, "weights": "uniform"}

    def check(self, estimator: Any, sample: Sample) -> None:
        k = whole_number("n_neighbors", estimator.n_neighbors)
        if k > (fewest := min(len(train) for train, _ in sample.folds)):
            raise InputError(
                f"k = {k} neighbours is more than the {fewest} training rows of a fold. "
                "Lower n_neighbors, or give more rows."
            )

    def kernel(self, estimator: Any, sample: Sample, layout: Layout) -> Kernel | None:
        """Return the kernel for Euclidean distance, with uniform votes or weighted by it."""
        if not _is_plain(estimator):
            return None
        build, k = gpu_kernel if layout.gpu else cpu_kernel, int(estimator.n_neighbors)
        if _is_weighted(estimator):
            return weighted_kernel(lambda rows: build(rows, k, None, layout), sample, layout)
        return build(sample, k, sample.n_classes, layout)

    def adopt(self, estimator: Any) -> Estimator:
        stable, original = self.estimators
        adopts = _is_plain(estimator) and type(estimator) is original
        return stable(**estimator.get_params()) if adopts else estimator

    def ties(self, fitted: Any, rows: np.ndarray, targets: np.ndarray, tests: np.ndarray) -> Ties:
        """No rounding can part equal rows, so among those the rule for ties must hold."""
        unsure, kth, margins = _last_neighbours(fitted, rows, tests)
        tied, by_rule = np.zeros((2, len(tests)), bool)
        close, step = np.flatnonzero(unsure), 1 + _TIED_CELLS // len(rows)
        kinds = np.unique(rows, axis=0, return_inverse=True)[1].ravel() if len(close) else close
        for start in range(0, len(close), step):
            part = close[start : start + step]
            gaps = cdist(tests[part], rows, "sqeuclidean") - kth[part, None]
            nearer, level = gaps < -margins[part, None], np.abs(gaps) <= margins[part, None]
            by_rule[part] = ~(level & (kinds != kinds[level.argmax(axis=1), None])).any(axis=1)
            tied[part] = self._can_change(fitted, tests[part], targets, nearer, level)
        if not _is_weighted(fitted):
            return Ties(tied, unsure, by_rule)
        rough = _almost_coincide(fitted, rows, tests) | _close_votes(fitted, tests)
        return Ties(tied | rough, unsure | rough, by_rule & ~rough)

    def _can_change(
        self,
        fitted: Any,
        tests: np.ndarray,
        targets: np.ndarray,
        nearer: np.ndarray,
        level: np.ndarray,
    ) -> np.ndarray:
        """Whether the choice among the `level` rows matters, for each of `tests`."""
        return np.ones(len(tests), bool)


class KNNRegressor(_Neighbours):
    name = "knn_regressor"
    estimators = (StableKNeighborsRegressor, KNeighborsRegressor)


class KNNClassifier(_Neighbours):
    name = "knn"
    estimators = (StableKNeighborsClassifier, KNeighborsClassifier)
    regressor = KNNRegressor.name

    def output(self, estimator: Any) -> Output:
        return WeightedVotes() if _is_weighted(estimator) else Votes(int(estimator.n_neighbors))

    def _can_change(
        self,
        fitted: Any,
        tests: np.ndarray,
        targets: np.ndarray,
        nearer: np.ndarray,
        level: np.ndarray,
    ) -> np.ndarray:
        """A tie among the neighbours changes the class only if it can change the vote."""
        members = (targets[:, None] == np.arange(targets.max() + 1)).astype(np.float32)
        winners = fitted.predict(tests)[:, None]
        if _is_weighted(fitted):
            weights = 1 / np.maximum(cdist(tests, fitted.rows_), 1e-100)
            seats = fitted.n_neighbors - nearer.sum(axis=1, keepdims=True)
            at_stake = seats * (weights * level).max(axis=1, keepdims=True) * (level @ members > 0)
            return _can_be_outweighed((weights * nearer) @ members, at_stake, winners)
        return _can_lose(nearer @ members, level @ members, fitted.n_neighbors, winners)


def _is_plain(estimator: Estimator) -> bool:
    free = ["n_neighbors", "algorithm", "leaf_size", "n_jobs"]
    other = departures(estimator, [*free, "weights"] if _is_weighted(estimator) else free)
    return other in ({}, {"metric": "euclidean"})


def _is_weighted(estimator: Any) -> bool:
    return isinstance(estimator.weights, str) and estimator.weights == "distance"


def _almost_coincide(fitted: Any, rows: np.ndarray, tests: np.ndarray) -> np.ndarray:
    """Whether a neighbour is so near, yet not equal, that rounding decides its weight."""
    distances = fitted.kneighbors(tests)[0]
    sizes = np.linalg.norm(tests - np.median(rows, axis=0), axis=1) + distances.max(axis=1)
    return ((distances > 0) & (distances < _LEAST_DISTANCE * sizes[:, None])).any(axis=1)


def _close_votes(fitted: Any, tests: np.ndarray) -> np.ndarray:
    """Whether a class is barely behind the leader. An exact tie must follow the rule."""
    if not hasattr(fitted, "classes_"):
        return np.zeros(len(tests), bool)
    shares = fitted.predict_proba(tests)
    behind = 1 - shares / shares.max(axis=1, keepdims=True)
    return ((behind > 0) & (behind <= 2 * VOTE_TIE)).any(axis=1)


def _last_neighbours(fitted: Any, rows: np.ndarray, tests: np.ndarray) -> tuple[np.ndarray, ...]:
    """Return whether the next row ties with the k-th, the k-th's distance, and a tie's margin."""
    if fitted.n_neighbors == len(rows):
        return np.zeros(len(tests), bool), *np.zeros((2, len(tests)))
    kth, after = fitted.kneighbors(tests, fitted.n_neighbors + 1)[0][:, -2:].T ** 2
    margins = DISTANCE_TIE * np.maximum(kth, min(np.ptp(rows, axis=0).max() ** 2, 1))
    return after - kth <= margins, kth, margins


def _can_be_outweighed(sure: np.ndarray, at_stake: np.ndarray, winner: np.ndarray) -> np.ndarray:
    """Give each rival the most weight that the open seats can bring it, and the winner none."""
    most, rivals = sure + at_stake, np.arange(sure.shape[1]) != winner
    least = np.take_along_axis(sure, winner, axis=1) * (1 - 2 * VOTE_TIE)
    return (rivals & (most > least)).any(axis=1)


def _can_lose(sure: np.ndarray, open_: np.ndarray, k: int, winner: np.ndarray) -> np.ndarray:
    """Give each rival all the open seats that it can take, and third classes the next ones."""
    seats, rivals = k - sure.sum(axis=1, keepdims=True), np.arange(sure.shape[1])
    own_sure, own_open = (np.take_along_axis(each, winner, axis=1) for each in (sure, open_))
    most = sure + np.minimum(open_, seats)
    least = own_sure + np.maximum(0, seats - open_.sum(axis=1, keepdims=True) + own_open)
    return ((rivals != winner) & ((most > least) | (most == least) & (rivals < winner))).any(axis=1)
