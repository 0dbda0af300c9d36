"""The measures that papers report for a classifier on held-out rows."""

from typing import Any

import numpy as np
from scipy.stats import rankdata

from heartjax.fitness.fitting import ModelInput
from heartjax.fitness.metrics import METRICS, Metric
from heartjax.fitness.task import LearningTask
from heartjax.prepare.positive import positive_place

MEASURES = ("accuracy", "f1", "sensitivity", "specificity", "auc")


def score_and_measures(
    task: LearningTask, fitted: Any, rows: ModelInput, truth: np.ndarray
) -> tuple[float, ...]:
    """Return the task's own metric, and then the `MEASURES`."""
    metric, n_classes = task.metric, len(task.classes)
    predicted, ranking = fitted.predict(rows), _ranking(fitted, rows, n_classes)
    output = {"class": predicted, "ranking": ranking}.get(metric.needs)
    score = (
        metric.score(fitted, rows, truth, n_classes)
        if output is None
        else metric.compare(truth, output)
    )
    positive = positive_class(metric, task.classes) if n_classes == 2 else None
    return score, *_from_counts(truth, predicted, positive), _auc(truth, ranking)


def positive_class(metric: Metric, classes: np.ndarray) -> int:
    """A metric of one class, such as f1, has chosen it already."""
    if metric.binary:
        return getattr(metric.reference, "keywords", {}).get("pos_label", 1)
    return positive_place(classes)


def _ranking(fitted: Any, rows: Any, n_classes: int) -> np.ndarray | None:
    """None for a model that gives no number for each class, or gives one for each pair."""
    pairwise = n_classes > 2 and any(
        name.endswith("decision_function_shape") and value == "ovo"
        for name, value in fitted.get_params().items()
    )
    if hasattr(fitted, "predict_proba") or (hasattr(fitted, "decision_function") and not pairwise):
        return METRICS["roc_auc"].output(fitted, rows, n_classes)
    return None


def _from_counts(truth: np.ndarray, predicted: np.ndarray, positive: int | None) -> list[float]:
    """With no positive class, each class that occurs stands against the rest in turn."""
    classes = np.union1d(truth, predicted) if positive is None else np.array([positive])
    real, called = (np.ravel(each)[:, None] == classes for each in (truth, predicted))
    hits, rejections = (real & called).sum(axis=0), (~real & ~called).sum(axis=0)
    return [
        float(np.mean(truth == np.ravel(predicted))),
        _mean_ratio(2 * hits, real.sum(axis=0) + called.sum(axis=0)),
        _mean_ratio(hits, real.sum(axis=0)),
        _mean_ratio(rejections, (~real).sum(axis=0)),
    ]


def _auc(truth: np.ndarray, ranking: np.ndarray | None) -> float:
    """The share of pairs, of a class's row and another's, that are in order. Ties count half."""
    if ranking is None:
        return np.nan
    classes = np.arange(ranking.shape[1]) if ranking.shape[1] > 2 else np.array([1])
    real = truth[:, None] == classes
    own = real.sum(axis=0)
    ordered = (rankdata(ranking[:, classes], axis=0) * real).sum(axis=0) - own * (own + 1) / 2
    return _mean_ratio(ordered, own * (len(truth) - own))


def _mean_ratio(parts: np.ndarray, wholes: np.ndarray) -> float:
    defined = wholes > 0
    ratios = parts[defined] / wholes[defined]
    return float(ratios.mean()) if defined.any() else np.nan
