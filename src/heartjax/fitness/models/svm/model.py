"""The settings of `SVC` that the kernel honours, its reference, and its ties."""

from typing import Any, ClassVar

import numpy as np
from sklearn.base import clone
from sklearn.svm import SVC

from heartjax.fitness.kernel import Kernel
from heartjax.fitness.models.base import Model, Ties, departures
from heartjax.fitness.models.svm.duels import class_limits
from heartjax.fitness.models.svm.kernel import svm_kernel
from heartjax.fitness.models.svm.similarity import Kind
from heartjax.fitness.models.svm.solver import USUAL_TOLERANCE
from heartjax.fitness.models.svm.ties import near_ties
from heartjax.fitness.outputs import Decisions, Output
from heartjax.fitness.sample import Sample
from heartjax.hints import Estimator
from heartjax.layout import Layout

_HONOURED = ("C", "kernel", "gamma", "class_weight", "tol", "break_ties")
_WITHOUT_EFFECT = ("degree", "coef0", "shrinking", "cache_size", "verbose", "random_state")
_TIGHTEST_TOL = 1e-4  # libsvm's similarities are float32 too, and it may never get below this
_HARMLESS = 10  # up to this magnification, the usual tolerance will do
_MOST_MAGNIFICATION = 500  # beyond it, rounding can move a decision by `DECISION_ERROR`


class SVM(Model):
    name, words = "svm", "SVM"
    estimators = (SVC,)
    settings: ClassVar = {"C": 1.0, "kernel": "rbf", "gamma": "scale", "class_weight": None}

    def kernel(self, estimator: Any, sample: Sample, layout: Layout) -> Kernel | None:
        """Return the kernel for an RBF or linear SVM that is solved to convergence."""
        other = departures(estimator, free=(*_HONOURED, *_WITHOUT_EFFECT))
        plain = all(item == ("probability", False) for item in other.items())
        if not (
            plain and estimator.kernel in ("rbf", "linear") and estimator.tol <= USUAL_TOLERANCE
        ):
            return None
        kind, gamma = _kind_and_gamma(estimator)
        if (limits := class_limits(estimator, sample)) is None:
            return None
        if (magnification := limits.max() * _size(kind, gamma, sample)) > _MOST_MAGNIFICATION:
            return None
        # What the solver leaves undone is magnified too.
        tolerance = min(estimator.tol, USUAL_TOLERANCE * np.sqrt(_HARMLESS / magnification))
        return svm_kernel(kind, gamma, limits, max(tolerance, _TIGHTEST_TOL), sample, layout)

    def output(self, estimator: Any) -> Output:
        return Decisions(estimator.break_ties)

    def reference(self, estimator: Any, sample: Sample, columns: np.ndarray) -> Estimator:
        return clone(estimator).set_params(tol=_TIGHTEST_TOL, max_iter=10**6)

    def ties(self, fitted: Any, rows: np.ndarray, targets: np.ndarray, tests: np.ndarray) -> Ties:
        return near_ties(fitted, rows, targets, tests)


def _kind_and_gamma(estimator: Any) -> tuple[Kind, float]:
    if estimator.kernel == "linear":
        return "linear", 0.0
    if isinstance(estimator.gamma, str):
        return "scale" if estimator.gamma == "scale" else "auto", 0.0
    return "fixed", estimator.gamma


def _size(kind: Kind, gamma: float, sample: Sample) -> float:
    """How large the terms of a similarity are. Times C, it magnifies their rounding errors."""
    # More columns than rows separate the classes, and the coefficients then stay far below C.
    rows = len(sample.matrix)
    if kind == "linear":  # libsvm keeps these products in float32 too, and does not centre them
        return max(1.0, np.sort((sample.matrix**2).mean(0))[-rows:].sum())
    variances = np.sort(sample.matrix.var(0))[-rows:]
    sizes = {"scale": 1.0, "auto": variances.max(), "fixed": gamma * variances.sum()}
    return max(1.0, sizes[kind])
