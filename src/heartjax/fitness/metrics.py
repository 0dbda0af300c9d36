"""The metrics by name: each with its batched form, and scikit-learn's function for it."""

import inspect
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

import numpy as np
from sklearn import metrics
from sklearn.dummy import DummyRegressor

from heartjax.errors import InputError, unknown
from heartjax.fitness import batch_metrics as batch
from heartjax.fitness.fitting import OnLabels

_BALANCED_RATIO = 1.5  # the largest class over the smallest

Output = Literal["class", "ranking", "probability", "value", "estimator"]


@dataclass(frozen=True)
class Metric:
    """A score where higher is better, as in scikit-learn.

    Attributes:
        name: The scorer's name.
        needs: What `reference` takes from a fitted estimator.
        reference: `(true labels, that output) -> score`, or a scorer if it needs the estimator.
        batched: The same score on a kernel, if there is one.
        binary: Whether it is defined for two classes only.
        users_own: Whether it is a scorer that the user made.
    """

    name: str
    needs: Output
    reference: Callable[..., float]
    batched: batch.BatchMetric | None = None
    binary: bool = False
    users_own: bool = False

    @property
    def perfect(self) -> float:
        """The score of perfect predictions."""
        return 0.0 if self.name.startswith("neg_") else 1.0

    def output(self, fitted: Any, matrix: np.ndarray, n_classes: int) -> np.ndarray:
        """Ask a classifier fitted on class numbers, or a regressor, for what this metric needs."""
        if self.needs in ("class", "value"):
            return fitted.predict(matrix)
        has_probabilities = hasattr(fitted, "predict_proba")
        ranks = self.needs == "ranking" and hasattr(fitted, "decision_function")
        if ranks and (n_classes == 2 or not has_probabilities):
            values = fitted.decision_function(matrix)
            values = np.column_stack([-values, values]) if values.ndim == 1 else values
        elif has_probabilities:
            with np.errstate(all="ignore"):  # naive Bayes gives NaN on constant columns
                values = np.nan_to_num(fitted.predict_proba(matrix), nan=1 / len(fitted.classes_))
        else:
            raise InputError(
                f"{self.name} needs probabilities, which {type(fitted).__name__} does not give. "
                "Choose another metric or model."
            )
        every_class = np.zeros((len(matrix), n_classes))
        every_class[:, fitted.classes_] = values
        return every_class

    def compare(self, truth: np.ndarray, output: np.ndarray) -> float:
        """Score `output` against the true class numbers or values."""
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "y_pred contains|A single label|The number of unique")
            return float(self.reference(truth, output))

    def score(self, fitted: Any, matrix: np.ndarray, truth: np.ndarray, n_classes: int) -> float:
        """Score a fitted estimator on some rows."""
        if self.needs == "estimator":
            if isinstance(fitted, OnLabels):
                fitted, truth = fitted.fitted, fitted.labels[truth]
            return float(self.reference(fitted, matrix, truth))
        return self.compare(truth, self.output(fitted, matrix, n_classes))

    def pools(self, targets_by_fold: list[np.ndarray]) -> bool:
        """Whether some fold is too small for the metric, so that predictions must be pooled."""
        if self.needs == "estimator":
            return False
        if self.name == "accuracy" or not self.perfect:  # means over rows suit any fold
            return all(len(each) == 1 for each in targets_by_fold)
        return any(np.ptp(each) == 0 for each in targets_by_fold)

    def constant_loss(self, values: np.ndarray) -> float:
        """The error of the best constant prediction, which makes regression losses unitless."""
        if self.perfect:
            return 1.0
        column = values[:, None]
        constants = [DummyRegressor(strategy=s).fit(column, values) for s in ("mean", "median")]
        return min(-self.score(constant, column, values, 0) for constant in constants)


def _roc_auc(truth: np.ndarray, ranking: np.ndarray) -> float:
    present = np.unique(truth)
    if len(present) < 2:
        return np.nan
    if ranking.shape[1] <= 2:
        return metrics.roc_auc_score(truth, ranking[:, -1])
    return np.mean([metrics.roc_auc_score(truth == each, ranking[:, each]) for each in present])


def _neg_log_loss(truth: np.ndarray, probabilities: np.ndarray) -> float:
    return -metrics.log_loss(truth, probabilities, labels=np.arange(probabilities.shape[1]))


def _negated(error: Callable[..., float], truth: np.ndarray, values: np.ndarray) -> float:
    return -error(truth, values)


def _per_class(name: str, macro: bool) -> Metric:
    average = "macro" if macro else "binary"
    reference = partial(getattr(metrics, f"{name}_score"), average=average, zero_division=0)
    batched = batch.PerClass(getattr(batch, name), macro)
    return Metric(f"{name}_macro" if macro else name, "class", reference, batched, binary=not macro)


METRICS = {
    metric.name: metric
    for metric in (
        Metric("accuracy", "class", metrics.accuracy_score, batch.accuracy),
        Metric(
            "balanced_accuracy", "class", metrics.balanced_accuracy_score, batch.balanced_accuracy
        ),
        *(_per_class(n, macro) for n in ("f1", "precision", "recall") for macro in (False, True)),
        Metric("matthews_corrcoef", "class", metrics.matthews_corrcoef, batch.matthews),
        Metric("roc_auc", "ranking", _roc_auc, batch.roc_auc),
        Metric("roc_auc_ovr", "ranking", _roc_auc, batch.roc_auc),
        Metric("neg_log_loss", "probability", _neg_log_loss, batch.neg_log_loss),
        Metric(
            "neg_mean_squared_error",
            "value",
            partial(_negated, metrics.mean_squared_error),
            batch.neg_squared_error,
        ),
        Metric(
            "neg_mean_absolute_error",
            "value",
            partial(_negated, metrics.mean_absolute_error),
            batch.neg_absolute_error,
        ),
        Metric("r2", "value", metrics.r2_score, batch.r2),
    )
}
_SHORT_NAMES = {
    "auc": "roc_auc",
    "log_loss": "neg_log_loss",
    "mae": "neg_mean_absolute_error",
    "mcc": "matthews_corrcoef",
    "mse": "neg_mean_squared_error",
}


def named_metric(metric: Any) -> Metric | None:
    """Return the metric for a name or a scorer, or None for "auto"."""
    if isinstance(metric, Metric):
        return metric
    if callable(metric):
        if list(inspect.signature(metric).parameters)[:1] == ["y_true"]:
            raise InputError("metric takes a scorer. Wrap this function in make_scorer.")
        inner = getattr(metric, "_score_func", metric)
        sign = "neg_" if getattr(metric, "_sign", 1) < 0 else ""
        return Metric(
            sign + getattr(inner, "__name__", "score"), "estimator", metric, users_own=True
        )
    name = _SHORT_NAMES.get(str(metric).lower(), str(metric).lower())
    if name in METRICS or name == "auto":
        return METRICS.get(name)
    if name in metrics.get_scorer_names():
        return Metric(name, "estimator", metrics.get_scorer(name))
    raise unknown("metric", metric, ["auto", *METRICS])


def default_metric(targets: np.ndarray, n_classes: int) -> Metric:
    """Accuracy on balanced labels; otherwise a metric that one constant answer cannot win."""
    if not n_classes:
        return METRICS["r2"]
    counts = np.bincount(targets)
    if counts.max() <= _BALANCED_RATIO * counts.min():
        return METRICS["accuracy"]
    return METRICS["roc_auc" if n_classes == 2 else "balanced_accuracy"]
