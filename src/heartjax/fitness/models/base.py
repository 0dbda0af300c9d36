"""What heartjax must know of a model to run it on JAX, and to check it against scikit-learn."""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, NamedTuple

import numpy as np
from sklearn.base import clone, is_regressor

from heartjax.errors import InputError
from heartjax.fitness.kernel import Kernel
from heartjax.fitness.outputs import Logits, Numbers, Output
from heartjax.fitness.sample import Sample
from heartjax.hints import Estimator
from heartjax.layout import Layout

SCORE_TIE = 1e-3
_LEAST_SPAN, _MOST_SPAN = 1e-10, 1e15  # of a column, so that float32 can hold its squares


class Ties(NamedTuple):
    """Marks on the test rows.

    Attributes:
        prediction: A tie, or something as near as rounding, could change the row's prediction.
        probabilities: It could change the row's probabilities.
        by_rule: The tie is exact, and the reference settles it by the kernel's own rule.
    """

    prediction: np.ndarray
    probabilities: np.ndarray
    by_rule: np.ndarray


class Model(ABC):
    """Subclass this, write `kernel`, and list an instance in `registry.py`.

    Attributes:
        name: What `model=` calls it.
        words: What a report calls it.
        estimators: The scikit-learn classes that it runs. The name stands for the first.
        settings: What the command line lists under `model.`, with the defaults of the name.
        regressor: The model that the name stands for under a regression metric, if another.
    """

    name: ClassVar[str]
    words: ClassVar[str] = ""
    estimators: ClassVar[tuple[type, ...]]
    settings: ClassVar[Mapping[str, object]] = {}
    regressor: ClassVar[str | None] = None

    @abstractmethod
    def kernel(self, estimator: Any, sample: Sample, layout: Layout) -> Kernel | None:
        """Bind the model to a sample, or return None unless every setting is honoured."""

    def output(self, estimator: Any) -> Output:
        """What the kernel's numbers mean."""
        return (
            Numbers()
            if is_regressor(estimator)
            else Logits(hasattr(estimator, "decision_function"))
        )

    def adopt(self, estimator: Any) -> Estimator:
        """What to fit in place of the user's estimator, so that it predicts as the kernel does."""
        return estimator

    def reference(self, estimator: Any, sample: Sample, columns: np.ndarray) -> Estimator:
        """The estimator that the cross-check fits on the marked columns."""
        return estimator

    def ties(self, fitted: Any, rows: np.ndarray, targets: np.ndarray, tests: np.ndarray) -> Ties:
        """Mark the `tests` on which the kernel may differ from a reference fitted on `rows`.

        By default, those within `SCORE_TIE` of a boundary between classes.
        """
        near = np.zeros(len(tests), bool)
        if hasattr(fitted, "classes_"):
            scores = getattr(fitted, "decision_function", None) or fitted.predict_joint_log_proba
            near = _near_boundary(scores(tests))
        return Ties(near, near, np.zeros_like(near))

    def check(self, estimator: Any, sample: Sample) -> None:  # noqa: B027
        """Raise if the estimator cannot be fitted on the sample's folds, by anyone."""

    def checked_kernel(self, estimator: Estimator, sample: Sample, layout: Layout) -> Kernel | None:
        """`kernel`, once the settings are known to be valid."""
        self.check(estimator, sample)
        if type(estimator) not in self.estimators:  # a subclass may predict in its own way
            return None
        labels = np.repeat([0, 1] if sample.labels is None else sample.labels, 2)
        try:
            # Fitting a few rows is the public way to have scikit-learn check the settings.
            with warnings.catch_warnings(action="ignore"):
                clone(estimator).fit(np.arange(len(labels), dtype=float)[:, None], labels)
        except ValueError as error:
            if type(error).__name__ in ("InvalidParameterError", "InputError"):
                raise InputError(str(error)) from error
            return None
        spans = np.ptp(sample.matrix, axis=0)
        if (spans > _MOST_SPAN).any() or (spans[spans > 0] < _LEAST_SPAN).any():
            return None
        return self.kernel(estimator, sample, layout)


def departures(estimator: Estimator, free: Sequence[str]) -> dict[str, object]:
    """Return the settings that differ from the class's defaults, apart from `free`."""
    defaults = type(estimator)().get_params()
    return {
        name: value
        for name, value in estimator.get_params().items()
        if name not in free and repr(value) != repr(defaults[name])
    }


def _near_boundary(scores: np.ndarray) -> np.ndarray:
    if scores.ndim == 1:
        return np.abs(scores) <= SCORE_TIE
    second, first = np.sort(scores, axis=1)[:, -2:].T
    # Log likelihoods can be so large that float32 cannot hold their difference.
    return first - second <= SCORE_TIE + 1e-6 * np.abs(first)
