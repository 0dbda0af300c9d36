"""What a label is: one of some classes, or a value."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np

from heartjax.errors import InputError
from heartjax.fitness.metrics import METRICS, Metric
from heartjax.prepare.folds import Folds

MOST_CLASSES = 100
_MOST_NUMBERED_CLASSES = 20  # unless a classifier is named
_BALANCED_RATIO = 1.5  # the largest class over the smallest


@dataclass(frozen=True, eq=False)
class Target(ABC):
    """Owns all that differs between classification and regression.

    Attributes:
        classes: The sorted labels; empty for values.
        categorical: Whether there are classes. Splits then keep their proportions.
    """

    classes: np.ndarray = field(default_factory=lambda: np.empty(0))
    categorical: ClassVar[bool]

    @abstractmethod
    def encode(self, labels: np.ndarray) -> np.ndarray:
        """Return what models are fitted on: class numbers, or floats."""

    @abstractmethod
    def decode(self, targets: np.ndarray) -> np.ndarray:
        """Undo `encode`."""

    @abstractmethod
    def default_metric(self, targets: np.ndarray) -> Metric: ...

    @abstractmethod
    def check_folds(self, targets: np.ndarray, folds: Folds) -> None:
        """Raise if some fold cannot be fitted."""

    @abstractmethod
    def for_kernel(self, targets: np.ndarray) -> np.ndarray:
        """Return the targets in units that suit float32."""

    @abstractmethod
    def unit_loss(self, targets: np.ndarray, metric: Metric) -> float:
        """Return what a loss is divided by, so that it has no units."""


def is_continuous(labels: np.ndarray) -> bool:
    """Whether labels are values to predict, where no model or metric says so."""
    values = np.unique(labels) if labels.dtype.kind in "iuf" else np.empty(0)
    return len(values) > (2 if _has_fractions(values) else _MOST_NUMBERED_CLASSES)


def _has_fractions(values: np.ndarray) -> bool:
    return values.dtype.kind == "f" and bool((values != np.round(values)).any())


class Classes(Target):
    categorical = True

    @classmethod
    def of(cls, labels: np.ndarray) -> "Classes":
        classes = np.unique(labels)
        if len(classes) < 2:
            raise InputError(
                f"The label has one class only ({classes.tolist()[0]!r}). "
                "Give rows of at least two classes."
            )
        crowded = len(classes) > max(_MOST_NUMBERED_CLASSES, min(MOST_CLASSES, len(labels) / 8))
        if (_has_fractions(classes) and len(classes) > 2) or (
            crowded and labels.dtype.kind in "iuf"
        ):
            raise InputError(
                f"The label is continuous ({len(classes):,} values), but the model is a "
                "classifier. Use model=ridge or model=knn_regressor, choose another target, or "
                "give classes as text."
            )
        if len(classes) > MOST_CLASSES:
            raise InputError(
                f"The label has {len(classes):,} classes, and the limit is {MOST_CLASSES}. "
                "Choose another target."
            )
        return cls(classes)

    def encode(self, labels: np.ndarray) -> np.ndarray:
        return np.searchsorted(self.classes, labels)

    def decode(self, targets: np.ndarray) -> np.ndarray:
        return self.classes[targets]

    def default_metric(self, targets: np.ndarray) -> Metric:
        """Accuracy on balanced labels; otherwise a metric that one constant answer cannot win."""
        counts = np.bincount(targets)
        if counts.max() <= _BALANCED_RATIO * counts.min():
            return METRICS["accuracy"]
        return METRICS["roc_auc" if len(self.classes) == 2 else "balanced_accuracy"]

    def check_folds(self, targets: np.ndarray, folds: Folds) -> None:
        if any(np.ptp(targets[train]) == 0 for train, _ in folds):
            raise InputError(
                "A fold's training rows hold one class only. Give more rows of the rare class, "
                "or change cv or groups."
            )

    def for_kernel(self, targets: np.ndarray) -> np.ndarray:
        return targets

    def unit_loss(self, targets: np.ndarray, metric: Metric) -> float:
        return 1.0


class Quantity(Target):
    categorical = False

    @classmethod
    def of(cls, labels: np.ndarray) -> "Quantity":
        if labels.dtype.kind not in "biuf":
            raise InputError("A regressor needs a numeric label. Use a classifier, such as knn.")
        if (labels == labels[0]).all():
            raise InputError(
                f"The label has one value only (n_samples={len(labels)}). Give rows that differ."
            )
        return cls()

    def encode(self, labels: np.ndarray) -> np.ndarray:
        return labels.astype(np.float64)

    def decode(self, targets: np.ndarray) -> np.ndarray:
        return targets

    def default_metric(self, targets: np.ndarray) -> Metric:
        return METRICS["r2"]

    def check_folds(self, targets: np.ndarray, folds: Folds) -> None:
        """Any rows will do."""

    def for_kernel(self, targets: np.ndarray) -> np.ndarray:
        """A regression kernel must follow this change of units."""
        centred = targets - targets.mean()
        return centred / centred.std()

    def unit_loss(self, targets: np.ndarray, metric: Metric) -> float:
        return metric.constant_loss(targets) if metric.is_error else 1.0
