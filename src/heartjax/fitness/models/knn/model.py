"""KNN: the settings that its kernel honours, and the predictions that a tie can change."""

from typing import Any, ClassVar

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor

from heartjax.errors import InputError, whole_number
from heartjax.fitness.kernel import Kernel
from heartjax.fitness.models.base import Model, Ties, departures
from heartjax.fitness.models.knn.grid import DISTANCE_TIE
from heartjax.fitness.models.knn.on_cpu import cpu_kernel
from heartjax.fitness.models.knn.on_gpu import gpu_kernel
from heartjax.fitness.outputs import Output, Votes
from heartjax.fitness.sample import Sample
from heartjax.layout import Layout

_TIED_CELLS = 2**22


class _Neighbours(Model):
    settings: ClassVar = {"n_neighbors": 3}

    def check(self, estimator: Any, sample: Sample) -> None:
        k = whole_number("n_neighbors", estimator.n_neighbors)
        if k > (fewest := min(len(train) for train, _ in sample.folds)):
            raise InputError(
                f"k = {k} neighbours is more than the {fewest} training rows of a fold. "
                "Lower n_neighbors, or give more rows."
            )

    def kernel(self, estimator: Any, sample: Sample, layout: Layout) -> Kernel | None:
        """Return the kernel for uniform votes by Euclidean distance."""
        other = departures(estimator, free=("n_neighbors", "algorithm", "leaf_size", "n_jobs"))
        if other not in ({}, {"metric": "euclidean"}):
            return None
        return (gpu_kernel if layout.gpu else cpu_kernel)(
            sample, int(estimator.n_neighbors), layout
        )


class KNNRegressor(_Neighbours):
    name = "knn_regressor"
    estimators = (KNeighborsRegressor,)

    def ties(self, fitted: Any, rows: np.ndarray, targets: np.ndarray, tests: np.ndarray) -> Ties:
        unsure = _last_neighbours(fitted, rows, tests)[0]
        return Ties(unsure, unsure)


class KNNClassifier(_Neighbours):
    name = "knn"
    estimators = (KNeighborsClassifier,)
    regressor = KNNRegressor.name

    def output(self, estimator: Any) -> Output:
        return Votes(int(estimator.n_neighbors))

    def ties(self, fitted: Any, rows: np.ndarray, targets: np.ndarray, tests: np.ndarray) -> Ties:
        """A tie among the neighbours changes the class only if it can change the vote."""
        unsure, kth, margins = _last_neighbours(fitted, rows, tests)
        tied, close = np.zeros(len(tests), bool), np.flatnonzero(unsure)
        members = (targets[:, None] == np.arange(targets.max() + 1)).astype(np.float32)
        for start in range(0, len(close), step := 1 + _TIED_CELLS // len(rows)):
            part = close[start : start + step]
            gaps = cdist(tests[part], rows, "sqeuclidean") - kth[part, None]
            sure = (gaps < -margins[part, None]) @ members
            open_ = (np.abs(gaps) <= margins[part, None]) @ members
            winners = fitted.predict(tests[part])[:, None]
            tied[part] = _can_lose(sure, open_, fitted.n_neighbors, winners)
        return Ties(tied, unsure)


def _last_neighbours(fitted: Any, rows: np.ndarray, tests: np.ndarray) -> tuple[np.ndarray, ...]:
    """Return whether the next row ties with the k-th, the k-th's distance, and a tie's margin."""
    if fitted.n_neighbors == len(rows):
        return np.zeros(len(tests), bool), *np.zeros((2, len(tests)))
    kth, after = fitted.kneighbors(tests, fitted.n_neighbors + 1)[0][:, -2:].T ** 2
    margins = DISTANCE_TIE * np.maximum(kth, min(np.ptp(rows, axis=0).max() ** 2, 1))
    return after - kth <= margins, kth, margins


def _can_lose(sure: np.ndarray, open_: np.ndarray, k: int, winner: np.ndarray) -> np.ndarray:
    """Give each rival all the open seats that it can take, and third classes the next ones."""
    seats, rivals = k - sure.sum(axis=1, keepdims=True), np.arange(sure.shape[1])
    own_sure, own_open = (np.take_along_axis(each, winner, axis=1) for each in (sure, open_))
    most = sure + np.minimum(open_, seats)
    least = own_sure + np.maximum(0, seats - open_.sum(axis=1, keepdims=True) + own_open)
    return ((rivals != winner) & ((most > least) | (most == least) & (rivals < winner))).any(axis=1)
