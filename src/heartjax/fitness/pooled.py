"""Let a scorer judge the predictions of all folds at once."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.metrics import accuracy_score, r2_score
from sklearn.utils import Tags, get_tags
from sklearn.utils.metaestimators import available_if

from heartjax.fitness.fitting import OnLabels


def _recorded(method: str) -> Callable[..., Any]:
    return available_if(lambda pooled: method in pooled.answers)


class PooledPredictions(BaseEstimator):
    """Stands in for a fitted estimator, and answers with what each fold's model predicted.

    Args:
        fits: Each fold's fitted estimator, with its test matrix.
        classes: The labels that the models were fitted on; empty for regression.
    """

    def __init__(self, fits: Iterable[tuple[Any, np.ndarray]], classes: np.ndarray):
        by_fold = []
        for fitted, tests in fits:  # one at a time, since a KNN holds all its training rows
            model = fitted.fitted if isinstance(fitted, OnLabels) else fitted
            by_fold.append(_answers(model, tests, classes))
        self.classes_, self._tags = classes, get_tags(model)
        methods = [name for name in by_fold[0] if all(name in each for each in by_fold)]
        self.answers = {name: np.concatenate([each[name] for each in by_fold]) for name in methods}

    def predict(self, X: object) -> np.ndarray:
        return self.answers["predict"]

    def score(self, X: object, y: np.ndarray) -> float:
        return (accuracy_score if len(self.classes_) else r2_score)(y, self.predict(X))

    @_recorded("predict_proba")
    def predict_proba(self, X: object) -> np.ndarray:
        return self.answers["predict_proba"]

    @_recorded("decision_function")
    def decision_function(self, X: object) -> np.ndarray:
        return self.answers["decision_function"]

    def __sklearn_tags__(self) -> Tags:
        return self._tags


def _answers(model: Any, tests: np.ndarray, classes: np.ndarray) -> dict[str, np.ndarray]:
    answers = {"predict": model.predict(tests)}
    if hasattr(model, "predict_proba"):
        answers["predict_proba"] = np.zeros((len(tests), len(classes)))
        answers["predict_proba"][:, np.isin(classes, model.classes_)] = model.predict_proba(tests)
    if hasattr(model, "decision_function") and len(model.classes_) == len(classes):
        answers["decision_function"] = model.decision_function(tests)
    return answers
