"""What `auto` chose, as scikit-learn estimators: a family of model with its calibration."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin

from heartjax.auto.calibration import Calibration
from heartjax.auto.families import FAMILIES
from heartjax.auto.learners import Learner, Lesson, Linear
from heartjax.auto.scales import Scales, limits_of
from heartjax.fitness.fitting import unchecked

TREES = 200


class _Calibrated(BaseEstimator):
    """`slope` and `offsets` are fixed, since only rows that the selection never saw can tell them.

    A linear family also has `coef_` and `intercept_`, calibrated and for the columns as given.
    Values beyond `limits_`, `(2, columns)`, count as those.
    """

    def __init__(self, family: str, slope: float, offsets: Sequence[float], random_state: int):
        self.family = family
        self.slope = slope
        self.offsets = offsets
        self.random_state = random_state

    def _fit(self, X: ArrayLike, targets: np.ndarray, n_classes: int) -> Self:
        matrix = np.asarray(X, np.float64)
        self.n_features_in_, self.limits_ = matrix.shape[1], limits_of(matrix)
        matrix = matrix.clip(*self.limits_)
        self.scales_ = Scales(matrix)
        lesson = Lesson(self.scales_(matrix), targets, n_classes)
        with unchecked():
            self.learner_: Learner = FAMILIES[self.family].fit(lesson, TREES, self.random_state)
        if isinstance(self.learner_, Linear):
            weights = self.learner_.weights / self.scales_.spreads
            intercepts = self.learner_.intercepts - weights @ self.scales_.means
            weights, intercepts = self.slope * weights, self._calibration.linear(intercepts)
            if n_classes == 2:
                weights, intercepts = np.diff(weights, axis=0), np.diff(intercepts)
            self.coef_, self.intercept_ = weights, intercepts
        return self

    @property
    def _calibration(self) -> Calibration:
        return Calibration(self.slope, list(self.offsets))

    def _scores(self, X: ArrayLike) -> np.ndarray:
        return self.learner_.scores(self.scales_(np.asarray(X, np.float64).clip(*self.limits_)))


class CalibratedClassifier(ClassifierMixin, _Calibrated):
    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        self.classes_, targets = np.unique(y, return_inverse=True)
        if len(self.classes_) != len(self.offsets):
            raise ValueError(
                f"it was calibrated for {len(self.offsets)} classes, and y has "
                f"{len(self.classes_)}. Fit the selector again."
            )
        return self._fit(X, targets, len(self.classes_))

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        return self._calibration.probabilities(self._scores(X))

    def predict(self, X: ArrayLike) -> np.ndarray:
        return self.classes_[self.predict_proba(X).argmax(axis=1)]


class CalibratedRegressor(RegressorMixin, _Calibrated):
    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        return self._fit(X, np.asarray(y, np.float64), 0)

    def predict(self, X: ArrayLike) -> np.ndarray:
        return self._calibration.linear(self._scores(X))[:, 0]
