"""The metrics by name: each with its batched form, and scikit-learn's function for it."""

import inspect
import math
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

import numpy as np
from scipy.special import logit, softmax
from sklearn import metrics
from sklearn.dummy import DummyRegressor

from heartjax.errors import InputError, unknown
from heartjax.fitness import batch_metrics as batch
from heartjax.fitness.fitting import OnLabels
from heartjax.fitness.outputs import LEAST_LOG_ODDS, MOST_LOG_ODDS
from heartjax.hints import Scorer

_SHARE, _ERROR, _UNBOUNDED = (0.0, 1.0), (-math.inf, 0.0), (-math.inf, math.inf)
_SHARE_FUNCTIONS = (
    *(metrics.accuracy_score, metrics.balanced_accuracy_score, metrics.roc_auc_score),
    *(metrics.f1_score, metrics.precision_score, metrics.recall_score),
    *(metrics.average_precision_score, metrics.jaccard_score),
)

# R2 divides by a fold's own variance, which is erratic on fewer rows, or on one patient's visits.
FEWEST_ROWS_WITH_A_VARIANCE, _LEAST_VARIANCE_SHARE = 8, 0.1

Needs = Literal["class", "ranking", "probability", "value", "estimator"]


@dataclass(frozen=True)
class Metric:
    """A score where higher is better, as in scikit-learn.

    Attributes:
        name: The scorer's name.
        needs: What `reference` takes from a fitted estimator.
        reference: `(true labels, that output) -> score`, or a scorer if it needs the estimator.
        batched: The same score on a kernel, if there is one.
        bounds: The lowest and the highest score.
        counted: Whether `batched` adds only whole numbers, so that any tile gives the same score.
        row_mean: Whether it is a mean over the rows, which suits a fold of any size.
        binary: Whether it is defined for two classes only.
        users_own: Whether it is a scorer that the user made.
    """

    name: str
    needs: Needs
    reference: Callable[..., float]
    batched: batch.BatchMetric | None = None
    bounds: tuple[float, float] = _SHARE
    counted: bool = False
    row_mean: bool = False
    binary: bool = False
    users_own: bool = False

    @property
    def is_error(self) -> bool:
        """Whether it is a negated error, such as `neg_log_loss`."""
        return self.bounds[1] == 0

    @property
    def judges_values(self) -> bool | None:
        """Whether it is for regression; None for a scorer that does not tell."""
        if self.needs != "estimator":
            return self.needs == "value"
        function = getattr(self.reference, "_score_func", None)
        return getattr(function, "__module__", None) == metrics.r2_score.__module__ or None

    @property
    def perfect(self) -> float:
        """The score of perfect predictions."""
        return 0.0 if self.is_error else 1.0

    def output(self, fitted: Any, matrix: np.ndarray, n_classes: int) -> np.ndarray:
        """Ask a classifier fitted on class numbers, or a regressor, for what this metric needs."""
        if self.needs in ("class", "value"):
            return fitted.predict(matrix)
        has_probabilities = hasattr(fitted, "predict_proba")
        ranks = self.needs == "ranking"
        every_class = np.full((len(matrix), n_classes), LEAST_LOG_ODDS if ranks else 0.0)
        if (
            ranks
            and hasattr(fitted, "decision_function")
            and (n_classes == 2 or not has_probabilities)
        ):
            values = fitted.decision_function(matrix)
            values = np.column_stack([-values, values]) if values.ndim == 1 else values
        else:
            require_probabilities(self.name, fitted)
            values = _probabilities(fitted, matrix)
            values = log_odds(values) if ranks else values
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
        if getattr(self.reference, "_response_method", "predict") != "predict":
            # scikit-learn's scorers of probabilities need every class in every fold.
            classes = len(np.unique(np.concatenate(targets_by_fold)))
            return any(len(np.unique(each)) < classes for each in targets_by_fold)
        if self.row_mean:
            return all(len(each) == 1 for each in targets_by_fold)
        if targets_by_fold[0].dtype.kind == "f" and not self.is_error:  # values, and not classes
            least = _LEAST_VARIANCE_SHARE * np.concatenate(targets_by_fold).var()
            return any(
                len(each) < FEWEST_ROWS_WITH_A_VARIANCE or each.var() <= least
                for each in targets_by_fold
            )
        return any(np.ptp(each) == 0 for each in targets_by_fold)

    def constant_loss(self, values: np.ndarray) -> float:
        """The error of the best constant prediction, which makes regression losses unitless."""
        column = values[:, None]
        constants = [DummyRegressor(strategy=s).fit(column, values) for s in ("mean", "median")]
        return min(-self.score(constant, column, values, 0) for constant in constants)


def require_probabilities(metric: str, estimator: object) -> None:
    if not hasattr(estimator, "predict_proba"):
        raise InputError(
            f"{metric} needs probabilities, which {type(estimator).__name__} does not give. "
            "Choose another metric or model."
        )


def log_odds(probabilities: np.ndarray) -> np.ndarray:
    """Rank by probability, in the units and within the limits of the kernels."""
    return logit(probabilities).clip(LEAST_LOG_ODDS, MOST_LOG_ODDS)


def _probabilities(fitted: Any, matrix: np.ndarray) -> np.ndarray:
    with np.errstate(all="ignore"):  # naive Bayes gives NaN on constant columns
        if hasattr(fitted, "predict_joint_log_proba"):
            # Its `predict_proba` loses digits near 1, the more so the more columns there are.
            values = softmax(fitted.predict_joint_log_proba(matrix), axis=1)
        else:
            values = fitted.predict_proba(matrix).astype(np.float64)
    return np.nan_to_num(values, nan=1 / len(fitted.classes_))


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
    name += "_macro" if macro else ""
    return Metric(name, "class", reference, batched, counted=True, binary=not macro)


def _error(name: str, error: Callable[..., float], batched: batch.BatchMetric) -> Metric:
    return Metric(name, "value", partial(_negated, error), batched, _ERROR, row_mean=True)


def _of_scorer(scorer: Scorer, name: str | None = None) -> Metric:
    """Wrap one of scikit-learn's scorers or, with no name, one that the user made."""
    function, negated = getattr(scorer, "_score_func", scorer), getattr(scorer, "_sign", 1) < 0
    bounds = _SHARE if function in _SHARE_FUNCTIONS else _UNBOUNDED
    own_name = "neg_" * negated + getattr(function, "__name__", "score")
    if own_name.startswith("neg_"):  # a plain function says by its name that it is an error
        bounds = _ERROR
    return Metric(name or own_name, "estimator", scorer, None, bounds, users_own=name is None)


METRICS = {
    metric.name: metric
    for metric in (
        Metric(
            "accuracy", "class", metrics.accuracy_score, batch.accuracy, counted=True, row_mean=True
        ),
        Metric(
            "balanced_accuracy",
            "class",
            metrics.balanced_accuracy_score,
            batch.balanced_accuracy,
            counted=True,
        ),
        *(_per_class(n, macro) for n in ("f1", "precision", "recall") for macro in (False, True)),
        Metric("matthews_corrcoef", "class", metrics.matthews_corrcoef, batch.matthews, (-1, 1)),
        Metric("roc_auc", "ranking", _roc_auc, batch.roc_auc, counted=True),
        Metric("roc_auc_ovr", "ranking", _roc_auc, batch.roc_auc, counted=True),
        Metric(
            "neg_log_loss", "probability", _neg_log_loss, batch.neg_log_loss, _ERROR, row_mean=True
        ),
        _error("neg_mean_squared_error", metrics.mean_squared_error, batch.neg_squared_error),
        _error("neg_mean_absolute_error", metrics.mean_absolute_error, batch.neg_absolute_error),
        Metric("r2", "value", metrics.r2_score, batch.r2, (-math.inf, 1)),
    )
}
_SHORT_NAMES = {
    "auc": "roc_auc",
    "log_loss": "neg_log_loss",
    "mae": "neg_mean_absolute_error",
    "mcc": "matthews_corrcoef",
    "mse": "neg_mean_squared_error",
}


def named_metric(metric: str | Scorer | Metric) -> Metric | None:
    """Return the metric for a name or a scorer, or None for "auto"."""
    if isinstance(metric, Metric):
        return metric
    if callable(metric):
        if list(inspect.signature(metric).parameters)[:1] == ["y_true"]:
            raise InputError("metric takes a scorer. Wrap this function in make_scorer.")
        return _of_scorer(metric)
    name = _SHORT_NAMES.get(str(metric).lower(), str(metric).lower())
    if name in METRICS or name == "auto":
        return METRICS.get(name)
    if name in metrics.get_scorer_names():
        return _of_scorer(metrics.get_scorer(name), name)
    raise unknown("metric", metric, ["auto", *METRICS])
