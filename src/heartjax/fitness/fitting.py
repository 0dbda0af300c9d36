"""Fit a scikit-learn estimator on class numbers, or on the labels that its settings name."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import pandas as pd
import sklearn
from sklearn.base import clone

from heartjax.errors import InputError
from heartjax.hints import Estimator

# A frame is for a model that prepares its own columns.
type ModelInput = np.ndarray | pd.DataFrame


class NoColumnsLeft(InputError):
    """The model's own steps dropped every column of a subset, which therefore has no score."""


class OnLabels:
    """An estimator fitted on the user's labels, which answers in class numbers."""

    def __init__(self, fitted: Any, labels: np.ndarray):
        self.fitted, self.labels = fitted, labels
        self.classes_ = np.searchsorted(labels, fitted.classes_)

    def predict(self, matrix: np.ndarray) -> np.ndarray:
        return np.searchsorted(self.labels, self.fitted.predict(matrix))

    def __getattr__(self, name: str) -> Any:
        return getattr(vars(self).get("fitted"), name)


def names_labels(estimator: Estimator) -> bool:
    """Whether a setting such as `class_weight` may name a label."""
    settings = estimator.get_params().items()
    return any(isinstance(value, dict) or name.endswith("constant") for name, value in settings)


def fit(
    estimator: Estimator, matrix: ModelInput, targets: np.ndarray, labels: np.ndarray | None
) -> Any:
    """Fit a copy of `estimator`. If `labels` is given, it sees `labels[targets]`."""
    try:
        fitted = clone(estimator).fit(matrix, targets if labels is None else labels[targets])
    except ValueError as error:
        kind = NoColumnsLeft if re.search(r"\b0 feature", str(error)) else InputError
        raise kind(f"{type(estimator).__name__} cannot be fitted: {error}") from error
    return fitted if labels is None else OnLabels(fitted, labels)


@contextmanager
def unchecked() -> Iterator[None]:
    """Skip scikit-learn's checks, which take longer than a small fit, on rows that passed ours."""
    with sklearn.config_context(assume_finite=True, skip_parameter_validation=True):
        yield
