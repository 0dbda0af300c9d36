"""The slow path: score column masks by fitting a scikit-learn estimator to each."""

import functools
import time
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from heartjax import threads
from heartjax.errors import InputError
from heartjax.fitness import replayed
from heartjax.fitness.fitting import ModelInput, NoColumnsLeft, fit
from heartjax.fitness.memo import Memo
from heartjax.fitness.metrics import Metric
from heartjax.fitness.sample import Sample
from heartjax.hints import Estimator
from heartjax.workers import in_processes

_WORKER_START_SECONDS = 2.0
_TIMED_COLUMNS = 12


class HostScorer:
    """Any estimator and any scorer. Each distinct mask is fitted once, on all cores."""

    def __init__(self, estimator: Estimator, metric: Metric, sample: Sample):
        self._job = (estimator, metric, sample)
        self._memo = Memo(self._fit_all)
        self._spent = 0.0

    @functools.cached_property
    def seconds(self) -> float:
        """The time for one subset on one core. Estimators differ too much to guess it."""
        columns = self._job[2].matrix.shape[1]
        start = time.perf_counter()
        _score_all(*self._job, np.arange(columns)[None] <= min(columns // 2, _TIMED_COLUMNS))
        return time.perf_counter() - start

    def scores(self, columns: np.ndarray) -> np.ndarray:
        """Return the metric for each of `(subsets, columns)` masks."""
        return self._memo(columns)

    def _fit_all(self, columns: np.ndarray) -> np.ndarray:
        # Workers take seconds to start, so a job begins in this process.
        scores: list[float] = []
        while len(scores) < len(columns) and self._spent < _WORKER_START_SECONDS:
            start = time.perf_counter()
            scores += _score_all(*self._job, columns[len(scores)][None])
            self._spent += time.perf_counter() - start
        if rest := len(columns) - len(scores):
            shares = np.array_split(columns[-rest:], min(rest, 2 * threads.cores()))
            jobs = ((*self._job, share) for share in shares)
            scores += [score for share in in_processes(_score_all, jobs) for score in share]
        return np.array(scores)


def fit_folds(
    estimator: Estimator, sample: Sample, columns: np.ndarray
) -> Iterator[tuple[Any, ModelInput, np.ndarray]]:
    """Yield each fold's fitted estimator, with its test matrix and test targets."""
    inputs = sample.inputs(columns)
    for train, test in sample.folds:
        fitted = fit(estimator, _rows(inputs, train), sample.targets[train], sample.labels)
        yield fitted, _rows(inputs, test), sample.targets[test]


def _rows(inputs: ModelInput, positions: np.ndarray) -> ModelInput:
    return inputs.iloc[positions] if isinstance(inputs, pd.DataFrame) else inputs[positions]


def _score_all(
    estimator: Estimator, metric: Metric, sample: Sample, masks: np.ndarray
) -> list[float]:
    pooled = metric.pools(sample.truths)

    def score(columns: np.ndarray) -> float:
        try:
            return cross_validated(columns) if columns.any() else np.nan
        except NoColumnsLeft:
            return np.nan

    def cross_validated(columns: np.ndarray) -> float:
        fits = fit_folds(estimator, sample, columns)
        if not pooled:
            return float(np.mean([metric.score(*each, sample.n_classes) for each in fits]))
        if metric.needs == "estimator":
            return _pooled_score(metric, sample, columns, fits)
        outputs = [metric.output(fitted, tests, sample.n_classes) for fitted, tests, _ in fits]
        return metric.compare(sample.targets[sample.test_rows], np.concatenate(outputs))

    return [score(columns) for columns in masks]


def _pooled_score(
    metric: Metric, sample: Sample, columns: np.ndarray, fits: Iterator[Any]
) -> float:
    classes = np.arange(sample.n_classes) if sample.labels is None else sample.labels
    pooled = replayed.pooled((each[:2] for each in fits), classes)
    truth = sample.targets[sample.test_rows]
    truth = truth if sample.labels is None else sample.labels[truth]
    try:
        return metric.score(
            pooled, _rows(sample.inputs(columns), sample.test_rows), truth, len(classes)
        )
    except AttributeError as error:
        raise InputError(
            f"Some folds are too small for {metric.name}, so their predictions are pooled, and "
            f"the scorer needs more than those ({error}). Use larger folds, or make_scorer."
        ) from error
