"""Logistic and ridge regression: the settings that their kernel honours, and their references."""

from typing import Any, ClassVar

import numpy as np
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline

from heartjax.fitness.kernel import Kernel
from heartjax.fitness.models.base import Model, departures
from heartjax.fitness.models.linear.class_weights import fold_class_weights
from heartjax.fitness.models.linear.conditioning import Conditioning
from heartjax.fitness.models.linear.design import Fit
from heartjax.fitness.models.linear.kernel import linear_kernel
from heartjax.fitness.models.linear.logistic import Logistic, inverse_penalty, newton_solver
from heartjax.fitness.models.linear.objective import Loss
from heartjax.fitness.sample import Sample
from heartjax.hints import Estimator
from heartjax.layout import Layout

_PLAIN_L2 = (("penalty", "l2"), ("l1_ratio", 0), ("dual", False), ("intercept_scaling", 1))
_SOLVER_SETTINGS = ("solver", "tol", "max_iter", "random_state", "n_jobs", "verbose", "copy_X")


class LogisticModel(Model):
    name, words = "logistic", "logistic regression"
    estimators = (Logistic, LogisticRegression)
    settings: ClassVar = {"C": 1.0, "class_weight": None}

    def kernel(self, estimator: Any, sample: Sample, layout: Layout) -> Kernel | None:
        """Return the kernel for an L2 penalty solved to convergence."""
        other = departures(estimator, free=("C", "alpha", "class_weight", *_SOLVER_SETTINGS))
        plain = all(item in _PLAIN_L2 for item in other.items())
        C, binary = inverse_penalty(estimator), sample.n_classes == 2
        liblinear = getattr(estimator, "solver", "") == "liblinear"
        if not (plain and _converges(estimator)) or liblinear > binary:
            return None
        weights = fold_class_weights(estimator.class_weight, sample)
        # A weight that all classes share acts as a factor on C.
        if weights is None or C * weights.min() > 1e4:
            return None
        loss: Loss = "logistic" if binary else "softmax"
        return linear_kernel(
            Fit(loss, 1 / C, _penalises_intercept(estimator), weights), sample, layout
        )

    def reference(self, estimator: Any, sample: Sample, columns: np.ndarray) -> Estimator:
        """The same objective, with a solver that reaches its minimum on awkward data too."""
        if _penalises_intercept(estimator):
            return Logistic(
                inverse_penalty(estimator), class_weight=estimator.class_weight, tol=1e-10
            )
        solver = newton_solver(sample.matrix[:, columns], sample.n_classes)
        converged = clone(estimator).set_params(solver=solver, tol=1e-10, max_iter=1000)
        return make_pipeline(Conditioning(inverse_penalty(estimator), centre=True), converged)


class RidgeModel(Model):
    name, words = "ridge", "ridge regression"
    estimators = (Ridge,)
    settings: ClassVar = {"alpha": 1.0}

    def kernel(self, estimator: Any, sample: Sample, layout: Layout) -> Kernel | None:
        """Return the kernel for one positive `alpha`."""
        plain = not departures(estimator, free=("alpha", *_SOLVER_SETTINGS))
        alpha = estimator.alpha
        if not (plain and _converges(estimator) and np.ndim(alpha) == 0 and alpha >= 1e-4):
            return None
        fit = Fit("squared", alpha, False, class_weights=np.ones((len(sample.folds), 1)))
        return linear_kernel(fit, sample, layout)

    def reference(self, estimator: Any, sample: Sample, columns: np.ndarray) -> Estimator:
        return clone(estimator).set_params(solver="svd")


def _converges(estimator: Any) -> bool:
    """A loose tolerance or a low iteration limit asks for early stopping."""
    return estimator.tol <= 1e-4 and (getattr(estimator, "max_iter", None) or 100) >= 100


def _penalises_intercept(estimator: Estimator) -> bool:
    return isinstance(estimator, Logistic) or getattr(estimator, "solver", "") == "liblinear"
