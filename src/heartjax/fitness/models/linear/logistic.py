"""The estimator that `model="logistic"` stands for."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.linear_model import LogisticRegression

from heartjax.errors import real_number
from heartjax.fitness.models.linear.conditioning import Conditioning

# Conjugate gradients are quicker on more coefficients, but stall where columns differ in size.
_MOST_CHOLESKY_COEFFICIENTS, _MOST_UNSCALED_COEFFICIENTS = 400, 4000
_MOST_SCALED_SIZE = 3  # of a column's root mean square


class Logistic(ClassifierMixin, BaseEstimator):
    """scikit-learn's L2 logistic regression, by Newton's method.

    For two classes the intercept is penalised too. That is liblinear's objective, without
    the solver itself, which scikit-learn is removing.
    """

    def __init__(
        self, C: float = 1.0, *, class_weight: str | dict | None = None, tol: float = 1e-7
    ):
        self.C = C
        self.class_weight = class_weight
        self.tol = tol

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        self.classes_, self.n_features_in_ = np.unique(y), np.shape(X)[1]
        C = real_number("C", self.C, low=1e-12)
        model = LogisticRegression(class_weight=self.class_weight, tol=self.tol, max_iter=1000)
        solver = newton_solver(np.asarray(X, np.float64), len(self.classes_))
        penalised(model, 1 / C).set_params(fit_intercept=len(self.classes_) > 2, solver=solver)
        self.conditioning_ = Conditioning(C, model.fit_intercept).fit(self._with_intercept(X))
        self.model_ = model.fit(self._design(X), y)
        return self

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        return self.model_.decision_function(self._design(X))

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        return self.model_.predict_proba(self._design(X))

    def predict(self, X: ArrayLike) -> np.ndarray:
        return self.model_.predict(self._design(X))

    @property
    def coef_(self) -> np.ndarray:
        """The weight of each column, (1 or classes, columns), as scikit-learn's model has it."""
        return self._affine()[0]

    @property
    def intercept_(self) -> np.ndarray:
        return self._affine()[1]

    def _affine(self) -> tuple[np.ndarray, np.ndarray]:
        """Undo the conditioning, which shifts, scales, and then applies a symmetric matrix."""
        weights, done = self.model_.coef_, self.conditioning_
        offsets = np.zeros(len(weights))
        if done.needed_:
            weights = weights - (weights @ done.directions_.T * done.excess_) @ done.directions_
            weights = weights * done.scales_
            offsets = -weights @ done.shift_
        if len(self.classes_) > 2:
            return weights, offsets + self.model_.intercept_
        return weights[:, :-1], offsets + weights[:, -1]

    def _design(self, X: ArrayLike) -> np.ndarray:
        return self.conditioning_.transform(self._with_intercept(X))

    def _with_intercept(self, X: ArrayLike) -> np.ndarray:
        X = np.asarray(X, np.float64)
        return X if len(self.classes_) > 2 else np.column_stack([X, np.ones(len(X))])


def newton_solver(matrix: np.ndarray, n_classes: int) -> str:
    """Name scikit-learn's quickest solver that converges fully on these columns."""
    coefficients = matrix.shape[1] * (n_classes if n_classes > 2 else 1)
    unscaled = np.sqrt((matrix**2).mean(axis=0)).max() > _MOST_SCALED_SIZE
    most = _MOST_UNSCALED_COEFFICIENTS if unscaled else _MOST_CHOLESKY_COEFFICIENTS
    return "newton-cholesky" if coefficients <= most else "newton-cg"


def penalised(model: LogisticRegression, penalty: float) -> LogisticRegression:
    """Set the strength of the L2 penalty, under the name that this scikit-learn has for it."""
    return model.set_params(**{"alpha": penalty} if hasattr(model, "alpha") else {"C": 1 / penalty})


def inverse_penalty(estimator: Any) -> float:
    """Return `C`, which scikit-learn 1.10 replaces with `alpha = 1 / C`."""
    if not isinstance(getattr(estimator, "C", ""), str):
        return estimator.C
    return 1 / estimator.alpha if estimator.alpha else np.inf
