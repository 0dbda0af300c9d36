"""Let a scorer judge predictions that were made already, such as those of all folds at once."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.metrics import accuracy_score, r2_score
from sklearn.utils import Tags
from sklearn.utils.metaestimators import available_if

from heartjax.fitness.fitting import OnLabels


def _recorded(method: str) -> Callable[..., Any]:
    return available_if(lambda model: method in model.answers)


class Replayed(BaseEstimator):
    """Stands in for a fitted estimator, and gives the same answers whatever it is asked.

    Args:
        answers: What each method returns, by name: `predict`, and any of the two others below.
        classes_: The labels that the answers are in; empty for regression.
    """

    def __init__(self, answers: dict[str, np.ndarray], classes_: np.ndarray):
        self.answers, self.classes_ = answers, classes_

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
        tags = super().__sklearn_tags__()
        tags.estimator_type = "classifier" if len(self.classes_) else "regressor"
        return tags


def pooled(fits: Iterable[tuple[Any, np.ndarray]], classes: np.ndarray) -> Replayed:
    """Replay what each fold's fitted estimator says of its test matrix."""
    by_fold = []
    for fitted, tests in fits:  # one at a time, since a KNN holds all its training rows
        model = fitted.fitted if isinstance(fitted, OnLabels) else fitted
        by_fold.append(_answers(model, tests, classes))
    methods = [name for name in by_fold[0] if all(name in each for each in by_fold)]
    return Replayed(
        {name: np.concatenate([each[name] for each in by_fold]) for name in methods}, classes
    )


def _answers(model: Any, tests: np.ndarray, classes: np.ndarray) -> dict[str, np.ndarray]:
    answers = {"predict": model.predict(tests)}
    if hasattr(model, "predict_proba"):
        answers["predict_proba"] = np.zeros((len(tests), len(classes)))
        answers["predict_proba"][:, np.isin(classes, model.classes_)] = model.predict_proba(tests)
    if hasattr(model, "decision_function") and len(model.classes_) == len(classes):
        answers["decision_function"] = model.decision_function(tests)
    return answers
