"""From a learner's scores to predictions that hold on new rows."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

_LEAST_SLOPE = 0.01  # scores that tell nothing give about the mean, and keep their order
_PRIOR = 1.0  # the precision of a belief that the slope is 1, which steadies it on a few rows


class Calibration(NamedTuple):
    """`slope * scores + offsets` is a value, or log probabilities up to a shift.

    With one slope for all classes, a logistic model stays one.
    """

    slope: float
    offsets: list[float]

    @classmethod
    def of(cls, scores: np.ndarray, targets: np.ndarray) -> "Calibration":
        """Fit on `(rows, classes or 1)` scores of rows that neither search nor learner saw."""
        slope, *offsets = (_for_values if scores.shape[1] == 1 else _for_classes)(scores, targets)
        return cls(float(slope), [float(each) for each in offsets])

    def linear(self, scores: np.ndarray) -> np.ndarray:
        return self.slope * scores + self.offsets

    def probabilities(self, scores: np.ndarray) -> np.ndarray:
        return softmax(self.linear(scores), axis=1)


def _for_values(scores: np.ndarray, targets: np.ndarray) -> list[float]:
    centred = scores[:, 0] - scores.mean()
    slope = max(centred @ targets / ((centred @ centred) or np.inf), _LEAST_SLOPE)
    return [slope, targets.mean() - slope * scores.mean()]


def _for_classes(scores: np.ndarray, targets: np.ndarray) -> list[float]:
    """Platt's method. Each class lends one row to the others, so that no slope is infinite."""
    n_classes = scores.shape[1]
    lent = 1 / (np.bincount(targets)[targets, None] + 2)
    wanted = np.where(targets[:, None] == np.arange(n_classes), 1 - lent, lent / (n_classes - 1))
    means = scores.mean(axis=0)
    centred = scores - means

    def loss_and_gradient(point: np.ndarray) -> tuple[float, np.ndarray]:
        logs = log_softmax(point[0] * centred + point[1:], axis=1)
        errors = np.exp(logs) - wanted
        pull = _PRIOR * (point[0] - 1)
        loss = pull * (point[0] - 1) / 2 - (wanted * logs).sum()
        gradient = np.append(pull + (errors * centred).sum(), errors.sum(axis=0))
        return loss / len(targets), gradient / len(targets)

    start = np.append(1.0, np.log(wanted.mean(axis=0)))
    bounds = [(_LEAST_SLOPE, None)] + [(None, None)] * n_classes
    slope, *offsets = minimize(loss_and_gradient, start, jac=True, bounds=bounds).x
    return [slope, *(offsets - slope * means)]
