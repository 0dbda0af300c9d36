"""What a model scores that knows the training labels and nothing else."""

import math
from collections.abc import Sequence

import numpy as np
from sklearn.dummy import DummyClassifier, DummyRegressor

from heartjax.fitness.fitting import fit
from heartjax.fitness.metrics import Metric
from heartjax.fitness.task import LearningTask
from heartjax.hints import Estimator, Fold

_GUESSES_PER_ROW = 100


class _ToldClassifier(DummyClassifier):
    """Answers with the class whose place among its own stands in the matrix."""

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.classes_[X[:, 0]]


def chance_score(task: LearningTask, targets: np.ndarray, folds: Sequence[Fold]) -> float:
    """Return the mean score over the folds of the best way to guess.

    No one way suits all metrics. The commonest class has the best accuracy, the positive class the
    best F1, and classes drawn in their proportions the best macro F1.
    """
    scores = np.array([_guesses(task, targets[train], targets[test]) for train, test in folds])
    scores = scores[np.isfinite(scores).all(axis=1)]
    best = float(scores.mean(axis=0).max()) if len(scores) else math.nan
    # The training mean scores a little below 0, but a model that only beats that explains nothing.
    return max(best, 0.0) if task.metric.name == "r2" else best


def score_if_able(
    metric: Metric, fitted: Estimator, matrix: np.ndarray, truth: np.ndarray, n_classes: int
) -> float:
    """Score a model of ours, or return NaN if the user's scorer was made for their model alone."""
    try:
        return float(metric.score(fitted, matrix, truth, n_classes))
    except (AttributeError, LookupError, TypeError, ValueError):
        if metric.needs == "estimator":
            return math.nan
        raise


def _guesses(task: LearningTask, known: np.ndarray, truth: np.ndarray) -> list[float]:
    def score(model: Estimator, answers: Sequence[int] | np.ndarray = (0,)) -> float:
        """Give every answer for every row, which is a random guess without its noise."""
        fitted = fit(model, np.zeros((len(known), 1)), known, task.named_labels)
        matrix, repeated = np.tile(answers, len(truth))[:, None], truth.repeat(len(answers))
        return score_if_able(task.metric, fitted, matrix, repeated, len(task.classes))

    if not task.target.categorical:
        return [score(DummyRegressor(strategy=each)) for each in ("mean", "median")]
    scores = [score(DummyClassifier(strategy="prior"))]
    if task.metric.needs in ("class", "estimator") and not task.metric.row_mean:
        places = np.sort(np.unique(known, return_inverse=True)[1])
        evenly = (np.arange(_GUESSES_PER_ROW) + 0.5) * len(places) / _GUESSES_PER_ROW
        scores.append(score(_ToldClassifier(), places[evenly.astype(int)]))
        if len(task.classes) == 2:
            scores += [score(_ToldClassifier(), [place]) for place in (0, places[-1])]
    return scores
